"""The report on how like real reaches the generated ones are."""

import numpy as np

from calibration.report.page import CONTROL, GREY, STROKE, fill, plot
from calibration.simulation.validation import Validation
from edge.features.words import in_words
from edge.trial import Floats

MAX_DRAWN = 12


def _joined(paths: Floats) -> Floats:
    """As one line with breaks, in rows of x and y."""
    return (
        np.pad(paths[:MAX_DRAWN], ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2).T
    )


def _plot_paths(validation: Validation) -> str:
    with plot(3) as made:
        real_axes, made_axes, joint_axes = made.axes
        for name, (real, generated) in validation.paths.items():
            for axes, paths, colour in (
                (real_axes, real, STROKE),
                (made_axes, generated[: len(real)], CONTROL),
            ):
                axes.plot(*100 * _joined(paths), color=colour, linewidth=0.6)
            for angles, colour in zip(validation.angles[name], (STROKE, CONTROL), strict=True):
                joint_axes.plot(*np.degrees(_joined(angles[:4])), color=colour, linewidth=0.6)
        made_axes.sharex(real_axes)
        made_axes.sharey(real_axes)
        for axes, title in ((real_axes, "Real"), (made_axes, "Generated")):
            axes.set(title=title, xlabel="x (cm)", ylabel="y (cm)", aspect="equal")
        joint_axes.set(title="Joint angles of both", xlabel="shoulder (°)", ylabel="elbow (°)")
    return made.source


def _plot_sensitivity(validation: Validation) -> str:
    summary = validation.summary
    among_real = np.mean([direction.e_real for direction in summary.directions.values()])
    top = 1.1 * max(
        float(among_real), *(e for points in summary.sensitivity.values() for _, e in points)
    )
    with plot(len(summary.sensitivity), 5, (1.92, 2)) as made:
        for axes, (name, points) in zip(made.axes, summary.sensitivity.items(), strict=True):
            axes.plot(*np.transpose(points), ".-", color=CONTROL)
            axes.axhline(among_real, color=GREY, linestyle="--", linewidth=1)
            axes.set(title=name, ylim=(0, top))
            axes.locator_params(nbins=2)
    return made.source


def render(validation: Validation, held_out: bool) -> str:
    return fill(
        "validation.html",
        summary=validation.summary,
        held_out=held_out,
        in_words=in_words,
        paths_plot=_plot_paths(validation),
        sensitivity_plot=_plot_sensitivity(validation),
    )
