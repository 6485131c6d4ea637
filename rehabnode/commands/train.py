from pathlib import Path
from typing import Annotated

import typer

from rehabnode.commands import options


def command(
    cohort: Annotated[Path, typer.Argument(help="The cohort CSV.")],
    out: Annotated[Path, typer.Option(help="The folder for model.tflite and report.html.")],
    protocol: options.Protocol = None,
    rig: options.Rig = None,
    column_map: options.Map = None,
    as_json: options.Json = False,
) -> None:
    """Train a site's model on its cohort."""
    from calibration.train import train
    from edge.features.from_files import FileOptions

    summary = train(cohort, out, FileOptions.load(protocol, rig, column_map))
    if as_json:
        options.print_json(summary)
    else:
        print(summary)
