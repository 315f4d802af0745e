"""Attention over paged caches, in standard operators.

Queries are cut into tiles, and cached positions into pages of a fixed size. The unit of
work is a (tile, page) pair, and a tile's pairs are summed in page order. So no sequence is padded
to another's length, and its arithmetic is the same in any batch, to the bit.

A cache is one tensor a layer, [2 * pages, heads, page size, head width], where block 2p holds
page p's keys and block 2p + 1 its values. `runtime.layout` makes the index tensors used here.
"""

import numpy as np

from abreast_models.config import Architecture, Precision
from abreast_models.export.graph import FLOAT, FLOAT16, INT64, Graph, Shape, Value

_HIDDEN = -1e30
"""The score of a key that a query must not see. Its weight comes out as exactly zero."""
_LARGEST_HALF = 65504.0
"""An infinity would outlive its sequence in a reused page, where even a zero weight makes it NaN."""


def cache_type(precision: Precision) -> int:
    """Cached state is most of a stream's memory, so an int8 bundle stores it in half the bytes."""
    return FLOAT16 if precision == "int8" else FLOAT


class Queries:
    """The new pieces of a batch, packed end to end, and their place in tiles."""

    def __init__(self, graph: Graph, architecture: Architecture, page_size: int, cache_type: int) -> None:
        self.graph, self.cache_type = graph, cache_type
        self.heads, self.head_width, self.page_size = architecture.heads, architecture.head_width, page_size
        self.pieces = graph.input("pieces", INT64, ["pieces"])
        self.positions = graph.input("positions", INT64, ["pieces"])
        self.tiles = graph.input("tiles", INT64, ["tiles", "tile_size"])
        self._slots = graph.input("slots", INT64, ["pieces"])

    def to_tiles(self, rows: Value) -> Value:
        """[pieces, heads * head width] -> [tiles, heads, tile size, head width]"""
        op = self.graph.op
        by_head = op("Reshape", rows, [-1, self.heads, self.head_width])
        return op("Transpose", op("Gather", by_head, self.tiles), perm=[0, 2, 1, 3])

    def from_tiles(self, tiles: Value) -> Value:
        """The inverse of `to_tiles`."""
        op = self.graph.op
        rows = op("Reshape", op("Transpose", tiles, perm=[0, 2, 1, 3]), [-1, self.heads * self.head_width])
        return op("Gather", rows, self._slots)

    def filled(self, value: float, width: int) -> Value:
        """A tensor [tiles, heads, tile size, width] that holds one value."""
        op = self.graph.op
        tiles, tile_size = op("Shape", self.tiles, end=1), op("Shape", self.tiles, start=1)
        return op("Expand", value, op("Concat", tiles, [self.heads], tile_size, [width], axis=0))


class Cache:
    """One pool of pages, as the graph inputs `<name>.<layer>`."""

    def __init__(self, queries: Queries, name: str) -> None:
        self._queries, self.name = queries, name
        self._shape: Shape = [f"{name}_blocks", queries.heads, queries.page_size, queries.head_width]

    def layer(self, layer: int) -> Value:
        return self._queries.graph.input(f"{self.name}.{layer}", self._queries.cache_type, self._shape)


class WritableCache(Cache):
    def __init__(self, queries: Queries, name: str, positions: Value) -> None:
        super().__init__(queries, name)
        op = queries.graph.op
        pages = queries.graph.input(f"{name}_pages", INT64, [f"{name}_rows"])
        offsets = op("Mod", positions, queries.page_size)
        first_blocks = op("Mul", op("Reshape", pages, [-1, 1, 1, 1]), [2, 0, 0])
        places = op("Add", first_blocks, op("Mul", op("Reshape", offsets, [-1, 1, 1, 1]), [0, 0, 1]))
        halves_and_heads = [[[half, head, 0] for head in range(queries.heads)] for half in (0, 1)]
        self._indices = op("Add", places, halves_and_heads)  # [pieces, 2, heads, (block, head, offset)]

    def write(self, layer: int, keys_and_values: Value) -> Value:
        """Store [pieces, 2 * heads * head width], and return the layer's updated cache.

        That is also the output `<name>.<layer>.updated`. Bound to the input's own memory, it is
        written in place and nothing is copied.
        """
        queries = self._queries
        op = queries.graph.op
        if queries.cache_type == FLOAT16:
            keys_and_values = op(
                "Cast", op("Clip", keys_and_values, -_LARGEST_HALF, _LARGEST_HALF), to=FLOAT16
            )
        updates = op("Reshape", keys_and_values, [-1, 2, queries.heads, queries.head_width])
        updated = op(
            "ScatterND", self.layer(layer), self._indices, updates, name=f"{self.name}.{layer}.updated"
        )
        return queries.graph.output(updated, self._shape, queries.cache_type)


