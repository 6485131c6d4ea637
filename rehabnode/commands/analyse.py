import sys
from pathlib import Path
from typing import Annotated

import typer

from rehabnode.commands import options


def command(
    files: Annotated[list[Path], typer.Argument(help="Trial files, or one cohort CSV.")],
    protocol: options.Protocol = None,
    model: Annotated[Path | None, typer.Option(help="A model to score with.")] = None,
    column_map: options.Map = None,
    side: Annotated[options.Side | None, typer.Option(help="The arm that was used.")] = None,
    rig: options.Rig = None,
    prior: options.Prior = None,
    as_json: options.Json = False,
) -> None:
    """Features and a score from files."""
    from rehabnode.analysis import analyse

    analysis = analyse(
        files,
        protocol=protocol,
        model=model,
        column_map=column_map,
        side=side.value if side else None,
        rig=rig,
        prior=prior,
    )
    if as_json:
        options.print_json(analysis)
    else:
        from rehabnode.display import describe_analysis

        print(describe_analysis(analysis))
    faulty = [trial for trial in analysis.trials if trial.outcome == "fault"]
    if faulty:
        sys.exit("\n".join(f"rehabnode: {trial.file}: {trial.problems[0]}" for trial in faulty))
