"""T5's encoder and decoder as graphs over paged caches."""

import numpy as np
from numpy.typing import NDArray

from abreast_models.bundle import Stack
from abreast_models.checkpoint import Checkpoint
from abreast_models.config import Precision
from abreast_models.export.attention import Attention, Cache, Queries, WritableCache
from abreast_models.export.dense import Float32Dense, Int8Dense, Matrix, balance
from abreast_models.export.graph import FLOAT, INT64, Graph, Value


class T5Graph:
    """Fills one graph with either `encoder` or `decoder`. Hidden states are [pieces, width] throughout."""

    def __init__(self, graph: Graph, checkpoint: Checkpoint, precision: Precision, page_size: int) -> None:
        self._graph = graph
        self._weights = checkpoint.weights
        self._architecture = checkpoint.config.architecture
        self._dense = Int8Dense(graph) if precision == "int8" else Float32Dense(graph)
        self._queries = Queries(graph, self._architecture, page_size)

    def encoder(self) -> Graph:
        """Writes the pieces' keys and values: its own to `encoder`, and the decoder's to `memory`."""
        cache, attention = self._self_attention("encoder")
        hidden = self._embed()
        for layer in range(self._architecture.encoder_layers):
            hidden = self._attend_to_self(hidden, "encoder", layer, cache, attention)
            hidden = self._feed_forward(hidden, f"encoder.layers.{layer}.feed_forward")

        memory = WritableCache(self._queries, "memory")
        blocks = [
            f"decoder.layers.{layer}.cross_attention" for layer in range(self._architecture.decoder_layers)
        ]
        projected = self._project(hidden, "encoder", *map(self._key_and_value, blocks))
        for layer, keys_and_values in enumerate(projected):
            memory.write(layer, keys_and_values)
        return self._graph

    def decoder(self) -> Graph:
        """Writes the pieces' keys and values to `decoder`, and predicts what follows each of `last`."""
        cache, attention = self._self_attention("decoder")
        memory = Cache(self._queries, "memory")
        cross_attention = Attention(self._queries, memory)
        hidden = self._embed()
        for layer in range(self._architecture.decoder_layers):
            hidden = self._attend_to_self(hidden, "decoder", layer, cache, attention)
            block = f"decoder.layers.{layer}.cross_attention"
            (queries,) = self._project(hidden, block, self._weight(f"{block}.query"))
            hidden = self._add_attended(hidden, cross_attention(queries, memory.layer(layer)), block)
            hidden = self._feed_forward(hidden, f"decoder.layers.{layer}.feed_forward")
        self._predict(hidden)
        return self._graph

    def _predict(self, hidden: Value) -> None:
        graph, architecture = self._graph, self._architecture
        if architecture.tied_embeddings:
            projection = self._weight("embedding") * np.float32(architecture.width**-0.5)
        else:
            projection = self._weight("projection")
        last = graph.op("Gather", hidden, graph.input("last", INT64, ["rows"]))
        # The mean row moves all logits alike, which the softmax ignores, and would use up int8's range.
        (logits,) = self._project(last, "decoder", projection - projection.mean(axis=0))
        masks = graph.input("masks", FLOAT, ["mask_count", architecture.vocabulary_size])
        mask = graph.op("Gather", masks, graph.input("mask_choices", INT64, ["rows"]))
        probabilities = graph.op("Softmax", graph.op("Add", logits, mask), name="probabilities")
        graph.output(probabilities, ["rows", architecture.vocabulary_size])

    def _self_attention(self, stack: Stack) -> tuple[WritableCache, Attention]:
        cache = WritableCache(self._queries, stack)
        attention = Attention(self._queries, cache, causal=stack == "decoder")
        table = self._weight(f"{stack}.position_bias")
        buckets = position_buckets(len(table), self._architecture.max_distance, two_sided=stack == "encoder")
        attention.add_distance_bias(table[buckets])
        return cache, attention

    def _attend_to_self(
        self, hidden: Value, stack: Stack, layer: int, cache: WritableCache, attention: Attention
    ) -> Value:
        block = f"{stack}.layers.{layer}.self_attention"
        queries, keys_and_values = self._project(
            hidden, block, self._weight(f"{block}.query"), self._key_and_value(block)
        )
        return self._add_attended(hidden, attention(queries, cache.write(layer, keys_and_values)), block)

    def _add_attended(self, hidden: Value, attended: Value, block: str) -> Value:
        return self._graph.op("Add", hidden, *self._dense.project(attended, self._weight(f"{block}.output")))

    def _feed_forward(self, hidden: Value, block: str) -> Value:
        op, dense = self._graph.op, self._dense
        up, down = self._weight(f"{block}.up"), self._weight(f"{block}.down")
        if self._architecture.activation == "relu":
            rows, (up,) = self._norm(hidden, block, up)
            return op("Add", hidden, dense.relu_network(rows, up, down))
        gates, values = self._project(hidden, block, self._weight(f"{block}.gate"), up)
        return op("Add", hidden, *dense.project(op("Mul", op("com.microsoft.FastGelu", gates), values), down))

    def _embed(self) -> Value:
        return self._dense.embed(self._queries.pieces, self._weight("embedding"))

    def _project(self, hidden: Value, block: str, *matrices: Matrix) -> list[Value]:
        rows, balanced = self._norm(hidden, block, *matrices)
        return self._dense.project(rows, *balanced)

    def _norm(self, hidden: Value, block: str, *matrices: Matrix) -> tuple[Value, list[Matrix]]:
        """Normalize for the `matrices` that come next, and return them rescaled to match."""
        gain, balanced = balance(self._weight(f"{block}.norm"), matrices)
        epsilon = self._architecture.norm_epsilon
        return self._graph.op(
            "SimplifiedLayerNormalization", hidden, gain, axis=-1, epsilon=epsilon
        ), balanced

    def _key_and_value(self, block: str) -> Matrix:
        return np.concatenate([self._weight(f"{block}.key"), self._weight(f"{block}.value")])

    def _weight(self, module: str) -> Matrix:
        return self._weights[f"{module}.weight"]


def position_buckets(count: int, reach: int, two_sided: bool) -> NDArray[np.int64]:
    """T5's bucket for each key-less-query distance from `-reach` to `reach`.

    Half of a side's buckets hold one distance each, and the rest widen geometrically up to `reach`.
    """
    distances = np.arange(-reach, reach + 1)
    side = count // 2 if two_sided else count
    exact = side // 2
    gaps = np.abs(distances) if two_sided else np.maximum(-distances, 0)
    share = np.log(np.maximum(gaps, exact) / exact) / np.log(reach / exact)
    # A distance on a bucket's very edge belongs to that bucket, whichever way the logarithm rounds.
    widening = exact + (share * (side - exact) + 1e-9).astype(np.int64)
    buckets = np.where(gaps < exact, gaps, np.minimum(widening, side - 1))
    return buckets + side * (distances > 0) if two_sided else buckets
