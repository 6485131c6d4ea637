"""A plain 6 x 6 matrix, as typed from a calibration sheet."""

from collections.abc import Sequence

import numpy as np

from edge.errors import InputError
from edge.files.table import Row, Table, column_key, is_number
from edge.trial import AXES, Floats

_LABELS = [*AXES[:3], "mx", "my", "mz"]


def _starts_matrix(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return len(filled) in (6, 7) and all(map(is_number, filled[-6:]))


def parse_matrix(text: str, si_per_unit: Sequence[float]) -> Floats:
    """Rows are fx to tz, and may each start with that name. `si_per_unit` scales them."""
    table = Table.find(text, _starts_matrix, headed=False)
    if table is None:
        raise InputError("no line has six numbers")
    rows: list[Row] = []
    for line, cells in table.rows(range(len(table.header))):
        filled = [""] * 6 + [cell for cell in cells if cell.strip()]
        name = column_key("".join(filled[:-6]))[:2]
        if name and name not in (AXES[len(rows) % 6], _LABELS[len(rows) % 6]):
            raise InputError(f"line {line} should be the row of {AXES[len(rows) % 6]}")
        rows.append((line, filled[-6:]))
    matrix = Table.numbers_of(rows, [str(column) for column in range(1, 7)])
    if len(matrix) != 6 or not np.isfinite(matrix).all():
        raise InputError("a matrix is six rows of six numbers")
    return matrix * np.array(si_per_unit)[:, None]
