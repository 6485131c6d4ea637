"""Turns fitted predictors into a model file, and into the shortest protocol that serves it."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np

from calibration.flatbuffer import Graph, Tensor
from calibration.learning.machines import Kde
from calibration.learning.recipes import Predictor
from edge.features.isometric import split_name
from edge.kernels.isometric import sensors_of
from edge.protocols import IsometricProtocol
from edge.scoring.description import Description, Head, Impairment, Input
from edge.scoring.model import metadata_buffer, seal
from edge.trial import SENSORS, Floats


def _short(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(float(f"{value:.5g}") for value in values)


def impairment_of(points: Floats, is_control: np.ndarray) -> Impairment:
    centre = points[is_control].mean(axis=0)
    axis = points[~is_control].mean(axis=0) - centre
    axis /= max(np.linalg.norm(axis), 1e-12)
    return Impairment(_short(centre), _short(axis), *_short([((points - centre) @ axis).max()]))


def head_of(predictor: Predictor, names: Sequence[str]) -> Head:
    sample, (log, centre, scale) = predictor.sample, predictor.scaling
    chosen = [names[column] for column in predictor.columns]
    inputs = list(map(Input, chosen, log.tolist(), centre.tolist(), scale.tolist()))
    if not sample.has_classes:
        return Head(tuple(inputs), predictor.max_distance)
    for i, controls in enumerate(sample[sample.target].values(predictor.columns).T):
        known = controls[np.isfinite(controls)]
        if len(known):
            deciles = _short(np.quantile(known, np.linspace(0, 1, 11)))
            inputs[i] = msgspec.structs.replace(inputs[i], controls=deciles)
    impairment = impairment_of(predictor.machine.points, sample.target)
    return Head(tuple(inputs), predictor.max_distance, impairment)


def _add_machine(
    graph: Graph, x: Tensor, predictor: Predictor, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Returns its prediction, and the squared distance to the nearest point."""
    machine = predictor.machine
    order = rng.permutation(len(machine.points))  # so that a row tells nothing of whose it is
    squared = graph.reduce("SUM", graph.each("SQUARED_DIFFERENCE", machine.points[order], x), 1)
    nearest = graph.reduce("REDUCE_MIN", squared, 0)
    if isinstance(machine, Kde):
        offset, rate = machine.log_kernels()
        logs = graph.each("SUB", offset[order], graph.each("MUL", squared, rate))
        top = graph.reduce("REDUCE_MAX", logs, 0)
        total = graph.reduce("SUM", graph.each("EXP", graph.each("SUB", logs, top)), 0)
        return graph.each("ADD", graph.each("LOG", total), top), nearest
    kernels = graph.each("EXP", graph.each("MUL", squared, -machine.rates))
    total = graph.reduce("SUM", graph.each("MUL", kernels, machine.weights[order]), 0, 1)
    if predictor.sample.has_classes:
        total = graph.each("MUL", total, np.array([1, 0]))  # log densities, less the patients'
        return graph.each("ADD", total, np.array([machine.bias, 0])), nearest
    return graph.each("ADD", total, machine.bias), nearest


def model_bytes(
    description: Description, predictors: Mapping[str, Predictor], rng: np.random.Generator
) -> bytes:
    """`predictors` has one for each of the description's heads, by the same name."""
    graph, inputs, outputs = Graph(), {}, {}
    for name, predictor in predictors.items():
        x = inputs[f"{name}.input"] = graph.input(1, len(predictor.columns))
        outputs[f"{name}.output"], outputs[f"{name}.nearest"] = _add_machine(
            graph, x, predictor, rng
        )
    return seal(graph.to_bytes(inputs, outputs, metadata_buffer(description)))


def shortened(protocol: IsometricProtocol, description: Description) -> IsometricProtocol:
    """Only the sensors and tasks that the model needs. A task keeps the attempts before a needed
    one, because a first attempt differs from a third."""
    attempts: dict[str, int] = {}
    sensors = set(description.onset_sensors)
    for task, attempt, feature in map(split_name, description.features()):
        attempts[task] = max(attempt, attempts.get(task, 0))
        sensors.update(sensors_of(feature))
    known = {task.name: (number, task) for number, task in enumerate(protocol.tasks)}
    return msgspec.structs.replace(
        protocol,
        name=f"{protocol.name[:58]}-short",
        attempts=max(attempts.values()),
        sensors=tuple(sensor for sensor in SENSORS if sensor in sensors),
        onset_sensors=tuple(s for s in SENSORS if s in description.onset_sensors) or None,
        tasks=tuple(
            msgspec.structs.replace(
                task, attempts=attempts[name], cue=number if task.cue is None else task.cue
            )
            for name, (number, task) in known.items()
            if name in attempts
        ),
    )
