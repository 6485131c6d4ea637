"""The `rehabnode` command. A subcommand's module is loaded only when it is needed."""

import atexit
import gc
import importlib
import os
import sys
from collections.abc import Iterable
from typing import Annotated

import typer

import edge
from edge.errors import InputError

COMMANDS = (
    "demo",
    "analyse",
    "features",
    "train",
    "simulate",
    "validate",
    "run",
    "emulate",
    "calibrate",
    "doctor",
    "assess",
    "watch",
    "record",
    "console",
    "export",
    "rescore",
    "erase",
    "provision",
    "release",
    "update",
    "recordings",
)
_EXTRAS = (
    {"amqtt": "demo"}
    | dict.fromkeys(("nicegui", "argon2", "fastapi", "starlette", "uvicorn"), "clinic")
    | dict.fromkeys(
        (
            "scipy",
            "matplotlib",
            "jinja2",
            "tflite",
            "flatbuffers",
            "threadpoolctl",
            "tqdm",
            "cryptography",
            "packaging",
        ),
        "calibration",
    )
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(edge.__version__)
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Stroke assessment from a platform's sensors. Research software, not a medical device."""


def application(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in names:
        command = importlib.import_module(f"rehabnode.commands.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, no_args_is_help=True)
        else:
            app.command(name, short_help=command.__doc__.partition(". ")[0].rstrip(".") + ".")(
                command
            )
    return app


def main() -> None:
    # Work is spread over the cores by process, so BLAS's threads would only take time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # or Python would look through every module for garbage as it ends
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app = application([name for name in COMMANDS if name in sys.argv[1:2]] or COMMANDS)
    try:
        app(prog_name="rehabnode")
    except InputError as error:
        sys.exit(f"rehabnode: {error}")
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        extra = "demo" if sys.argv[1:2] == ["demo"] else extra
        sys.exit(f"rehabnode: this needs the `{extra}` extra: pip install '.[{extra}]'")
    except MemoryError:
        sys.exit("rehabnode: there is not enough memory for this input")
    except BrokenPipeError:
        os._exit(1)  # as with `| head`; a normal exit would fail to flush again
