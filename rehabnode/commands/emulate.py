import signal
import threading
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from edge.errors import InputError
from rehabnode.commands import options


def command(
    link: Annotated[Path, typer.Option(help="Where to put the link to the emulated port.")],
    files: Annotated[
        list[Path] | None, typer.Argument(help="Recordings to play, in place of a person.")
    ] = None,
    person: Annotated[
        list[str] | None,
        typer.Option(
            help="healthy, mild, moderate, severe, or a severity from 0 to 1. "
            "Given several times, each assessment seats the next."
        ),
    ] = None,
    speed: Annotated[float, typer.Option(min=0.1, max=100, help="Times real time.")] = 1.0,
    column_map: options.Map = None,
    seed: options.Seed = 0,
) -> None:
    """Emulate a device on a pseudo-terminal, and print its entry for node.yaml."""
    import yaml

    from edge.emulator.people import Person
    from edge.emulator.port import Device, Port, run_ports
    from edge.emulator.robot import PersonAtRobot, RecordingsAtRobot
    from edge.files.columns import load_map

    if files and person:
        raise InputError("give either files to play or --person")
    people = [Person.named(name, seed + i) for i, name in enumerate(person or ["healthy"])]
    device: Device = (
        RecordingsAtRobot(files, load_map(column_map) if column_map else None)
        if files
        else PersonAtRobot(people)
    )
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with closing(Port(device, link)) as port:
        source = {"type": "bridge", "port": str(link.absolute()), **device.source_config()}
        # The closing `...` tells a program that reads this that the port is ready.
        text = yaml.safe_dump(
            {"sources": [source]}, sort_keys=False, default_flow_style=None, explicit_end=True
        )
        print(text, end="", flush=True)
        run_ports([port], speed, lambda: not stopping.is_set())
