"""A folder that `train` takes as it is."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from clinic.archive import Archive
from clinic.corrections import corrections
from clinic.exports import NOTHING
from clinic.filed import Filed, Selection, is_whole, recording_for, selected, stored_recordings
from clinic.subjects import Subject, Subjects
from edge.errors import InputError, naming
from edge.files.recording import SUFFIX, encode_recording
from edge.files.writing import write_cohort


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
        refiled = any(c.field == "side" for c in corrections(archive, filed.key))
        with naming(folder := out / f"result{filed.key}"):
            folder.mkdir(parents=True, exist_ok=True)
        for number, stored in enumerate(stored_recordings(archive, filed), 1):
            if refiled:
                stored = encode_recording(recording_for(filed.result.side, stored))
            with naming(path := folder / f"{number:03}{SUFFIX}"):
                path.write_bytes(stored)
            yield known | {"path": f"{folder.name}/{path.name}"}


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
    return write_cohort(out / "cohort.csv", _rows(archive, selection, out, left), none), left
