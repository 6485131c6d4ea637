"""The training report's plots of factors and time courses."""

from typing import Any

import numpy as np

from calibration.report.page import CONTROL, GREY, STROKE, plot
from calibration.training.courses import Course
from calibration.training.factors import PAPERS_MARKERS
from calibration.training.train import Training

MAX_DRAWN_PATIENTS = 40


def in_words(course: Course | str) -> str:
    if isinstance(course, str):
        return course
    if course.form == "line":
        return f"line, {course.slope_per_day:+.2g} a day"
    taus = " and ".join(f"{tau:.3g}" for tau in course.taus_days)
    return f"{course.form.replace('_', ' ')}, \N{GREEK SMALL LETTER TAU} {taus} days"


def _plot_courses(training: Training) -> str | None:
    data, courses = training.data, training.summary.courses
    fitted = {
        name: c for name in courses if isinstance(c := courses[name].by_group["stroke"], Course)
    }
    if not fitted:
        return None
    dated = ~data.is_control & np.isfinite(data.days)
    days = np.linspace(data.days[dated].min(), data.days[dated].max(), 100)
    # One line for all patients, with a break after each.
    drawn = np.flatnonzero(
        np.isin(data.subject, np.unique(data.subject[dated])[:MAX_DRAWN_PATIENTS])
    )
    breaks = np.flatnonzero(np.diff(data.subject[drawn])) + 1
    with plot(len(fitted), 4, (2.4, 2.3)) as made:
        for axes, (name, course) in zip(made.axes, fitted.items(), strict=True):
            values = training.series[name]
            if band := training.bands.get(name):
                axes.fill_between(
                    band.days, band.low, band.high, color=STROKE, alpha=0.15, linewidth=0
                )
            lines = (np.insert(row[drawn], breaks, np.nan) for row in (data.days, values))
            axes.plot(*lines, color=GREY, linewidth=0.4, alpha=0.7)
            axes.plot(
                days[days >= course.first_day],
                course.at(days[days >= course.first_day]),
                color=STROKE,
                linewidth=2,
            )
            if len(controls := values[data.is_control & np.isfinite(values)]):
                axes.axhline(np.median(controls), color=CONTROL, linestyle="--", linewidth=1)
            axes.set(title=name, xlabel="days since the stroke")
            axes.locator_params(nbins=4)
    return made.source


def sections(training: Training) -> dict[str, Any]:
    return {
        "factors": training.factors.factors if training.factors else None,
        "papers_markers": PAPERS_MARKERS,
        "courses_plot": _plot_courses(training),
        "course_in_words": in_words,
        "bands": training.bands,
    }
