"""Reports as text for a terminal."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edge.features import headline
from edge.scoring.report import Report
from edge.trial import Measurement

if TYPE_CHECKING:
    from edge.mqtt.messages import Result, Status, TrialNews
    from rehabnode.analysis import Analysis

MAX_LISTED_FEATURES = 100
MAX_STANDINGS = 6
SYNTHETIC = "SYNTHETIC: the model was trained on simulated people, and says nothing of real ones"


def plain(text: str) -> str:
    """Without the control characters by which a file or a message could steer the terminal."""
    return "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)


def _joined(lines: Iterable[str]) -> str:
    return "\n".join(map(plain, lines))


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.4g}"


def _table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if i < text_columns else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def _label(trial: Measurement) -> str:
    return Path(trial.file).name if trial.file else f"{trial.task} {trial.attempt}"


def _remarks(trials: Sequence[Measurement]) -> list[str]:
    """Each problem and note once, with the trials that it is about."""
    about: dict[str, list[str]] = {}
    for trial in trials:
        for remark in trial.problems + trial.notes:
            about.setdefault(remark, []).append(_label(trial))
    return [
        f"{'all trials' if len(labels) == len(trials) > 1 else ', '.join(labels)}: {remark}"
        for remark, labels in about.items()
    ]


def _trials(trials: Sequence[Measurement]) -> list[str]:
    names = headline(max((trial.features for trial in trials), key=len, default={}))
    rows = [
        [_label(trial), trial.outcome, *(_number(trial.features.get(n)) for n in names)]
        for trial in trials
    ]
    return _table([["trial", "outcome", *names], *rows], 2) + _remarks(trials)


def _verdict(report: Report) -> list[str]:
    counts = report.counts
    lines = [
        f"Trials: {counts.attempted} attempted, {counts.valid} valid, "
        f"{counts.completed} completed, {counts.unable} unable, "
        f"{counts.spoiled} spoiled, {counts.repeated} repeated"
    ]
    if score := report.score:
        lines.append(
            f"Score: P(normal) = {score.p_normal:.3f}, from a prior of {score.prior:g} "
            f"(log likelihood ratio {score.log_likelihood_ratio:+.2f})"
        )
        for name, e in score.estimates.items():
            lines.append(
                f"Estimate of {name}: {e.value:.3g} (90 % interval {e.low:.3g} to {e.high:.3g})"
                if e
                else f"No estimate of {name}. {score.estimates_withheld[name]}"
            )
    else:
        lines.append(f"No score. {report.withheld}")
    if report.factors:
        scores = ", ".join(f"{name} {value:+.1f}" for name, value in report.factors.items())
        lines.append(f"Factors, in SD of the controls: {scores}")
    elif report.factors_withheld:
        lines.append(f"No factors. {report.factors_withheld}")
    lines += [f"Caution: {caution}" for caution in report.cautions]
    if report.synthetic:
        lines.append(SYNTHETIC)
    if report.against_controls:
        rows = [
            [name, _number(s.value), _number(s.control_median), f"{s.control_percentile:.0f}"]
            for name, s in [*report.against_controls.items()][:MAX_STANDINGS]
        ]
        header = ["feature", "value", "controls' median", "percentile"]
        lines += [f"  {line}" for line in _table([header, *rows])]
    return lines


def _outputs(report: Report) -> dict[str, float]:
    estimates = report.score.estimates if report.score else {}
    return {name: e.value for name, e in estimates.items() if e} | (report.factors or {})


def _cohort(analysis: "Analysis", assessments: Sequence["Analysis"]) -> list[str]:
    """With a model, what it says of each; without one, the headline features."""
    values = [_outputs(a) if analysis.model else a.features for a in assessments]
    fullest = max(map(list, values), key=len)
    names = fullest if analysis.model else headline(fullest)
    rows = [
        [
            a.subject or "",
            a.visit or "",
            a.side or "",
            f"{a.counts.valid}/{a.counts.attempted}" if a.trials else "",
            f"{a.score.p_normal:.3f}" if a.score else (a.withheld or "").partition(":")[0],
            *(_number(own.get(name)) for name in names),
        ]
        for a, own in zip(assessments, values, strict=True)
    ]
    header = ["subject", "visit", "side", "valid", "P(normal)", *names]
    reasons = dict.fromkeys(a.withheld for a in assessments if a.withheld)
    lines = [
        *_table([header, *rows], 3),
        "",
        *reasons,
        *analysis.cautions,
        *_remarks(analysis.trials),
    ]
    return lines + [SYNTHETIC] * analysis.synthetic


def describe_analysis(analysis: "Analysis") -> str:
    if len(analysis.assessments or ()) > 1:
        return _joined(_cohort(analysis, analysis.assessments or ()))
    lines = [*_trials(analysis.trials), ""]
    count = len(analysis.features) or max((len(t.features) for t in analysis.trials), default=0)
    if count > MAX_LISTED_FEATURES:
        lines += [f"{count:,} features; --json gives them all", ""]
    elif analysis.features:
        reasons = {name: why for trial in analysis.trials for name, why in trial.missing.items()}
        rows = [[name, _number(value)] for name, value in analysis.features.items()]
        lines += [
            f"{line}  ({reasons[name]})" if value == "-" and name in reasons else line
            for line, (name, value) in zip(_table(rows), rows, strict=True)
        ]
        lines.append("")
    if "emulated" in (analysis.origins or ()):
        lines.append("EMULATED: the recordings are not of a real device")
    return _joined(lines + _verdict(analysis))


def describe_result(result: "Result") -> str:
    marks = [
        *[result.origin.upper()] * (result.origin != "device"),
        *["PRACTICE"] * result.practice,
        *[result.ending.upper()] * (result.ending != "completed"),
    ]
    title = (
        f"{result.subject}, {result.side} side, protocol {result.protocol}, node {result.node}, "
        f"{result.started_utc:%Y-%m-%d %H:%M} UTC"
    )
    return _joined([title + "".join(f" [{mark}]" for mark in marks), *_verdict(result)])


def describe_trial_news(news: "TrialNews") -> str:
    trial = news.trial
    return plain(" ".join([f"{news.number}. {_label(trial)}: {trial.outcome}", *trial.problems]))


def describe_status(status: "Status") -> str:
    return plain("; ".join([f"{status.node}: {status.state}", *(status.problems or ())]))
