import os
import sys
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from edge.errors import InputError
from rehabnode.commands import options


class Form(StrEnum):
    cohort = "cohort"
    csv = "csv"
    fhir = "fhir"


def command(
    form: Form,
    archive: options.Archive,
    out: Annotated[Path, typer.Option(help="A new folder, or for csv a new file.")],
    subject: options.Subject = None,
    rig: Annotated[str | None, typer.Option(help="Only this rig's results.")] = None,
    protocol: Annotated[str | None, typer.Option(help="Only this protocol's results.")] = None,
    simulated: options.Simulated = False,
    practice: Annotated[bool, typer.Option("--practice", help="Also practice runs.")] = False,
) -> None:
    """Take results out of the archive: a cohort for `train`, a tidy CSV, or FHIR R4 bundles."""
    from clinic.archive import Archive
    from clinic.exports import cohort, fhir, tidy
    from clinic.filed import Selection

    if out.is_file() or (out.is_dir() and any(out.iterdir())):
        raise InputError(f"{out} exists already; choose a new name")
    os.umask(0o077)
    selection = Selection(subject, rig, protocol, simulated, practice)
    with closing(Archive(archive)) as opened:
        if form == Form.cohort:
            count, left_out = cohort.export_cohort(opened, selection, out)
            for why, results in left_out.items():
                print(f"left out: {results} results {why}", file=sys.stderr)
            print(f"{out / 'cohort.csv'}: {count} recordings")
        elif form == Form.csv:
            print(f"{out}: {tidy.export_tidy(opened, selection, out)} rows")
        else:
            print(f"{out}: {fhir.export_fhir(opened, selection, out)} bundles")
