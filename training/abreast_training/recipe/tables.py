"""A recipe and its tables."""

from enum import StrEnum
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from abreast_models.config import BACKWARD_WEIGHT, Activation, Direction, Precision, Record, Unit
from abreast_training.recipe.data import Data, Share

K = PositiveInt | Literal["full"]
Ks = Annotated[
    tuple[K, ...], BeforeValidator(lambda k: k if isinstance(k, list | tuple) else [k]), Field(min_length=1)
]

_ADAPTING_KEYS = {"pretrained", "lora_rank", "keep_parts"}
_NEEDS = {
    "data.other_targets": "model.pretrained",
    "training.soft_targets": "model.pretrained",
    "data.soft_pieces": "data.distill_from",
    "data.drop_unfaithful": "data.distill_from",
    "backward.continues_forward": "model.lora_rank",
    "backward.updates_alone": "backward.leader",
    "backward.leader": "export.backward_weight",
    "training.relative_rates": "model.lora_rank",
    "sentence_ends.width": "model.lora_rank",
}


class Stage(StrEnum):
    VOCABULARY = "vocabulary"
    ENCODE = "encode"
    FORWARD = "forward"
    BACKWARD = "backward"
    SENTENCE_ENDS = "sentence-ends"
    AVERAGE = "average"
    EXPORT = "export"


class Vocabulary(Record):
    size: int = Field(8000, ge=8)
    algorithm: Literal["bpe", "unigram"] = "bpe"
    character_coverage: float = Field(1.0, ge=0.98, le=1)


class Model(Record):
    pretrained: str | None = None
    """A hub name or a folder to fine-tune. It brings its own shape and vocabulary."""
    lora_rank: NonNegativeInt = 0
    keep_parts: bool = True
    """Keep its doubt head and its finder of sentence ends, and go on from its backward model."""
    family: Literal["t5", "classic"] = "classic"
    width: int = Field(256, ge=2, multiple_of=2)
    feed_forward_width: PositiveInt = 1024
    heads: PositiveInt = 4
    encoder_layers: PositiveInt = 3
    decoder_layers: PositiveInt = 3
    activation: Activation = "relu"
    norm_first: bool = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.pretrained and (shape := sorted(self.model_fields_set - _ADAPTING_KEYS)):
            raise ValueError(f"{shape[0]} cannot be set, since a pretrained model has its own shape")
        if self.lora_rank and not self.pretrained:
            raise ValueError("lora_rank needs a pretrained model")
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


class Forward(Record):
    enabled: bool = True
    k: Ks = (1, 2, 3, 4, 5, 6, 7, 8, 9)
    """One k, or several to draw from for each batch. `full` trains on whole sentences, bidirectionally."""
    revise: NonNegativeInt | None = None
    """The revision window. By default 0, a unidirectional encoder; or a pretrained model's own."""
    doubt_width: NonNegativeInt = 0
    """The width of a head that makes the adaptive policy cheaper; 0 is none."""
    uses_context: bool | None = None
    """Whether the server shows it the sentence before. By default, as for the pretrained model."""


class Backward(Record):
    enabled: bool = True
    k: Ks | None = None
    """By default, the forward model's."""
    reads: Literal["prefix", "suffix"] = "prefix"
    """`suffix` is the paper's equation 3. It sees the future, so it can be evaluated but not served."""
    continues_forward: bool = False
    """Start from the forward model's adapter, which must be trained first."""
    updates: PositiveInt | None = None
    """By default, `training.updates`."""
    leader: str | None = None
    """A forward model. The loss is then that of the two fused, at `export.backward_weight`."""
    updates_alone: NonNegativeInt = 0
    """Before the leader takes part. A model that knows nothing yet would learn little from the fusion."""


class Speech(Record):
    """Sources as a recognizer gives them: without punctuation, and mostly in lower case."""

    share: Annotated[float, Field(ge=0, le=1)] = 0
    """Of the batches."""
    joined: PositiveInt = 2
    """The most sentences that run together in one source, as they do where an end is missed."""


class SentenceEnds(Record):
    width: NonNegativeInt = 0
    """Of the recurrent network that finds them in unpunctuated text; 0 is none."""
    files: tuple[Path, ...] = ()
    """Running text, a sentence a line. By default, the source files."""
    updates: PositiveInt = 3000
    learning_rate: PositiveFloat = 3e-3


