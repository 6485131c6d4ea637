import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from edge.errors import InputError
from rehabnode.commands import options

Note = Annotated[str | None, typer.Option(hidden=True)]  # the node's, by way of the launcher


def _here(config: Path, source: str | None, release: int | None, request: str | None) -> None:
    from edge.config import load_config
    from edge.update.installed import launched
    from edge.update.updater import update

    if (running := launched()) is None:
        raise InputError("only a node that systemd/install.sh has installed can be updated")
    outcome = update(load_config(config), running[0], source, release, request).outcome
    if outcome["state"] == "refused":
        raise InputError(outcome["reason"])
    print(f"{outcome['state']}: releases {outcome['releases']}")


def _commit(note: str) -> None:
    import edge.update.updater  # noqa: F401 - a release that cannot load it is not committed
    from edge.update.installed import launched

    if running := launched():
        with running[0].changing() as state:
            state.commit(json.loads(note))


def command(
    broker: options.OptionalBroker = None,
    node: Annotated[
        list[str] | None, typer.Option(help="Updated in this order, until one fails.")
    ] = None,
    release: Annotated[
        int | None, typer.Option(min=1, help="One release; by default the newest of each kind.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="On the node itself: its node.yaml.")] = None,
    source: Annotated[
        str | None, typer.Option("--from", help="With --config: a repository's folder or URL.")
    ] = None,
    self_test: Annotated[
        bool, typer.Option("--self-test", help="Only check that this software scores rightly.")
    ] = False,
    request: Note = None,
    commit: Note = None,
    as_json: options.Json = False,
) -> None:
    """Have nodes install signed releases. A release that fails its trial is rolled back."""
    if self_test:
        from edge.update.selftest import self_test as run_self_test

        run_self_test()
        print("the self-test has passed")
    elif commit:
        _commit(commit)
    elif config and not node:
        asked = json.loads(request or "{}")
        _here(config, source, asked.get("release", release), asked.get("request"))
    elif broker and node and not (config or source):
        from clinic.rollout import roll_out
        from rehabnode.display import plain

        names = [options.checked_name("--node", name) for name in node]
        outcomes = roll_out(
            options.broker_from(broker), names, release, lambda s: print(plain(s), file=sys.stderr)
        )
        if as_json:
            options.print_json(outcomes)
    else:
        raise InputError("give either --broker and --node, or --config")
