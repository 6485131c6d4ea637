"""Tables of features with known structure."""

import numpy as np

import rehabnode
from calibration.learning.table import FeatureTable, Sample


def noise(seed, controls, patients, features, planted=0, effect=1.0):
    """Controls come first, and are higher by `effect` in the first `planted` features."""
    is_control = np.arange(controls + patients) < controls
    values = np.random.default_rng(seed).normal(size=(len(is_control), features))
    values[:, :planted] += effect * (is_control[:, None] - 0.5)
    return values, is_control


def sample_of(values, is_control):
    rows = np.arange(len(values))
    return Sample(
        FeatureTable(values, rows, is_control, np.random.default_rng(0)), rows, is_control
    )


def cohort(values, is_control, **more):
    return rehabnode.cohort_of(values, np.where(is_control, "control", "stroke"), **more)


def write_table(path, values, is_control):
    lines = [",".join(["subject", "group", *(f"f{i}" for i in range(values.shape[1]))])]
    for row, (numbers, control) in enumerate(zip(values.tolist(), is_control, strict=True)):
        lines.append(",".join([f"s{row}", "control" if control else "stroke", *map(repr, numbers)]))
    path.write_text("\n".join(lines) + "\n")
    return path
