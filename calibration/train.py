"""Trains a Gaussian KDE posterior on a fixed handful of features."""

import html
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from calibration.dataset import Dataset, load_dataset
from calibration.flatbuffer import Graph
from edge.errors import naming
from edge.features import reach
from edge.features.from_files import FileOptions
from edge.files.disk import write_durably
from edge.scoring.model import Description, Input, Support, metadata_buffer, seal
from edge.trial import Floats

LOGGED = np.array([name not in ("sparc", "ldlj_4hz") for name in reach.HEADLINE])
BANDWIDTHS = np.geomspace(0.1, 3, 30)


class Kde(NamedTuple):
    centre: Floats
    scale: Floats
    points: Floats
    is_control: np.ndarray
    bandwidths: Floats  # of controls and of patients

    def log_ratio(self, values: Floats) -> Floats:
        squared = cdist((values - self.centre) / self.scale, self.points, "sqeuclidean")
        control, stroke = (
            logsumexp(-squared[:, members] / (2 * width**2), axis=1)
            - np.log(members.sum() * width ** len(self.centre))
            for members, width in zip(
                (self.is_control, ~self.is_control), self.bandwidths, strict=True
            )
        )
        return np.asarray(control - stroke)


def _bandwidth(points: Floats) -> float:
    squared = cdist(points, points, "sqeuclidean") + np.diag(np.full(len(points), np.inf))
    fits = logsumexp(-squared / (2 * BANDWIDTHS[:, None, None] ** 2), axis=2).mean(axis=1)
    return float(BANDWIDTHS[np.argmax(fits - points.shape[1] * np.log(BANDWIDTHS))])


def fit_kde(values: Floats, is_control: np.ndarray) -> Kde:
    centre, scale = values.mean(axis=0), np.maximum(values.std(axis=0), 1e-12)
    points = (values - centre) / scale
    bandwidths = np.array([_bandwidth(points[is_control]), _bandwidth(points[~is_control])])
    return Kde(centre, scale, points, is_control, bandwidths)


def _auc(controls: Floats, patients: Floats) -> float:
    return float(np.mean(np.sign(controls[:, None] - patients) + 1) / 2)


def _figures(log_ratio: Floats, is_control: np.ndarray) -> dict[str, float]:
    controls, patients = log_ratio[is_control], log_ratio[~is_control]
    accuracy = (np.mean(controls > 0) + np.mean(patients <= 0)) / 2
    return {"accuracy": float(accuracy), "auc": _auc(controls, patients)}


def _export(kde: Kde, data: Dataset) -> bytes:
    squared = cdist(kde.points, kde.points) + np.diag(np.full(len(kde.points), np.inf))
    control_centre = kde.points[kde.is_control].mean(axis=0)
    axis = kde.points[~kde.is_control].mean(axis=0) - control_centre
    axis /= np.linalg.norm(axis)
    worst = ((kde.points - control_centre) @ axis).max()
    controls = np.quantile(data.values[kde.is_control], np.linspace(0, 1, 11), axis=0).T.tolist()
    inputs = zip(
        reach.HEADLINE,
        LOGGED.tolist(),
        kde.centre.tolist(),
        kde.scale.tolist(),
        controls,
        strict=True,
    )
    description = Description(
        feature_set="reach",
        feature_version=reach.VERSION,
        rig=data.setting.rig,
        protocol=data.setting.protocol.name,
        settings=data.setting.protocol.measurement_settings(),
        synthetic=data.synthetic,
        min_valid_trials=data.min_valid_trials,
        inputs=tuple(Input(*fields) for fields in inputs),
        support=Support(
            float(squared.min(axis=1).max()), control_centre.tolist(), axis.tolist(), float(worst)
        ),
    )
    order = np.random.default_rng(0).permutation(len(kde.points))
    members = np.column_stack([kde.is_control, ~kde.is_control])[order]
    offsets = -np.log(members.sum(axis=0) * kde.bandwidths ** len(kde.centre))
    graph = Graph()
    x = graph.input(1, len(kde.centre))
    squared_ = graph.reduce("SUM", graph.each("SQUARED_DIFFERENCE", kde.points[order], x), 1)
    logs = graph.each("MUL", squared_, -0.5 / kde.bandwidths**2)
    logs = graph.each("ADD", logs, np.where(members, offsets, -1e30))
    top = graph.reduce("REDUCE_MAX", logs, 0)
    total = graph.reduce("SUM", graph.each("EXP", graph.each("SUB", logs, top)), 0)
    outputs = {
        "log_density": graph.each("ADD", graph.each("LOG", total), top),
        "nearest_squared": graph.reduce("REDUCE_MIN", squared_, 0),
    }
    return seal(graph.to_bytes(x, outputs, metadata_buffer(description)))


def train(cohort: Path, out: Path, options: FileOptions) -> dict[str, Any]:
    data = load_dataset(cohort, reach.HEADLINE, options)
    values, is_control = data.values.copy(), data.is_control
    values[:, LOGGED] = np.log(values[:, LOGGED])
    held_out = np.concatenate(
        [
            fit_kde(np.delete(values, row, 0), np.delete(is_control, row)).log_ratio(values[[row]])
            for row in range(len(values))
        ]
    )
    kde, rng = fit_kde(values, is_control), np.random.default_rng(0)
    groups = held_out[is_control], held_out[~is_control]
    resampled = [_auc(*(rng.choice(group, len(group)) for group in groups)) for _ in range(1000)]
    summary = {
        "selected": list(reach.HEADLINE),
        "exported": bool(np.quantile(resampled, 0.025) > 0.5),
        "nested": _figures(held_out, is_control),
        "apparent": _figures(kde.log_ratio(values), is_control),
        "left_out": data.left_out,
    }
    with naming(out):
        out.mkdir(parents=True, exist_ok=True)
        if summary["exported"]:
            write_durably(out / "model.tflite", _export(kde, data))
        write_durably(out / "report.html", f"<pre>{html.escape(str(summary))}</pre>".encode())
    return summary
