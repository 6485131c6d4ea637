"""The kernels' double-exponential search in NumPy, on all channels at once."""

import numpy as np

LOWEST, SEPARATION, GRID = np.arcsinh(-2.5), 0.1, 48


def _scan(y, places):
    """For each place of the grid: the energy explained with its best partner, and that partner."""
    n = y.shape[1]
    basis = np.exp(-np.outer(2 / n * np.sinh(places), np.arange(n)))
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    correlation, projection = basis @ basis.T, y @ basis.T
    np.fill_diagonal(correlation, 0)
    gain = (1 - np.eye(GRID)) / (1 - correlation**2)
    added = (projection[:, None, :] - correlation * projection[:, :, None]) ** 2 * gain
    best = added.argmax(axis=2)
    around = (best[..., None] + [-1, 0, 1]).clip(0, GRID - 1)
    before, top, after = np.moveaxis(np.take_along_axis(added, around, 2), 2, 0)
    inner = (best > 0) & (best < GRID - 1) & (np.abs(best - np.arange(GRID)) > 1)
    offset = np.divide(
        after - before, 2 * (2 * top - before - after), np.zeros_like(top), where=inner
    )
    return projection**2 + top + (after - before) * offset / 4, best + offset


def _evaluate(y, energy, place):
    """Squared error, weights, and the gradient and Hessian of half that error in the places."""
    t = np.arange(y.shape[1])
    rate, slope = 2 / len(t) * np.sinh(place), 2 / len(t) * np.cosh(place)
    e, powers = np.exp(np.maximum(-rate[..., None] * t, -300)), np.vander(t, 3, True).astype(float)
    p = (e * y[:, None]) @ powers
    m = (e[:, [0, 0, 1]] * e[:, [0, 1, 1]] @ powers)[:, [[0, 1], [1, 2]]]
    inverse = np.linalg.inv(m[..., 0])
    w = np.einsum("nij,nj->ni", inverse, p[..., 0])
    pull, eye = p - np.einsum("nijk,nj->nik", m, w), np.eye(2)
    mixed = eye * pull[..., 1, None] - w[..., None] * m[..., 1]
    hessian = w[..., None] * w[:, None] * m[..., 2] - eye * (w * pull[..., 2])[..., None]
    hessian -= mixed @ inverse @ mixed.transpose(0, 2, 1)
    force = w * pull[..., 1]
    hessian = hessian * slope[..., None] * slope[:, None] + eye * (force * rate)[..., None]
    return [energy - (w * p[..., 0]).sum(axis=1), w, force * slope, hessian]


def _step(place, gradient, hessian, damping, highest):
    """The damped Newton step within the triangle of allowed places, and the fall it promises."""
    low, high = np.linalg.eigvalsh(hessian).T
    shift = np.maximum(-2 * low, 0) + damping * np.abs(gradient).sum(axis=1)
    h = hessian + np.eye(2) * (shift + 1e-12 * np.maximum(-low, high) + 1e-300)[:, None, None]
    inside = -np.linalg.solve(h, gradient[..., None])[..., 0]
    corners = np.array(
        [[LOWEST, LOWEST + SEPARATION], [LOWEST, highest], [highest - SEPARATION, highest]]
    )
    sides, starts = np.roll(corners, -1, 0) - corners, corners - place[:, None]
    pushed = sides @ h
    along = -(gradient @ sides.T + (pushed * starts).sum(axis=2)) / (pushed * sides).sum(axis=2)
    steps = np.concatenate([inside[:, None], starts + along.clip(0, 1)[..., None] * sides], axis=1)
    fall = -((2 * gradient[:, None] + steps @ h) * steps).sum(axis=2)
    r, s = (place + inside).T
    fall[(r < LOWEST) | (s > highest) | (s - r < SEPARATION), 0] = -np.inf
    rows, best = np.arange(len(place)), fall.argmax(axis=1)
    return place + steps[rows, best], fall[rows, best]


def _descend(y, energy, place, highest):
    state, damping, active = _evaluate(y, energy, place), np.ones(len(y)), np.arange(len(y))
    for _ in range(40):
        error, _, gradient, hessian = (part[active] for part in state)
        to, fall = _step(place[active], gradient, hessian, damping[active], highest)
        going = fall > 1e-11 * error + 1e-13 * energy[active]
        active, to = active[going], to[going]
        if not len(active):
            break
        tried = _evaluate(y[active], energy[active], to)
        better = tried[0] < error[going]
        damping[active] = np.where(better, damping[active] / 4, np.maximum(damping[active] * 4, 1))
        for old, new in zip([place, *state], [to, *tried], strict=True):
            old[active[better]] = new[better]
    return np.column_stack([state[0], state[1], place])


def fit_exponentials(y):
    """A row of a, r, b, s and the residual for each row of `y`."""
    n, energy, numbers = y.shape[1], np.einsum("ij,ij->i", y, y), np.arange(GRID)
    highest = np.arcsinh(n / 2)
    explained, partner = _scan(y, np.linspace(LOWEST, highest, GRID))
    padded = np.pad(explained, ((0, 0), (1, 1)), constant_values=-np.inf)
    summits = np.where(
        (explained >= padded[:, :-2]) & (explained > padded[:, 2:]), explained, -np.inf
    )
    best, rows = np.full((len(y), 5), np.inf), np.arange(len(y))
    for _ in range(3):
        rows = rows[energy[rows] - summits[rows].max(axis=1) < 1.1**2 * best[rows, 0]]
        if not len(rows):
            break
        own = summits[rows].argmax(axis=1)[:, None]
        other = partner[rows[:, None], own]
        twin = (np.abs(numbers - other) < 1.5) & (np.abs(partner[rows] - own) < 1.5)
        summits[rows] = np.where(twin | (numbers == own), -np.inf, summits[rows])
        start = LOWEST + np.sort(np.hstack([own, other])) * (highest - LOWEST) / (GRID - 1)
        found = _descend(y[rows], energy[rows], start, highest)
        best[rows] = np.where(found[:, :1] < best[rows, :1], found, best[rows])
    error, a, b, r, s = best.T
    r, s = 200 / n * np.sinh([r, s])
    return np.column_stack([a, r, b, s, np.sqrt(error.clip(0) / energy)])
