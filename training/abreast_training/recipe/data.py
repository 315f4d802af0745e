"""A recipe's `[data]` table."""

from pathlib import Path
from re import Pattern
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from abreast_models.config import Record

Share = Annotated[float, Field(ge=0, lt=1)]
Address = Literal["any", "formal", "informal"]
Generated = Literal[
    "numbers",
    "units",
    "money",
    "times",
    "placeholders",
    "commands",
    "negations",
    "genders",
    "names",
    "counting",
    "pronouns",
    "objections",
    "everyday",
    "courtesies",
]


class Sample(Record):
    """A part of the training data: human pairs, generated pairs, or source lines to distil."""

    file: Path | None = None
    target: Path | None = None
    """The translations of `file`. Without it, they are distilled."""
    generate: Generated | None = None
    """A kind of pairs to generate, in place of `file`."""
    language: str | None = None
    """The target. By default, `target_language` for human pairs, and every target's share for the rest."""
    lines: PositiveInt
    min_words: PositiveInt = 1
    matching: Pattern[str] | None = None
    """Only lines whose source has a match are drawn."""
    without: Pattern[str] | None = None
    """Lines with a match on either side are not drawn."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.file is None) == (self.generate is None):
            raise ValueError("each part of mix needs either file or generate")
        if self.generate and (idle := self.model_fields_set - {"generate", "language", "lines"}):
            raise ValueError(f"{min(idle)} cannot be set for generated pairs")
        return self

    @property
    def is_distilled(self) -> bool:
        return not (self.target or self.generate)


class Data(Record):
    source_language: str = Field(min_length=1)
    target_language: str = Field(min_length=1)
    other_targets: dict[str, Share] = Field(default_factory=dict)
    """Further languages, each with its share of the distilled and generated lines."""
    train_source: Path | None = None
    mix: tuple[Sample, ...] = ()
    """Several parts, in place of `train_source`."""
    train_target: Path | None = None
    valid_source: Path | None = None
    valid_target: Path | None = None
    distill_from: str | None = None
    """A model whose whole-sentence translations are the targets of the lines that have none."""
    soft_pieces: NonNegativeInt = 0
    """How many of its likeliest pieces are kept at each step, to be learnt in place of its choice."""
    drop_unfaithful: bool = False
    """Leave out its translations that are in the wrong language, cut short, or changed in a value."""
    address: Address = "any"
    """Leave out the pairs that address the listener in another way."""
    max_words: PositiveInt = 100
    max_pieces: int = Field(256, ge=1, le=512)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.train_source is None) == (not self.mix):
            raise ValueError("give either train_source or mix")
        if self.train_source and (self.train_target is None) == (self.distill_from is None):
            raise ValueError("give either train_target or distill_from")
        if self.mix and self.train_target:
            raise ValueError("train_target cannot be set with mix, whose parts each have their own target")
        if self.mix and any(sample.is_distilled for sample in self.mix) != bool(self.distill_from):
            raise ValueError("give distill_from if, and only if, a part of mix has a file but no target")
        if self.other_targets and self.train_target:
            raise ValueError("other_targets needs distill_from or mix, which make their translations")
        if self.target_language in self.other_targets or sum(self.other_targets.values()) >= 1:
            raise ValueError("other_targets must leave out target_language, and a share of the lines for it")
        if unlisted := {sample.language for sample in self.mix} - {None, *self.target_languages}:
            raise ValueError(f"a part of mix is in {unlisted.pop()}: list that under other_targets")
        if (self.valid_source is None) != (self.valid_target is None):
            raise ValueError("give both valid_source and valid_target, or neither")
        return self

    @property
    def files(self) -> dict[str, Path]:
        return {key: value for key, value in self if isinstance(value, Path)}

    @property
    def train_files(self) -> list[Path]:
        """The source text."""
        return [self.train_source] if self.train_source else [each.file for each in self.mix if each.file]

    @property
    def target_languages(self) -> list[str]:
        return [self.target_language, *self.other_targets]

    def inside(self, folder: Path) -> Self:
        """With relative paths taken from `folder`."""

        def placed(record: Record) -> dict[str, Path]:
            return {key: folder / value.expanduser() for key, value in record if isinstance(value, Path)}

        mix = tuple(sample.model_copy(update=placed(sample)) for sample in self.mix)
        return self.model_copy(update={**placed(self), "mix": mix})