class Attention:
    """Attention from the batch's queries to one cache. What all layers share is computed once."""

    def __init__(self, queries: Queries, cache: Cache, causal: bool = False) -> None:
        self._queries = queries
        op = queries.graph.op
        pairs = queries.graph.input(f"{cache.name}_pairs", INT64, [4, f"{cache.name}_pair_count"])
        self._tiles, pages, first_keys, lengths = (op("Gather", pairs, row) for row in range(4))
        self._tile_indices = op("Unsqueeze", self._tiles, [1])
        self._key_blocks = op("Mul", pages, 2)
        self._value_blocks = op("Add", self._key_blocks, 1)

        keys = op("Add", op("Reshape", first_keys, [-1, 1, 1]), np.arange(queries.page_size))
        positions = op("Gather", op("Gather", queries.positions, queries.tiles), self._tiles)
        self._distances = op("Sub", keys, op("Unsqueeze", positions, [2]))  # [pairs, tile size, page size]
        visible = (
            op("Less", self._distances, 1) if causal else op("Less", keys, op("Reshape", lengths, [-1, 1, 1]))
        )
        self._bias = self._mask = op("Unsqueeze", op("Where", visible, 0.0, _HIDDEN), [1])

        self._lowest = queries.filled(_HIDDEN, 1)
        self._no_weight = queries.filled(0.0, 1)
        self._no_values = queries.filled(0.0, queries.head_width)

    def add_distance_bias(self, table: np.ndarray) -> None:
        """Bias each head's scores by key position less query position. `table` is [2 * reach + 1, heads]."""
        op = self._queries.graph.op
        reach = len(table) // 2
        rows = op("Add", op("Clip", self._distances, -reach, reach), reach)
        self._bias = op("Add", self._bias, op("Transpose", op("Gather", table, rows), perm=[0, 3, 1, 2]))

    def __call__(self, query_rows: Value, cache: Value) -> Value:
        """[pieces, heads * head width] -> the same shape"""
        return self._attend(query_rows, cache, self._bias)

    def mean(self, rows: Value, cache: Value) -> Value:
        """For each of `rows`, the plain mean of the values that it sees: attention with equal scores."""
        return self._attend(self._queries.graph.op("Mul", rows, 0.0), cache, self._mask)

    def _attend(self, query_rows: Value, cache: Value, bias: Value) -> Value:
        op = self._queries.graph.op
        queries = op("Gather", self._queries.to_tiles(query_rows), self._tiles)
        keys = self._fetch(cache, self._key_blocks)
        scores = op("Add", op("com.microsoft.FusedMatMul", queries, keys, transB=1), bias)

        # A softmax whose rows are spread over several pairs.
        peaks = self._merge(op("ReduceMax", scores, [3]), self._lowest, "max")
        weights = op("Exp", op("Sub", scores, op("Gather", peaks, self._tiles)))
        totals = self._merge(op("ReduceSum", weights, [3]), self._no_weight, "add")
        values = op("MatMul", weights, self._fetch(cache, self._value_blocks))
        return self._queries.from_tiles(op("Div", self._merge(values, self._no_values, "add"), totals))

    def _fetch(self, cache: Value, blocks: Value) -> Value:
        op = self._queries.graph.op
        stored = op("Gather", cache, blocks)
        return stored if self._queries.cache_type == FLOAT else op("Cast", stored, to=FLOAT)

    def _merge(self, by_pair: Value, initial: Value, reduction: str) -> Value:
        return self._queries.graph.op("ScatterND", initial, self._tile_indices, by_pair, reduction=reduction)


def copy_graph(graph: Graph, kind: int) -> Graph:
    """Copies blocks within one layer of any cache, in place and on its device."""
    shape = ["blocks", "heads", "page_size", "head_width"]
    cache = graph.input("cache", kind, shape)
    blocks = graph.op("Gather", cache, graph.input("originals", INT64, ["copies"]))
    places = graph.op("Unsqueeze", graph.input("copies", INT64, ["copies"]), [1])
    graph.output(graph.op("ScatterND", cache, places, blocks, name="cache.updated"), shape, kind)
    return graph
