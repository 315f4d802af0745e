"""The options of a translation, typed once for Python, HTTP, the WebSocket and the command line."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PositiveInt,
    StringConstraints,
    Tag,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import PydanticCustomError, from_json

from abreast.errors import InputError, describe
from abreast_models import tags

DEFAULT_IDLE_FLUSH_MS = 2000
MOST_ABOUT_CHARACTERS = 1000
SOUND_OPTIONS = frozenset(["audio", "sample_rate", "recognizer", "pace"])


def _one_error_for_k(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    refusal = PydanticCustomError("k", "must be a whole number of at least 1, or 'full'")
    if isinstance(value, bool):
        raise refusal
    try:
        return validate(value)
    except ValidationError:
        raise refusal from None


def _two_languages(value: object) -> tuple[str, str]:
    named = [each.strip() for each in value.split(",")] if isinstance(value, str) else value
    match named:
        case [str(first), str(second)] if all(re.fullmatch(tags.PATTERN, each) for each in (first, second)):
            if tags.key(first)[0] != tags.key(second)[0]:
                return first, second
    raise PydanticCustomError("refused", "between must name two different languages, such as en,de")


def _from_json(value: object) -> object:
    return from_json(value) if isinstance(value, str) else value


Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
LanguageTag = Annotated[str, StringConstraints(pattern=tags.PATTERN)]
GlossaryEntry = str | Mapping[str, str | None] | None
"""A term's translation, or one for each target language. None keeps the term as it is."""
_Translations = Annotated[dict[LanguageTag, Term | None], Field(max_length=100)]
_Entry = Annotated[
    Annotated[Term, Tag("translation")] | Annotated[_Translations, Tag("languages")],
    Discriminator(lambda entry: "languages" if isinstance(entry, Mapping) else "translation"),
]
K = Annotated[
    PositiveInt | Literal["full"],
    WrapValidator(_one_error_for_k),
    Field(description="Source words read before the first is written; `full` waits for the whole sentence."),
]
Segmentation = Literal["auto", "manual"]
Speaker = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^[^\p{Cc}\u2028\u2029]*$"),
    Field(coerce_numbers_to_str=True),
]
Time = Annotated[float, Field(ge=0, le=1e13, strict=True)]


class Stamp(BaseModel):
    """When a message's words were said, in seconds on the client's clock, and by whom."""

    start: Time | None = None
    end: Time | None = None
    speaker: Speaker | None = None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.start is not None and self.end is not None and self.end < self.start:
            raise PydanticCustomError("refused", "end must not be before start")
        return self

    @staticmethod
    def of(values: Mapping[str, object]) -> "Stamp":
        try:
            return Stamp.model_validate(values)
        except ValidationError as error:
            raise InputError("invalid_message", describe(error.errors())) from None


class Options(BaseModel):
    """Options that every way of translating takes."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    target: str = Field(description="The language to translate into, such as `de` or `pt-BR`.")
    source: str | None = Field(
        None,
        description="The language of the text; `auto` to detect it, or a list such as `en,de` to detect it "
        "among those. By default, the model's or English.",
    )
    model: str | None = Field(None, description="The model's name, as `/v1/models` lists it.")
    k: K = "full"
    policy: str = Field("wait-k", description="The read/write policy: `wait-k`, or `adaptive` around k.")
    beam: int = Field(
        1, ge=1, le=16, description="The width of beam search, which needs `k=full`; 1 is greedy."
    )
    backward_weight: float | None = Field(
        None,
        ge=0,
        le=1000,
        allow_inf_nan=False,
        description="The backward model's weight, against 1 for the forward one. By default, the bundle's.",
    )

    glossary: Annotated[dict[Term, _Entry | None], BeforeValidator(_from_json)] = Field(
        {},
        max_length=5000,
        description="Each term's fixed translation, or an object with one for each target language. "
        "Null keeps a term as it is. In a query, as JSON.",
    )
    context: str | None = Field(
        None,
        max_length=MOST_ABOUT_CHARACTERS,
        description="For a language model: a line about the talk, such as its subject and its speaker.",
    )
    formality: Literal["formal", "informal"] | None = Field(
        None, description="For a language model: how the audience is addressed."
    )

    @property
    def takes_second_look(self) -> bool:
        return False

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError("invalid_option", describe(error.errors())) from None


class StreamOptions(Options):
    between: tuple[str, str] | None = Field(
        None, description="In place of `target`, two languages such as `en,de`. Each turn gets the other."
    )
    k: K = 5
    segment: Segmentation = Field("auto", description="`manual` keeps punctuation from ending a segment.")
    idle_flush_ms: int | None = Field(
        None,
        ge=0,
        le=3_600_000,
        description="Silence that ends a segment; 0 is off. By default 2000, or off with `segment=manual`.",
    )
    drafts: bool = Field(False, description="Also send a revisable guess at the rest of the segment.")
    second_look: bool | None = Field(
        None, description="A finished segment may get a correction. On for a channel or a recorded talk."
    )
    stable_partials: int = Field(
        0, ge=0, le=100, description="Commit words that stay the same over this many partials; 0 is off."
    )
    speaker: Speaker | None = Field(None, description="Who is speaking, until a message names another.")
    audio: Literal["pcm16"] | None = Field(None, description="The input is little-endian 16-bit mono sound.")
    sample_rate: int = Field(16_000, ge=8_000, le=48_000, description="The sound's, in Hz.")
    recognizer: str | None = Field(None, description="`tiny`, `base` or `small`. By default, the server's.")
    pace: Literal["live", "recording"] = Field(
        "live", description="`recording` costs much less, but words come up to half a minute late."
    )
    voice: str | None = Field(
        None,
        min_length=1,
        max_length=200,
        description="Also speak the translation: `auto`, or a voice's name.",
    )

    @model_validator(mode="before")
    @classmethod
    def _open_conversation(cls, values: Mapping[str, object]) -> Mapping[str, object]:
        """It starts out from its first language, or from the only one that `source` allows."""
        if values.get("between") is None:
            return {name: value for name, value in values.items() if name != "target" or value is not None}
        between = first, second = _two_languages(values["between"])
        if values.get("target") is not None:
            raise PydanticCustomError("refused", "give either target or between, not both")
        source = str(values.get("source") or tags.AUTO)
        if source.lower() == tags.AUTO:
            return {**values, "between": between, "source": f"{first},{second}", "target": second}
        if not (spoken := tags.closest(source, between)):
            raise PydanticCustomError("refused", "source must be one of the two languages in between")
        target = second if spoken == first else first
        return {**values, "between": between, "source": spoken, "target": target}

    @model_validator(mode="after")
    def _check_sound(self) -> Self:
        fields = StreamOptions.model_fields
        stray = sorted(name for name in SOUND_OPTIONS if getattr(self, name) != fields[name].default)
        if (stray := [name for name in stray if name != "pace" or not self.voice]) and not self.audio:
            raise PydanticCustomError("refused", "{name} needs audio=pcm16", {"name": stray[0]})
        if self.audio and self.stable_partials:
            raise PydanticCustomError(
                "refused", "stable_partials is for text: an audio stream has no partials"
            )
        return self

    @property
    def takes_second_look(self) -> bool:
        return bool(self.second_look)

    @property
    def idle_ms(self) -> int:
        if self.idle_flush_ms is not None:
            return self.idle_flush_ms
        return DEFAULT_IDLE_FLUSH_MS if self.segment == "auto" else 0
