from pathlib import Path
from typing import Annotated

import typer


def command(
    state_dir: Annotated[
        Path, typer.Argument(help="A node's `state_dir`; the node may be running.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for cohort.csv and the recordings.")],
) -> None:
    """Copy a node's recordings out of its store, as a cohort for `analyse` and `train`."""
    from edge.node.export import export_recordings

    count = export_recordings(state_dir, out)
    print(f"{out / 'cohort.csv'}: {count} recordings; fill in `group` before training")
