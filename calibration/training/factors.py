"""Maximum-likelihood factor analysis with promax rotation, and the paper's rules for factors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from edge.trial import Floats

MARKER_LOADING = 0.6
MIN_SHARE, WANTED_TOTAL = 0.05, 0.7
MIN_ROWS_PER_VARIABLE = 5
MIN_UNIQUENESS = 0.005
# A name is earned where its first parameter marks the factor, and most markers are among these.
NAMES = {
    "inefficiency": ("npk", "duration_s", "cont_l", "cont_n"),
    "speed": ("mv_m_s", "mv_n_m_s"),
    "inaccuracy": ("ratio_amp_n", "mv_n_m_s", "cont_n"),
}
PAPERS_MARKERS = {
    **dict.fromkeys(NAMES["inefficiency"], "inefficiency"),
    **dict.fromkeys(NAMES["speed"], "speed"),
    "ratio_amp_n": "inaccuracy",
}


class NotFitted(Exception):
    """This part of the analysis cannot be had. The message gives the cause."""


@dataclass
class Factors:
    variables: list[str]
    correlation: Floats
    names: list[str]
    loadings: Floats  # the pattern: a row for each variable, and a column for each factor
    factor_correlation: Floats
    shares: Floats  # of the total variance, before rotation
    weights: Floats  # from standardised variables to scores, by regression

    def marker_of(self) -> dict[str, str]:
        """Each variable's factor, or "shared"."""
        sizes = np.abs(self.loadings)
        return {
            variable: self.names[row.argmax()] if row.max() > MARKER_LOADING else "shared"
            for variable, row in zip(self.variables, sizes, strict=True)
        }


def maximum_likelihood(correlation: Floats, count: int) -> Floats:
    """Unrotated loadings. For given uniquenesses they follow from an eigendecomposition, so only
    those are searched."""

    def loadings_at(unique: Floats) -> tuple[Floats, Floats]:
        root = np.sqrt(unique)
        spectrum, basis = np.linalg.eigh(correlation / root / root[:, None])
        common = np.maximum(spectrum[-count:], 1)
        return root[:, None] * basis[:, -count:] * np.sqrt(common - 1), np.r_[
            spectrum[:-count], spectrum[-count:] / common
        ]

    def misfit(log_unique: Floats) -> tuple[float, Floats]:
        unique = np.exp(log_unique)
        loadings, rest = loadings_at(unique)
        return np.sum(rest - np.log(rest) - 1), ((loadings**2).sum(axis=1) + unique - 1) / unique

    usual = (1 - 0.5 * count / len(correlation)) / np.diag(np.linalg.inv(correlation))
    bounds = [(np.log(MIN_UNIQUENESS), 0)] * len(usual)
    fits = [
        optimize.minimize(
            misfit, np.log(start.clip(MIN_UNIQUENESS)), jac=True, bounds=bounds, tol=1e-10
        )
        for start in (usual, usual**0.5, np.full(len(usual), 0.5))
    ]
    if not (converged := [fit for fit in fits if fit.success]):
        raise NotFitted(f"the fit of {count} factors did not converge")
    return loadings_at(np.exp(min(converged, key=lambda fit: fit.fun).x))[0]


def promax(loadings: Floats) -> tuple[Floats, Floats]:
    """The pattern, and the factors' correlations: varimax with Kaiser's normalisation, then the
    oblique rotation that comes nearest to its fourth power."""
    rows = loadings / np.linalg.norm(loadings, axis=1, keepdims=True).clip(1e-9)
    rotation = np.eye(loadings.shape[1])
    for _ in range(1000):
        turned = rows @ rotation
        left, _, right = np.linalg.svd(rows.T @ (turned**3 - turned * (turned**2).mean(axis=0)))
        before, rotation = rotation, left @ right
        if np.abs(rotation - before).max() < 1e-9:
            break
    varimax = loadings @ rotation
    oblique = np.linalg.lstsq(varimax, varimax * np.abs(varimax) ** 3, rcond=None)[0]
    oblique *= np.sqrt(np.diag(np.linalg.inv(oblique.T @ oblique)))
    return varimax @ oblique, np.linalg.inv(oblique.T @ oblique)


def _correlation(values: Floats, variables: Sequence[str]) -> Floats:
    if len(variables) < 3:
        raise NotFitted("fewer than three parameters vary")
    if len(values) < (needed := MIN_ROWS_PER_VARIABLE * len(variables)):
        raise NotFitted(f"too few reaches: there are {len(values)}, and it takes {needed}")
    correlation = np.atleast_2d(np.corrcoef(values, rowvar=False))
    spectrum, basis = np.linalg.eigh(correlation)
    if spectrum[0] < 1e-8:
        tied = [name for name, part in zip(variables, basis[:, 0], strict=True) if abs(part) > 0.05]
        raise NotFitted(
            f"the correlation matrix is singular: {', '.join(tied)} determine each other"
        )
    return correlation


def _name(loadings: Floats, variables: Sequence[str], taken: Sequence[str]) -> tuple[str, float]:
    """Also the sign that makes the factor rise with what it is named for."""
    markers = {v: x for v, x in zip(variables, loadings, strict=True) if abs(x) > MARKER_LOADING}
    for name, (first, *others) in NAMES.items():
        if name not in taken and first in markers:
            sign = np.sign(markers[first])
            if 2 * sum(sign * markers.get(v, 0) > 0 for v in (first, *others)) > len(markers):
                return name, sign
    return f"factor_{len(taken) + 1}", np.sign(loadings[np.abs(loadings).argmax()])


def find_factors(values: Floats, variables: Sequence[str]) -> Factors:
    """Keeps the fewest factors that explain 70 % of the variance, where each explains over 5 % and
    has a loading over 0.6; or else as many as meet those two rules. No variable may be constant."""
    correlation, size, best, why = _correlation(values, variables), len(variables), None, None
    for count in (k for k in range(1, size) if (size - k) ** 2 >= size + k):
        try:
            unrotated = maximum_likelihood(correlation, count)
        except NotFitted as error:
            why = error
            continue
        shares = np.linalg.eigvalsh(unrotated.T @ unrotated)[::-1] / size
        if shares[-1] <= MIN_SHARE:
            break
        pattern, among = promax(unrotated)
        if (np.abs(pattern).max(axis=0) > MARKER_LOADING).all():
            best = pattern, among, shares
            if shares.sum() >= WANTED_TOTAL:
                break
    if best is None:
        raise why or NotFitted(
            "no factor explains over 5 % of the variance with a loading over 0.6"
        )
    pattern, among, shares = best
    names: list[str] = []
    arrange = np.zeros(among.shape)
    for place, column in enumerate(np.argsort(-(pattern**2).sum(axis=0))):
        name, arrange[column, place] = _name(pattern[:, column], variables, names)
        names.append(name)
    pattern, among = pattern @ arrange, arrange.T @ among @ arrange
    weights = np.linalg.solve(correlation, pattern @ among)
    return Factors([*variables], correlation, names, pattern, among, shares, weights)
