"""Attention to a paged cache, in our own operators or in standard ones.

The caches have the layout of `export.attention`, and `layout.Rows` makes the inputs.
"""

from abc import ABC, abstractmethod

import numpy as np

from abreast_models.config import Architecture
from abreast_models.export.graph import FLOAT, FLOAT16, INT64, Graph, Value
from abreast_models.families.whisper.bundle import PAGE_SIZES
from abreast_models.families.whisper.layout import SPARSE_BIAS
from abreast_models.kernels import DOMAIN


class Pages(ABC):
    """One pool, as the graph's inputs `<name>.<layer>`."""

    def __init__(self, graph: Graph, architecture: Architecture, name: str, kind: int) -> None:
        self._graph, self._op, self._name, self._kind = graph, graph.op, name, kind
        self._heads, self._head_width = architecture.heads, architecture.head_width
        self._shape: list[str | int] = [f"{name}_blocks", self._heads, PAGE_SIZES[name], self._head_width]

    def layer(self, layer: int) -> Value:
        return self._graph.input(f"{self._name}.{layer}", self._kind, self._shape)

    def prepare_writing(self, positions: Value) -> None:
        self._places = (self._graph.input(f"{self._name}_pages", INT64, ["rows"]), positions)

    def write(self, layer: int, keys_and_values: Value) -> Value:
        updated = self._store(self.layer(layer), keys_and_values, f"{self._name}.{layer}.updated")
        return self._graph.output(updated, self._shape, self._kind)

    @abstractmethod
    def prepare_reading(self) -> None: ...

    @abstractmethod
    def attend(self, queries: Value, cache: Value) -> Value:
        """[rows, width] -> the same shape"""

    @abstractmethod
    def _store(self, cache: Value, keys_and_values: Value, name: str) -> Value: ...


class NativePages(Pages):
    def prepare_reading(self) -> None:
        graph, name = self._graph, self._name
        self._view = [
            graph.input(f"{name}_table", INT64, [f"{name}_sequences", f"{name}_most_pages"]),
            *(graph.input(f"{name}_{part}", INT64, ["rows"]) for part in ("owners", "visible", "sparse")),
        ]

    def attend(self, queries: Value, cache: Value) -> Value:
        # The operator biases keys by their distance from a position: here, from the first sparse key.
        bias = np.tile(np.array([0, SPARSE_BIAS, SPARSE_BIAS], np.float32), (self._heads, 1))
        return self._op(f"{DOMAIN}.AttendRounded", queries, cache, *self._view, bias)

    def _store(self, cache: Value, keys_and_values: Value, name: str) -> Value:
        return self._op(f"{DOMAIN}.Store", cache, keys_and_values, *self._places, name=name)


class StandardPages(Pages):
    """Copies all of a batch's pages into whole matrices. A bias says which keys each row sees."""

    def prepare_reading(self) -> None:
        graph, name = self._graph, self._name
        self._key_blocks = self._op("Mul", graph.input(f"{name}_table", INT64, [f"{name}_read"]), 2)
        self._bias = graph.input(f"{name}_bias", FLOAT, ["rows", f"{name}_keys"])

    def attend(self, queries: Value, cache: Value) -> Value:
        op = self._op
        by_head = op("Transpose", op("Reshape", queries, [0, self._heads, -1]), perm=[1, 0, 2])
        keys = self.gather(cache, self._key_blocks)
        values = self.gather(cache, op("Add", self._key_blocks, 1))
        scores = op("Add", op("com.microsoft.FusedMatMul", by_head, keys, transB=1), self._bias)
        mixed = op("MatMul", op("Softmax", scores), values)
        return op("Reshape", op("Transpose", mixed, perm=[1, 0, 2]), [0, -1])

    def gather(self, cache: Value, blocks: Value, heads: list[int] | None = None) -> Value:
        """[heads, positions, head width]"""
        op = self._op
        found = op("Gather", cache, blocks)
        by_head = op("Transpose", op("Gather", found, heads, axis=1) if heads else found, perm=[1, 0, 2, 3])
        return op("Cast", op("Reshape", by_head, [0, -1, self._head_width]), to=FLOAT)

    def _store(self, cache: Value, keys_and_values: Value, name: str) -> Value:
        op, (pages, positions) = self._op, self._places
        parts = [op("Mul", pages, 2), op("Mul", pages, 0), op("Mod", positions, PAGE_SIZES[self._name])]
        firsts = op("Concat", *(op("Reshape", each, [-1, 1, 1]) for each in parts), axis=2)
        indices = op("Add", firsts, [[half, head, 0] for half in (0, 1) for head in range(self._heads)])
        rows = op("Reshape", keys_and_values, [0, -1, self._head_width])
        if self._kind == FLOAT16:
            largest = float(np.finfo(np.float16).max)
            rows = op("Cast", op("Clip", rows, -largest, largest), to=FLOAT16)
        return op("ScatterND", cache, indices, rows, name=name)
