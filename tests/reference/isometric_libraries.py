"""Each isometric family by ordinary library calls, which share nothing with the kernels."""

import numpy as np
from scipy import optimize, stats
from sklearn.metrics import mutual_info_score
from statsmodels.tsa.ar_model import AutoReg, ar_select_order


def angles(a, b):
    """Kahan's formula, between rows."""
    a, b = (v / np.linalg.norm(v, axis=-1, keepdims=True) for v in (a, b))
    return 2 * np.arctan2(np.linalg.norm(a - b, axis=-1), np.linalg.norm(a + b, axis=-1))


def moments(x):
    return [
        x.mean(),
        x.max(),
        x.std(),
        stats.skew(x),
        stats.kurtosis(x),
        np.abs(x - x.mean()).max(),
    ]


def autoregression(x):
    order = len(ar_select_order(x, 10, "bic").ar_lags or ())
    fitted = AutoReg(x, order, hold_back=10).fit()
    return [order, *np.pad(fitted.params[1:], (0, 3))[:3], np.sqrt(fitted.sigma2)]


def information(a, b):
    a, b = (np.digitize(x, np.sort(x)[np.arange(1, 8) * len(x) // 8]) for x in (a, b))
    nats = {
        lag: mutual_info_score(
            a[max(-lag, 0) : len(a) - max(lag, 0)],
            np.roll(b, -lag)[max(-lag, 0) : len(a) - max(lag, 0)],
        )
        for lag in range(-50, 51)
    }
    return [max(nats.values()), max(nats, key=nats.get) / 100]


def fit_residual(y, starts=((-0.5, 0.5), (0.1, 1), (0.2, 10), (1, 5), (3, 30), (0, 80), (20, 60))):
    """The best of SciPy's fits within the same bounds, though free to let the rates meet."""
    time_s = np.arange(len(y)) / 100
    slowest = -500 / len(y)

    def errors(rates):
        basis = np.exp(-np.outer(time_s, rates))
        return basis @ np.linalg.lstsq(basis, y, rcond=1e-8)[0] - y

    fits = (
        optimize.least_squares(errors, np.maximum(start, slowest / 2), bounds=(slowest, 100))
        for start in starts
    )
    return np.sqrt(2 * min(fit.cost for fit in fits) / (y @ y))
