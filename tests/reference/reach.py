"""The reach features in NumPy and SciPy: the kernels' reference, and their speed baseline."""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy import fft, signal, special
from scipy.interpolate import CubicHermiteSpline

RATE_HZ = 200
STILL_M = 0.01


def sparc(speed, rate_hz):
    length = 2 ** (int(np.ceil(np.log2(len(speed)))) + 4)
    magnitude = np.abs(fft.rfft(speed, length)[: int(10 / rate_hz * length) + 1])
    magnitude /= magnitude.max()
    last = np.flatnonzero(magnitude >= 0.05)[-1]
    return -np.hypot(1 / last, np.diff(magnitude[: last + 1])).sum()


def ldlj(speed):
    jerk = np.diff(speed, 2)
    return -np.log(len(speed) ** 3 * (jerk @ jerk) / speed.max() ** 2)


def _norm(vectors):
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def _resample(time_s, position_m):
    grid_s = np.arange(int(time_s[-1] * RATE_HZ + 1e-3) + 1) / RATE_HZ
    if len(grid_s) == len(time_s) and np.abs(grid_s - time_s).max() < 1e-9:
        return position_m
    return CubicHermiteSpline(time_s, position_m, np.gradient(position_m, time_s, axis=0))(grid_s)


@cache
def _butterworth(cutoff_hz):
    b, a = signal.butter(2, cutoff_hz, fs=RATE_HZ)
    return b, a, signal.lfilter_zi(b, a)[:, None]


def low_pass(path_m, cutoff_hz):
    """As `signal.filtfilt`, which would solve for its initial state at every call."""
    b, a, state = _butterworth(cutoff_hz)
    pad = min(int(np.ceil(3 * RATE_HZ / cutoff_hz)), len(path_m) - 1)
    before, after = 2 * path_m[0] - path_m[pad:0:-1], 2 * path_m[-1] - path_m[-2 : -pad - 2 : -1]
    padded = np.concatenate([before, path_m, after])
    for _ in range(2):
        padded = signal.lfilter(b, a, padded, axis=0, zi=state * padded[0])[0][::-1]
    return padded[pad:-pad]


def _edge(speed, start, threshold):
    """Going forwards from `start`: the last sample of the movement, and its exact edge."""
    above = speed[start:] >= threshold
    drops = start + np.flatnonzero(above[:-1] & ~above[1:])
    if len(drops):
        i = drops[0]
        return i, i + (speed[i] - threshold) / (speed[i] - speed[i + 1])
    return (len(speed) - 1,) * 2 if above[-1] else (start,) * 2


def _window(path_m, speed):
    n, threshold = len(speed), 0.05 * speed.max()
    left = np.flatnonzero(_norm(path_m - path_m[0]) >= STILL_M)[0]
    away = np.flatnonzero(_norm(path_m - path_m[-1]) >= STILL_M)
    first, onset = _edge(speed[::-1], n - 1 - left, threshold)
    last, end = _edge(speed, max(left, away[-1] + 1 if len(away) else 0), threshold)
    return n - 1 - first, last, n - 1 - onset, end


def _peaks(profile, largest, prominence):
    at, _ = signal.find_peaks(np.maximum(profile, 0), height=0.1 * largest, prominence=prominence)
    before, height, after = profile[at - 1], profile[at], profile[at + 1]
    return at, at + (before - after) / (2 * (before - 2 * height + after)), height


def _sigmas(speed, dips, centre, height):
    """Newton's method on log sigma, for all peaks at once."""
    sizes = np.diff(dips) + 1
    owner, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
    samples = np.arange(len(owner)) - (starts - dips[:-1])[owner]
    wanted, offset2 = speed[samples] / height[owner], (samples - centre[owner]) ** 2
    narrowest, widest = 0.01 * RATE_HZ, np.maximum((sizes - 1) / 2, 0.01 * RATE_HZ)
    sigma = (np.add.reduceat(wanted, starts) / np.sqrt(2 * np.pi)).clip(narrowest, widest)
    for _ in range(60):
        z2 = offset2 / (sigma**2)[owner]
        fitted = np.exp(-0.5 * z2)
        slope = fitted * z2
        pull = slope * (wanted - fitted)
        descent, square, bend = np.add.reduceat([pull, slope**2, pull * (z2 - 2)], starts, axis=1)
        step = (descent / np.maximum(square - bend, square / 4)).clip(-0.5, 0.5)
        before, sigma = sigma, (sigma * np.exp(step)).clip(narrowest, widest)
        if np.abs(sigma / before - 1).max() < 1e-6:
            break
    return sigma


def _overlap(centre, sigma, height):
    """Integrates the lower of each two neighbours, in pieces between their crossings."""
    c, s, h = (np.stack([v[:-1], v[1:]]) for v in (centre, sigma, height))
    rate = 0.5 / s**2
    a, b = rate[0] - rate[1], 2 * rate[1] * (c[1] - c[0])
    constant = np.log(h[1] / h[0]) - rate[1] * (c[1] - c[0]) ** 2
    q = -(b + np.sqrt(np.maximum(b**2 - 4 * a * constant, 0))) / 2
    with np.errstate(divide="ignore"):
        roots = c[0] + np.sort([q / a, constant / q], axis=0)
    bounds = np.concatenate([np.full((1, len(a)), -np.inf), roots, np.full((1, len(a)), np.inf)])
    pieces = np.diff(special.ndtr((bounds[:, None] - c) / s), axis=0) * h * s
    return (pieces.min(axis=1).sum(axis=0) / (h * s).sum(axis=0)).mean()


