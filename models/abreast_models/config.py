"""What checkpoints and bundles both say about a model."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

Direction = Literal["forward", "backward"]
Precision = Literal["int8", "float32"]


class Record(BaseModel):
    """Stored settings. An unknown key is refused: ignoring it could change the output silently."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Architecture(Record):
    family: Literal["t5"] = "t5"
    vocabulary_size: PositiveInt
    width: PositiveInt
    feed_forward_width: PositiveInt
    heads: PositiveInt
    head_width: PositiveInt
    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    activation: Literal["relu", "gated-gelu"] = "relu"
    tied_embeddings: bool = True
    norm_epsilon: PositiveFloat = 1e-6
    position_buckets: int = Field(32, ge=4, multiple_of=2)
    max_distance: PositiveInt = 128


class LanguagePair(Record):
    source: str
    target: str
    prefix: str = ""
    """The task prefix: the encoder reads it before the source, and it never counts as lag."""


class Task(Record):
    """What a model translates, and how its encoder reads a stream."""

    pairs: tuple[LanguagePair, ...] = Field(min_length=1)
    start_piece: NonNegativeInt
    end_piece: NonNegativeInt
    revise: NonNegativeInt = 2
    """How many earlier words are encoded again with each new one."""
    unidirectional: bool = False
    """Trained on the revision window alone, so that whole sentences are encoded word by word too."""
