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
    device: Annotated[
        list[str] | None,
        typer.Option(
            help="bridge, bridge-udp, text, bota, optoforce, netft, ads131e08, ad7779 or ls7366r; "
            "once, or for each link."
        ),
    ] = None,
    rate_hz: Annotated[float | None, typer.Option(min=50, max=64_000)] = None,
    drift_ppm: Annotated[
        list[float] | None, typer.Option(help="How fast a clock runs; once, or for each link.")
    ] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(help="Of the first device, as noise or unplug@5-8. See docs/hardware.md."),
    ] = None,
    broker: Annotated[
        str | None, typer.Option(help="With --node: take the cues from MQTT, not from a bridge.")
    ] = None,
    node: Annotated[str | None, typer.Option(help="The node whose cues are followed.")] = None,
    column_map: options.Map = None,
    seed: options.Seed = 0,
) -> None:
    """Emulate a rig's devices, and print its `sources` for node.yaml."""
    import yaml

    from edge.emulator import rig as rigs
    from edge.emulator.devices.device import Subject, run_devices
    from edge.emulator.people import Person
    from edge.emulator.robot import PersonAtRobot, RecordingsAtRobot
    from edge.files.columns import load_map

    if files and (person or rig == Rig.platform):
        raise InputError("files play on the robot, in place of a person")
    device_names = rigs.for_each_link("--device", device or ["bridge"], link)
    kinds = rigs.kinds_for(rig, device_names, speed)
    drifts_ppm = rigs.for_each_link("--drift-ppm", drift_ppm or [0.0], link)
    if not all(abs(ppm) <= 100_000 for ppm in drifts_ppm):
        raise InputError("--drift-ppm is at most 100,000 either way")
    names = person or ["healthy"]
    levels = [name.partition("@")[0] for name in names]  # one level is one person, on any day
    people = [Person.named(n, seed + levels.index(n.partition("@")[0])) for n in names]
    subjects: Sequence[Subject]
    if files:
        subjects = [RecordingsAtRobot(files, load_map(column_map) if column_map else None)]
    elif rig == Rig.robot:
        subjects = [PersonAtRobot(people)]
    else:
        subjects = rigs.platform_parts(people, kinds)
    devices = [kinds[i](subjects[i], path) for i, path in enumerate(link)]
    rigs.schedule(devices[0], rig, fault or [])
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with ExitStack() as stack:
        sources, display = [], None
        for i, (one, name, ppm) in enumerate(
            zip(devices, device_names, drifts_ppm, strict=True), 1
        ):
            one.rate_hz, one.drift = rate_hz or one.rate_hz, ppm / 1e6
            stack.enter_context(closing(one)).set_plugged(True)
            sources.append({"name": f"{name}{i}"} | one.config())
        if broker and node:
            from edge.emulator.display import Display

            display = Display(
                options.broker_from(broker), options.checked_name("--node", node), subjects
            )
            stack.callback(display.close)

        def keep_going() -> bool:
            if display:
                display.update()
            return not stopping.is_set()

        # The closing `...` tells a program that reads this that the port is ready.
        text = yaml.safe_dump(
            {"sources": sources}, sort_keys=False, default_flow_style=None, explicit_end=True
        )
        print(text, end="", flush=True)
        run_devices(devices, speed, keep_going)
