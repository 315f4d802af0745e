"""What goes into recognition, and what comes out. Times are seconds of the stream's sound."""

from typing import NamedTuple


class Sound(NamedTuple):
    pcm: bytes
    """Little-endian 16-bit mono samples, cut anywhere."""


class Flush(NamedTuple):
    """Commit all that has been said so far."""

    is_end: bool = False
    """No more sound will come, so half a sample is an error."""


class Word(NamedTuple):
    text: str
    """With its punctuation, and with the space before it if it has one."""
    start: float
    end: float


class Evidence(NamedTuple):
    """How the model came to write a word."""

    pieces: tuple[int, ...]
    log_probability: float
    """Of all those pieces together."""
    window: float
    """When the window began in which the model heard it."""
    no_speech: float
    """The model's probability that nobody speaks in that window."""


class Heard(NamedTuple):
    """Words that are never taken back."""

    words: tuple[Word, ...]
    evidence: tuple[Evidence, ...] = ()
    """For each of them."""

    @property
    def text(self) -> str:
        return "".join(word.text for word in self.words)


class Tail(NamedTuple):
    """The guess at what follows the committed words. The next `Tail` or `Heard` replaces it."""

    text: str


class Pause(NamedTuple):
    """The speaker has stopped, or the stream was flushed, after some words. It ends a sentence."""

    time: float


class Language(NamedTuple):
    """The detected language of the words that follow."""

    code: str


Recognized = Heard | Tail | Pause | Language
