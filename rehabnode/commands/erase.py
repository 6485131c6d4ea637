from contextlib import closing
from typing import Annotated

import typer

from rehabnode.commands import options


def command(
    subject: Annotated[str, typer.Argument(help="The subject's code.")],
    archive: options.Archive,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: options.Json = False,
) -> None:
    """Remove a subject for good, from the archive and from every node as soon as it is heard."""
    from clinic.archive import Archive
    from clinic.erasing import count_results, erase
    from rehabnode.display import plain

    with closing(Archive(archive)) as opened:
        count = count_results(opened, subject)
        if not (yes or opened.is_erased(subject)):
            question = f"Erase {plain(subject)} and {count} results? This cannot be undone"
            typer.confirm(question, abort=True, err=True)
        erased = erase(opened, subject)
    if as_json:
        options.print_json(erased._asdict())
    elif erased.waiting_nodes:
        print(
            f"Erased from the archive. Still to follow: {plain(', '.join(erased.waiting_nodes))}."
        )
        print("The recorder tells each when it is online and idle. Run this again to see.")
    else:
        print("Erased from the archive, and from every node.")
