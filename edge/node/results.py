"""Turns an assessment's trials into its stored result."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

import edge
from edge import host
from edge.assessment.machine import Ending
from edge.errors import InputError
from edge.features import VERSIONS, measure
from edge.files.recording import Recording, decode_recording
from edge.mqtt.messages import Result, Start, TrialNews, Utc, Versions
from edge.protocols import Protocol
from edge.scoring.abridged import abridge
from edge.scoring.inputs import lacks_needed
from edge.scoring.model import Model
from edge.scoring.rules import NO_MODEL, report_on
from edge.store import Store
from edge.trial import Measurement, Origin


class Opening(msgspec.Struct, kw_only=True):
    """Stored when an assessment starts: enough to conclude it after a power cut."""

    command: Start
    node: str
    rig: str
    protocol: Protocol
    origin: Origin
    calibration: dict[str, str]
    started_utc: Utc
    clock_synchronised: bool


@dataclass
class Scorer:
    store: Store
    model: Model | None
    model_problem: str | None

    def versions(self, calibration: dict[str, str]) -> Versions:
        model_id = self.model.id if self.model else None
        return Versions(edge.__version__, VERSIONS, model_id, calibration)

    def measure(self, recording: Recording) -> Measurement:
        wanted = self.model.trial_features if self.model else None
        return measure(recording.trial(), recording.protocol, wanted)

    def lacks(self, trial: Measurement) -> bool:
        """Whether a partial trial has lost something that the model needs."""
        model = self.model
        if model is None or trial.outcome != "partial":
            return False
        return lacks_needed(trial, model.features, model.description)

    def conclude(
        self,
        opening: Opening,
        trials: Sequence[Measurement],
        ending: Ending,
        took_s: float | None = None,
    ) -> None:
        """Scores the trials and stores the result, for the outbox to publish. With `took_s`, a
        clock that jumped meanwhile does not change how long the assessment took."""
        command, now_utc = opening.command, datetime.now(UTC)
        report = report_on(trials, opening.rig, opening.protocol, self.model, command.prior)
        if report.withheld == NO_MODEL and self.model_problem:
            report.withheld = f"no_model: {self.model_problem}"
        abridge(report, self.model)
        sequence = self.store.next_sequence()
        result = Result(
            **msgspec.structs.asdict(report),
            id=f"{self.store.id}-{sequence}",
            store=self.store.id,
            sequence=sequence,
            node=opening.node,
            assessment=command.assessment,
            subject=command.subject,
            visit=command.visit,
            side=command.side,
            rig=opening.rig,
            protocol=opening.protocol.name,
            origin=opening.origin,
            practice=command.practice,
            ending=ending,
            started_utc=now_utc - timedelta(seconds=took_s)
            if took_s
            else min(opening.started_utc, now_utc),
            ended_utc=now_utc,
            clock_synchronised=opening.clock_synchronised and host.clock_synchronised(),
            versions=self.versions(opening.calibration),
        )
        self.store.add_result(sequence, command.assessment, msgspec.json.encode(result))

    def stored_trials(self, opening: Opening) -> list[Measurement]:
        """Measured again, since the model may have changed."""
        trials = []
        for news, stored in self.store.trials(opening.command.assessment):
            known = msgspec.json.decode(news, type=TrialNews)
            try:
                trials.append(self.measure(decode_recording(stored)))
            except InputError:
                trials.append(known.trial)
            if known.origin == "emulated":
                opening.origin = "emulated"
        return trials
