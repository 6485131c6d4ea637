"""A model: one `.tflite` file that holds a kernel graph, its description and a checksum.

The description is a TFLite metadata buffer that starts with `MARK`. Finding it by that mark lets
the checksum be verified before any flatbuffer is parsed: TFLite can crash on a damaged one.
"""

import hashlib
import struct
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from edge.errors import InputError, naming
from edge.features.isometric import split_name
from edge.files.disk import read_bytes
from edge.trial import Floats

FORMAT = 1
MARK = b"\0rehabnode-model\0"
MAX_MODEL_BYTES = 32 * 2**20
_HEADER = struct.Struct("<32sII")  # SHA-256 of the file with this field zeroed, format, JSON bytes

Probability = Annotated[float, msgspec.Meta(gt=0, lt=1)]
Positive = Annotated[float, msgspec.Meta(gt=0)]


class Input(msgspec.Struct, frozen=True):
    """One feature: how it is standardised, and how the controls are spread in it."""

    name: str
    log: bool
    centre: float
    scale: Positive
    # Evenly spaced quantiles, from the lowest control to the highest.
    controls: Annotated[tuple[float, ...], msgspec.Meta(min_length=2)]

    def standardise(self, value: float) -> float:
        if self.log:
            value = np.log(value) if value > 0 else -np.inf
        return (value - self.centre) / self.scale


class Support(msgspec.Struct, frozen=True):
    """Where the model may speak, in standardised units."""

    max_distance: Positive
    control_centre: tuple[float, ...]
    impairment_axis: tuple[float, ...]  # the unit vector from the controls to the patients
    worst_patient: float  # how far along that axis anyone was


class Description(msgspec.Struct, frozen=True, kw_only=True):
    feature_set: str
    feature_version: int
    rig: str
    protocol: str
    settings: dict[str, Any]
    synthetic: bool
    min_valid_trials: Annotated[int, msgspec.Meta(ge=1)]
    onset_sensors: tuple[str, ...] = ()
    prior: Probability = 0.5
    inputs: Annotated[tuple[Input, ...], msgspec.Meta(min_length=1)]
    support: Support
    figures: dict[str, float] = {}

    def __post_init__(self) -> None:
        sizes = len(self.support.control_centre), len(self.support.impairment_axis)
        if set(sizes) != {len(self.inputs)}:
            raise ValueError("`support` does not match `inputs`")


class Evidence(NamedTuple):
    log_likelihood_ratio: float  # of control over stroke
    distance: float  # to the nearest training subject


def metadata_buffer(description: Description) -> bytes:
    """The description as it goes into a file, which `seal` then finishes."""
    text = msgspec.json.encode(description)
    return MARK + _HEADER.pack(bytes(32), FORMAT, len(text)) + text


def seal(data: bytes) -> bytes:
    at = data.index(MARK) + len(MARK)
    unsealed = data[:at] + bytes(32) + data[at + 32 :]
    return data[:at] + hashlib.sha256(unsealed).digest() + data[at + 32 :]


def _interpreter(data: bytes) -> Any:
    if sys.version_info < (3, 12):
        from tflite_runtime import interpreter
    else:
        from ai_edge_litert import interpreter
    # A delegate gains nothing on a graph this small, and announces itself on standard error.
    plain = interpreter.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return interpreter.Interpreter(
        model_content=data, num_threads=1, experimental_op_resolver_type=plain
    )


class Model:
    def __init__(self, data: bytes) -> None:
        at = data.find(MARK) + len(MARK)
        if at < len(MARK) or len(data) < at + _HEADER.size:
            raise InputError("not a rehabnode model, or cut short: it has no `rehabnode` metadata")
        checksum, version, size = _HEADER.unpack_from(data, at)
        if seal(data) != data:
            raise InputError("the model is damaged: its `checksum` does not match")
        if version != FORMAT:
            raise InputError(f"the model has `format` {version}; this release reads {FORMAT}")
        self.id = checksum.hex()[:12]
        try:
            text = data[at + _HEADER.size :][:size]
            self.description = msgspec.json.decode(text, type=Description)
            self._graph = _interpreter(data)
            self._graph.allocate_tensors()
            self._input = self._graph.get_input_details()[0]["index"]
            self._outputs = {t["name"]: t["index"] for t in self._graph.get_output_details()}
            self.evaluate(np.zeros(len(self.description.inputs)))
        except (ValueError, RuntimeError, LookupError) as error:
            raise InputError(f"the model is malformed: {error}") from None

    @classmethod
    def load(cls, path: Path) -> "Model":
        with naming(path):
            return cls(read_bytes(path, MAX_MODEL_BYTES))

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.description.inputs)

    @cached_property
    def trial_features(self) -> frozenset[str] | None:
        """All that needs to be computed of an effort."""
        if self.description.feature_set != "isometric":
            return None
        return frozenset(split_name(name)[2] for name in self.features)

    def standardise(self, features: Mapping[str, float]) -> Floats:
        """Done here in float64: inside the float32 graph it would cost accuracy."""
        return np.array([i.standardise(features[i.name]) for i in self.description.inputs])

    def evaluate(self, standardised: Floats) -> Evidence:
        # Clipped so that the graph cannot overflow; such input is far outside the support anyway.
        self._graph.set_tensor(self._input, standardised.clip(-1e6, 1e6)[None].astype(np.float32))
        self._graph.invoke()
        control, stroke = self._graph.get_tensor(self._outputs["log_density"]).ravel().tolist()
        nearest = self._graph.get_tensor(self._outputs["nearest_squared"]).item()
        return Evidence(control - stroke, nearest**0.5)
