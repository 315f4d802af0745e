"""What lets a stream go on in another process, with no state shared between the two."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from abreast.options import Speaker, Time
from abreast.text.segmenting.segmenter import Reason

Count = Annotated[int, Field(ge=0, lt=2**53)]
Seconds = Annotated[float, Field(ge=0, le=1e9)]
Tag = Annotated[str, Field(max_length=100)]
Word = Annotated[str, Field(max_length=1024, pattern=r"^\S*$")]
FlushKind = Literal["flush", "clear", "end"]
MOST_CORRECTED_CHARACTERS = 4000
"""The stream's next words wait for a correction."""
MOST_CONTEXT_CHARACTERS = 1000
MOST_UNSAID_CHARACTERS = 4000


class Correct(NamedTuple):
    """A new source for a finished segment."""

    segment: Count
    source: Annotated[str, Field(max_length=MOST_CORRECTED_CHARACTERS)]
    language: Tag | None = None
    """That of `source`, if it is not the stream's."""


class Said(NamedTuple):
    """One word's times, in seconds."""

    start: Time
    end: Time
    speaker: Speaker | None = None
    zero: Annotated[float, Field(ge=-1e13, le=1e13)] | None = None
    """The Unix time that they count from. None if they are on the client's clock."""


@dataclass(frozen=True, slots=True)
class Committed:
    """A delta of the open segment that the client already has."""

    text: Annotated[str, Field(min_length=1)]
    read: Count


@dataclass(frozen=True, slots=True)
class SpeechPlace:
    """How far a recognizer has got. Another hears the sound from `start` again, and goes on at `end`."""

    start: Seconds = 0
    end: Seconds = 0
    words: Annotated[tuple[tuple[str, Seconds, Seconds], ...], Field(max_length=448)] = ()
    """Those that are committed in that sound, with their times."""
    earlier: str = ""
    """The last words before it."""
    language: Tag | None = None
    is_speaking: bool = False
    has_words: bool = False
    """Whether any were committed since the last pause."""


class OpenInput(NamedTuple):
    """A word that was heard, the end of a segment, or both, that no finished segment covers yet."""

    word: Word = ""
    start: Seconds = 0
    end: Seconds = 0
    language: Tag = ""
    is_attached: bool = False
    ends: Reason | None = None
    answer: FlushKind | None = None
    """The client's message that is still to be answered."""


@dataclass(frozen=True, slots=True)
class SoundPoint:
    """Recognition would not give the same words twice, so this holds all that the client was told."""

    skip: Count = 0
    """How many bytes of the replay come before `speech.start`."""
    half: Annotated[int, Field(ge=0, le=255)] | None = None
    """The byte to put before the replay, where a flush came in the middle of a sample."""
    speech: SpeechPlace = SpeechPlace()
    inputs: Annotated[tuple[OpenInput, ...], Field(max_length=10_000)] = ()
    committed: tuple[Committed, ...] = ()
    progress: Seconds = 0
    corrections: Annotated[tuple[Correct, ...], Field(max_length=10_000)] = ()
    """Those that have yet to be answered."""


@dataclass(frozen=True, slots=True)
class Clock:
    """What times a message that gives no times, and who is speaking."""

    zero: Annotated[float, Field(ge=-1e13, le=1e13)] = 0
    """The Unix time at which it read 0. If that is 0, it has not been started."""
    is_clients: bool = False
    speaker: Speaker | None = None
    unfinished: tuple[Time, Time] | None = None
    """The times of a word that is not complete yet."""


class Unsettled(NamedTuple):
    """A finished segment that a recognizer's final result may still contradict, or just has."""

    words: tuple[str, ...]
    is_changed: bool = False
    """Whether its correction has yet to be sent."""


class LaggingWord(NamedTuple):
    text: Annotated[Word, Field(min_length=1)]
    is_attached: bool
    held: Count
    said: Said | None


class Lagging(NamedTuple):
    """A segment that the speaker has, while a slower language or a second look is still at work on it."""

    segment: Count
    offset: Count
    words: Annotated[tuple[LaggingWord, ...], Field(min_length=1, max_length=1000)]
    reason: Reason
    ends_alone: bool
    """Whether the end came after the last word, and not with it."""
    is_implied: bool
    language: Tag | None


class Remembered(NamedTuple):
    """A finished segment in one language, as context for the next ones."""

    segment: Count
    until: Count
    """The last segment that may see it."""
    language: Tag
    target: Tag
    source: Annotated[str, Field(max_length=MOST_CONTEXT_CHARACTERS)]
    text: Annotated[str, Field(max_length=MOST_CONTEXT_CHARACTERS)]


@dataclass(frozen=True, slots=True)
class VoicePlace:
    """How many characters of a segment's text the voice has dealt with."""

    segment: Count
    until: Count


class Unsaid(NamedTuple):
    """A segment that the voice has not finished. The open one has no text here, since the client has that."""

    segment: Count
    until: Count
    language: Tag
    text: Annotated[str, Field(max_length=MOST_UNSAID_CHARACTERS)]


@dataclass(frozen=True, slots=True)
class ResumePoint:
    """A place between two segments. The client keeps it, and its own messages from `message` on."""

    message: Count = 0
    skip: Count = 0
    """How many of that message's words and flushes belong to finished segments."""
    segment: Count = 0
    offset: Count = 0
    # What the messages before it left undecided: see `WordSplitter` and `Partials`.
    unfinished: Word = ""
    attached: bool = False
    recent: tuple[tuple[str, ...], ...] = ()
    early: tuple[str, ...] = ()
    unconfirmed: Count = 0
    has_paused: bool = False
    unsettled: tuple[Unsettled, ...] = ()
    clock: Clock = field(default=Clock(), compare=False)
    language: Tag = ""
    """With `source=auto`, the last segment's, which the next is expected to share."""
    lagging: Annotated[tuple[Lagging, ...], Field(max_length=1000)] = field(default=(), compare=False)
    unreviewed: Annotated[tuple[Lagging, ...], Field(max_length=1000)] = field(default=(), compare=False)
    """Those that every language has sent, and that only a second look is left for. They have no times."""
    earlier: Annotated[tuple[Remembered, ...], Field(max_length=10_000)] = field(default=(), compare=False)
    unsaid: Annotated[tuple[Unsaid, ...], Field(max_length=1000)] = field(default=(), compare=False)
    sound: SoundPoint | None = None
    """An audio stream's place, which may be inside a segment."""


class Resume(NamedTuple):
    point: ResumePoint = ResumePoint()
    committed: tuple[Committed, ...] = ()
    """The deltas that the client has had since `point`."""
    spoken: VoicePlace | None = None
    """Of the last `Voice` or `Unspoken` since then."""

    @property
    def deltas(self) -> tuple[Committed, ...]:
        """All that the client has of the open segment."""
        return (*(self.point.sound.committed if self.point.sound else ()), *self.committed)
