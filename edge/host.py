"""What is asked of the computer itself: its clock, temperature, memory and processes."""

import ctypes
import os
import signal
from pathlib import Path

_LIBC = ctypes.CDLL(None)
_TIME_ERROR = 5
_THERMAL_ZONE = Path("/sys/class/thermal/thermal_zone0/temp")


def clock_synchronised() -> bool:
    """The kernel's own view, whichever time daemon feeds it. A zeroed request changes nothing."""
    return 0 <= _LIBC.adjtimex(ctypes.create_string_buffer(512)) < _TIME_ERROR


def temperature_c() -> float | None:
    try:
        return int(_THERMAL_ZONE.read_text()) / 1000
    except (OSError, ValueError):
        return None


def is_writable(folder: Path) -> bool:
    """False too where a failing card has been remounted read-only."""
    return os.access(folder, os.W_OK)


def end_with_parent() -> None:
    set_death_signal = 1
    _LIBC.prctl(set_death_signal, signal.SIGKILL)


def keep_memory_flat() -> None:
    """glibc would come to take a trial's large arrays from its heap, and never give that back."""
    mmap_threshold, arena_max = -3, -8
    _LIBC.mallopt(mmap_threshold, 2**18)
    _LIBC.mallopt(arena_max, 1)
