"""Turns fitted predictors into a model file, and into the shortest protocol that serves it."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np

from calibration.learning.machines import Kde
from calibration.learning.recipes import Predictor, support_limit
from calibration.learning.scaling import Scaling
from calibration.training.flatbuffer import Graph, Tensor
from calibration.training.recovery import CohortFactors
from edge.features.isometric import split_name
from edge.kernels.isometric import sensors_of
from edge.protocols import IsometricProtocol
from edge.scoring.description import Description, FactorScores, Head, Impairment, Input
from edge.scoring.model import metadata_buffer, seal
from edge.trial import SENSORS, Floats


def _short(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(float(f"{value:.5g}") for value in values)


def impairment_of(points: Floats, is_control: np.ndarray) -> Impairment:
    centre = points[is_control].mean(axis=0)
    axis = points[~is_control].mean(axis=0) - centre
    axis /= max(np.linalg.norm(axis), 1e-12)
    return Impairment(_short(centre), _short(axis), *_short([((points - centre) @ axis).max()]))


def _inputs(names: Sequence[str], scaling: Scaling) -> list[Input]:
    return list(map(Input, names, *(array.tolist() for array in scaling)))


def factor_scores(found: CohortFactors, subject: np.ndarray) -> FactorScores:
    known = np.isfinite(found.points).all(axis=1)
    inputs = tuple(_inputs(found.factors.variables, found.scaling))
    head = Head(inputs, support_limit(found.points[known], subject[known]))
    return FactorScores(head, tuple(found.factors.names))


def head_of(predictor: Predictor, names: Sequence[str]) -> Head:
    sample = predictor.sample
    inputs = _inputs([names[column] for column in predictor.columns], predictor.scaling)
    if not sample.has_classes:
        return Head(tuple(inputs), predictor.max_distance)
    for i, controls in enumerate(sample[sample.target].values(predictor.columns).T):
        known = controls[np.isfinite(controls)]
        if len(known):
            deciles = _short(np.quantile(known, np.linspace(0, 1, 11)))
            inputs[i] = msgspec.structs.replace(inputs[i], controls=deciles)
    impairment = impairment_of(predictor.machine.points, sample.target)
    return Head(tuple(inputs), predictor.max_distance, impairment)


def _add_distances(graph: Graph, x: Tensor, points: Floats) -> tuple[Tensor, Tensor]:
    """The squared distances to the points, and the least of them."""
    squared = graph.reduce("SUM", graph.each("SQUARED_DIFFERENCE", points, x), 1)
    return squared, graph.reduce("REDUCE_MIN", squared, 0)


def _add_factors(graph: Graph, found: CohortFactors, rng: np.random.Generator) -> list[Tensor]:
    x = graph.input(1, len(found.weights))
    scores = graph.reduce("SUM", graph.each("MUL", found.weights.T, x), 1)
    points = rng.permutation(found.points[np.isfinite(found.points).all(axis=1)])
    return [
        x,
        graph.each("ADD", scores, found.offsets[:, None]),
        _add_distances(graph, x, points)[1],
    ]


def _add_machine(graph: Graph, predictor: Predictor, rng: np.random.Generator) -> list[Tensor]:
    """Returns its input, its prediction, and the squared distance to the nearest point."""
    machine, x = predictor.machine, graph.input(1, len(predictor.columns))
    order = rng.permutation(len(machine.points))  # so that a row tells nothing of whose it is
    squared, nearest = _add_distances(graph, x, machine.points[order])
    if isinstance(machine, Kde):
        offset, rate = machine.log_kernels()
        logs = graph.each("SUB", offset[order], graph.each("MUL", squared, rate))
        top = graph.reduce("REDUCE_MAX", logs, 0)
        total = graph.reduce("SUM", graph.each("EXP", graph.each("SUB", logs, top)), 0)
        return [x, graph.each("ADD", graph.each("LOG", total), top), nearest]
    kernels = graph.each("EXP", graph.each("MUL", squared, -machine.rates))
    total = graph.reduce("SUM", graph.each("MUL", kernels, machine.weights[order]), 0, 1)
    if predictor.sample.has_classes:
        total = graph.each("MUL", total, np.array([1, 0]))  # log densities, less the patients'
        return [x, graph.each("ADD", total, np.array([machine.bias, 0])), nearest]
    return [x, graph.each("ADD", total, machine.bias), nearest]


def model_bytes(
    description: Description,
    heads: Mapping[str, Predictor | CohortFactors],
    rng: np.random.Generator,
) -> bytes:
    """`heads` are by their names in the description."""
    graph, inputs, outputs = Graph(), {}, {}
    for name, head in heads.items():
        added = (
            _add_machine(graph, head, rng)
            if isinstance(head, Predictor)
            else _add_factors(graph, head, rng)
        )
        inputs[f"{name}.input"], outputs[f"{name}.output"], outputs[f"{name}.nearest"] = added
    return seal(graph.to_bytes(inputs, outputs, metadata_buffer(description)))


def shortened(protocol: IsometricProtocol, description: Description) -> IsometricProtocol:
    """Only the sensors and tasks that the model needs. A task keeps the attempts before a needed
    one, because a first attempt differs from a third."""
    attempts: dict[str, int] = {}
    sensors = set(description.onset_sensors)
    for task, attempt, feature in map(split_name, description.features()):
        attempts[task] = max(attempt, attempts.get(task, 0))
        sensors.update(sensors_of(feature))
    cues = protocol.cue_numbers()
    return msgspec.structs.replace(
        protocol,
        name=f"{protocol.name[:58]}-short",
        attempts=max(attempts.values()),
        sensors=tuple(sensor for sensor in SENSORS if sensor in sensors),
        onset_sensors=tuple(s for s in SENSORS if s in description.onset_sensors) or None,
        tasks=tuple(
            msgspec.structs.replace(task, attempts=attempts[task.name], cue=cues[task.name])
            for task in protocol.tasks
            if task.name in attempts
        ),
    )
