"""The bodies of HTTP requests and responses, and a WebSocket's query."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from abreast.options import Options, StreamOptions
from abreast.text.warnings import WarningCode
from abreast_models import tags

CHANNEL_NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
CHANNEL_RULE = "must be up to 64 letters, digits, hyphens and underscores, starting with a letter or digit"
SPEAKER_TOKEN_SECONDS = 900
VIEWER_TOKEN_SECONDS = 24 * 3600
_LONGEST_TOKENS = {"speaker": 3600, "viewer": 30 * VIEWER_TOKEN_SECONDS}


def _refuse_unless(condition: object, message: str) -> None:
    if not condition:
        raise PydanticCustomError("refused", "{message}", {"message": message})


def channel_name(name: str) -> str:
    _refuse_unless(re.fullmatch(CHANNEL_NAME, name), CHANNEL_RULE)
    return name.lower()


Channel = Annotated[str, AfterValidator(channel_name), Field(json_schema_extra={"pattern": CHANNEL_NAME})]


class SocketOptions(StreamOptions):
    channel: Channel | None = None
    languages: str = Field("", max_length=200)
    shared: bool = False
    record: bool = False
    talk: str | None = Field(None, pattern="^[0-9a-f]{24}$")
    setup: bool = False
    resume: bool = False
    token: str | None = Field(None, repr=False)

    @model_validator(mode="after")
    def _check(self) -> Self:
        _refuse_unless(self.channel or not self.languages, "languages needs a channel to publish them to")
        _refuse_unless(
            not self.shared or (self.channel and self.speaker), "shared needs a channel and a speaker"
        )
        _refuse_unless(self.record or not self.talk, "talk needs record=true")
        return self

    @property
    def takes_second_look(self) -> bool:
        return bool(self.channel or self.record) if self.second_look is None else self.second_look

    @property
    def further_languages(self) -> list[str]:
        named = {tags.key(self.target): self.target}
        # The others on a shared channel may have this speaker's language as their target.
        own = (
            self.source.split(",") if self.shared and self.source and self.source.lower() != tags.AUTO else []
        )
        both = self.between if self.between and self.channel else ()  # Each viewer reads all in one.
        for language in filter(None, map(str.strip, [*both, *self.languages.split(","), *own])):
            named.setdefault(tags.key(language), language)
        return list(named.values())[1:]


class TokenRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Literal["speaker", "viewer"] = "speaker"
    channel: Channel | None = Field(None, description="The one channel that a viewer may follow.")
    seconds: int | None = Field(None, ge=1, description="By default 15 minutes, or a day for a viewer.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        _refuse_unless(
            bool(self.channel) == (self.role == "viewer"),
            "a viewer's token needs a channel, and a speaker's has none",
        )
        longest = _LONGEST_TOKENS[self.role]
        _refuse_unless(self.lifetime <= longest, f"a {self.role}'s token lasts at most {longest} seconds")
        return self

    @property
    def lifetime(self) -> int:
        return self.seconds or (VIEWER_TOKEN_SECONDS if self.channel else SPEAKER_TOKEN_SECONDS)


class Token(BaseModel):
    token: str
    expires_in: int


class TranslateRequest(Options):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": ["The house is small."], "target": "de"}]}
    )

    text: list[str] = Field(
        description="Texts of any length. Each is cut into sentences; its line breaks are kept.",
        fail_fast=True,
    )


class Translation(BaseModel):
    text: str
    warnings: list[WarningCode] = Field(
        [], description="Signs that some of the text is not a translation. Left out if there are none."
    )
    source_language: str | None = Field(None, description="With `source=auto`, the text's language.")


class TranslateResponse(BaseModel):
    translations: list[Translation]


class Pair(BaseModel):
    source: str
    target: str


class ModelInfo(BaseModel):
    name: str
    fingerprint: str = Field(description="Names the bundle's content.")
    precision: str
    pairs: list[Pair]
    revise: int = Field(description="How many earlier words are encoded again with each new one.")
    backward_weight: float = Field(description="The default fusion weight; 0 without a backward model.")


class CatalogueEntry(BaseModel):
    name: str
    pairs: list[Pair]
    licence: str
    size: int = Field(description="About how many bytes its first use downloads.")
    state: Literal["loaded", "cached", "remote"]


class RecognizerInfo(BaseModel):
    name: str
    state: Literal["loaded", "cached", "remote"]
    default: bool


class VoiceInfo(BaseModel):
    name: str
    language: str
    state: Literal["loaded", "cached", "remote"]


class OpenAIModel(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "abreast"


class LanguageModelInfo(BaseModel):
    name: str
    role: Literal["live", "second-look"]
    available: bool = Field(description="Whether its server answers in time for live streams.")


class ModelList(BaseModel):
    language_model: LanguageModelInfo | None = Field(None, description="The operator's, if there is one.")
    models: list[ModelInfo] = Field(description="Those that the server started with.")
    catalogue: list[CatalogueEntry] = Field([], description="Those that it loads on demand, best first.")
    recognizers: list[RecognizerInfo] = Field([], description="Those that an audio stream may name.")
    voices: list[VoiceInfo] = Field(
        [], description="Those that can be had. A language's first is its default."
    )
    object: Literal["list"] = "list"
    data: list[OpenAIModel] = Field(
        [], description="What `model` may be on OpenAI's routes, for its clients."
    )


class LanguageInfo(BaseModel):
    code: str
    name: str
    targets: list[str] = Field(description="What it is translated into, directly or through English.")


class LanguageList(BaseModel):
    languages: list[LanguageInfo]
    voiced: list[str] = Field([], description="The codes of those that this server can speak.")


class Status(BaseModel):
    status: Literal["ok"] = "ok"


class Problem(BaseModel):
    code: str
    message: str


class ErrorResponse(BaseModel):
    error: Problem
