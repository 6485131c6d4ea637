from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from edge.errors import InputError
from rehabnode.commands import options


def command(
    archive: options.Archive,
    model: Annotated[Path, typer.Option(help="The model to score with.")],
    subject: options.Subject = None,
    as_json: options.Json = False,
) -> None:
    """Score the archive's recordings with another model. The earlier scores are kept."""
    from clinic.archive import Archive
    from clinic.filed import Selection
    from clinic.rescoring import rescore
    from edge.scoring.model import Model

    loaded = Model.load(model)
    selection = Selection(subject, loaded.description.rig, simulated=True, practice=True)
    with closing(Archive(archive)) as opened:
        counts = rescore(opened, loaded, selection)
    if not counts:
        raise InputError(f"the archive has no such results of the model's rig, {selection.rig}")
    if as_json:
        options.print_json(counts)
    else:
        print(", ".join(f"{count} {what.replace('_', ' ')}" for what, count in counts.items()))
