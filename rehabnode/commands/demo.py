from typing import Annotated

import typer

from rehabnode.commands import options


def command(
    broker: Annotated[
        str | None, typer.Option(help="mqtt://HOST:PORT of a broker to use, not the embedded one.")
    ] = None,
    console: Annotated[
        bool, typer.Option("--console", help="Serve a small clinic's console, until Ctrl-C.")
    ] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The console's.")] = 8080,
    as_json: options.Json = False,
) -> None:
    """Assess simulated people on an emulated rig, through a real node and broker."""
    import signal
    import sys

    from rehabnode.demo.rigs import run_demo
    from rehabnode.display import describe_result

    def say(text: str) -> None:
        print(text, file=sys.stderr if as_json else sys.stdout, flush=True)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that its processes are ended too
    if console:
        from rehabnode.demo.ward import run_ward

        run_ward(options.broker_from(broker) if broker else None, port, say)
        return
    results = []
    for result in run_demo(options.broker_from(broker) if broker else None, say):
        results.append(result)
        if not as_json:
            say(f"\n{describe_result(result)}\n")
    if as_json:
        options.print_json({"results": results})
