import textwrap
from pathlib import Path
from typing import Annotated

import typer

from edge.errors import InputError
from rehabnode.commands import options


def command(
    config: Annotated[
        Path | None, typer.Option(help="The node.yaml of a node that is not running.")
    ] = None,
    broker: options.OptionalBroker = None,
    node: Annotated[str | None, typer.Option(help="The name of a running node.")] = None,
    as_json: options.Json = False,
) -> None:
    """Check a node's devices, calibration, model, clock, disk and broker, and say what to do."""
    from rehabnode.display import plain

    if config and not node:
        from edge.doctor.alone import examine_alone

        findings = examine_alone(config)
    elif node and broker and not config:
        findings = options.ask(broker, node, "doctor").findings or []
    else:
        raise InputError("give either --config, or --broker and --node")
    failed = any(finding.level == "fail" for finding in findings)
    if as_json:
        options.print_json({"ok": not failed, "findings": findings})
    else:
        for finding in findings:
            level = finding.level if finding.level == "ok" else finding.level.upper()
            code = f" [{finding.code}]" if finding.code else ""
            print(plain(f"{level:4}  {finding.check}: {finding.text}{code}"))
            if finding.advice:
                print(textwrap.indent(plain(finding.advice), " " * 6))
    raise typer.Exit(failed)
