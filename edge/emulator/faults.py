"""The faults that an emulated device can be asked to have."""

import math
import re
from typing import NamedTuple

from edge.errors import InputError

FAULTS = {
    "unplug": "its cable is pulled",
    "silent": "it sends nothing",
    "noise": "bits flip on the line",
    "baud": "it talks at another speed",
    "variant": "it has other channels than it should",
    "drop": "one sample in ten is lost",
    "rate": "it samples at half its rate",
    "status": "it reports a fault",
    "power": "its supply flickers",
    "saturated": "a gauge is at its limit",
    "frozen": "its values stand still",
    "hum": "its gauges pick up noise",
}


class Fault(NamedTuple):
    name: str
    from_s: float = 0.0
    until_s: float = math.inf

    @classmethod
    def named(cls, text: str) -> "Fault":
        """As in `noise`, `unplug@5` or `unplug@5-8`, in seconds from the emulator's start."""
        parts = re.fullmatch(r"(\w+)(?:@(\d+(?:\.\d+)?)(?:-(\d+(?:\.\d+)?))?)?", text)
        if not parts or parts[1] not in FAULTS:
            raise InputError(
                f"a fault is one of {', '.join(FAULTS)}, and may have seconds as in unplug@5-8; "
                f"not {text!r}"
            )
        return cls(parts[1], float(parts[2] or 0), float(parts[3] or math.inf))
