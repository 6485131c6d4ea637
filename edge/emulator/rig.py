"""Puts a whole rig together from devices, people and faults."""

from collections.abc import Sequence
from pathlib import Path

from edge.emulator import platform
from edge.emulator.devices import DEVICES
from edge.emulator.devices.device import GAUGE_FAULTS, Device, Subject
from edge.emulator.devices.ports import Bridge
from edge.emulator.faults import Fault
from edge.emulator.people import Person
from edge.errors import InputError
from edge.trial import SENSORS


def for_each_link(option: str, values: Sequence, links: Sequence[Path]) -> list:
    if len(values) not in (1, len(links)):
        raise InputError(f"give {option} once, or once for each --link")
    return list(values) * (len(links) // len(values))


def kinds_for(rig: str, names: Sequence[str], speed: float) -> list[type[Device]]:
    if len(names) > (1 if rig == "robot" else len(SENSORS)):
        raise InputError("a robot takes one --link, and a platform up to eight")
    suited = [name for name, kind in DEVICES.items() if rig in kind.rigs]
    if not set(names) <= set(suited):
        raise InputError(f"a {rig}'s --device is one of {', '.join(suited)}")
    kinds = [DEVICES[name] for name in names]
    if speed != 1 and not all(issubclass(kind, Bridge) for kind in kinds):
        raise InputError("only bridges take a --speed; the node checks the others' rates")
    return kinds


def platform_parts(people: Sequence[Person], kinds: Sequence[type[Device]]) -> list[Subject]:
    """Deals the sensors out in their order, as evenly as the devices can take them."""
    shares = [0] * len(kinds)
    for turn in range(len(SENSORS) * len(kinds)):
        at = turn % len(kinds)
        shares[at] += shares[at] < kinds[at].max_sensors and sum(shares) < len(SENSORS)
    seated, sensors = platform.PersonAtPlatform(people), iter(range(len(SENSORS)))
    return [platform.Part(seated, [next(sensors) for _ in range(share)]) for share in shares]


def schedule(device: Device, rig: str, faults: Sequence[str]) -> None:
    device.schedule = [Fault.named(text) for text in faults]
    device.active = {fault.name for fault in device.schedule if fault.from_s == 0}
    possible = [name for name in device.faults if rig == "platform" or name not in GAUGE_FAULTS]
    if any(fault.name not in possible for fault in device.schedule):
        raise InputError(f"this device's --fault is one of {', '.join(possible)}")
