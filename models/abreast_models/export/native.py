"""The same int8 graphs, in the operators of `abreast_models.kernels`."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from abreast_models.config import Architecture
from abreast_models.export.attention import Attention, Cache, Queries, Recurrence, WritableCache
from abreast_models.export.dense import PANEL, Int8Dense, Matrix, quantize_weights, to_panels
from abreast_models.export.graph import INT64, Graph, Value
from abreast_models.kernels import DOMAIN

_CHECKS = 2
_LANES = 8
_WIDEST_HEAD = 256


def fits_kernels(architecture: Architecture) -> bool:
    widths = (architecture.width, architecture.feed_forward_width, architecture.head_width)
    return architecture.head_width <= _WIDEST_HEAD and not any(
        width % _LANES for width in (*widths, architecture.doubt_width)
    )


class NativeDense(Int8Dense):
    def project(self, rows: Value, *matrices: Matrix) -> list[Value]:
        return [self._product("Project", rows, matrix) for matrix in matrices]

    def add_bias(self, product: Value, bias: Matrix) -> Value:
        self.graph.fill_input(product, bias)  # The kernel adds it while the sums are still at hand.
        return product

    def project_rectified(self, rows: Value, matrix: Matrix) -> Value:
        return self._product("ProjectRectified", rows, matrix)

    def relu_network(self, rows: Value, up: Matrix, down: Matrix) -> Value:
        return self.project_rectified(self._product("Project", rows, up), down)

    def project_chosen(self, rows: Value, matrix: Matrix, chosen: Value) -> Value:
        return self.graph.op(f"{DOMAIN}.ProjectChosen", rows, *quantize_weights(matrix), chosen)

    def rms_norm(self, rows: Value, gain: Matrix, epsilon: float) -> Value:
        return self.graph.op(f"{DOMAIN}.Normalize", rows, gain, epsilon)

    def softmax(self, logits: Value, masks: Value, choices: Value, *extras: Value, name: str) -> Value:
        return self.graph.op(f"{DOMAIN}.MaskedSoftmax", logits, masks, choices, *extras, name=name)

    def _product(self, kind: str, rows: Value, matrix: Matrix) -> Value:
        weights, scales = quantize_weights(matrix)
        sums = weights.sum(axis=1, dtype=np.int32)
        return self.graph.op(f"{DOMAIN}.{kind}", rows, to_panels(weights), scales, sums, "", *checks(weights))


def checks(weights: NDArray[np.int8]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """To check a product with: odd factors for the outputs, and the weights summed by them."""
    padded = -(-len(weights) // PANEL) * PANEL
    factors = np.frombuffer(hashlib.shake_128().digest(4 * _CHECKS * padded), "<i4").reshape(_CHECKS, -1) | 1
    return factors, np.einsum("cn,nk->ck", factors[:, : len(weights)], weights, dtype=np.int32)


class NativeQueries(Queries):
    def __init__(self, graph: Graph, architecture: Architecture, page_size: int, cache_type: int) -> None:
        super().__init__(graph, architecture, page_size, cache_type)
        self.owners = graph.input("owners", INT64, ["pieces"])

    def writable(self, name: str, positions: Value) -> WritableCache:
        return _NativeCache(self, name, positions)

    def attention(self, cache: Cache, causal: bool = False) -> Attention:
        return _NativeAttention(self, cache, causal)

    def recurrence(self, cache: Cache) -> Recurrence:
        return _NativeRecurrence(self, cache)


class _NativeCache(WritableCache):
    def _store(self, cache: Value, keys_and_values: Value, name: str) -> Value:
        op = self._queries.graph.op
        return op(f"{DOMAIN}.Store", cache, keys_and_values, self._pages, self._positions, name=name)


class _NativeRecurrence(Recurrence):
    def __call__(self, candidates: Value, gates: Value, cache: Value) -> Value:
        places = (self._earlier_pages, self._queries.positions)
        return self._queries.graph.op(f"{DOMAIN}.Recur", candidates, gates, cache, *places)


class _NativeAttention(Attention):
    def __init__(self, queries: NativeQueries, cache: Cache, causal: bool) -> None:
        graph = self._graph = queries.graph
        table = graph.input(f"{cache.name}_table", INT64, ["sequences", f"{cache.name}_most_pages"])
        lengths = graph.op(
            "Gather", graph.input(f"{cache.name}_lengths", INT64, ["sequences"]), queries.owners
        )
        visible = graph.op("Min", lengths, graph.op("Add", queries.positions, 1)) if causal else lengths
        self._places = (table, queries.owners, visible, queries.positions)
        self._bias = self._no_bias = np.zeros((queries.heads, 1), np.float32)

    def add_distance_bias(self, table: np.ndarray) -> None:
        self._bias = table.T

    def __call__(self, query_rows: Value, cache: Value) -> Value:
        return self._graph.op(f"{DOMAIN}.Attend", query_rows, cache, *self._places, self._bias)

    def mean(self, rows: Value, cache: Value) -> Value:
        op = self._graph.op
        return op(f"{DOMAIN}.Attend", op("Mul", rows, 0.0), cache, *self._places, self._no_bias)
