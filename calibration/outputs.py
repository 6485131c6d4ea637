"""Writes a training's files, so that an earlier model and its report survive a run that fails."""

from pathlib import Path

import msgspec
import yaml

from calibration.training.train import Training
from edge.errors import naming
from edge.files.disk import write_durably

MODEL, REPORT, REFUSED = "model.tflite", "report.html", "refused.html"


def write_outputs(training: Training, out: Path) -> Path:
    """Returns the report's path."""
    from calibration.report.training import render  # matplotlib is slow to import

    page = render(training).encode()
    with naming(out):
        if training.model_bytes is None:
            report = out / (REFUSED if (out / MODEL).exists() else REPORT)
            write_durably(report, page)
            return report
        write_durably(out / MODEL, training.model_bytes)
        write_durably(out / REPORT, page)
        (out / REFUSED).unlink(missing_ok=True)
        if short := training.short_protocol:
            fields = yaml.safe_dump(
                msgspec.json.decode(msgspec.json.encode(short)), sort_keys=False
            )
            text = f"# The sensors and tasks that model {training.summary.model} needs.\n{fields}"
            write_durably(out / f"{short.name}.yaml", text.encode())
    return out / REPORT
