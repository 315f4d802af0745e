"""Whisper's encoder and decoder as graphs over paged caches, and a third that aligns text with sound."""

from itertools import groupby

import numpy as np

from abreast_models.checkpoint import Weights
from abreast_models.config import Precision
from abreast_models.export.attention import cache_type
from abreast_models.export.dense import DENSE, Matrix, balancing_scales
from abreast_models.export.graph import FLOAT, INT64, Graph, Value
from abreast_models.export.native import NativeDense
from abreast_models.families.whisper.attention import NativePages, Pages, StandardPages
from abreast_models.families.whisper.bundle import WhisperConfig
from abreast_models.kernels import DOMAIN

Linear = tuple[Matrix, Matrix]
"""A weight and its bias."""


class WhisperGraph:
    """Fills one graph. Hidden states are [rows, width]: the new frames or pieces of a batch, end to end."""

    def __init__(
        self,
        graph: Graph,
        config: WhisperConfig,
        weights: Weights,
        precision: Precision,
        native: bool = False,
    ) -> None:
        self._graph, self._op, self._config, self._weights = graph, graph.op, config, weights
        self._architecture, self._kind = config.architecture, cache_type(precision)
        self._dense = (NativeDense if native else DENSE[precision])(graph)
        self._pages, self._is_native = NativePages if native else StandardPages, native
        self._alignment_heads = {
            layer: [head for _, head in pairs]
            for layer, pairs in groupby(config.alignment_heads, lambda pair: pair[0])
        }

    def encoder(self) -> Graph:
        """Writes the frames' keys and values: its own to `encoder`, and the decoder's to `memory`."""
        positions = self._graph.input("positions", INT64, ["rows"])
        own, memory = self._pools("encoder", positions)
        memory.prepare_writing(positions)
        places = self._dense.embed(positions, self._weights["encoder.embed_positions.weight"])
        hidden = self._op("Add", self._convolve(), places)
        for layer in range(self._architecture.encoder_layers):
            hidden = self._attend_to_self(hidden, f"encoder.layers.{layer}", own, layer)
            hidden = self._feed_forward(hidden, f"encoder.layers.{layer}")
        blocks = [f"decoder.layers.{n}.encoder_attn" for n in range(self._architecture.decoder_layers)]
        projected = self._enter(hidden, "encoder.layer_norm", *map(self._key_and_value, blocks))
        for layer, keys_and_values in enumerate(projected):
            memory.write(layer, keys_and_values)
        return self._graph

    def decoder(self) -> Graph:
        """For each of the rows `wanted`, gives the next piece's probabilities and the aligner's queries."""
        graph, op, architecture = self._graph, self._op, self._architecture
        pieces, positions = (graph.input(name, INT64, ["rows"]) for name in ("pieces", "positions"))
        wanted = graph.input("wanted", INT64, ["predictions"])
        own, memory = self._pools("decoder", positions)
        memory.prepare_reading()
        table, places = (self._weights[f"decoder.embed_{name}.weight"] for name in ("tokens", "positions"))
        hidden = op("Add", self._dense.embed(pieces, table), self._dense.embed(positions, places))
        aligning = []
        for layer in range(architecture.decoder_layers):
            name = f"decoder.layers.{layer}"
            hidden = self._attend_to_self(hidden, name, own, layer)
            block = f"{name}.encoder_attn"
            (queries,) = self._enter(hidden, f"{block}_layer_norm", self._query(block))
            if heads := self._alignment_heads.get(layer):
                by_head = op("Reshape", op("Gather", queries, wanted), [0, architecture.heads, -1])
                aligning.append(op("Gather", by_head, heads, axis=1))
            hidden = self._leave(hidden, memory.attend(queries, memory.layer(layer)), f"{block}.out_proj")
            hidden = self._feed_forward(hidden, name)
        graph.output(op("Concat", *aligning, axis=1, name="queries"), self._queries_shape)

        # The mean row moves all logits alike, which the softmax ignores, and would use up int8's range.
        rows, (scaled,) = self._norm(
            op("Gather", hidden, wanted), "decoder.layer_norm", table - table.mean(0)
        )
        masks = graph.input("masks", FLOAT, ["mask_count", len(table)])
        choices = graph.input("mask_choices", INT64, ["predictions"])
        found = self._dense.softmax(*self._dense.project(rows, scaled), masks, choices, name="probabilities")
        graph.output(found, ["predictions", len(table)])
        return graph

    def aligner(self) -> Graph:
        """The alignment heads' mean attention from the decoder's `queries` to some frames on `pages`."""
        graph, op = self._graph, self._op
        memory = StandardPages(graph, self._architecture, "memory", self._kind)
        blocks = op("Mul", graph.input("pages", INT64, ["pages"]), 2)
        keys = [memory.gather(memory.layer(n), blocks, heads) for n, heads in self._alignment_heads.items()]
        queries = op("Transpose", graph.input("queries", FLOAT, self._queries_shape), perm=[1, 0, 2])
        scores = op("com.microsoft.FusedMatMul", queries, op("Concat", *keys, axis=0), transB=1)
        heard = op("Slice", scores, *(graph.input(name, INT64, [1]) for name in ("first", "end")), [2])
        mean = op("ReduceMean", op("Softmax", heard), [0], keepdims=0, name="attention")
        graph.output(mean, ["predictions", "frames"])
        return graph

    @property
    def _queries_shape(self) -> list[str | int]:
        return ["predictions", len(self._config.alignment_heads), self._architecture.head_width]

    def _pools(self, stack: str, positions: Value) -> tuple[Pages, Pages]:
        own, memory = (self._pages(self._graph, self._architecture, x, self._kind) for x in (stack, "memory"))
        own.prepare_writing(positions)
        own.prepare_reading()
        return own, memory

    def _convolve(self) -> Value:
        """Both convolutions, as products. The `_taps` say which three rows each output takes; -1 is zeros."""
        op, rows = self._op, self._graph.input("spectra", FLOAT, ["spectra", self._config.mel_bands])
        for name, count in (("conv1", "inner_rows"), ("conv2", "rows")):
            taps = self._graph.input(f"{name}_taps", INT64, [count, 3])
            weight, bias = self._linear(f"encoder.{name}")
            weight = weight.transpose(0, 2, 1).reshape(len(weight), -1)
            rows = op("Flatten", op("Gather", op("Pad", rows, [0, 0, 1, 0]), taps))
            rows = self._activate(rows, weight, bias)
        return rows

    def _attend_to_self(self, hidden: Value, name: str, pages: Pages, layer: int) -> Value:
        block = f"{name}.self_attn"
        linears = self._query(block), self._key_and_value(block)
        queries, keys_and_values = self._enter(hidden, f"{block}_layer_norm", *linears)
        return self._leave(
            hidden, pages.attend(queries, pages.write(layer, keys_and_values)), f"{block}.out_proj"
        )

    def _feed_forward(self, hidden: Value, name: str) -> Value:
        weight, bias = self._linear(f"{name}.fc1")
        rows, (scaled,) = self._norm(hidden, f"{name}.final_layer_norm", weight)
        return self._leave(hidden, self._activate(rows, scaled, bias), f"{name}.fc2")

    def _activate(self, rows: Value, weight: Matrix, bias: Matrix) -> Value:
        (product,) = self._dense.project(rows, weight)
        if self._is_native:
            return self._op(f"{DOMAIN}.Gelu", self._dense.add_bias(product, bias))
        return self._op("com.microsoft.BiasGelu", product, bias)

    def _enter(self, hidden: Value, norm: str, *linears: Linear) -> list[Value]:
        rows, scaled = self._norm(hidden, norm, *(weight for weight, _ in linears))
        products = self._dense.project(rows, *scaled)
        return [self._dense.add_bias(each, bias) for each, (_, bias) in zip(products, linears, strict=True)]

    def _leave(self, hidden: Value, rows: Value, name: str) -> Value:
        weight, bias = self._linear(name)
        return self._op("Add", self._dense.add_bias(self._dense.project_out(rows, weight), bias), hidden)

    def _norm(self, hidden: Value, name: str, *matrices: Matrix) -> tuple[Value, list[Matrix]]:
        """Normalize for the products that come next, and return their matrices rescaled to match."""
        (gain, bias), epsilon = self._linear(name), self._architecture.norm_epsilon
        scales = balancing_scales(np.hypot(gain, bias), matrices)
        rows = self._op("LayerNormalization", hidden, gain / scales, bias / scales, axis=-1, epsilon=epsilon)
        return rows, [matrix * scales for matrix in matrices]

    def _query(self, block: str) -> Linear:
        (weight, bias), scale = (
            self._linear(f"{block}.q_proj"),
            np.float32(self._architecture.attention_scale),
        )
        return weight * scale, bias * scale

    def _key_and_value(self, block: str) -> Linear:
        weight, bias = self._linear(f"{block}.v_proj")
        keys = self._weights[f"{block}.k_proj.weight"]
        return np.concatenate([keys, weight]), np.concatenate([np.zeros_like(bias), bias])

    def _linear(self, name: str) -> Linear:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
