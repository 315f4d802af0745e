"""What recognition gives out. Times are seconds of the stream's sound."""

from typing import NamedTuple

from abreast.pipeline.events import Tail, Unheard
from abreast.text.formats.timed import TimedWord


class Evidence(NamedTuple):
    """How the model came to write a word."""

    pieces: tuple[int, ...]
    log_probability: float
    """Of all those pieces together."""
    confidence: float
    """The probability of the word without its punctuation."""
    window: float
    """When the window began in which the model heard it."""
    no_speech: float
    """The model's probability that nobody speaks in that window."""


class Transcribed(NamedTuple):
    """Words that are never taken back."""

    words: tuple[TimedWord, ...]
    evidence: tuple[Evidence, ...]
    """For each of them."""
    language: str
    """The recognizer's code for it."""


class Pause(NamedTuple):
    """The speaker has stopped, or the stream was flushed, after some words. It ends a sentence."""

    time: float


Recognized = Transcribed | Unheard | Tail | Pause
