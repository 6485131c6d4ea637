"""The kernel machines that a model can hold, and the baseline. All take standardised points."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, logsumexp, softmax

from edge.kernels.learning import KDE_VARIANCES
from edge.trial import Floats

# A kernel is exp(-squared distance / (width × features)). The widest is nearly linear.
WIDTHS = np.array([16.0, 4.0, 1.0, 0.25])
RIDGES = np.geomspace(0.01, 30, 8)
# Of a subject's worth as evidence among those settings. Picking the best outright follows noise.
TEMPERING = 0.5
MAX_STRETCH = 4.0


def squared_distances(points: Floats, others: Floats) -> Floats:
    return cdist(points, others, "sqeuclidean")


class Lssvm(NamedTuple):
    """A sum of least-squares SVMs. With a numeric target, that is kernel ridge regression."""

    points: Floats
    rates: Floats
    weights: Floats  # a row for each point, and a column for each rate
    bias: float

    def predict(self, points: Floats) -> Floats:
        kernels = np.exp(-squared_distances(points, self.points)[..., None] * self.rates)
        return np.einsum("npr,pr->n", kernels, self.weights) + self.bias

    def rescaled(self, slope: float, intercept: float) -> "Lssvm":
        return self._replace(weights=slope * self.weights, bias=slope * self.bias + intercept)


def _rows_by_subject(subject: np.ndarray) -> list[np.ndarray]:
    """For each number of visits, an array with a subject's rows in each of its own."""
    counts = np.bincount(subject)[subject]
    if counts.max() == 1:
        return [np.arange(len(subject))[:, None]]
    order = np.argsort(subject, kind="stable")
    return [order[counts[order] == count].reshape(-1, count) for count in np.unique(counts)]


def lssvm_path(
    kernel: Floats, ridges: Floats, target: Floats, weight: Floats, subject: np.ndarray
) -> tuple[Floats, Floats, Floats]:
    """For each ridge: the weights, the bias, and the errors with each subject left out.

    A subject's errors are their weights, solved by their block of the bordered system's inverse.
    One eigendecomposition of the weighted kernel gives that inverse for every ridge.
    """
    root = np.sqrt(weight)
    spectrum, basis = np.linalg.eigh(kernel * root * root[:, None])
    basis *= root[:, None]
    damping = 1 / (spectrum + ridges[:, None])
    of_one, of_target = ((damping * (v @ basis)) @ basis.T for v in (np.ones(len(root)), target))
    total = of_one.sum(axis=1)
    bias = of_target.sum(axis=1) / total
    weights = of_target - bias[:, None] * of_one
    errors = np.empty_like(weights)
    for rows in _rows_by_subject(subject):
        own = basis[rows]
        if rows.shape[1] == 1:  # as a rule, and then a block is one number
            diagonal = damping @ own[:, 0].T ** 2 - of_one[:, rows[:, 0]] ** 2 / total[:, None]
            errors[:, rows[:, 0]] = weights[:, rows[:, 0]] / diagonal
            continue
        blocks = np.array([(own * each) @ own.transpose(0, 2, 1) for each in damping])
        blocks -= of_one[:, rows, None] * of_one[:, rows[:, None]] / total[:, None, None, None]
        errors[:, rows] = np.linalg.solve(blocks, weights[:, rows, None])[..., 0]
    return weights, bias, errors


def fit_lssvm(
    points: Floats, target: Floats, weight: Floats, subject: np.ndarray
) -> tuple[Lssvm, Floats]:
    """Averages over widths and ridges, each by how well it predicts subjects that it has not seen.
    Also gives those predictions."""
    squared, rates = squared_distances(points, points), 1 / (WIDTHS * points.shape[1])
    # A wide kernel varies little, so its ridge is smaller in proportion.
    paths = [
        lssvm_path(np.exp(-rate * squared), RIDGES / max(width, 1), target, weight, subject)
        for width, rate in zip(WIDTHS, rates, strict=True)
    ]
    weights, biases, errors = map(np.array, zip(*paths, strict=True))
    # A heavy ridge may order subjects well and only understate them. So each machine is stretched
    # about the mean before it is judged; where features are many and weak, such ones are best.
    mean = np.average(target, weights=weight)
    wanted, held_out = target - mean, target - mean - errors
    stretch = (held_out @ (weight * wanted) / (held_out**2 @ weight + 1e-300)).clip(1, MAX_STRETCH)
    misfit = (stretch[..., None] * held_out - wanted) ** 2 @ weight
    shares = stretch * softmax(-TEMPERING * len(set(subject)) / 2 * np.log(misfit + 1e-300))
    bias = mean + np.sum(shares * (biases - mean))
    machine = Lssvm(points, rates, np.einsum("wr,wrp->pw", shares, weights), bias)
    return machine, mean + np.einsum("wr,wrp->p", shares, held_out)


