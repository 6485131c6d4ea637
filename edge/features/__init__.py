"""From a trial to named features. The node, `analyse` and `train` all call `measure`."""

from edge.features import reach
from edge.protocols import Protocol
from edge.trial import Measurement, Trial


def measure(trial: Trial, protocol: Protocol) -> Measurement:
    if trial.verdict:
        measurement = Measurement.refused(trial.verdict.outcome, trial.verdict.problem)
    else:
        measurement = reach.measure(trial, protocol)
    measurement.task, measurement.attempt = trial.task, trial.attempt
    measurement.notes[:0] = trial.notes
    return measurement
