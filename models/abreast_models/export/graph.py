"""A thin way to write an ONNX graph as ordinary function calls."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

BOOL, FLOAT, FLOAT16, INT64 = TensorProto.BOOL, TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT64
_OPSETS = {"": 18, "com.microsoft": 1}
_IR_VERSION = 9
_ALIGNMENT = 1 << 16  # Lets the runtime map each weight from the file, on any system.

Value = str
"""The name of a tensor in a graph."""
Shape = Sequence[int | str]


class WeightFile:
    """The large tensors of all of a bundle's graphs. Equal tensors are stored once."""

    def __init__(self, file: BinaryIO, location: str) -> None:
        self._file = file
        self._location = location
        self._offsets: dict[bytes, int] = {}

    def store(self, name: str, array: NDArray[Any]) -> TensorProto:
        data = array.tobytes()
        digest = hashlib.sha256(data).digest()
        if digest not in self._offsets:
            self._file.write(bytes(-self._file.tell() % _ALIGNMENT))
            self._offsets[digest] = self._file.tell()
            self._file.write(data)
        tensor = TensorProto(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        for key, value in {
            "location": self._location,
            "offset": self._offsets[digest],
            "length": len(data),
        }.items():
            tensor.external_data.add(key=key, value=str(value))
        return tensor


class Graph:
    def __init__(self, weights: WeightFile) -> None:
        self._weights = weights
        self._proto = onnx.GraphProto(name="abreast")
        self._opsets = _OPSETS.copy()
        self._numbers = count()

    def input(self, name: str, kind: int, shape: Shape) -> Value:
        self._proto.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, value: Value, shape: Shape, kind: int = FLOAT) -> Value:
        self._proto.output.append(helper.make_tensor_value_info(value, kind, shape))
        return value

    def constant(self, value: ArrayLike) -> Value:
        """Python's numbers become int64 or float32; arrays keep their type."""
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"constant_{len(self._proto.initializer)}"
        large = array.nbytes >= _ALIGNMENT
        self._proto.initializer.append(
            self._weights.store(name, array) if large else numpy_helper.from_array(array, name)
        )
        return name

    def op(self, kind: str, *inputs: Value | ArrayLike, name: str = "", **attributes: Any) -> Value:
        """Add a node, such as `Add` or `com.microsoft.FastGelu`. Inputs other than names are constants."""
        domain, _, kind = kind.rpartition(".")
        self._opsets.setdefault(domain, 1)
        number = next(self._numbers)
        name = name or f"{kind}_{number}"
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self._proto.node.append(helper.make_node(kind, names, [name], name, domain=domain, **attributes))
        return name

    def fill_input(self, value: Value, constant: ArrayLike) -> None:
        """Give the node that makes `value` the optional input that was left empty."""
        inputs = next(node for node in reversed(self._proto.node) if node.name == value).input
        inputs[list(inputs).index("")] = self.constant(constant)

    def repeat(self, times: Value, step: Callable[[Value], Value], first: Value) -> Value:
        """`step` of `step` of ... `first`. A step takes and gives floats, and may read any earlier value."""
        nodes, start, name = self._proto.node, len(self._proto.node), f"loop_{next(self._numbers)}"
        outputs = [(self.op("Identity", f"{name}.goes_on"), BOOL), (step(f"{name}.state"), FLOAT)]
        inputs = [(f"{name}.turn", INT64), (f"{name}.goes_on", BOOL), (f"{name}.state", FLOAT)]
        ends = [
            [helper.make_tensor_value_info(value, kind, None if kind == FLOAT else []) for value, kind in end]
            for end in (inputs, outputs)
        ]
        body = helper.make_graph(nodes[start:], name, ends[0], ends[1])
        del nodes[start:]
        return self.op("Loop", times, True, first, body=body)

    def save(self, path: Path) -> None:
        opsets = [helper.make_opsetid(domain, version) for domain, version in self._opsets.items()]
        model = helper.make_model(self._proto, opset_imports=opsets, ir_version=_IR_VERSION)
        path.write_bytes(model.SerializeToString())
