"""A model: one `.tflite` file that holds a kernel graph, its description and a checksum.

The description is a TFLite metadata buffer that starts with `MARK`. Finding it by that mark lets
the checksum be verified before any flatbuffer is parsed: TFLite can crash on a damaged one.
"""

import hashlib
import struct
import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from edge.errors import InputError, naming
from edge.features.isometric import split_name
from edge.files.disk import StrPath, read_bytes
from edge.scoring.description import Description
from edge.trial import Floats

FORMAT = 1
MARK = b"\0rehabnode-model\0"
MAX_MODEL_BYTES = 32 * 2**20
_HEADER = struct.Struct("<32sII")  # SHA-256 of the file with this field zeroed, format, JSON bytes


class Output(NamedTuple):
    values: list[float]  # the log densities of control and stroke, or an estimate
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


def sealed_id(data: bytes) -> str:
    """Checks the file's checksum, without parsing its graph."""
    at = data.find(MARK) + len(MARK)
    if at < len(MARK) or len(data) < at + _HEADER.size:
        raise InputError("not a rehabnode model, or cut short: it has no `rehabnode` metadata")
    if seal(data) != data:
        raise InputError("the model is damaged: its `checksum` does not match")
    return data[at : at + 6].hex()


class Model:
    def __init__(self, data: bytes) -> None:
        self.id, self.data, at = sealed_id(data), data, data.index(MARK) + len(MARK)
        _, version, size = _HEADER.unpack_from(data, at)
        if version != FORMAT:
            raise InputError(f"the model has `format` {version}; this release reads {FORMAT}")
        self._lock = threading.Lock()
        try:
            text = data[at + _HEADER.size :][:size]
            self.description = msgspec.json.decode(text, type=Description)
            self._graph = _interpreter(data)
            self._graph.allocate_tensors()
            details = self._graph.get_input_details() + self._graph.get_output_details()
            self._tensors = {tensor["name"]: tensor["index"] for tensor in details}
            for name, head in self.description.heads().items():
                self.evaluate(name, np.zeros(len(head.inputs)))
            self.features = self.description.features()
            isometric = self.description.feature_set == "isometric"
            # All that needs to be computed of an effort.
            self.trial_features = (
                frozenset(split_name(name)[2] for name in self.features) if isometric else None
            )
        except (ValueError, RuntimeError, LookupError) as error:
            raise InputError(f"the model is malformed: {error}") from None

    @classmethod
    def load(cls, path: StrPath) -> "Model":
        with naming(Path(path)):
            return cls(read_bytes(Path(path), MAX_MODEL_BYTES))

    def evaluate(self, head: str, standardised: Floats) -> Output:
        # Clipped so that the graph cannot overflow; such input is far outside the support anyway.
        row = standardised.clip(-1e6, 1e6)[None].astype(np.float32)
        with self._lock:
            self._graph.set_tensor(self._tensors[f"{head}.input"], row)
            self._graph.invoke()
            values = self._graph.get_tensor(self._tensors[f"{head}.output"]).ravel().tolist()
            return Output(
                values, self._graph.get_tensor(self._tensors[f"{head}.nearest"]).item() ** 0.5
            )
