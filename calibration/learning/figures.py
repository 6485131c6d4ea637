"""How good predictions are, with intervals from resampling subjects."""

import msgspec
import numpy as np
from scipy.special import expit

from calibration.learning.table import Sample
from edge.trial import Floats

RESAMPLES = 2000
# Held-out predictions are not independent, so their AUC scatters more widely under chance than
# theory says. A bound of 1.645 would let far more than 5 % of useless models through.
CHANCE_Z = 2.6


class Figures(msgspec.Struct, omit_defaults=True):
    """`accuracy` and `brier` weigh both classes the same. Intervals are of 95 %."""

    accuracy: float
    auc: float
    brier: float
    accuracy_interval: tuple[float, float] | None = None
    auc_interval: tuple[float, float] | None = None


def auc(controls: Floats, patients: Floats) -> float:
    return float(np.mean(np.sign(controls[:, None] - patients) + 1) / 2)


def _resampled_weights(sample: Sample, rng: np.random.Generator) -> Floats:
    """A row of weights for each resampling, after the sample's own."""
    subjects, subject = np.unique(sample.subject, return_inverse=True)
    draws = rng.multinomial(len(subjects), np.full(len(subjects), 1 / len(subjects)), RESAMPLES)
    weights = np.vstack([np.ones(len(subject)), draws[:, subject]]) * sample.weight
    return weights / weights.sum(axis=1, keepdims=True)


def figures_of(
    sample: Sample, log_ratios: Floats, rng: np.random.Generator | None = None
) -> Figures:
    """`log_ratios` has a row for each repeat, and a column for each row of the sample. One that is
    missing counts as undecided, so that withholding cannot flatter a model."""
    log_ratios, control = np.nan_to_num(log_ratios), sample.target
    weights = [
        _resampled_weights(sample[side], rng or np.random.default_rng(0))
        for side in (control, ~control)
    ]
    above = np.mean([np.sign(row[control, None] - row[~control]) for row in log_ratios], axis=0)
    aucs = (((weights[0] @ above) * weights[1]).sum(axis=1).round(12) + 1) / 2
    right = (np.sign(log_ratios) * np.where(control, 1, -1) + 1).mean(axis=0) / 2
    accuracies = (weights[0] @ right[control] + weights[1] @ right[~control]).round(12) / 2
    brier = np.mean((expit(log_ratios) - control) ** 2 * sample.weight)
    figures = Figures(float(accuracies[0]), float(aucs[0]), float(brier))
    if rng:
        figures.accuracy_interval, figures.auc_interval = (
            tuple(np.quantile(values[1:], (0.025, 0.975)).tolist()) for values in (accuracies, aucs)
        )
    return figures


def beats_chance(sample: Sample, nested: Figures) -> bool:
    """The bootstrap alone would pass a lucky handful of subjects, as it sees no overlap in them."""
    controls = int(sample.one_row_each().target.sum())
    patients = len(set(sample.subject)) - controls
    by_chance = np.sqrt((controls + patients + 1) / (12 * controls * patients))
    assert nested.auc_interval
    return bool(nested.auc_interval[0] > 0.5 and nested.auc - 0.5 > CHANCE_Z * by_chance)


def correlation(a: Floats, b: Floats) -> float | None:
    """Pearson's r where both are known, or None if that says nothing."""
    known = np.isfinite(a) & np.isfinite(b)
    if known.sum() < 4 or min(np.ptp(a[known]), np.ptp(b[known])) < 1e-12:
        return None
    return float(np.corrcoef(a[known], b[known])[0, 1])
