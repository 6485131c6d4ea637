import signal
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from edge.errors import InputError
from rehabnode.commands import options


class Rig(StrEnum):
    robot = "robot"
    platform = "platform"


def command(
    link: Annotated[
        list[Path],
        typer.Option(
            help="Where to link the emulated port. A platform's sensors may share several."
        ),
    ],
    files: Annotated[
        list[Path] | None, typer.Argument(help="Recordings to play, in place of a person.")
    ] = None,
    rig: Annotated[
        Rig, typer.Option(help="A reaching robot or an isometric platform.")
    ] = Rig.robot,
    person: Annotated[
        list[str] | None,
        typer.Option(
            help="healthy, mild, moderate, severe, or a severity from 0 to 1; "
            "severe@14 is after 14 days of therapy. "
            "Given several times, each assessment seats the next."
        ),
    ] = None,
    speed: Annotated[float, typer.Option(min=0.1, max=100, help="Times real time.")] = 1.0,
    column_map: options.Map = None,
    seed: options.Seed = 0,
) -> None:
    """Emulate a rig on pseudo-terminals, and print its `sources` for node.yaml."""
    import yaml

    from edge.emulator.people import Person
    from edge.emulator.platform import bridges
    from edge.emulator.port import Device, Port, run_ports
    from edge.emulator.robot import PersonAtRobot, RecordingsAtRobot
    from edge.files.columns import load_map

    if files and (person or rig == Rig.platform):
        raise InputError("files play on the robot, in place of a person")
    if len(link) > (1 if rig == Rig.robot else 8):
        raise InputError("a robot takes one --link, and a platform up to eight")
    names = person or ["healthy"]
    levels = [name.partition("@")[0] for name in names]  # one level is one person, on any day
    people = [Person.named(n, seed + levels.index(n.partition("@")[0])) for n in names]
    devices: Sequence[Device]
    if files:
        devices = [RecordingsAtRobot(files, load_map(column_map) if column_map else None)]
    else:
        devices = [PersonAtRobot(people)] if rig == Rig.robot else bridges(people, len(link))
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with ExitStack() as stack:
        linked: list[tuple[Device, Path]] = list(zip(devices, link, strict=True))
        ports = [stack.enter_context(closing(Port(*pair))) for pair in linked]
        sources = [
            {"type": "bridge", "name": f"bridge{i}", "port": str(path.absolute())}
            | device.source_config()
            for i, (device, path) in enumerate(linked, 1)
        ]
        # The closing `...` tells a program that reads this that the port is ready.
        text = yaml.safe_dump(
            {"sources": sources}, sort_keys=False, default_flow_style=None, explicit_end=True
        )
        print(text, end="", flush=True)
        run_ports(ports, speed, lambda: not stopping.is_set())
