from typing import Annotated

import typer

from rehabnode.commands import options


def command(
    broker: Annotated[
        str | None, typer.Option(help="mqtt://HOST:PORT of a broker to use, not the embedded one.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Assess simulated people on an emulated rig, through a real node and broker."""
    import sys

    from rehabnode.demo import run_demo
    from rehabnode.display import describe_result

    def say(text: str) -> None:
        print(text, file=sys.stderr if as_json else sys.stdout, flush=True)

    results = []
    for result in run_demo(options.broker_from(broker) if broker else None, say):
        results.append(result)
        if not as_json:
            say(f"\n{describe_result(result)}\n")
    if as_json:
        options.print_json({"results": results})