class Agreement(Record):
    mode: Literal["off", "loss", "enhanced"] = "off"
    weight: NonNegativeFloat = 1.0
    normalized: bool | None = None
    """Compare the two means at unit length. By default, only for pretrained models."""
    mean_over_width: bool = False
    """Divide the squared distance by the width, so that one weight suits every width."""
    warmup: NonNegativeInt = 0
    """The updates over which the weight rises from zero."""
    goal: Literal["target", "fixed-target", "whole-source"] = "target"
    """What the source's mean is drawn to. Only `target`, the paper's, is itself moved by the loss.

    With `whole-source`, the enhanced source of every prefix learns to predict the whole sentence's mean.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.goal == "whole-source" and self.mode == "loss":
            raise ValueError('goal = "whole-source" needs mode = "enhanced"')
        return self

    def weight_at(self, update: int | None) -> float:
        """Updates count from 1. None is after the warm-up."""
        share = min(1, update / self.warmup) if self.warmup and update is not None else 1
        return 0 if self.mode == "off" else self.weight * share


class Training(Record):
    updates: PositiveInt = 10_000
    batch_tokens: PositiveInt = 4096
    """Pieces in a batch's longer side, padding included, for each process and accumulation step."""
    accumulate: PositiveInt = 1
    learning_rate: PositiveFloat = 7e-4
    relative_rates: bool = False
    """Scale each low-rank change's rate by the length of its frozen matrix's rows."""
    warmup: NonNegativeInt = 1000
    schedule: Literal["inverse-sqrt", "linear"] = "inverse-sqrt"
    label_smoothing: Share = 0.1
    soft_targets: bool = False
    """Learn the pretrained model's distribution at each step, as it is with the whole clean source."""
    joined_share: Share = 0
    """Of the batches of written text, whose pairs are two sentences, lest the model stop at the first."""
    dropout: Share = 0.1
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat = 1.0
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    unit: Unit = "word"
    """What k and the revision window count."""
    validate_every: PositiveInt = 500
    patience: PositiveInt = 10
    """Validations without a new best loss, after which training stops."""
    average: PositiveInt = 5
    """How many of the best snapshots are averaged."""
    strength: Annotated[float, Field(gt=0, le=1)] = 1
    """The share of the trained low-rank changes that the result keeps (Wortsman et al., 2022)."""
    save_seconds: NonNegativeFloat = 60


class Export(Record):
    precision: Precision = "int8"
    backward_weight: NonNegativeFloat = BACKWARD_WEIGHT
    backward_window: NonNegativeInt | None = None
    whole_sentence_fusion: bool = True


class Recipe(Record):
    format_version: Literal[1] = 1
    name: str = Field(min_length=1)
    seed: int = Field(1, ge=0, lt=2**32)
    data: Data
    vocabulary: Vocabulary = Vocabulary()
    model: Model = Model()
    forward: Forward = Forward()
    backward: Backward = Backward()
    agreement: Agreement = Agreement()
    speech: Speech = Speech()
    sentence_ends: SentenceEnds = SentenceEnds()
    training: Training = Training()
    export: Export = Export()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.model.pretrained and "vocabulary" in self.model_fields_set:
            raise ValueError("[vocabulary] cannot be set, since a pretrained model has its own")
        if not self.directions:
            raise ValueError("there is nothing to train: set forward.enabled or backward.enabled")
        for key, needed in _NEEDS.items():
            if attrgetter(key)(self) and not attrgetter(needed)(self):
                raise ValueError(f"{key} needs {needed}")
        if self.data.soft_pieces and not self.model.pretrained:
            raise ValueError("data.soft_pieces needs model.pretrained, with the teacher's vocabulary")
        if self.data.soft_pieces and self.training.soft_targets:
            raise ValueError("give either data.soft_pieces or training.soft_targets")
        if self.backward.leader and (self.backward.reads == "suffix" or self.training.soft_targets):
            raise ValueError("backward.leader cannot be set with reads = suffix or training.soft_targets")
        if self.training.strength != 1 and not self.model.lora_rank:
            raise ValueError("training.strength needs model.lora_rank")
        return self

    @property
    def directions(self) -> tuple[Direction, ...]:
        return tuple(direction for direction in get_args(Direction) if getattr(self, direction).enabled)

    @property
    def normalized_agreement(self) -> bool:
        return bool(self.model.pretrained) if self.agreement.normalized is None else self.agreement.normalized

    def inside(self, folder: Path) -> Self:
        """With relative paths taken from `folder`."""
        files = tuple(folder / file.expanduser() for file in self.sentence_ends.files)
        ends = self.sentence_ends.model_copy(update={"files": files})
        return self.model_copy(update={"data": self.data.inside(folder), "sentence_ends": ends})

    def settings(self, direction: Direction) -> Training:
        updates = self.backward.updates if direction == "backward" else None
        return self.training.model_copy(update={"updates": updates or self.training.updates})

    def ks(self, direction: Direction) -> tuple[K, ...]:
        return self.backward.k if direction == "backward" and self.backward.k else self.forward.k
