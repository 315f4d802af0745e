"""Embeddings and matrix products at each precision. No row's result depends on another row."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from abreast_models.config import Precision
from abreast_models.export.graph import FLOAT, FLOAT16, Graph, Value

Matrix = NDArray[np.float32]

_SMALLEST_SCALE = 1e-20
PANEL, _GROUP = 32, 4


class Dense(ABC):
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def embed(self, pieces: Value, table: Matrix) -> Value:
        return self.graph.op("Cast", self.graph.op("Gather", table.astype(np.float16), pieces), to=FLOAT)

    @abstractmethod
    def project(self, rows: Value, *matrices: Matrix) -> list[Value]:
        """`rows @ matrix.T` for each matrix."""

    def add_bias(self, product: Value, bias: Matrix) -> Value:
        """For what a `project` method has just returned, in place of which the result is to be used."""
        return self.graph.op("Add", product, bias)

    def project_out(self, rows: Value, matrix: Matrix) -> Value:
        """A block's last product, whose size no norm has bounded."""
        return self.project(rows, matrix)[0]

    def project_rectified(self, rows: Value, matrix: Matrix) -> Value:
        """`project_out` of the rows' ReLU."""
        return self.project_out(self.graph.op("Relu", rows), matrix)

    def relu_network(self, rows: Value, up: Matrix, down: Matrix) -> Value:
        return self.project_rectified(self.project(rows, up)[0], down)

    def project_chosen(self, rows: Value, matrix: Matrix, chosen: Value) -> Value:
        """Each of [rows, width] times its own [rows, n] choice of the matrix's outputs."""
        op, (weights, scales) = self.graph.op, quantize_weights(matrix)
        vectors = op("Cast", op("Gather", weights, chosen), to=FLOAT)
        products = op("com.microsoft.FusedMatMul", op("Unsqueeze", rows, [1]), vectors, transB=1)
        return op("Mul", op("Squeeze", products, [1]), op("Gather", scales, chosen))

    def rms_norm(self, rows: Value, gain: Matrix, epsilon: float) -> Value:
        return self.graph.op("SimplifiedLayerNormalization", rows, gain, axis=-1, epsilon=epsilon)

    def softmax(self, logits: Value, masks: Value, choices: Value, *extras: Value, name: str) -> Value:
        """Each row's choice of `masks` is added to its logits, and the extra logits follow those."""
        op = self.graph.op
        masked = op("Add", logits, op("Gather", masks, choices))
        return op("Softmax", op("Concat", masked, *extras, axis=1) if extras else masked, name=name)


class Float32Dense(Dense):
    def embed(self, pieces: Value, table: Matrix) -> Value:
        return self.graph.op("Gather", table, pieces)

    def project(self, rows: Value, *matrices: Matrix) -> list[Value]:
        return [self.graph.op("MatMul", rows, matrix.T) for matrix in matrices]


class Float16Dense(Dense):
    """For GPUs. Norms, softmaxes and the residual sums, which in T5 outgrow float16, stay in float32."""

    def project(self, rows: Value, *matrices: Matrix) -> list[Value]:
        op = self.graph.op
        halved = op("Cast", rows, to=FLOAT16)
        return [op("Cast", op("MatMul", halved, each.T.astype(np.float16)), to=FLOAT) for each in matrices]

    def project_out(self, rows: Value, matrix: Matrix) -> Value:
        return self.graph.op("MatMul", rows, matrix.T)


class Int8Dense(Dense):
    """Weights are scaled per output and activations per row.

    The runtime's own dynamic quantization takes one scale for the whole batch, which would let
    one stream change another's translation.
    """

    def project(self, rows: Value, *matrices: Matrix) -> list[Value]:
        quantized, scales = self._quantize(rows, signed=True)
        return [
            self.graph.op("Mul", self._multiply(quantized, each, signed=True), scales) for each in matrices
        ]

    def project_rectified(self, rows: Value, matrix: Matrix) -> Value:
        # Unsigned quantization clips at zero, so it is the ReLU.
        quantized, scales = self._quantize(rows, signed=False)
        return self.graph.op("Mul", self._multiply(quantized, matrix, signed=False), scales)

    def relu_network(self, rows: Value, up: Matrix, down: Matrix) -> Value:
        # Row scales pass through a ReLU, so both are applied at the end, to the narrow output.
        quantized, scales = self._quantize(rows, signed=True)
        hidden, hidden_scales = self._quantize(self._multiply(quantized, up, signed=True), signed=False)
        output = self._multiply(hidden, down, signed=False)
        return self.graph.op("Mul", output, self.graph.op("Mul", scales, hidden_scales))

    def _quantize(self, rows: Value, signed: bool) -> tuple[Value, Value]:
        op = self.graph.op
        largest = op("ReduceMax", op("Abs", rows) if signed else rows, [1])
        scales = op("Max", largest, _SMALLEST_SCALE)
        return op("QuantizeLinear", op("Div", rows, scales), *_byte_grid(signed)), scales

    def _multiply(self, quantized: Value, matrix: Matrix, signed: bool) -> Value:
        op, (weights, scales) = self.graph.op, quantize_weights(matrix)
        # The runtime undoes the panels as it loads the graph. So the kernels' graphs can share these weights.
        columns = op("Reshape", op("Transpose", to_panels(weights), perm=[1, 3, 0, 2]), [0, _GROUP, -1])
        columns = op("Slice", op("Flatten", columns, axis=2), [0, 0], list(weights.T.shape))
        step, zero = _byte_grid(signed)
        return op("com.microsoft.MatMulIntegerToFloat", quantized, columns, step, scales, zero)


DENSE: dict[Precision, type[Dense]] = {"int8": Int8Dense, "float16": Float16Dense, "float32": Float32Dense}


def to_panels(weights: NDArray[np.int8]) -> NDArray[np.int8]:
    """[outputs, inputs] -> [outputs / 32, inputs / 4, 32, 4], padded with zeros: the order of their use."""
    padded = np.pad(weights, [(0, -weights.shape[0] % PANEL), (0, -weights.shape[1] % _GROUP)])
    return padded.reshape(-1, PANEL, padded.shape[1] // _GROUP, _GROUP).transpose(0, 2, 1, 3)


def quantize_weights(matrix: Matrix) -> tuple[NDArray[np.int8], Matrix]:
    """int8 weights and each output's scale.

    Without VNNI, x86 adds the products of neighbouring inputs in 16 bits. So not only each weight but
    each such pair's sum must fit in a byte.
    """
    pair_sums = matrix[:, :-1:2] + matrix[:, 1::2]
    largest = np.maximum(np.abs(matrix).max(axis=1), np.abs(pair_sums).max(axis=1, initial=0))
    scales = np.maximum(largest, _SMALLEST_SCALE) / 127
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def balancing_scales(gain: Matrix, matrices: Sequence[Matrix]) -> Matrix:
    """What to divide a norm's output by, and multiply the next matrices' columns by.

    A few of T5's channels are up to 90 times the rest and meet tiny weights. Left so, they set a
    row's int8 scale and round the other channels away.
    """
    columns = np.sqrt(np.mean(np.square(np.concatenate(matrices)), axis=0))
    scales: Matrix = np.sqrt((np.abs(gain) + 1e-6) / (columns + 1e-6))
    return scales


def _byte_grid(signed: bool) -> tuple[float, np.uint8]:
    """The step and zero point that spread [-1, 1], or [0, 1], over a byte."""
    return (1 / 127, np.uint8(128)) if signed else (1 / 255, np.uint8(0))