class Kde(NamedTuple):
    points: Floats
    is_control: np.ndarray
    variances: tuple[float, float]  # of the controls' kernel and of the patients'

    @classmethod
    def fit(cls, points: Floats, is_control: np.ndarray) -> "Kde":
        """Each class takes the bandwidth at which its subjects are likeliest, given the others."""

        def likeliest(own: Floats) -> float:
            squared = squared_distances(own, own) + np.diag(np.full(len(own), np.inf))
            sums = logsumexp(-squared / (2 * KDE_VARIANCES[:, None, None]), axis=2).mean(axis=1)
            return KDE_VARIANCES[np.argmax(sums - own.shape[1] / 2 * np.log(KDE_VARIANCES))]

        return cls(
            points, is_control, (likeliest(points[is_control]), likeliest(points[~is_control]))
        )

    def log_kernels(self) -> tuple[Floats, Floats]:
        """A kernel's log density is `offset - rate × squared distance`, in its class's column."""
        members, variances = (
            np.column_stack([self.is_control, ~self.is_control]),
            np.array(self.variances),
        )
        offset = -np.log(members.sum(axis=0)) - self.points.shape[1] / 2 * np.log(
            2 * np.pi * variances
        )
        return np.where(members, offset, -1e30), 0.5 / variances

    def held_out(self) -> Floats:
        """As `predict`, of each of its own points given the others."""
        offset, rate = self.log_kernels()
        squared = squared_distances(self.points, self.points) + np.diag(
            np.full(len(offset), np.inf)
        )
        own = np.where(self.is_control, self.is_control.sum(), (~self.is_control).sum())
        fewer = np.log(own / (own - 1)) * np.where(self.is_control, 1, -1)
        return logsumexp(offset - rate * squared[..., None], axis=1) @ [1, -1] + fewer

    def predict(self, points: Floats) -> Floats:
        """The log likelihood ratio of control over stroke."""
        offset, rate = self.log_kernels()
        squared = squared_distances(points, self.points)[..., None]
        return logsumexp(offset - rate * squared, axis=1) @ [1, -1]


def logistic(design: Floats, target: Floats, weight: Floats, penalty: Floats | float) -> Floats:
    """Penalised logistic regression by Newton's method. The first coefficient is the intercept."""
    design = np.column_stack([np.ones(len(design)), design])
    ridge, beta = (
        np.diag(np.r_[1e-9, np.ones(design.shape[1] - 1) * penalty]),
        np.zeros(design.shape[1]),
    )
    for _ in range(100):
        p = expit(design @ beta)
        curvature = (design.T * (weight * p * (1 - p))) @ design + ridge
        step = np.linalg.solve(curvature, design.T @ (weight * (target - p)) - ridge @ beta)
        beta += step / max(np.abs(design @ step).max() / 4, 1)
        if np.abs(step).max() < 1e-8:
            break
    return beta


def platt(decision: Floats, is_control: np.ndarray, weight: Floats) -> tuple[float, float]:
    """The slope and intercept that turn held-out decisions into log likelihood ratios.

    As in Platt's method, the targets stop short of 0 and 1, so parted classes give no certainty.
    """
    doubt = 1 / (min(is_control.sum(), (~is_control).sum()) + 2)
    intercept, slope = logistic(
        decision[:, None], np.where(is_control, 1 - doubt, doubt), weight, 1e-6
    )
    return slope, intercept


def ridge_logistic(gram: Floats, is_control: np.ndarray, weight: Floats, cross: Floats) -> Floats:
    """The log odds of new points. It takes inner products, of the training points (`gram`) and of
    the new ones with those (`cross`), so the number of features does not matter."""
    spectrum, basis = np.linalg.eigh(gram)
    kept = spectrum > 1e-9 * spectrum[-1]
    basis, size = basis[:, kept], np.sqrt(spectrum[kept])
    beta = logistic(basis * size, is_control.astype(float), weight, 1.0)
    return beta[0] + cross @ (basis / size @ beta[1:])
