import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.errors import InputError, naming
from rehabnode.commands import options

if TYPE_CHECKING:
    from edge.trial import Floats

command = typer.Typer(help="Calibrate force sensors and encoders.", rich_markup_mode=None)

Sensor = Annotated[str, typer.Option(help="The sensor's name, such as thumb.")]
Into = Annotated[Path, typer.Option(help="The calibration file that node.yaml names.")]
Three = tuple[float, float, float]
_FILE = Path("calibration.yaml")
_SETTLE_S = 1.2  # a reading is of the node's last second


class Per(StrEnum):
    volt = "volt"
    count = "count"  # type: ignore[assignment]


def _saved(into: Path, version: int) -> None:
    print(f"{into} is at version {version}; the node reads it when it starts", file=sys.stderr)


def _counts(broker: str, node: str, sensor: str, instruction: str) -> "Floats":
    import numpy as np

    while True:
        print(f"{instruction} Then press Enter.", file=sys.stderr, flush=True)
        if not sys.stdin.readline():
            raise InputError("the calibration was broken off")
        time.sleep(_SETTLE_S)
        reading = (options.ask(broker, node, "read", sensor=sensor).readings or {})[sensor]
        if not reading.fault:
            return np.array(reading.counts)
        print(f"That reading is of no use: {reading.fault}.", file=sys.stderr)


@command.command("import")
def import_matrix(
    file: Annotated[Path, typer.Argument(help="An ATI .cal file, or six rows of six numbers.")],
    sensor: Sensor,
    into: Into = _FILE,
    part: Annotated[str | None, typer.Option(help="Which of a .cal file's calibrations.")] = None,
    force_unit: Annotated[str | None, typer.Option(help="Of a plain matrix: N, lbf...")] = None,
    torque_unit: Annotated[str | None, typer.Option(help="N-m, N-mm, lbf-in...")] = None,
    per: Annotated[Per | None, typer.Option(help="What the gauges are read in.")] = None,
    signs: Annotated[str, typer.Option(help="For fx to tz, as ++-++- to flip z.")] = "++++++",
) -> None:
    """Take a sensor's matrix from its maker's file."""
    from calibration.sensors import ati, editing, plain
    from edge.files.disk import decode, read_bytes
    from edge.sources.calibrations import ForceCalibration
    from edge.units import newton_metres, newtons

    if len(signs) != 6 or signs.strip("+-"):
        raise InputError("--signs takes six of + and -")
    with naming(file):
        data = read_bytes(file, 2**20)
        try:
            if force_unit and torque_unit and per:
                units = [newtons(force_unit)] * 3 + [newton_metres(torque_unit)] * 3
                scales = [float(sign + "1") * unit for sign, unit in zip(signs, units, strict=True)]
                matrix = tuple(map(tuple, plain.parse_matrix(decode(data), scales).tolist()))
                change = ForceCalibration(method=file.name, matrix=matrix, per=per.value)
            elif force_unit or torque_unit or per or "-" in signs or b"<" not in data:
                raise InputError("a plain matrix needs --force-unit, --torque-unit and --per")
            else:
                change = ati.parse_ati(data, part)
        except ValueError as error:
            raise InputError(str(error)) from None
    _saved(into, editing.set_force(into, sensor, change))


def _measure(broker: str, node: str, sensor: str, mass_kg: float, lever_m: float, to: Path) -> None:
    import numpy as np

    from calibration.sensors import weights
    from edge.files.disk import write_durably

    rows, steps = [], list(weights.plan(mass_kg, lever_m))
    for number, (down, at_m, load) in enumerate(steps, 1):
        if not at_m.any():
            zero = _counts(
                broker, node, sensor, f"Point {down} down, with no weight on the sensor."
            )
        place = ", ".join(f"{a} = {1000 * m:g}" for a, m in zip("xyz", at_m, strict=True))
        hang = f"Load {number} of {len(steps)}: hang {mass_kg:g} kg from {place} mm, and steady it."
        rows.append([*load, *(_counts(broker, node, sensor, hang) - zero)])
        with naming(to):
            write_durably(to, weights.table_text(np.array(rows)).encode())


