"""What a caller chooses about the recognition of one stream."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from abreast.options import GlossaryEntry
from abreast.pipeline.resume import SpeechPlace


class Pace(NamedTuple):
    """How recognition trades lag for work. All are seconds of sound."""

    step: float
    """How much new sound makes it guess again. It is rounded up to a multiple of 0.32."""
    revise: float
    """How much earlier sound is encoded again with the new."""
    margin: float
    """How much sound must follow a word before it is committed."""
    pause: float
    """How long a silence commits all words and ends the sentence."""
    window: float
    """How long a window may grow before the next one starts."""


LIVE = Pace(step=0.96, revise=1.28, margin=0.6, pause=0.9, window=28)
RECORDING = Pace(step=30, revise=0, margin=2, pause=2, window=28)
"""For a recording that nobody waits for word by word. Each window is encoded and decoded once."""


@dataclass(frozen=True, kw_only=True)
class SpeechOptions:
    sample_rate: int = 16_000
    language: str | None = None
    """One of `Recognizer.languages`, or None to detect that of each turn."""
    candidates: tuple[str, ...] = ()
    """The languages that detection chooses from; by default, all."""
    familiar: tuple[str, ...] = ()
    """Those that are expected. Only they may be chosen for a turn that is too short to tell."""
    is_conversation: bool = False
    """Then a short turn gets the likeliest language, and not that of the turn before it."""
    hints: tuple[str, ...] = ()
    """Names to spell as given. As many are used, from the first on, as fit in about 40 words."""
    context: str = ""
    """The words just before the sound, as when a stream is resumed."""
    offset: float = 0.0
    """The time of the first sample."""
    pace: Pace = LIVE
    place: SpeechPlace = field(default_factory=SpeechPlace)
    """Where another listener had got to, if this one goes on from there. The sound starts at its `start`."""


def hints_from(glossary: Mapping[str, GlossaryEntry]) -> tuple[str, ...]:
    """Only so many fit, so names come first: terms with a capital, and those that are kept as they are."""
    return tuple(sorted(glossary, key=lambda term: term.islower() and glossary[term] is not None))
