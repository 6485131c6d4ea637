"""Copies the recordings in a node's store into a cohort folder."""

from collections import defaultdict
from pathlib import Path

import msgspec

from edge.errors import naming
from edge.files import recording
from edge.files.writing import write_cohort
from edge.node.results import Opening
from edge.store import stored_trials


def export_recordings(state_dir: Path, out: Path) -> int:
    """Numbers each subject's assessments as visits, less practice. Returns the files' count."""
    rows, visits = [], defaultdict[str, dict[str, int]](dict)
    for stored in stored_trials(state_dir):
        command = msgspec.json.decode(stored.opening, type=Opening).command
        if command.practice:
            continue
        path = f"{command.assessment}/{stored.number:03}{recording.SUFFIX}"
        with naming(out / path):
            out.mkdir(mode=0o700, parents=True, exist_ok=True)
            (out / command.assessment).mkdir(exist_ok=True)
            (out / path).write_bytes(stored.recording)
        own = visits[command.subject]
        rows.append(
            {
                "subject": command.subject,
                "group": "",
                "visit": own.setdefault(command.assessment, len(own) + 1),
                "side": command.side,
                "path": path,
            }
        )
    write_cohort(out / "cohort.csv", rows)
    return len(rows)
