"""All that the pipeline knows of a model, whether it runs here or on another machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from abreast.scheduling.tasks import Events, Steps
from abreast.text.lexicon import AnyText, Lexicon
from abreast.text.words import UnspacedWords
from abreast_models.config import LanguagePair
from abreast_models.families.family import Habits
from abreast_models.runtime import SentenceEndFinder


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a back end declares of itself. The defaults suit a large model that takes any text."""

    is_live: bool = True
    """Whether it writes before the segment ends, so that holding a word back adds lag."""
    context_segments: int = 0
    """How many earlier segments it wants to see."""
    measures_doubt: bool = False
    can_fuse: bool = False
    cost: float = 1
    """How many speakers of its model a stream counts as."""
    speakers: int | None = None
    """How many speakers one process carries, for a model that the server cannot time."""
    hypotheses: int = 1
    """How many translations of a segment it holds at once."""
    habits: Habits = field(default_factory=Habits)
    instructions: tuple[str, ...] = ()
    """Phrases that it would obey if they stood in the text."""
    lexicon: Lexicon = field(default_factory=AnyText)
    unspaced_words: UnspacedWords = field(default_factory=lambda: UnspacedWords(()))
    """How it cuts a source language that has no spaces."""
    sentence_ends: SentenceEndFinder | None = None
    """A model that has this has also learnt to punctuate a recognizer's bare text."""


Unread = Literal["nothing", "words", "end"]
"""What has come of a segment beyond the word that is being read."""


class Context(NamedTuple):
    """What a decoder is told beside its segment's words."""

    earlier: Sequence[tuple[str, str]] = ()
    """The last segments, each with its translation."""
    allows_digits: Callable[[], bool] = lambda: True
    """Whether the source still has a number that the words written so far lack."""
    stand_ins: Callable[[], Mapping[str, str]] = dict
    """What each stand-in that has yet to be written will be printed as."""
    unread: Callable[[], Unread] = lambda: "nothing"
    """A slow model may skip a write for it. Its output then depends on timing."""


class BackendError(Exception):
    """A decoder cannot go on. If its route has a standby, that finishes the segment."""

    def __init__(self, problem: str, is_outage: bool) -> None:
        """`is_outage` says that the fault is not with this segment alone."""
        super().__init__(problem)
        self.is_outage = is_outage


Review = Callable[[], Steps[bool]]
"""A second look at a finished segment: whether the whole source speaks against what was written early."""


class Decoder(ABC):
    """One segment's translation. Its methods never block: they yield calls, or wait for a future."""

    @property
    def cache_bytes(self) -> int:
        return 0

    @abstractmethod
    def read(self, word: str | None, is_last: bool) -> Steps[None]:
        """Take the source's next word. Its end may come without one."""

    @abstractmethod
    def write(self) -> Events[str]:
        """Yield each word that the policy now allows. None is ever taken back."""

    @abstractmethod
    def adopt(self, words: list[str]) -> None:
        """Go on from these words, as if it had written them."""

    @abstractmethod
    def fork(self, context: Context) -> "Decoder":
        """A copy for a draft. It goes on from what is written, and writes no more until the source ends."""

    def guess(self) -> Steps[bool]:
        """Use spare time to make the next write quicker. Returns whether more of it would help."""
        yield from ()
        return False

    def review(self) -> Review | None:
        """Asked once the segment is written. The result holds no cache, so it may be run after `close`.

        None if nothing was written early, or if the model cannot judge.
        """
        return None

    def close(self) -> None:  # noqa: B027  Most have nothing to free.
        """It may be called at any time, and more than once."""


class Backend(ABC):
    """A model, set up for one language pair and one request's options."""

    name: str
    pair: LanguagePair
    fingerprint = ""
    """Names the weights, where they are known."""
    backward_weight: float = 0
    capabilities = Capabilities()

    def count_pieces(self, word: str) -> int:
        """A segment is cut before it has too many."""
        return 1

    def wants_context(self, source_words: Sequence[str]) -> bool:
        """Whether `Context.earlier` may change this segment. If not, a job gives it none and need not wait.

        The words are as the user sent them, before any is hidden or put in lower case.
        """
        return self.capabilities.context_segments > 0

    def note_failure(self, error: BackendError) -> None:  # noqa: B027  Most never fail.
        """Called once for each segment that goes without it."""

    def await_recovery(self) -> Steps[None]:
        """It has failed, and has no standby. It may wait a while, if that keeps no audience waiting."""
        yield from ()

    @abstractmethod
    def open(self, context: Context) -> Decoder: ...

    @abstractmethod
    def for_whole_sentences(self, is_draft: bool = False) -> "Backend":
        """The same model, waiting for each segment's end. For a draft, at the lowest cost."""
