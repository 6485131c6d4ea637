"""The generative model's amplitudes by SciPy's optimisers, a reach at a time, as in the paper."""

import numpy as np
from scipy import integrate, optimize, special

ALPHA, BETA, RATE_HZ, MARGIN = 0.8, 0.2, 200, 60


class Problem:
    """Equations 2 and 4 for one reach, with the submovements laid out as the kernel did."""

    def __init__(self, parameters, distance_m, start):
        self.parameters, self.start = parameters, start
        duration = parameters["duration_s"] * RATE_HZ
        self.mv_l_m_s = distance_m / parameters["duration_s"]
        samples = np.arange(-MARGIN, int(duration) + 1 + MARGIN)[:, None]
        self.shapes, self.means = {}, {}
        for name, (centre, _, sigma) in ((name, rows.T) for name, rows in start.items()):
            self.shapes[name] = np.exp(-0.5 * ((samples - centre) / sigma) ** 2)
            inside = special.ndtr((duration - centre) / sigma) - special.ndtr(-centre / sigma)
            self.means[name] = np.sqrt(2 * np.pi) * sigma * inside / duration
        self._across, self._split = self.shapes["across"][MARGIN:-MARGIN], len(start["along"])

    def tangential_error(self, heights):
        return abs(self.parameters["mv_m_s"] - self.means["tangential"] @ heights)

    def error(self, heights):
        along, across = heights[: self._split], heights[self._split :]
        of_n = abs(self.parameters["mv_n_m_s"] - np.abs(self._across @ across).mean())
        drift = abs(self.means["across"] @ across)
        return ALPHA * abs(self.mv_l_m_s - self.means["along"] @ along) + BETA * (of_n + drift)

    def path(self, heights):
        along, across = heights[: self._split], heights[self._split :]
        velocity = np.column_stack([self.shapes["along"] @ along, self.shapes["across"] @ across])
        return integrate.cumulative_trapezoid(velocity, dx=1 / RATE_HZ, axis=0, initial=0)

    def solve(self):
        """The objective that is left, and the path."""
        count, mv_m_s = len(self.start["tangential"]), self.parameters["mv_m_s"]
        first = optimize.minimize(
            self.tangential_error,
            np.full(count, mv_m_s),
            method="SLSQP",
            bounds=[(0, None)] * count,
        )
        second = optimize.minimize(self.error, heights_of(self.start), method="Nelder-Mead")
        return first.fun + second.fun, self.path(second.x)


def heights_of(layout):
    return np.concatenate([layout["along"][:, 1], layout["across"][:, 1]])


def problems(draws, layouts):
    for i, (start, _) in enumerate(layouts):
        parameters = {name: values[i] for name, values in draws.parameters.items()}
        yield Problem(parameters, draws.distance_m[i], start)


def objective(problem, solved):
    return problem.tangential_error(solved["tangential"][:, 1]) + problem.error(heights_of(solved))
