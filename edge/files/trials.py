"""Opens a trial file of any kind. Its first bytes say which, not its name."""

from pathlib import Path
from typing import NamedTuple

from edge.errors import naming
from edge.files import inmotion, recording
from edge.files.columns import ColumnMap
from edge.files.delimited import parse_delimited
from edge.files.disk import read_bytes
from edge.files.table import text_of
from edge.protocols import Protocol
from edge.trial import Trial

MAX_TRIAL_LINES = 4_000_000  # the longest trial, at over 10 kHz


class TrialFile(NamedTuple):
    """Only a node's recording knows its rig, protocol and raw samples."""

    trial: Trial
    rig: str | None = None
    protocol: Protocol | None = None
    take: recording.Take | None = None


def read_trial(path: Path, column_map: ColumnMap | None = None) -> TrialFile:
    with naming(path):
        data = read_bytes(path)
        if data.startswith(recording.MAGIC):
            stored = recording.decode_recording(data)
            return TrialFile(stored.trial(), stored.rig, stored.protocol, stored.take)
        if data.startswith(inmotion.MAGIC):
            return TrialFile(inmotion.parse_inmotion(data, column_map))
        text = text_of(data, MAX_TRIAL_LINES)
        del data  # or a large file would be held three times
        return TrialFile(parse_delimited(text, column_map))
