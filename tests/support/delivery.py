"""A recorder in its own process, and stores that are full of results."""

import gzip
import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from edge.scoring.model import Model
from edge.store import Store
from tests.support.broker import wait_until
from tests.support.cli import command_line
from tests.support.node import resident_mb


def rows(path, query):
    with closing(sqlite3.connect(path, timeout=30)) as db:
        return db.execute(query).fetchall()


def sample_assessment():
    """A real result, its recordings, and its opening."""
    packed = (Path(__file__).parent.parent / "formats/store-1.sqlite.gz").read_bytes()
    image = bytearray(gzip.decompress(packed))
    image[18:20] = b"\1\1"  # a database in memory has no write-ahead log
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize(image)
        where = "WHERE assessment = 'reaches'"
        result = json.loads(db.execute(f"SELECT payload FROM results {where}").fetchone()[0])
        recordings = [row[0] for row in db.execute(f"SELECT recording FROM trials {where}")]
        (opening,) = db.execute("SELECT opening FROM assessments WHERE id = 'reaches'").fetchone()
        return result, recordings, json.loads(opening)


def fill_store(folder, count, trials=0, node="n1", **fields):
    """Adds unsent results, each with so many recordings."""
    result, recordings, opening = sample_assessment()
    result |= {"node": node, "trials": result["trials"][:trials], "by_task": {}} | fields
    store = Store(folder)
    with closing(store), store.transaction():
        first = store.next_sequence()
        for sequence in range(first, first + count):
            name = f"{node}-{sequence}"
            own = {"id": f"{store.id}-{sequence}", "store": store.id, "sequence": sequence}
            opening["command"] |= {"assessment": name, "subject": result["subject"]}
            store.add_assessment(name, json.dumps(opening).encode())
            store.add_result(
                sequence, name, json.dumps(result | own | {"assessment": name}).encode()
            )
            for number in range(trials):
                store.put_trial(name, number + 1, b"{}", recordings[number])


class RunningRecorder:
    def __init__(self, folder, broker):
        self.path, self.log, self._broker = (
            folder / "archive.sqlite",
            folder / "recorder.log",
            broker,
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        assert "Traceback" not in self.log.read_text()

    def start(self, wait=True):
        with self.log.open("a") as log:
            before = self.log.read_text().count("INFO: recording")
            command = command_line("record", "--broker", self._broker, "--archive", self.path)
            self.process = subprocess.Popen(command, stderr=log)
        if wait:
            wait_until(lambda: self.log.read_text().count("INFO: recording") > before)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def resident_mb(self):
        return resident_mb(self.process)

    def count(self, table):
        return rows(self.path, f"SELECT count(*) FROM {table}")[0][0]

    def await_all_of(self, *state_dirs, timeout_s=60):
        """Every result is there exactly once, with its recordings, byte for byte."""
        stores = [folder / "node.sqlite" for folder in state_dirs]
        for here, there in (
            ("results", "results"),
            ("recordings", "trials JOIN results USING (assessment)"),
        ):
            expected = sum(rows(store, f"SELECT count(*) FROM {there}")[0][0] for store in stores)
            wait_until(lambda: self.count(here) >= expected, timeout_s)  # noqa: B023
        for here, there in (
            ("payload FROM results", "payload FROM results"),
            (
                "number, recording FROM results JOIN recordings ON result = key",
                "number, recording FROM results JOIN trials USING (assessment)",
            ),
        ):
            stored = [row for store in stores for row in rows(store, f"SELECT assessment, {there}")]
            same = sorted(rows(self.path, f"SELECT assessment, {here}")) == sorted(stored)
            assert same


def ward_archive(folder):
    """The demo's archive of four simulated patients, and the model that scored them."""
    from rehabnode.demo import rigs, ward

    demo = rigs.Demo(None, lambda _: None)
    demo.folder = folder
    model = demo.train("robot", 14, ward.TRAINING_DAYS)
    ward.fill(folder / "archive.sqlite", Model.load(model))
    return folder / "archive.sqlite", model


def enlarge(archive, count, recordings=False):
    """Copies of its results, as of subjects with ten visits each."""
    with archive.transaction() as db:
        db.execute(
            """WITH RECURSIVE n(i) AS (SELECT 17 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
            INSERT INTO results SELECT i, i, node, store, i, i, 'S' || (i / 10), side, protocol,
            rig, origin, practice, started_utc, received_utc, trials, payload
            FROM n JOIN results ON key = i % 16 + 1""",
            [count],
        )
        db.execute(
            """INSERT OR IGNORE INTO subjects (code, details)
            SELECT DISTINCT subject, (SELECT details FROM subjects) FROM results"""
        )
        if recordings:
            db.execute(
                """INSERT INTO recordings SELECT key, number, recording
                FROM results CROSS JOIN recordings ON result = key % 16 + 1 WHERE key > 16"""
            )