@command.command()
def weights(
    sensor: Sensor,
    table: Annotated[Path, typer.Option(help="The loads and readings: written, or else read.")],
    broker: options.OptionalBroker = None,
    node: Annotated[str | None, typer.Option(help="Measure on this running node.")] = None,
    mass_kg: Annotated[float | None, typer.Option(min=0.001, max=500)] = None,
    lever_mm: Annotated[float | None, typer.Option(min=1, max=2000)] = None,
    into: Into = _FILE,
    as_json: options.Json = False,
) -> None:
    """Fit a sensor's matrix to known weights: step by step on a node, or from a table."""
    from calibration.sensors import editing, weights
    from edge.sources.calibrations import ForceCalibration

    if node:
        if not (broker and mass_kg and lever_mm):
            raise InputError("measuring on a node needs --broker, --mass-kg and --lever-mm")
        if table.exists():
            raise InputError(f"{table} exists; leave out --node to fit it, or name another")
        _measure(broker, node, sensor, mass_kg, lever_mm / 1000, table)
    rows = weights.read_table(table)
    with naming(table):
        fit = weights.fit(rows)
    method = f"{fit.loads} known loads, with errors up to {max(fit.max_error.values()):.2%}"
    change = ForceCalibration(method=method, matrix=tuple(map(tuple, fit.matrix)))
    version = editing.set_force(into, sensor, change)
    if as_json:
        options.print_json(fit)
    else:
        print("axis  rms error  max error  crosstalk")
        for axis, crosstalk in fit.crosstalk.items():
            last = "-" if crosstalk is None else f"{crosstalk:.2%}"
            print(f"{axis:4}  {fit.rms_error[axis]:9.2%}  {fit.max_error[axis]:9.2%}  {last:>9}")
    _saved(into, version)


@command.command()
def mount(
    sensor: Sensor,
    displacement_m: Annotated[Three, typer.Option(help="The platform's origin.")] = (0, 0, 0),
    rotation_deg: Annotated[Three, typer.Option(help="Turns about x, y, then z.")] = (0, 0, 0),
    into: Into = _FILE,
) -> None:
    """Say where the platform's frame lies in a sensor's own."""
    from calibration.sensors import editing
    from edge.sources.calibrations import ForceCalibration, Mount

    change = ForceCalibration(mount=Mount(displacement_m=displacement_m, rotation_deg=rotation_deg))
    _saved(into, editing.set_force(into, sensor, change))


@command.command()
def encoders(
    config: Annotated[Path, typer.Option(help="The running node's node.yaml.")],
    broker: options.BrokerOption,
    angles_deg: Annotated[
        tuple[float, float], typer.Option(help="Where each link will be held, from +x towards +y.")
    ],
    into: Into = _FILE,
) -> None:
    """Find the encoders' offsets, with the links held at known angles."""
    import numpy as np

    from calibration.sensors import editing
    from edge.config import load_config
    from edge.sources.driver import Driver
    from edge.sources.wiring import Encoders
    from edge.trial import HAND

    settings = load_config(config)
    arms = (source.sensors.get(HAND) for source in settings.sources if isinstance(source, Driver))
    arm = next((arm for arm in arms if isinstance(arm, Encoders)), None)
    if arm is None:
        raise InputError(f"{config} has no `{HAND}` sensor")
    counts = [0.0, 0.0]  # incremental encoders count from this pose, which becomes their home
    if not arm.incremental:
        hold = "Hold the links at {:g} and {:g} degrees.".format(*angles_deg)
        counts = _counts(broker, settings.node, HAND, hold).tolist()
    _saved(into, editing.set_offsets(into, arm, counts, np.radians(angles_deg)))


@command.command()
def tare(
    broker: options.BrokerOption,
    node: options.Node,
    sensor: Annotated[str | None, typer.Option(help="One sensor; by default, all.")] = None,
) -> None:
    """Make a running node's force sensors read zero as they are now."""
    print("tared:", *options.ask(broker, node, "tare", sensor=sensor).readings or ())


@command.command()
def home(broker: options.BrokerOption, node: options.Node) -> None:
    """Tell a running node that its arm is in the home pose."""
    (reading,) = (options.ask(broker, node, "home").readings or {}).values()
    slip = "" if reading.slip_m is None else f"; it had slipped by {1000 * reading.slip_m:.1f} mm"
    print(f"homed{slip}")
