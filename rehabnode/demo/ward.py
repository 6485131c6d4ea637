"""A small clinic of simulated patients, with weeks of results behind them and live nodes."""

import datetime as dt
import secrets
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np

import edge
from calibration.simulation.cohorts import FIRST_DAY, simulated_fma
from clinic.archive import Archive
from clinic.subjects import Details, Subjects
from edge.emulator import reaching
from edge.emulator.people import Person
from edge.emulator.robot import Robot, encoder_counts
from edge.features import VERSIONS, measure
from edge.files.recording import Recording, Stream, Take, encode_recording
from edge.kernels.generation import RATE_HZ
from edge.mqtt.broker import Broker
from edge.mqtt.messages import Result, Versions
from edge.protocols import Task, load_protocol
from edge.samples import EMULATED, Samples
from edge.scoring.abridged import abridge
from edge.scoring.model import Model
from edge.scoring.rules import report_on
from edge.sensors import Sensor
from rehabnode.demo.rigs import COHORT_SIZE, Demo

# Each one's severity, and their days of therapy at which they were assessed.
PATIENTS = {
    "SIM-01": (0.85, (0, 2, 7, 14, 21, 35)),
    "SIM-02": (0.6, (0, 3, 7, 14, 28)),
    "SIM-03": (0.35, (0, 7, 14)),
    "SIM-04": (0.7, (28, 35)),
}
TRAINING_DAYS = (0, 3, 10, 21, 35, 36)
_RIG, _REST = "emulated-robot", round(0.3 * RATE_HZ)


def _recording(person: Person, task: Task, rng: np.random.Generator) -> Recording:
    path_m = reaching.reach(
        reaching.draw(person, 1, rng), np.array(task.start_m), np.array(task.target_m), rng
    )
    counts = encoder_counts(np.pad(path_m, ((_REST, _REST), (0, 0)), "edge"))
    number = np.arange(len(counts))
    samples = Samples(
        number / RATE_HZ, number / RATE_HZ, number, np.full(len(number), EMULATED, "u2"), counts
    )
    sensors = msgspec.convert(Robot(np.zeros(2)).source_config()["sensors"], dict[str, Sensor])
    take = Take(
        streams=[Stream("bridge", sensors, samples)],
        origin="emulated",
        target_m=task.target_m,
        cue_s=_REST / RATE_HZ,
    )
    return Recording(
        take=take,
        rig=_RIG,
        protocol=load_protocol("clock"),
        side="right",
        task=task.name,
        attempt=1,
    )


def add_visit(archive: Archive, model: Model, code: str, person: Person, when: dt.datetime) -> None:
    protocol, rng = load_protocol("clock"), person.chance(round(person.day))
    recordings = [_recording(person, task, rng) for task in protocol.tasks]
    report = report_on(
        [measure(one.trial(), protocol) for one in recordings], _RIG, protocol, model
    )
    abridge(report, model)
    store = secrets.token_hex(8)
    result = Result(
        **msgspec.structs.asdict(report),
        id=f"{store}-1",
        store=store,
        sequence=1,
        assessment=store,
        visit=None,
        node="demo-history",
        subject=code,
        side="right",
        rig=_RIG,
        protocol="clock",
        origin="emulated",
        practice=False,
        ending="completed",
        clock_synchronised=True,
        started_utc=when,
        ended_utc=when + dt.timedelta(minutes=2),
        versions=Versions(edge.__version__, VERSIONS, model.id, {}),
    )
    with archive.transaction():
        archive.add_result(result, msgspec.json.encode(result))
        for number, recording in enumerate(recordings, 1):
            archive.add_recording(result.id, number, encode_recording(recording))


def fill(path: Path, model: Model) -> None:
    visits = []
    with closing(Archive(path, create=True)) as archive:
        subjects, now = Subjects(archive), dt.datetime.now(dt.UTC)
        with archive.transaction():
            archive.add_model(model.data)
        for seed, (code, (severity, days)) in enumerate(PATIENTS.items()):
            began = now - dt.timedelta(days[-1] + 2 + seed)
            stroke = (began - dt.timedelta(FIRST_DAY)).astimezone().date()
            key = subjects.add(code, Details("stroke", "right", stroke, notes="A simulated person"))
            for visit, day in enumerate(days):
                person, when = Person(severity, seed, day), began + dt.timedelta(day)
                visits.append((when, code, person))
                if visit % 2 == 0:
                    subjects.set_score(
                        key, when.astimezone().date(), "fma", simulated_fma(person, visit)
                    )
        for when, code, person in sorted(visits, key=lambda visit: visit[0]):
            add_visit(archive, model, code, person, when)


def run_ward(broker: Broker | None, port: int, say: Callable[[str], None]) -> None:
    from clinic.console.app import Address, serve

    with Demo(broker, say) as demo:
        demo.start()
        fill(
            archive := demo.folder / "archive.sqlite",
            Model.load(demo.train("robot", COHORT_SIZE, TRAINING_DAYS)),
        )
        demo.train("platform", COHORT_SIZE)
        for rig in ("robot", "platform"):
            demo.enter_context(demo.node(rig, 1, ["0.45"]))
        demo.enter_context(
            demo.process("rehabnode", "record", "--broker", demo.broker_file, "--archive", archive)
        )
        serve(
            demo.broker,
            archive,
            Address(port=port),
            True,
            lambda url: say(f"Open {url} (Ctrl-C ends the demo)"),
        )
