"""What a stream gives out, in order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from abreast.errors import EngineError, InputError
from abreast.pipeline.lag import Lag
from abreast.pipeline.resume import ResumePoint, Said
from abreast.registry.waiting import Loading as Loading
from abreast.text.segmenting.segmenter import Reason
from abreast.text.warnings import WarningCode
from abreast.text.words import join_sentences

UnspokenReason = Literal["behind", "failed", "no_voice"]


@dataclass(frozen=True, slots=True)
class Delta:
    """Committed text: all that one read allowed. It brings its own leading space, where it needs one."""

    segment: int
    text: str
    read: int
    """How many of the segment's source words it was based on."""
    arrived_at: float = field(compare=False, repr=False)
    """When the input that allowed it arrived, on `time.perf_counter`'s clock."""
    started_at: float = field(compare=False, repr=False)
    """When the segment's first word arrived."""
    index: int = field(default=0, compare=False, repr=False)
    """Its place among its segment's deltas."""
    language: str | None = field(default=None, compare=False)
    """In a conversation, that of `text`."""


@dataclass(frozen=True, slots=True)
class Draft:
    """A guess at what follows the segment's committed text. The next delta, draft or segment replaces it."""

    segment: int
    text: str
    language: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Segment:
    """A finished segment."""

    segment: int
    offset: int
    """How many of the stream's words came before it."""
    source: str
    text: str
    reason: Reason
    delays: tuple[int, ...]
    """For each word of `text`, how many source words had been read."""
    source_length: int
    """In words. Where an evaluation counts pieces, this and `delays` do too."""
    resume: ResumePoint | None = field(default=None, compare=False, repr=False)
    """In a stream, from where it could go on."""
    warnings: tuple[WarningCode, ...] = field(default=(), compare=False)
    """Signs that `text` is not a translation. Streams look for them, and a job does if it is asked to."""
    source_language: str | None = field(default=None, compare=False)
    """With `source=auto` or in a conversation, the language that was spoken."""
    start: float | None = field(default=None, compare=False)
    end: float | None = field(default=None, compare=False)
    """In a stream, the seconds at which its words were said: as sent or heard, or else as they arrived."""
    speaker: str | None = None
    said: tuple[Said, ...] = field(default=(), compare=False, repr=False)
    """For each source word."""
    sound_delays: tuple[float, ...] = field(default=(), compare=False, repr=False)
    """For each word of a live speaker, the seconds from the arrival of its sound to its translation."""
    awaits_look: bool = field(default=False, compare=False, repr=False)
    """Whether it is to get a second look."""
    language: str | None = field(default=None, compare=False)
    """In a conversation, that of `text`."""

    @property
    def latency(self) -> Lag:
        return Lag.measure(self.delays, self.source_length)

    def timed(self, said: Sequence[Said]) -> "Segment":
        if not said:
            return self
        start, end = min(word.start for word in said), max(word.end for word in said)
        return replace(self, start=start, end=end, speaker=said[0].speaker, said=tuple(said))


@dataclass(frozen=True, slots=True)
class Correction:
    """Replaces a finished segment. With no source, the segment is withdrawn."""

    segment: int
    source: str
    text: str
    source_language: str | None = field(default=None, compare=False)
    warnings: tuple[WarningCode, ...] = field(default=(), compare=False)
    second_look: bool = False
    """Whether the engine has bettered its own translation of the same source. Nobody asked for this one."""
    language: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Refused:
    """A segment could not be corrected, or could not be translated. The stream goes on."""

    error: InputError
    segment: int


@dataclass(frozen=True, slots=True)
class HeardWord:
    text: str
    """With its punctuation, and with its own leading space where it needs one."""
    start: float
    end: float
    confidence: float
    """The probability that the recognizer gave it."""
    arrived_at: float | None = field(default=None, compare=False, repr=False)
    """For a live speaker, when its last sound arrived, on `time.perf_counter`'s clock."""


@dataclass(frozen=True, slots=True)
class Heard:
    """Committed source words of an audio stream. Times are seconds of its sound."""

    text: str
    start: float
    end: float
    words: tuple[HeardWord, ...] = field(repr=False)
    resume: ResumePoint | None = field(default=None, compare=False, repr=False)
    source_language: str | None = field(default=None, compare=False)
    """If it was detected."""


@dataclass(frozen=True, slots=True)
class Unheard:
    """Somebody seemed to speak between those seconds, but the recognizer found no words."""

    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Tail:
    """The recognizer's guess at what follows the words heard. The next `Tail` or `Heard` replaces it."""

    text: str


@dataclass(frozen=True, slots=True)
class Progress:
    """The recognizer has got through so many seconds of the sound."""

    time: float
    resume: ResumePoint | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Behind:
    """The server is `seconds` behind a live speaker, or has caught up if that is 0."""

    seconds: float
    step: float
    """How many seconds of sound the recognizer now takes at a time."""


@dataclass(frozen=True, slots=True)
class Voice:
    """A clause of a segment's translation, spoken. It is to be played after the one before it."""

    segment: int
    text: str
    """With its own leading space, as a delta has."""
    sample_rate: int
    audio: bytes = field(repr=False)
    """Little-endian 16-bit mono samples. There are none for a text with nothing to say."""
    language: str
    speed: float
    """Against the voice's natural pace."""
    lag: float
    """The seconds from when its first word was committed until its turn to be played."""
    until: int
    """How many characters of the segment's text the voice has now dealt with."""


@dataclass(frozen=True, slots=True)
class Unspoken:
    """The voice leaves this text out. The captions have it."""

    segment: int
    text: str
    reason: UnspokenReason
    message: str
    until: int


@dataclass(frozen=True, slots=True)
class Flushed:
    """Answers a flush, after all output for the input before it."""

    resume: ResumePoint | None = field(default=None, compare=False, repr=False)
    clears: bool = field(default=False, repr=False)
    """Whether the client has asked for all that came before to be forgotten."""


@dataclass(frozen=True, slots=True)
class Drained:
    """Answers `Stream.mark`."""


@dataclass(frozen=True, slots=True)
class Done:
    """The stream has ended, and all is delivered."""


@dataclass(frozen=True, slots=True)
class Failed:
    """The stream has ended early."""

    error: EngineError | InputError


Translated = Delta | Draft | Segment | Correction
Resumable = Segment | Flushed | Heard | Progress
SoundEvent = Heard | Unheard | Tail | Progress | Behind
VoiceEvent = Voice | Unspoken
Event = (
    Delta
    | Draft
    | Segment
    | Correction
    | Refused
    | SoundEvent
    | VoiceEvent
    | Flushed
    | Loading
    | Drained
    | Done
    | Failed
)


def joined_text(segments: Iterable[Segment]) -> str:
    return join_sentences(segment.text for segment in segments)
