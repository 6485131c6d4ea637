"""A folder that `train` takes as it is."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from clinic.archive import Archive
from clinic.exports import NOTHING
from clinic.filed import Filed, Selection, is_whole, recordings, selected
from clinic.subjects import Subject, Subjects
from edge.errors import InputError, naming
from edge.files.cohort import write_rows
from edge.files.recording import SUFFIX, encode_recording


def _why_unfit(archive: Archive, filed: Filed, subject: Subject) -> str | None:
    details = subject.details
    if details.group is None:
        return "of subjects with no group"
    if details.group == "stroke" and details.affected_side is None:
        return "of patients with no affected side"
    if filed.result.ending != "completed":
        return "that ended early"
    return None if is_whole(archive, filed) else "whose recordings are not all in the archive"


def _rows(archive: Archive, selection: Selection, out: Path, left: Counter[str]) -> Iterator[dict]:
    subjects, visits = Subjects(archive), Counter[str]()
    scales = archive.column("SELECT DISTINCT scale FROM scores ORDER BY scale")
    for filed in selected(archive, selection):
        if (subject := subjects.by_code(filed.result.subject)) is None:
            continue  # erased meanwhile
        if why := _why_unfit(archive, filed, subject):
            left[why] += 1
            continue
        visits[subject.code] += 1
        details, scores = subject.details, subject.scores_near(filed.date)
        known = {
            "subject": subject.code,
            "group": details.group,
            "visit": visits[subject.code],
            "day": subject.day(filed.date),
            "side": filed.result.side,
            "affected_side": details.affected_side,
            "age": details.age,
            "sex": details.sex,
            "node": filed.result.node,
            **{f"clinical_{scale}": scores.get(scale) for scale in scales},
        }
        for number, recording in enumerate(recordings(archive, filed), 1):
            path = f"result{filed.key}/{number:03}{SUFFIX}"
            with naming(out / path):
                (out / path).parent.mkdir(parents=True, exist_ok=True)
                (out / path).write_bytes(encode_recording(recording))
            yield known | {"path": path}


def export_cohort(archive: Archive, selection: Selection, out: Path) -> tuple[int, Counter[str]]:
    """Returns the count of recordings, and of the results that were left out, by reason."""
    condition, values = selection.condition()
    query = f"""SELECT DISTINCT '--rig ' || rig || ' --protocol ' || protocol
                FROM results WHERE {condition}"""
    if len(kinds := archive.column(query, *values)) > 1:
        raise InputError(f"a model suits one rig and protocol; choose {', or '.join(kinds)}")
    if not kinds:
        raise InputError(NOTHING)
    left = Counter[str]()
    none = "no result is fit to train on; enter the subjects' groups and affected sides first"
    return write_rows(out / "cohort.csv", _rows(archive, selection, out, left), none), left
