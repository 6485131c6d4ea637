"""InMotion `.dat` logs: a text header, then rows of little-endian doubles.

Only the first three columns (tick, x, y) mean the same in every lab. The header may name a person,
so nothing but numbers is taken from it.
"""

import re

import numpy as np

from edge.errors import InputError
from edge.files.columns import KNOWN_COLUMNS, ColumnMap, trial_from_columns
from edge.trial import Trial

MAGIC = b"# imt log"
DEFAULT_RATE_HZ = 200.0


def _setting(header: bytes, name: bytes) -> float | None:
    found = re.search(rb"^s (?:%b) +(\d{1,9}(?:\.\d+)?)\s*$" % name, header, re.M | re.I)
    return float(found[1]) if found else None


def _rate(header: bytes, column_map: ColumnMap) -> tuple[float, str]:
    if column_map.rate_hz:
        return column_map.rate_hz, "as the column map says"
    if rate_hz := _setting(header, rb"(?:log)?(?:hz|(?:sample_?)?rate(?:_?hz)?)"):
        return rate_hz, "as the log's header says"
    return DEFAULT_RATE_HZ, "the maker's default, as the log holds no clock"


def parse_inmotion(data: bytes, column_map: ColumnMap | None) -> Trial:
    column_map = column_map or ColumnMap()
    last_line = re.search(rb"^#####\n", data[:65536], re.M)
    if not last_line:
        raise InputError("the InMotion header has no closing `#####` line")
    header = data[: last_line.end()]
    width = int(_setting(header, rb"\w*columns") or 0)
    if width < 3:
        raise InputError("the InMotion header gives no `logcolumns` of 3 or more")
    # Logging ends by killing the writer, so the last row may be partial.
    count = (len(data) - len(header)) // (8 * width)
    if not count:
        raise InputError("the InMotion log has no samples")
    rows = np.frombuffer(data, "<f8", count * width, len(header)).reshape(count, width)

    mapped = {KNOWN_COLUMNS[name][0] for name in column_map.columns}
    columns = {f"{axis}_m": rows[:, i] for i, axis in enumerate("xy", 1) if axis not in mapped}
    for name, column in column_map.wanted().items():
        if isinstance(column, str) or column > width:
            raise InputError(f"`{name}` must be a column number from 1 to {width}, not {column!r}")
        columns[name] = rows[:, column - 1]
    # Damaged bytes can be any double, signalling NaNs among them.
    with np.errstate(invalid="ignore", over="ignore"):
        if "time" in mapped:
            return trial_from_columns(columns, column_map)
        ticks = rows[:, 0]
        sound = (ticks == np.floor(ticks)) & (np.diff(ticks, prepend=-np.inf) > 0)
        if not sound.all():
            raise InputError(
                f"row {sound.argmin() + 1}: the tick does not rise; the log is damaged"
            )
        rate_hz, why = _rate(header, column_map)
        columns["time_s"] = ticks / rate_hz
        return trial_from_columns(columns, column_map, (f"read at {rate_hz:g} Hz, {why}",))
