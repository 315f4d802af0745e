"""The checkpoint format: one model's float32 weights, settings and tokenizer."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Final, Literal, Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from abreast_models.config import SENTENCE_END_HORIZON, Architecture, Direction, Reading, Record, Task
from abreast_models.errors import ModelError
from abreast_models.storage import new_folder, read_versioned
from abreast_models.tokenizer import Tokenizer

FORMAT_VERSION: Final = 4
CONFIG_FILE = "checkpoint.json"
WEIGHTS_FILE = "weights.safetensors"

Weights = dict[str, NDArray[np.float32]]


class CheckpointConfig(Record):
    format_version: Literal[1, 2, 3, 4]
    name: str
    direction: Direction
    architecture: Architecture
    reading: Reading = Reading()
    task: Task


@dataclass(frozen=True)
class Checkpoint:
    config: CheckpointConfig
    weights: Weights
    tokenizer: Tokenizer

    def __post_init__(self) -> None:
        config = self.config
        shapes = weight_shapes(config.architecture)
        if unmatched := sorted(shapes.keys() ^ self.weights.keys()):
            fault = "lacks the" if unmatched[0] in shapes else "has an unknown"
            raise ModelError(f"{config.name} {fault} weight {unmatched[0]}")
        for name, weight in self.weights.items():
            if weight.shape != shapes[name]:
                raise ModelError(f"{config.name}: {name} has shape {weight.shape}, not {shapes[name]}")
            if not np.isfinite(weight).all():
                raise ModelError(f"{config.name}: {name} holds values that are not finite")
        pieces = max(self.tokenizer.size, config.task.start_piece + 1, config.task.end_piece + 1)
        if pieces > max(config.architecture.vocabulary_size, config.architecture.source_vocabulary_size):
            raise ModelError(f"{config.name} uses {pieces} pieces, which is more than it has embeddings for")

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = Path(folder)
        config = read_versioned(folder / CONFIG_FILE, CheckpointConfig, FORMAT_VERSION)
        return cls(config, read_weights(folder / WEIGHTS_FILE), Tokenizer.load(folder))

    def save(self, folder: str | Path) -> None:
        """Write to a new or empty folder."""
        with new_folder(Path(folder)) as draft:
            (draft / CONFIG_FILE).write_text(self.config.model_dump_json(indent=2), encoding="utf-8")
            save_file(
                {name: np.ascontiguousarray(w) for name, w in self.weights.items()}, draft / WEIGHTS_FILE
            )
            self.tokenizer.save(draft)


def read_weights(path: Path) -> Weights:
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)

    try:
        return {name: weight.astype(np.float32, copy=False) for name, weight in load_file(path).items()}
    except (OSError, SafetensorError) as error:
        raise ModelError(f"cannot read the weights in {path}: {error}") from error


def weight_shapes(architecture: Architecture) -> dict[str, tuple[int, ...]]:
    """Every weight's name and shape. Matrices are [outputs, inputs], as in `torch.nn.Linear`."""
    width, hidden = architecture.width, architecture.feed_forward_width
    inner, pieces = architecture.heads * architecture.head_width, architecture.vocabulary_size
    classic = architecture.family != "t5"
    attention = {
        "norm": (width,),
        "query": (inner, width),
        "key": (inner, width),
        "value": (inner, width),
        "output": (width, inner),
    }
    feed_forward = {"norm": (width,), "up": (hidden, width), "down": (width, hidden)}
    if architecture.activation == "gated-gelu":
        feed_forward["gate"] = (hidden, width)
    encoder_layer = {"self_attention": attention, "feed_forward": feed_forward}
    decoder_layer = {**encoder_layer, "cross_attention": attention}
    if architecture.is_recurrent:
        del decoder_layer["self_attention"]
        decoder_layer["recurrence"] = {"norm": (width,), "input": (width, width), "forget": (width, width)}

    shapes: dict[str, tuple[int, ...]] = {"embedding.weight": (pieces, width)}

    def add(module: str, shape: tuple[int, ...], biased: bool = classic) -> None:
        shapes[f"{module}.weight"] = shape
        if biased:
            shapes[f"{module}.bias"] = shape[:1]

    if architecture.source_vocabulary_size:
        add("source_embedding", (architecture.source_vocabulary_size, width), biased=False)
    if not architecture.tied_embeddings:
        add("projection", (pieces, width), biased=False)
    if classic:
        shapes["logit_bias"] = (pieces,)
    if architecture.enhanced_source:
        add("enhancer.up", (width, width), biased=True)
        add("enhancer.down", (width, width), biased=True)
    if narrow := architecture.doubt_width:
        add("doubt.up", (narrow, width), biased=True)
        add("doubt.down", (1, narrow), biased=True)
    if narrow := architecture.sentence_end_width:
        add("sentence_ends.input", (narrow, width), biased=True)
        add("sentence_ends.gates", (4 * narrow, 2 * narrow), biased=True)
        add("sentence_ends.hidden", (narrow, narrow), biased=True)
        add("sentence_ends.output", (SENTENCE_END_HORIZON, narrow), biased=True)
    for stack, depth, layer in (
        ("encoder", architecture.encoder_layers, encoder_layer),
        ("decoder", architecture.decoder_layers, decoder_layer),
    ):
        if not classic:
            add(f"{stack}.position_bias", (architecture.position_buckets, architecture.heads))
        if architecture.norm_first:
            add(f"{stack}.norm", (width,))
        for index, (block, parts) in product(range(depth), layer.items()):
            for part, shape in parts.items():
                add(f"{stack}.layers.{index}.{block}.{part}", shape, biased=classic and part != "input")
    return shapes
