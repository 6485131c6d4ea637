import sys
from pathlib import Path
from typing import Annotated

import typer

from rehabnode.commands import options


def command(
    cohort: Annotated[Path, typer.Argument(help="A cohort CSV that lists trial files.")],
    out: Annotated[Path, typer.Option(help="The CSV to write. It must not exist.")],
    protocol: options.Protocol = None,
    rig: options.Rig = None,
    column_map: options.Map = None,
) -> None:
    """Write a cohort's features as a table, with a row for each assessment."""
    from calibration.training.loading import from_files
    from edge.errors import InputError, naming
    from edge.features.from_files import FileOptions
    from edge.files.cohort import read_cohort
    from edge.files.writing import write_feature_table
    from rehabnode.display import plain

    listed, file_options = read_cohort(cohort), FileOptions.load(protocol, rig, column_map)
    with naming(cohort):
        if listed.names:
            raise InputError("it has no `path` column, so it is a table of features already")
        data = from_files(listed.visits, file_options, None, progress=True)
    for who, why in data.left_out.items():
        print(plain(f"left out {who}: {why}"), file=sys.stderr)
    for visit in data.visits:
        visit.synthetic = data.synthetic or None
    write_feature_table(out, data.visits, data.names, data.values)
    print(f"{out}: {len(data.visits)} assessments of {len(data.names):,} features")
