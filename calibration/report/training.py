"""The training report."""

import textwrap
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from calibration.learning.figures import auc
from calibration.report import recovery
from calibration.report.page import CONTROL, GREY, STROKE, fill, plot
from calibration.training.clinical import Estimated
from calibration.training.train import Training
from edge.features.words import in_words
from edge.trial import Floats

MAX_PLOTTED = 12
MAX_RIVALS = 10


class FeatureRow(NamedTuple):
    name: str
    words: str
    controls: Floats
    patients: Floats
    chosen: float

    @property
    def auc(self) -> float:
        known = len(self.controls) and len(self.patients)
        return auc(self.controls, self.patients) if known else np.nan

    def quartiles(self) -> list[Floats]:
        groups = self.controls, self.patients
        return [np.quantile(g, (0.25, 0.5, 0.75)) if len(g) else np.full(3, np.nan) for g in groups]


def _feature_rows(training: Training, columns: list[int]) -> list[FeatureRow]:
    single, rows = training.posterior.sample.one_row_each(), []
    for column, values in zip(columns, single.values(np.array(columns, int)).T, strict=True):
        name, known = training.data.names[column], np.isfinite(values)
        groups = values[known & single.target], values[known & ~single.target]
        rows.append(
            FeatureRow(name, in_words(name), *groups, training.posterior.chosen.get(column, 0))
        )
    return sorted(rows, key=lambda row: -abs(row.auc - 0.5))


def _plot_features(rows: list[FeatureRow]) -> str:
    rng = np.random.default_rng(0)
    with plot(len(rows), 4, (2.4, 2.3)) as made:
        for axes, row in zip(made.axes, rows, strict=True):
            for x, (values, colour) in enumerate([(row.controls, CONTROL), (row.patients, STROKE)]):
                axes.plot(
                    x + rng.uniform(-0.2, 0.2, len(values)), values, ".", color=colour, alpha=0.6
                )
            axes.set(xticks=[0, 1], xticklabels=["controls", "patients"], xlim=(-0.5, 1.5))
            axes.set_title(textwrap.fill(row.name.replace(".", ". "), 28).replace(". ", "."))
            axes.locator_params(axis="y", nbins=4)
    return made.source


def _plot_roc(axes: Any, training: Training) -> None:
    sample = training.posterior.sample
    for label, colour, log_ratios in [
        ("baseline", GREY, training.posterior.baseline),
        ("this recipe", CONTROL, training.posterior.held_out),
    ]:
        order = np.argsort(np.nan_to_num(log_ratios[:, sample.rows]).ravel(), kind="stable") % len(
            sample.rows
        )
        called = [
            np.r_[0, np.cumsum((sample.weight * side)[order])]
            for side in (sample.target, ~sample.target)
        ]
        axes.plot(*(share / share[-1] for share in called), color=colour, label=label)
    axes.set(title="ROC", xlabel="controls called impaired", ylabel="patients called impaired")
    axes.legend(loc="lower right")


def _plot_performance(training: Training) -> str:
    sample = training.posterior.sample
    p_normal = expit(training.posterior.held_out[:, sample.rows])
    control, weight = (
        np.broadcast_to(row, p_normal.shape) for row in (sample.target, sample.weight)
    )
    with plot(3) as made:
        roc, calibration, spread = made.axes
        for axes in (roc, calibration):
            axes.plot([0, 1], [0, 1], ":", color=GREY)
        _plot_roc(roc, training)
        for low in np.arange(5) / 5:
            if (inside := (p_normal >= low) & (p_normal <= low + 0.2)).any():
                means = (np.average(v[inside], weights=weight[inside]) for v in (p_normal, control))
                calibration.plot(
                    *means, "o", color=CONTROL, markersize=3 + 14 * inside.mean() ** 0.5
                )
        calibration.set(title="Calibration", xlabel="P(normal)", ylabel="share who are controls")
        for label, colour, side in (("controls", CONTROL, control), ("patients", STROKE, ~control)):
            known = p_normal[0][side[0] & np.isfinite(p_normal[0])]
            spread.hist(known, 10, range=(0, 1), color=colour, alpha=0.6, label=label)
        spread.set(title="Scores", xlabel="P(normal)", ylabel="visits")
        spread.legend()
    return made.source


def _plot_estimate(name: str, estimated: Estimated, training: Training) -> str:
    patients, held_out = (
        ~training.data.is_control,
        estimated.validated.held_out[0] if estimated.validated else None,
    )
    with plot(1 if held_out is None else 2) as made:
        scores = estimated.scores[patients]
        p_normal = expit(training.posterior.held_out[0, patients])
        made.axes[0].plot(p_normal, scores, ".", color=STROKE, alpha=0.6)
        made.axes[0].set(xlabel="held-out P(normal)", ylabel=name)
        if held_out is not None:
            axes = made.axes[1]
            if interval := estimated.interval:
                grid = np.linspace(np.nanmin(held_out), np.nanmax(held_out), 60)
                bounds = [(e.low, e.high) for e in map(interval.around, grid)]
                axes.fill_between(grid, *np.transpose(bounds), color=GREY, alpha=0.25, linewidth=0)
            axes.plot(held_out[patients], scores, ".", color=STROKE, alpha=0.6)
            axes.set(xlabel="held-out estimate, and its 90 % interval", ylabel=name)
    return made.source


def render(training: Training) -> str:
    selected = training.posterior.predictor.columns.tolist()
    rivals = [column for column in training.posterior.chosen if column not in selected]
    features = _feature_rows(training, selected)
    return fill(
        "training.html",
        **recovery.sections(training),
        summary=training.summary,
        data=training.data,
        choices=training.choices,
        validated=training.posterior,
        short_protocol=training.short_protocol,
        features=features,
        rivals=_feature_rows(training, rivals[:MAX_RIVALS]),
        features_plot=_plot_features(features[:MAX_PLOTTED]),
        performance_plot=_plot_performance(training),
        estimate_plots={
            name: _plot_estimate(name, e, training) for name, e in training.estimates.items()
        },
    )
