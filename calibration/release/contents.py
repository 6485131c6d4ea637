"""Checks a file before it is signed, and says what its release will tell the nodes."""

from pathlib import Path

from edge.errors import InputError, naming
from edge.protocols import load_protocol
from edge.scoring.model import Model
from edge.sources.calibrations import load_calibration
from edge.update.bundle import read_label


def describe(kind: str, file: Path, version: str | None) -> dict[str, object]:
    if (kind == "firmware") != bool(version):
        raise InputError("--version is for firmware, and firmware needs it")
    match kind:
        case "software":
            with naming(file):
                return read_label(file) | {"kind": kind, "file": "software.zip"}
        case "model":
            name, suffix = Model.load(file).id, ".tflite"
        case "calibration":
            name, suffix = f"v{load_calibration(file).version}", ".yaml"
        case "protocol":
            name, suffix = load_protocol(file).name, ".yaml"
        case _:
            name, suffix = str(version), file.suffix
    return {"kind": kind, "file": kind + suffix, "name": name}
