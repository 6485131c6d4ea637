"""What the clinic enters of its subjects."""

import datetime as dt
from typing import Annotated, Literal, NamedTuple

import msgspec

from clinic.archive import Archive
from edge.errors import InputError
from edge.files.table import is_number
from edge.files.visits import Group, spelling_of
from edge.mqtt.messages import Code
from edge.trial import Side

# Each scale's name, and its highest score. All start at 0.
SCALES = {
    "fma": ("Fugl-Meyer, upper extremity", 66),
    "arat": ("Action Research Arm Test", 57),
    "bbt": ("Box and Block Test", 150),
    "mas": ("Modified Ashworth Scale", 4),
}
# A clinical score belongs to an assessment that is no more days from it than this.
NEAR_DAYS = 3


class Details(msgspec.Struct, omit_defaults=True):
    group: Group | None = None
    affected_side: Side | None = None
    stroke_date: dt.date | None = None
    age: float | None = None
    sex: Literal["female", "male", "other"] | None = None
    notes: Annotated[str, msgspec.Meta(max_length=2000)] = ""


class ClinicalScore(NamedTuple):
    date: dt.date
    scale: str
    value: float


class Subject(NamedTuple):
    key: int
    code: str
    details: Details
    scores: list[ClinicalScore]

    def day(self, date: dt.date) -> int | None:
        """Since the stroke."""
        return (date - self.details.stroke_date).days if self.details.stroke_date else None

    def scores_near(self, date: dt.date) -> dict[str, float]:
        near = (score for score in self.scores if abs((score.date - date).days) <= NEAR_DAYS)
        return {s.scale: s.value for s in sorted(near, key=lambda s: -abs(s.date - date))}


def parse_date(text: str) -> dt.date:
    """Only year first: 03/04 is March in one country and April in the next."""
    try:
        date = dt.datetime.strptime(text.strip(), "%Y-%m-%d").date()
    except ValueError:
        raise InputError("Write a real date, as year-month-day: 2026-03-31") from None
    if not dt.date(1920, 1, 1) <= date <= dt.date.today():
        raise InputError("This date is in the future" if date.year > 1920 else "Check the year")
    return date


def parse_number(text: str, highest: float) -> float:
    value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-")) if is_number(text) else -1
    if not 0 <= value <= highest:
        raise InputError(f"Write a number from 0 to {highest:g}")
    return value


class Subjects:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._db = archive, archive.db

    def _one(self, column: str, value: object) -> Subject | None:
        query = f"SELECT key, code, details FROM subjects WHERE {column} = ?"
        if (row := self._db.execute(query, (value,)).fetchone()) is None:
            return None
        query = "SELECT date, scale, value FROM scores WHERE subject = ? ORDER BY date, scale"
        scores = msgspec.convert(self._db.execute(query, row[:1]).fetchall(), list[ClinicalScore])
        return Subject(row[0], row[1], msgspec.json.decode(row[2], type=Details), scores)

    def by_key(self, key: int) -> Subject | None:
        return self._one("key", key)

    def by_code(self, code: str) -> Subject | None:
        return self._one("code", code)

    def codes(self) -> list[str]:
        return self._archive.column("SELECT code FROM subjects ORDER BY code")

    def search(self, part: str, limit: int) -> list[Subject]:
        """The newest first."""
        query = (
            "SELECT key FROM subjects WHERE instr(lower(code), lower(?)) ORDER BY key DESC LIMIT ?"
        )
        return [*filter(None, map(self.by_key, self._archive.column(query, part.strip(), limit)))]

    def checked_code(self, text: str) -> str:
        """For a new subject."""
        try:
            code: str = msgspec.convert(text.strip(), Code)
        except msgspec.ValidationError:
            raise InputError("Write a code of up to 64 characters, never a name") from None
        spelling = spelling_of(code)
        if twin := next((c for c in self.codes() if spelling_of(c) == spelling), None):
            raise InputError(f"There is a subject {twin} already")
        if self._archive.is_erased(code):
            raise InputError("This code has been erased, and cannot be used again")
        return code

    def add(self, code: str, details: Details) -> int:
        with self._archive.transaction():
            row = self.checked_code(code), msgspec.json.encode(details)
            return self._db.execute("INSERT INTO subjects VALUES (NULL, ?, ?)", row).lastrowid or 0

    def describe(self, key: int, details: Details) -> None:
        with self._archive.transaction():
            row = msgspec.json.encode(details), key
            self._db.execute("UPDATE subjects SET details = ? WHERE key = ?", row)

    def set_score(self, key: int, date: dt.date, scale: str, value: float | None) -> None:
        """None removes it."""
        which = key, date.isoformat(), scale
        with self._archive.transaction():
            self._db.execute(
                "DELETE FROM scores WHERE subject = ? AND date = ? AND scale = ?", which
            )
            if value is not None:
                self._db.execute("INSERT INTO scores VALUES (?, ?, ?, ?)", (*which, value))
