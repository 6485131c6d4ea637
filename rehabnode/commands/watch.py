import sys
from typing import Annotated

import typer

from rehabnode.commands import options


def command(
    broker: options.BrokerOption,
    node: Annotated[str | None, typer.Option(help="One node's name; by default, all.")] = None,
    count: Annotated[int | None, typer.Option(min=1, help="Leave after so many results.")] = None,
    session: Annotated[
        str | None, typer.Option(help="A name under which the broker keeps results while away.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each result as a line.")] = False,
) -> None:
    """Print the nodes' states, trials and results as they come."""
    from clinic.client import Client
    from edge.mqtt.messages import Result, Status, TrialNews
    from rehabnode import display

    name = "+" if node is None else options.checked_name("--node", node)
    leaves = ["result"] if as_json else ["status", "trial", "result"]
    states: dict[str, str] = {}
    seen: set[str] = set()
    with Client(options.broker_from(broker), name, leaves, session) as client:
        print("watching", file=sys.stderr, flush=True)
        for sender, leaf, payload in client.news():
            match payload:
                case Result() if payload.id not in seen:
                    seen.add(payload.id)
                    if as_json:
                        options.print_json(payload)
                    else:
                        print(display.describe_result(payload), end="\n\n", flush=True)
                    if len(seen) == count:
                        return
                case TrialNews():
                    print(display.plain(sender), display.describe_trial_news(payload), flush=True)
                case Status() if states.get(sender) != display.describe_status(payload):
                    states[sender] = display.describe_status(payload)
                    print(states[sender], flush=True)
                case None:
                    print(f"a malformed `{leaf}` from {display.plain(sender)}", file=sys.stderr)
