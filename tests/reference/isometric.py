"""The isometric catalogue in vectorised NumPy: the kernels' reference, and their speed baseline.

Each family takes `window`, an array of sensor, channel (fx fy fz |f| tx ty tz |t|) and sample.
"""

from functools import cache
from itertools import combinations, product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from tests.reference.exponentials import fit_exponentials

QUANTITIES = ("force", "torque", "velocity", "angular_velocity")
PLANES = {"xyz": None, "xy": (0, 1), "xz": (0, 2), "yz": (1, 2)}
MOMENTS = ("mean", "max", "sd", "skew", "kurtosis")
AUTOREGRESSION = ("ar_order", "ar1", "ar2", "ar3", "ar_noise")
CHANNELS = ("fx", "fy", "fz", "force", "tx", "ty", "tz", "torque")
LAGS = np.arange(-50, 51)


def resample(time_s, values):
    """Rows of channels, on one clock."""
    time_s, count = time_s - time_s[0], int((time_s[-1] - time_s[0]) * 100 + 1e-3) + 1
    factor = max(int(np.ceil((len(time_s) - 1) / time_s[-1] / 100 - 0.05)), 1)
    grid_s = np.arange((count - 1) * factor + 1) / (100 * factor)
    if len(grid_s) > len(time_s) or np.abs(grid_s - time_s[: len(grid_s)]).max() > 1e-9:
        values = np.array([np.interp(grid_s, time_s, channel) for channel in values])
    values = values[:, : len(grid_s)]
    if factor == 1:
        return values
    padded = np.pad(values, ((0, 0), (10 * factor, 10 * factor)), "reflect")
    taps = signal.firwin(20 * factor + 1, 40, fs=100 * factor)
    return signal.upfirdn(taps, padded, down=factor)[:, 20 : 20 + count]


def cut_window(time_s, sensors, rest=25, floor_n=0.5):
    even = resample(time_s, np.concatenate([values.T for values in sensors.values()]))
    even = even.reshape(len(sensors), 2, 3, -1)
    if rest:
        even = even - even[..., :rest].mean(axis=-1, keepdims=True)
    size = np.sqrt(np.einsum("sqan,sqan->sqn", even, even))
    onset = 0
    if rest:
        fingers = [name in ("thumb", "index", "middle") for name in sensors]
        effort = size[fingers if any(fingers) else slice(None), 0].sum(axis=0)
        above = effort > effort[:rest].mean() + max(5 * effort[:rest].std(), floor_n)
        onset = rest + sliding_window_view(above[rest:], 5).all(axis=1).argmax()
    whole = np.concatenate([even, size[:, :, None]], axis=2)
    return np.ascontiguousarray(whole.reshape(len(sensors), 8, -1)[..., onset:])


def quantities(window):
    """Axis, then sensor and quantity together, then sample."""
    wrench = window.reshape(len(window), 2, 4, -1)[:, :, :3]
    running = wrench.cumsum(axis=-1) / np.arange(1, window.shape[-1] + 1)
    both = np.concatenate([wrench, running], axis=1)
    return np.ascontiguousarray(both.transpose(2, 0, 1, 3)).reshape(3, -1, window.shape[-1])


def _angles(a, b):
    dots = a * b
    crosses = {(i, j): a[i] * b[j] - a[j] * b[i] for i, j in combinations(range(3), 2)}
    out = np.empty((4, *dots.shape[1:]))
    np.arctan2(np.sqrt(sum(c * c for c in crosses.values())), dots.sum(axis=0), out=out[0])
    for plane, ((i, j), cross) in enumerate(crosses.items(), 1):
        np.arctan2(np.abs(cross), dots[i] + dots[j], out=out[plane])
    return out.reshape(-1, out.shape[-1])


def angle_series(window):
    """Deviation and step angles; a row for each plane, sensor and quantity."""
    v = quantities(window)
    return _angles(v, v.mean(axis=-1, keepdims=True)), _angles(v[..., 1:], v[..., :-1])


def moments(series):
    mean, high, low = series.mean(axis=1), series.max(axis=1), series.min(axis=1)
    e = series - mean[:, None]
    e2, n = e * e, series.shape[1]
    m2, m3, m4 = (
        e2.mean(axis=1),
        np.einsum("ij,ij->i", e2, e) / n,
        np.einsum("ij,ij->i", e2, e2) / n,
    )
    deviation = np.maximum(high - mean, mean - low)
    return np.column_stack([mean, high, m2**0.5, m3 / m2**1.5, m4 / m2**2 - 3, deviation])


