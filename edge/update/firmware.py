"""Makes the microcontroller hold the firmware of the running releases, before its port is opened.

So falling back needs no step of its own: the earlier releases start, and flash their own image.
"""

import logging
import subprocess
from pathlib import Path
from typing import NamedTuple

from edge.config import Firmware
from edge.errors import InputError, naming
from edge.files.disk import write_durably
from edge.watchdog import Watchdog

log = logging.getLogger("rehabnode")

FLASH_S = 300


class Image(NamedTuple):
    release: int  # 0 for the one that node.yaml names
    path: Path


def ensure_flashed(settings: Firmware, image: Image, record: Path, watchdog: Watchdog) -> None:
    if (record.read_text() if record.exists() else "0") == str(image.release):
        return
    log.info("flashing firmware release %d", image.release)
    watchdog.tell(f"EXTEND_TIMEOUT_USEC={(FLASH_S + 60) * 10**6}")
    command = [word.replace("{image}", str(image.path)) for word in settings.flash]
    with naming("flashing failed"):
        record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_durably(record, b"unknown")  # if the power fails now, it is flashed again
        try:
            subprocess.run(command, stdin=subprocess.DEVNULL, timeout=FLASH_S, check=True)
        except subprocess.TimeoutExpired:
            raise InputError(f"{command[0]} took over {FLASH_S} s") from None
        except subprocess.CalledProcessError as error:
            raise InputError(f"{command[0]} ended with status {error.returncode}") from None
        write_durably(record, str(image.release).encode())
