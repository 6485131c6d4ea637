"""What all kernels share: the compiled module, its instruction set, and its enums by name."""

from typing import Any, Literal

import numpy as np

from edge._native import ffi, lib

__all__ = ["ffi", "lib"]


def enum_names(enum: str) -> tuple[str, ...]:
    elements = ffi.typeof(f"enum {enum}").elements
    return tuple(elements[i].removeprefix("RN_").lower() for i in range(len(elements)))


MAX_TRIAL_S: int = lib.RN_MAX_TRIAL_S
STATUSES = enum_names("rn_status")
MISSING = enum_names("rn_missing")
_DOUBLES = ffi.typeof("double[]")

table = lib.rn_kernels(False)


def use_kernels(choice: Literal["fastest", "portable"]) -> str:
    """Chooses the instruction set for this process, and returns its name."""
    global table
    table = lib.rn_kernels(choice == "portable")
    return str(ffi.string(table.isa).decode())


class Unmeasurable(Exception):
    """A kernel refused a whole trial. `size` is in the unit that the code implies."""

    def __init__(self, code: str, at_s: float, size: float, channel: str = "") -> None:
        super().__init__(code)
        self.code, self.at_s, self.size, self.channel = code, at_s, size, channel


def doubles(array: np.ndarray) -> Any:
    """A pointer, which keeps its data alive. Copies only what is not contiguous float64."""
    return ffi.from_buffer(_DOUBLES, np.ascontiguousarray(array, np.float64))


def work(size: int) -> tuple[Any, int]:
    return ffi.from_buffer(np.empty(size, np.uint8)), size
