"""A session's settings, in OpenAI's shapes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from abreast.errors import InputError, describe
from abreast.options import LanguageTag, Term
from abreast_models import tags

SAMPLE_RATE = 24_000
_TELEPHONE_RATE = 8_000
_WITHOUT_TURNS = ("gpt-live-transcribe", "gpt-realtime-whisper")
"""With these models, OpenAI's clients commit each turn themselves, and need not say so."""

ModelName = Annotated[str, Field(max_length=200)]


class SessionPart(BaseModel):
    """A field that is not listed is refused, since ignoring it could change the result."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def updated(self, changes: Mapping[str, Any]) -> Self:
        try:
            return self.model_validate(_merged(self.model_dump(), changes))
        except ValidationError as error:
            raise InputError("invalid_option", describe(error.errors())) from None


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    # A language replaces a list of them, and the other way round.
    kept = old | {"languages": None} if "language" in new and "languages" in old else old
    kept = kept | {"language": None} if new.get("languages") and "language" in old else kept
    return kept | {name: _merged(old.get(name), value) for name, value in new.items()}


class NoiseReduction(SessionPart):
    """It has no effect."""

    type: Literal["near_field", "far_field"] = "near_field"
    strength: float | None = None


class SourceTranscript(SessionPart):
    model: ModelName


class TranslationInput(SessionPart):
    noise_reduction: NoiseReduction | None = None
    transcription: SourceTranscript | None = None


class TranslationOutput(SessionPart):
    language: LanguageTag = tags.ENGLISH


class TranslationAudio(SessionPart):
    input: TranslationInput = TranslationInput()
    output: TranslationOutput = TranslationOutput()


class TranslationSession(SessionPart):
    type: Literal["translation"] = "translation"
    model: ModelName = "gpt-realtime-translate"
    audio: TranslationAudio = TranslationAudio()


class SoundFormat(SessionPart):
    type: Literal["audio/pcm", "audio/pcmu", "audio/pcma"] = "audio/pcm"
    rate: Literal[24_000] = 24_000
    """For `audio/pcm` alone."""

    @property
    def sample_rate(self) -> int:
        return self.rate if self.type == "audio/pcm" else _TELEPHONE_RATE


class Recognition(SessionPart):
    model: ModelName = "gpt-transcribe"
    language: LanguageTag | Literal[""] | None = None
    languages: Annotated[list[LanguageTag], Field(max_length=100)] | None = None
    prompt: Annotated[str, Field(max_length=2000)] | None = None
    keywords: Annotated[list[Term], Field(max_length=200)] | None = None
    delay: Literal["minimal", "low", "medium", "high", "xhigh"] | None = None
    """It has no effect."""

    @property
    def named_languages(self) -> list[str]:
        return [self.language] if self.language else self.languages or []


class ServerVad(SessionPart):
    type: Literal["server_vad"] = "server_vad"
    threshold: float = Field(0.5, ge=0, le=1)
    prefix_padding_ms: int = Field(300, ge=0, le=60_000)
    silence_duration_ms: int = Field(500, ge=0, le=60_000)
    idle_timeout_ms: None = Field(None, exclude=True)
    create_response: bool | None = Field(None, exclude=True)
    interrupt_response: bool | None = Field(None, exclude=True)
    """Neither has an effect on a transcription, at OpenAI or here."""


class TranscriptionInput(SessionPart):
    format: SoundFormat = SoundFormat()
    noise_reduction: NoiseReduction | None = None
    transcription: Recognition = Recognition()
    turn_detection: ServerVad | None = ServerVad()


class TranscriptionAudio(SessionPart):
    input: TranscriptionInput = TranscriptionInput()


class TranscriptionSession(SessionPart):
    type: Literal["transcription"] = "transcription"
    audio: TranscriptionAudio = TranscriptionAudio()
    include: Annotated[list[str], Field(max_length=0)] | None = None

    def updated(self, changes: Mapping[str, Any]) -> Self:
        match changes:
            case {"audio": {"input": {"transcription": {"model": str(model)}} as given}}:
                if model.startswith(_WITHOUT_TURNS) and "turn_detection" not in given:
                    changes = _merged(changes, {"audio": {"input": {"turn_detection": None}}})
        return super().updated(changes)