def autoregression(series):
    """Regresses each difference on the last value and on nine earlier differences."""
    count, m = len(series), series.shape[1] - 10
    design = np.empty((count, 11, m))
    differences = np.diff(series)
    design[:, 0], design[:, 10] = series[:, 9:-1], differences[:, 9:]
    design[:, 1:10] = sliding_window_view(differences, m, axis=1)[:, 8::-1]
    design -= design.mean(axis=2, keepdims=True)
    gram = design @ design.transpose(0, 2, 1)
    root = np.linalg.cholesky(gram)
    left = np.cumsum(root[:, 10, ::-1] ** 2, axis=1)[:, ::-1]
    left[:, 0] = gram[:, 0, 0] + 2 * gram[:, 0, 10] + gram[:, 10, 10]
    order = (m * np.log(left) + np.arange(11) * np.log(m)).argmin(axis=1)
    kept = root[:, 10, :10] * (np.arange(10) < order[:, None])
    weight = np.linalg.solve(root[:, :10, :10].transpose(0, 2, 1), kept[..., None])[..., 0]
    first = (1 + weight[:, 0] + weight[:, 1]) * (order > 0)
    noise = np.sqrt(left[np.arange(count), order] / m)
    return np.column_stack([order, first, np.diff(weight[:, 1:4]), noise])


def bins_of(magnitudes):
    n = magnitudes.shape[-1]
    limits = np.sort(magnitudes)[..., np.arange(1, 8) * n // 8]
    return (magnitudes[..., None, :] >= limits[..., None]).sum(axis=-2)


def information(window):
    """Most mutual information and its lag; a row for each pair and quantity."""
    bins, n = bins_of(window[:, 3::4]), window.shape[-1]
    padded = np.pad(bins, ((0, 0), (0, 0), (50, 50)), constant_values=8)
    # Each cell's number, but for a's bin. Samples past b's ends go to a ninth bin.
    cells = sliding_window_view(padded, n, axis=-1) + 72 * np.arange(101)[:, None]
    pairs = product(combinations(range(len(window)), 2), range(2))
    joint = [np.bincount((cells[b, q] + 9 * bins[a, q]).ravel(), None, 7272) for (a, b), q in pairs]
    joint = np.reshape(joint, (-1, 101, 8, 9)).astype(int, copy=False)[..., :8]
    table, overlap = np.arange(n + 1) * np.log(np.arange(n + 1).clip(1)), n - np.abs(LAGS)
    nats = np.einsum("plab->pl", table[joint]) + table[overlap]
    nats -= (table[np.einsum("plab->pla", joint)] + table[np.einsum("plab->plb", joint)]).sum(
        axis=2
    )
    nats /= overlap
    nearest_first = np.argsort(np.abs(LAGS - 0.1))
    ranked = nats[:, nearest_first]
    best = (ranked > ranked.max(axis=1, keepdims=True) - 1e-10).argmax(axis=1)
    return np.column_stack([nats.max(axis=1), LAGS[nearest_first[best]] / 100])


@cache
def names(sensors):
    """By family, in the order of its values."""

    def of_angles(statistics):
        parts = product(("deviation", "step"), PLANES, sensors, QUANTITIES, statistics)
        return [f"{s}.{q}.{plane}.{series}.{what}" for series, plane, s, q, what in parts]

    pairs = product(combinations(sensors, 2), QUANTITIES[:2], ("mi", "lag_s"))
    return {
        "moments": of_angles((*MOMENTS, "max_dev"))
        + [f"{s}.{q}.xyz.magnitude.{what}" for s, q, what in product(sensors, QUANTITIES, MOMENTS)],
        "autoregression": of_angles(AUTOREGRESSION),
        "fits": [
            f"{s}.{c}.fit.{p}" for s, c, p in product(sensors, CHANNELS, [*"arbs", "residual"])
        ],
        "information": [f"{a}+{b}.{q}.{what}" for (a, b), q, what in pairs],
    }


def features(
    time_s, sensors, rest=25, families=("moments", "autoregression", "fits", "information")
):
    """Of a sound recording whose sensors share a clock."""
    window, values = cut_window(time_s, sensors, rest), {}
    if {"moments", "autoregression"} & set(families):
        angles = angle_series(window)
    if "moments" in families:
        sizes = np.sqrt((quantities(window) ** 2).sum(axis=0))
        values["moments"] = [*map(moments, angles), moments(sizes)[:, :5]]
    if "autoregression" in families:
        values["autoregression"] = [*map(autoregression, angles)]
    if "fits" in families:
        values["fits"] = [fit_exponentials(window.reshape(-1, window.shape[-1]))]
    if "information" in families:
        values["information"] = [information(window)]
    named = {}
    for family, parts in values.items():
        flat = np.concatenate(parts, axis=None).tolist()
        named.update(zip(names(tuple(sensors))[family], flat, strict=True))
    return named
