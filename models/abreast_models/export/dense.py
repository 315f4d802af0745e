"""Embeddings and matrix products at each precision. No row's result depends on another row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from abreast_models.export.graph import FLOAT, Graph, Value

Matrix = NDArray[np.float32]

_SMALLEST_SCALE = 1e-20


class Float32Dense:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def embed(self, pieces: Value, table: Matrix) -> Value:
        return self.graph.op("Gather", table, pieces)

    def project(self, rows: Value, *matrices: Matrix) -> list[Value]:
        """`rows @ matrix.T` for each matrix."""
        return [self.graph.op("MatMul", rows, matrix.T) for matrix in matrices]

    def relu_network(self, rows: Value, up: Matrix, down: Matrix) -> Value:
        (hidden,) = self.project(rows, up)
        return self.project(self.graph.op("Relu", hidden), down)[0]


class Int8Dense:
    """Weights are scaled per output and activations per row.

    The runtime's own dynamic quantization takes one scale for the whole batch, which would let
    one stream change another's translation.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def embed(self, pieces: Value, table: Matrix) -> Value:
        return self.graph.op("Cast", self.graph.op("Gather", table.astype(np.float16), pieces), to=FLOAT)

    def project(self, rows: Value, *matrices: Matrix) -> list[Value]:
        quantized, scales = self._quantize(rows, signed=True)
        return [
            self.graph.op("Mul", self._multiply(quantized, each, signed=True), scales) for each in matrices
        ]

    def relu_network(self, rows: Value, up: Matrix, down: Matrix) -> Value:
        # Unsigned quantization clips at zero, so it is the ReLU. Row scales pass through a ReLU,
        # so both are applied at the end, to the narrow output.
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
        weights, scales = quantize_weights(matrix)
        step, zero = _byte_grid(signed)
        return self.graph.op("com.microsoft.MatMulIntegerToFloat", quantized, weights.T, step, scales, zero)


def project_chosen(graph: Graph, rows: Value, matrix: Matrix, chosen: Value) -> Value:
    """Each of [rows, width] times its own [rows, n] choice of the matrix's outputs."""
    op, (weights, scales) = graph.op, quantize_weights(matrix)
    vectors = op("Cast", op("Gather", weights, chosen), to=FLOAT)
    products = op("com.microsoft.FusedMatMul", op("Unsqueeze", rows, [1]), vectors, transB=1)
    return op("Mul", op("Squeeze", products, [1]), op("Gather", scales, chosen))


def quantize_weights(matrix: Matrix) -> tuple[NDArray[np.int8], Matrix]:
    """int8 weights and each output's scale.

    Without VNNI, x86 adds the products of neighbouring inputs in 16 bits. So not only each weight but
    each such pair's sum must fit in a byte.
    """
    pair_sums = np.add.reduceat(matrix, np.arange(0, matrix.shape[1], 2), axis=1)
    largest = np.maximum(np.abs(matrix).max(axis=1), np.abs(pair_sums).max(axis=1))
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
