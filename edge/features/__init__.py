"""From a trial to named features. The node, `analyse` and `train` all call `measure`."""

from collections.abc import Collection

from edge.features import isometric, reach
from edge.protocols import IsometricProtocol, Protocol
from edge.trial import HAND, Measurement, Trial

VERSIONS = {"reach": reach.VERSION, "isometric": isometric.VERSION}


def measure(trial: Trial, protocol: Protocol, wanted: frozenset[str] | None = None) -> Measurement:
    """`wanted` names the only features that are needed. A reach's are too cheap to leave out."""
    if trial.verdict:
        measurement = Measurement.refused(trial.verdict.outcome, trial.verdict.problem)
    elif isinstance(protocol, IsometricProtocol):
        measurement = isometric.measure(trial, protocol, wanted)
    elif HAND in trial.signals:
        measurement = reach.measure(trial, protocol)
    else:
        problem = f"missing_channel: protocol {protocol.name} needs the hand's position"
        measurement = Measurement.refused("fault", problem)
    measurement.task, measurement.attempt = trial.task, trial.attempt
    measurement.notes[:0] = trial.notes
    return measurement


def headline(names: Collection[str]) -> list[str]:
    """The few of a trial's features that a summary shows."""
    return [name for name in reach.HEADLINE if name in names] or isometric.headline(names)
