"""Writes a small float32 graph as a TFLite flatbuffer, with no TensorFlow."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
import tflite
from numpy.typing import ArrayLike

_REDUCERS = {"SUM", "REDUCE_MAX", "REDUCE_MIN"}


class Tensor(NamedTuple):
    number: int
    shape: tuple[int, ...]


class _Stored(NamedTuple):
    shape: tuple[int, ...]
    data: np.ndarray | None


class _Step(NamedTuple):
    operator: str
    inputs: list[int]
    output: int


class Graph:
    """Operators have TFLite's names. Only built-in ones are used, which every runtime has."""

    def __init__(self) -> None:
        self._tensors: list[_Stored] = []
        self._steps: list[_Step] = []

    def _new(self, shape: Sequence[int], data: np.ndarray | None = None) -> Tensor:
        self._tensors.append(_Stored(tuple(shape), data))
        return Tensor(len(self._tensors) - 1, tuple(shape))

    def input(self, *shape: int) -> Tensor:
        return self._new(shape)

    def constant(self, values: ArrayLike, dtype: str = "<f4") -> Tensor:
        data = np.atleast_1d(np.asarray(values, dtype))
        return self._new(data.shape, data)

    def _apply(self, operator: str, inputs: Sequence[Tensor], shape: Sequence[int]) -> Tensor:
        output = self._new(shape)
        self._steps.append(_Step(operator, [tensor.number for tensor in inputs], output.number))
        return output

    def each(self, operator: str, *operands: Tensor | np.ndarray | float) -> Tensor:
        """An elementwise operator, with NumPy's broadcasting."""
        inputs = [x if isinstance(x, Tensor) else self.constant(x) for x in operands]
        return self._apply(operator, inputs, np.broadcast_shapes(*(x.shape for x in inputs)))

    def reduce(self, operator: str, tensor: Tensor, *axes: int) -> Tensor:
        """Keeps the axes, with length 1."""
        shape = [1 if i in axes else length for i, length in enumerate(tensor.shape)]
        return self._apply(operator, [tensor, self.constant(axes, "<i4")], shape)

    def to_bytes(
        self, inputs: dict[str, Tensor], outputs: dict[str, Tensor], metadata: bytes
    ) -> bytes:
        writer = _Writer()
        names = {tensor.number: name for name, tensor in (inputs | outputs).items()}
        buffers, tensors = [writer.buffer(b"")], []  # buffer 0 means "no data"
        for number, (shape, data) in enumerate(self._tensors):
            if data is not None:
                buffers.append(writer.buffer(data.tobytes()))
            whole = data is not None and data.dtype.kind == "i"
            fields = {"Name": writer.builder.CreateString(names[number])} if number in names else {}
            tensors.append(
                writer.table(
                    "Tensor",
                    Shape=writer.integers(shape),
                    Type=tflite.TensorType.INT32 if whole else tflite.TensorType.FLOAT32,
                    Buffer=0 if data is None else len(buffers) - 1,
                    **fields,
                )
            )
        operators = sorted({step.operator for step in self._steps})
        subgraph = writer.table(
            "SubGraph",
            Tensors=writer.tables(tensors),
            Inputs=writer.integers([tensor.number for tensor in inputs.values()]),
            Outputs=writer.integers([tensor.number for tensor in outputs.values()]),
            Operators=writer.tables([writer.step(s, operators) for s in self._steps]),
        )
        entry = writer.table(
            "Metadata", Name=writer.builder.CreateString("rehabnode"), Buffer=len(buffers)
        )
        model = writer.table(
            "Model",
            Version=3,
            OperatorCodes=writer.tables([writer.operator_code(name) for name in operators]),
            Subgraphs=writer.tables([subgraph]),
            Buffers=writer.tables([*buffers, writer.buffer(metadata)]),
            Metadata=writer.tables([entry]),
        )
        writer.builder.Finish(model, file_identifier=b"TFL3")
        return bytes(writer.builder.Output())


class _Writer:
    """The schema's generated functions, called by name."""

    def __init__(self) -> None:
        self.builder = flatbuffers.Builder(4096)

    def table(self, kind: str, **fields: Any) -> int:
        getattr(tflite, f"{kind}Start")(self.builder)
        for field, value in fields.items():
            getattr(tflite, f"{kind}Add{field}")(self.builder, value)
        return int(getattr(tflite, f"{kind}End")(self.builder))

    def _vector(self, values: Sequence[int], prepend: Callable[[int], None]) -> int:
        self.builder.StartVector(4, len(values), 4)
        for value in reversed(values):
            prepend(value)
        return int(self.builder.EndVector())

    def tables(self, offsets: Sequence[int]) -> int:
        return self._vector(offsets, self.builder.PrependUOffsetTRelative)

    def integers(self, values: Sequence[int]) -> int:
        return self._vector(values, self.builder.PrependInt32)

    def buffer(self, data: bytes) -> int:
        if not data:
            return self.table("Buffer")
        self.builder.Prep(16, len(data))  # the schema asks for this alignment
        return self.table("Buffer", Data=self.builder.CreateByteVector(data))

    def operator_code(self, name: str) -> int:
        code = getattr(tflite.BuiltinOperator, name)
        return self.table("OperatorCode", DeprecatedBuiltinCode=code, BuiltinCode=code, Version=1)

    def step(self, step: _Step, operators: list[str]) -> int:
        options = {}
        if step.operator in _REDUCERS:
            options["BuiltinOptions"] = self.table("ReducerOptions", KeepDims=True)
            options["BuiltinOptionsType"] = tflite.BuiltinOptions.ReducerOptions
        return self.table(
            "Operator",
            OpcodeIndex=operators.index(step.operator),
            Inputs=self.integers(step.inputs),
            Outputs=self.integers([step.output]),
            **options,
        )