def _axis(name, profile, prominence, centre, sigma, height):
    largest, features, found = np.abs(profile).max(), {}, []
    for part, sign in (("pos", 1), ("neg", -1)):
        _, centres, heights = _peaks(sign * profile, largest, prominence)
        features[f"npk_{name}_{part}"] = len(heights)
        features[f"amp_{name}_{part}_m_s"] = heights.mean() if len(heights) else None
        found.append((centres, heights))
    centres, heights = np.concatenate(found, axis=1)
    near = np.abs(centres[:, None] - centre) <= sigma / 2
    contributes = near.any(axis=1)
    received = height[near[contributes].argmax(axis=1)].sum()
    features[f"cont_{name}"] = contributes.sum()
    features[f"cont_amp_{name}"] = heights[contributes].sum() / received if received else None
    features[f"ratio_amp_{name}"] = heights.mean() / height.mean() if len(heights) else 0.0
    return features


def _joints(hand_m, shoulder_m, upper_m, fore_m):
    x, y = (hand_m - shoulder_m).T
    elbow = np.arccos((x**2 + y**2 - upper_m**2 - fore_m**2) / (2 * upper_m * fore_m))
    shoulder = np.arctan2(y, x) - np.arctan2(
        fore_m * np.sin(elbow), upper_m + fore_m * np.cos(elbow)
    )
    features = {"forearm_excursion_rad": np.ptp(shoulder + elbow)}
    for name, angle in (("shoulder", shoulder), ("elbow", elbow)):
        features[f"{name}_start_rad"], features[f"{name}_end_rad"] = angle[0], angle[-1]
        features[f"{name}_excursion_rad"] = np.ptp(angle)
    return features


def features(time_s, position_m, target_m=None, cue_s=None, left=False, arm=None, filter_hz=10):
    """Of a sound recording. Features that cannot be measured are None or left out."""
    even_m = _resample(time_s - time_s[0], position_m)
    whole_m = low_pass(even_m, filter_hz)
    velocity = np.gradient(whole_m, 1 / RATE_HZ, axis=0)
    whole_speed = _norm(velocity)
    first, last, onset, end = _window(whole_m, whole_speed)
    moving = slice(first, last + 1)
    path_m, velocity, speed = whole_m[moving], velocity[moving], whole_speed[moving]

    offset_m = path_m - path_m[0]
    distance_m = _norm(offset_m)
    aim_m = offset_m[distance_m.argmax()] if target_m is None else target_m - path_m[0]
    along = aim_m / _norm(aim_m)
    deviation_m = offset_m - np.outer(offset_m @ along, along)
    if len(along) == 2:
        across = np.array([-along[1], along[0]]) * (-1 if left else 1)
    else:
        across = np.linalg.eigh(deviation_m.T @ deviation_m)[1][:, -1]
        across *= np.sign(deviation_m.sum(axis=0) @ across)
    l_profile, n_profile = velocity @ along, velocity @ across

    peak_speed = speed.max()
    prominence = max(0.02 * peak_speed, 0.002)
    at, centre, height = _peaks(speed, peak_speed, prominence)
    stops = [0, *at, len(speed) - 1]
    dips = np.array([a + speed[a : b + 1].argmin() for a, b in pairwise(stops)])
    sigma = _sigmas(speed, dips, centre, height)
    initial = dips[1] if len(at) > 1 else len(speed) - 1
    steps_m = _norm(np.diff(path_m, axis=0))
    slow_speed = _norm(np.gradient(low_pass(even_m, 4), axis=0)[moving])
    out = {
        "duration_s": (end - onset) / RATE_HZ,
        "mv_m_s": speed.mean(),
        "npk": len(at),
        "sigma_s": sigma.mean() / RATE_HZ,
        "mv_n_m_s": np.abs(n_profile).mean(),
        "mv_l_m_s": l_profile.mean(),
        "amp_m_s": height.mean(),
        "md_m": _norm(deviation_m).mean(),
        "overlap": _overlap(centre, sigma, height) if len(at) > 1 else None,
        "peak_speed_m_s": peak_speed,
        "time_to_peak_s": (first + speed.argmax() - onset) / RATE_HZ,
        "sparc": sparc(speed, RATE_HZ),
        "ldlj": ldlj(speed),
        "ldlj_4hz": ldlj(slow_speed),
        "extent_m": distance_m.max(),
        "path_length_m": steps_m.sum(),
        "path_length_ratio": steps_m.sum() / _norm(aim_m),
        "initial_distance_ratio": steps_m[:initial].sum() / steps_m.sum(),
        "initial_speed_ratio": speed[: initial + 1].max() / peak_speed,
        **_axis("l", l_profile, prominence, centre, sigma, height),
        **_axis("n", n_profile, prominence, centre, sigma, height),
    }
    out["ratio_npk"] = (out["npk_l_pos"] + out["npk_l_neg"]) / len(at)
    if target_m is not None:
        out["end_point_error_m"] = _norm(target_m - path_m[-1])
        out["initial_direction_error_rad"] = np.arctan2(
            _norm(deviation_m[initial]), offset_m[initial] @ along
        )
    if cue_s is not None and onset > 0 and time_s[0] + onset / RATE_HZ >= cue_s:
        out["reaction_time_s"] = time_s[0] + onset / RATE_HZ - cue_s
    if arm:
        hand_m = path_m * [-1 if left else 1, 1]
        out |= _joints(hand_m, arm.shoulder_m, arm.upper_arm_m, arm.forearm_m)
    return out
