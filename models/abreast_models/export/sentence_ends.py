"""The finder of sentence ends: one word's step of an LSTM over the model's embeddings."""

import numpy as np

from abreast_models.checkpoint import Checkpoint
from abreast_models.config import SENTENCE_END_HORIZON, Precision
from abreast_models.export.dense import DENSE
from abreast_models.export.graph import FLOAT, INT64, Graph, Value


def sentence_end_graph(graph: Graph, checkpoint: Checkpoint, precision: Precision) -> Graph:
    """`state` holds the LSTM's output and its cell."""
    op, weights, width = graph.op, checkpoint.weights, checkpoint.config.architecture.sentence_end_width

    def linear(name: str, rows: Value) -> Value:
        module = f"sentence_ends.{name}"
        return op("Gemm", rows, weights[f"{module}.weight"], weights[f"{module}.bias"], transB=1)

    def row(matrix: Value, number: int) -> Value:
        return op("Gather", matrix, [number])

    # The translating graphs have the same table, so it takes no more room.
    table = weights["embedding.weight"] * np.float32(checkpoint.config.architecture.embedding_scale)
    embedded = DENSE[precision](graph).embed(graph.input("pieces", INT64, ["pieces"]), table)
    mean = op("ReduceMean", embedded, [0])
    word = op("SimplifiedLayerNormalization", mean, np.ones(table.shape[1], np.float32), epsilon=1e-12)

    state = graph.input("state", FLOAT, [2, width])
    gates = op(
        "Reshape", linear("gates", op("Concat", linear("input", word), row(state, 0), axis=1)), [4, -1]
    )
    openings = op("Sigmoid", gates)
    kept, added = op("Mul", row(openings, 1), row(state, 1)), op("Tanh", row(gates, 2))
    cell = op("Add", kept, op("Mul", row(openings, 0), added))
    output = op("Mul", row(openings, 3), op("Tanh", cell))
    logits = linear("output", op("Relu", linear("hidden", output)))
    graph.output(op("Sigmoid", logits, name="beginnings"), [1, SENTENCE_END_HORIZON])
    graph.output(op("Concat", output, cell, axis=0, name="next_state"), [2, width])
    return graph
