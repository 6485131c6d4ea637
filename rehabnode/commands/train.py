import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.errors import InputError
from rehabnode.commands import options

if TYPE_CHECKING:
    from calibration.training.train import Summary


def _threshold(text: str | None) -> tuple[str, float] | None:
    if text is None:
        return None
    name, _, value = text.lower().removeprefix("clinical_").partition("=")
    try:
        return name, float(value)
    except ValueError:
        raise InputError("--impaired-below takes a score and a threshold, as in fma=50") from None


def _lines(summary: "Summary") -> list[str]:
    nested, (low, high) = summary.nested, summary.nested.auc_interval or (0, 1)
    shown = ", ".join(summary.selected[:10]) + ", ..." * (len(summary.selected) > 10)
    lines = [
        f"{summary.subjects['control']} controls and {summary.subjects['stroke']} patients"
        + ", simulated" * summary.synthetic,
        f"{summary.method}, {len(summary.selected)} in all: {shown}",
        f"Nested:   accuracy {nested.accuracy:.2f}, AUC {nested.auc:.2f} ({low:.2f} to {high:.2f})",
        f"Apparent: accuracy {summary.apparent.accuracy:.2f}, which is optimistic",
        f"Baseline: accuracy {summary.baseline.accuracy:.2f}, AUC {summary.baseline.auc:.2f}",
    ]
    for name, figures in summary.clinical.items():
        r = "unknown" if figures.estimate_r is None else f"{figures.estimate_r:.2f}"
        lines.append(
            f"Estimate of {name}: r {r}"
            + (f"; left out, as {figures.why_not}" if figures.why_not else "")
        )
    lines += [
        f"Caution: {name} alone predicts the group"
        for name, c in summary.confounds.items()
        if c.flagged
    ]
    if factors := summary.factors:
        lines.append(
            f"No factors: {factors.why_not}"
            if factors.why_not
            else f"Factors: {', '.join(factors.loadings)}"
        )
    if needs := summary.needs:
        lines.append(f"Needs sensors {', '.join(needs.sensors)}; tasks {', '.join(needs.tasks)}")
    return [
        *lines,
        f"Model {summary.model}" if summary.exported else f"No model: {summary.why_not}",
    ]


def command(
    cohort: Annotated[Path, typer.Argument(help="The cohort CSV: of trial files, or of features.")],
    out: Annotated[Path, typer.Option(help="The folder for model.tflite and report.html.")],
    protocol: options.Protocol = None,
    rig: options.Rig = None,
    column_map: options.Map = None,
    recipe: Annotated[str, typer.Option(help="default, or paper.")] = "default",
    filter_: Annotated[
        str | None, typer.Option("--filter", help="information, fdr or none, if not the recipe's.")
    ] = None,
    classifier: Annotated[
        str | None, typer.Option(help="kde or lssvm, if not the recipe's.")
    ] = None,
    features: Annotated[
        str | None, typer.Option(help="Names with commas between, to use with no selection.")
    ] = None,
    impaired_below: Annotated[
        str | None,
        typer.Option(help="As in fma=50: train on such visits of patients, not on their first."),
    ] = None,
    prior: options.Prior = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Train a site's model on its cohort."""
    from rehabnode.display import plain
    from rehabnode.training import train

    summary, _, report = train(
        cohort,
        out,
        protocol=protocol,
        rig=rig,
        column_map=column_map,
        progress=True,
        notify=lambda line: print(plain(line), file=sys.stderr),
        recipe=recipe,
        filter=filter_,
        classifier=classifier,
        features=[name.strip() for name in features.split(",")] if features else [],
        impaired_below=_threshold(impaired_below),
        prior=0.5 if prior is None else prior,
        seed=seed,
    )
    if as_json:
        options.print_json(summary)
    else:
        print(*map(plain, _lines(summary)), f"Report: {report}", sep="\n")
