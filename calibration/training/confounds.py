"""How well what is no measurement predicts the group. A model may have learnt that instead."""

import msgspec
import numpy as np
from scipy import stats

from calibration.learning.figures import auc
from calibration.learning.table import Sample
from calibration.training.dataset import Dataset
from edge.trial import Floats

WORRYING_AUC = 0.65


class Confound(msgspec.Struct):
    auc: float
    flagged: bool


def _of_numbers(values: Floats, is_control: np.ndarray) -> Confound | None:
    controls, patients = (values[side & np.isfinite(values)] for side in (is_control, ~is_control))
    if min(len(controls), len(patients)) < 3:
        return None
    area = 0.5 + abs(auc(controls, patients) - 0.5)
    return Confound(
        area, bool(area >= WORRYING_AUC and stats.mannwhitneyu(controls, patients)[1] < 0.05)
    )


def _of_categories(labels: list[str | None], is_control: np.ndarray) -> Confound | None:
    is_control = is_control[[label is not None for label in labels]]
    if min(is_control.sum(), (~is_control).sum()) < 3:
        return None
    kinds, kind = np.unique([label for label in labels if label is not None], return_inverse=True)
    counts = np.array(
        [np.bincount(kind[side], minlength=len(kinds)) for side in (is_control, ~is_control)]
    )
    share = (counts[0] / counts.sum(axis=0))[kind]
    area = auc(share[is_control], share[~is_control])
    return Confound(area, bool(area >= WORRYING_AUC and stats.chi2_contingency(counts)[1] < 0.05))


def find_confounds(data: Dataset, sample: Sample) -> dict[str, Confound]:
    """Of those that the cohort records for both groups."""
    single = sample.one_row_each()
    visits, is_control = [data.visits[row] for row in single.rows], single.target
    found = {
        "age": _of_numbers(np.array([visit.age for visit in visits], float), is_control),
        "sex": _of_categories([visit.sex and visit.sex[0].lower() for visit in visits], is_control),
        "side": _of_categories([visit.side for visit in visits], is_control),
        "node": _of_categories([visit.node for visit in visits], is_control),
        "missingness": _of_numbers(np.isnan(data.values).mean(axis=1)[single.rows], is_control),
    }
    return {name: confound for name, confound in found.items() if confound}
