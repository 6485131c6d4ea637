"""What every report shares: its templates, and plots as images inside the page."""

import base64
import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

import edge

CONTROL, STROKE, GREY = "#0b6e99", "#c8501e", "#8a8f98"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rehabnode",  # the same figures give the same file
    "text.parse_math": False,  # a `$` in a user's name is just that
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "legend.frameon": False,
    "ytick.minor.visible": False,
}


class Plot:
    """A grid of axes. `source` is for an image's `src`, once the `plot` block has ended."""

    def __init__(self, count: int, columns: int, size_in: tuple[float, float]) -> None:
        rows, columns = math.ceil(count / columns), min(count, columns)
        self.figure = Figure(figsize=(size_in[0] * columns, size_in[1] * rows))
        self.axes: list[Any] = [self.figure.add_subplot(rows, columns, i + 1) for i in range(count)]
        # Fixed margins: fitting them would draw every plot twice.
        width, height = self.figure.get_size_inches()
        self.figure.subplots_adjust(
            0.65 / width, 0.5 / height, 1 - 0.15 / width, 1 - 0.4 / height,
            0.75 / (size_in[0] - 0.75), 0.95 / (size_in[1] - 0.95),
        )  # fmt: skip
        self.source = ""


@contextmanager
def plot(
    count: int = 1, columns: int = 3, size_in: tuple[float, float] = (3.2, 3)
) -> Iterator[Plot]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in its own fonts
        yield (made := Plot(count, columns, size_in))
        made.figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    made.source = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _number(value: float | None, form: str = ".2f") -> str:
    return "\N{EN DASH}" if value is None or math.isnan(value) else format(value, form)


def fill(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("calibration.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["n"] = _number
    return environment.get_template(template).render(version=edge.__version__, **values)
