"""What checkpoints and bundles both say about a model."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

Activation = Literal["relu", "gelu", "swish", "gated-gelu"]
Direction = Literal["forward", "backward"]
Family = Literal["t5", "classic", "firefox"]
Precision = Literal["int8", "float32", "float16"]
Unit = Literal["word", "piece"]

BACKWARD_WEIGHT = 0.1
"""The paper's fusion weight, against 1 for the forward model."""
WHOLE_PREFIX = 1000
"""A revision window longer than any segment: each new word has all before it encoded again."""
SENTENCE_END_HORIZON = 3
"""How many words of the next sentence the finder of sentence ends may see before it decides."""


class Record(BaseModel):
    """Stored settings. An unknown key is refused: ignoring it could change the output silently."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Architecture(Record):
    family: Family
    """`classic` has biases, layer norm and sinusoids. `t5` has no biases, RMS norm and distance buckets.

    `firefox` is `classic` with a recurrent unit in place of the decoder's self-attention.
    """
    vocabulary_size: PositiveInt
    source_vocabulary_size: NonNegativeInt = 0
    """Of the encoder's own embeddings; 0 is none. Pieces from `vocabulary_size` on are then only read."""
    width: PositiveInt
    feed_forward_width: PositiveInt
    heads: PositiveInt
    head_width: PositiveInt
    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    activation: Activation = "relu"
    tied_embeddings: bool = True
    norm_first: bool = True
    norm_epsilon: PositiveFloat = 1e-6
    enhanced_source: bool = False
    """The decoder also attends to the mean of the mapped encoder states."""
    scale_embeddings: bool = True
    """T5 never does."""
    position_buckets: int = Field(32, ge=4, multiple_of=2)
    """For T5, as is `max_distance`."""
    max_distance: PositiveInt = 128
    doubt_width: NonNegativeInt = 0
    """Of the decoder's head that says whether more source would change a piece; 0 is none."""
    sentence_end_width: NonNegativeInt = 0
    """Of the recurrent network that finds sentence ends in unpunctuated text; 0 is none."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.family == "t5" and not self.norm_first:
            raise ValueError("the t5 family needs norm_first")
        if self.enhanced_source and self.heads * self.head_width != self.width:
            raise ValueError("an enhanced source needs heads * head_width to equal width")
        return self

    @property
    def is_recurrent(self) -> bool:
        """Whether the decoder has an SSRU (Kim et al., 2019) in place of self-attention."""
        return self.family == "firefox"

    @property
    def embedding_scale(self) -> float:
        return float(self.width**0.5) if self.family != "t5" and self.scale_embeddings else 1.0

    @property
    def attention_scale(self) -> float:
        return float(self.head_width**-0.5) if self.family != "t5" else 1.0

    @property
    def output_scale(self) -> float:
        return float(self.width**-0.5) if self.family == "t5" and self.tied_embeddings else 1.0


class Reading(Record):
    """How a model's encoder takes a stream."""

    revise: NonNegativeInt = 2
    """Forward: how many earlier words are encoded again with each new one."""
    unidirectional: bool = False
    """Forward: trained on the revision window alone, so that whole sentences are encoded word by word too."""
    sees_future: bool = False
    """Backward: trained on the sentence's last words, which a live stream does not have yet."""
    closes_prefix: bool = False
    """Forward: the source so far is shown as a finished sentence, and the target's end is decoded again."""
    uses_context: bool = False
    """Forward: trained on two sentences at a time, so that it can be shown the sentence before."""


# `benchmarks.revision` has the measurements behind these.
FLAN_READING = Reading(revise=16, closes_prefix=True)
MARIAN_READING = Reading(revise=4)


class LanguagePair(Record):
    source: str
    target: str
    prefix: str = ""
    """The task prefix: the encoder reads it before the source, and it never counts as lag."""


class Task(Record):
    """What a model translates, and the pieces that start and end a sentence."""

    pairs: tuple[LanguagePair, ...] = Field(min_length=1)
    start_piece: NonNegativeInt
    end_piece: NonNegativeInt
