"""Cuts a stream of words into segments, as a series of reads."""

import copy
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from abreast.options import Segmentation
from abreast.text.protecting.spans import ends_in_emoji
from abreast.text.segmenting.implied_ends import SHORTEST_SENTENCE, ImpliedEnds, Verdict, is_written
from abreast.text.segmenting.sentences import Ending, ending_after, starts_clause
from abreast.text.words import CountedWords, is_unspaced
from abreast_models.runtime import SentenceEndFinder

DEFAULT_MAX_WORDS = 100
MAX_PIECES = 384
"""Bounds the cost of a segment whose words are unusually long."""

UNPUNCTUATED_WORDS = range(20, 32)
"""Models lose their way without punctuation. In this range a clause's start is a cut; past it, any word."""
_MORE_WORDS_IN_WRITING = 16
_MOST_WORDS_WITH_FINDER = 56
_MARKS = tuple(".,;:!?…")
_LABEL_WORDS = 5

Reason = Literal["punctuation", "client", "idle", "length"]


@dataclass(frozen=True, slots=True)
class Read:
    """One step of the source: a word, the end of the segment, or both at once."""

    word: str | None
    end: Reason | None = None
    held: int = field(default=0, compare=False)
    """How many later words had come by the time that it was let through."""
    implied: bool = field(default=False, compare=False)
    """Whether the end is a sentence's that no punctuation shows."""


class Segmenter:
    def __init__(
        self,
        mode: Segmentation,
        max_words: int,
        count_pieces: Callable[[str], int],
        takes_orders: bool = False,
        finder: SentenceEndFinder | None = None,
        is_inside_a_phrase: Callable[[Sequence[str], Sequence[str]], bool] = lambda words, following: False,
        language: str = "en",
    ) -> None:
        """`is_inside_a_phrase` forbids a cut between a segment's words and those known to follow."""
        self._is_inside_a_phrase, self.language = is_inside_a_phrase, language
        self._auto, self._max_words, self._count_pieces = mode == "auto", max_words, count_pieces
        self._takes_orders, self._finder = takes_orders, finder if self._auto else None
        self._held: list[str] = []
        """Words that may turn out to begin the next segment."""
        self._pieces = self._unpunctuated = 0
        self._ending: Ending = Ending.NONE
        self._put_off: Reason | None = None
        """A cut that is due, unless the next word goes on with a phrase."""
        self._reset()

    def add(self, word: str, end: Reason | None = None) -> list[Read]:
        self._held.append(word)
        return self._release(end, wait=not end)

    def end(self, reason: Reason) -> list[Read]:
        """End the open segment, if there is one."""
        return [*self._release(None, wait=False), *self._cut(reason)]

    def branch(self) -> "Segmenter":
        twin = copy.copy(self)
        twin._words, twin._held = self._words.copy(), self._held.copy()
        twin._implied_ends = copy.copy(self._implied_ends)
        return twin

    def split(self, words: CountedWords) -> Iterator[list[Read]]:
        """The reads of each segment of a finished text."""
        reads: list[Read] = []
        for count, word in enumerate(words, 1):
            for read in self.add(word, "client" if count == len(words) else None):
                reads.append(read)
                if read.end:
                    yield reads
                    reads = []

    def _release(self, end: Reason | None, wait: bool) -> list[Read]:
        """Let the held words through, as far as they are decided. `end` goes with the last."""
        reads: list[Read] = []
        while self._held and ((verdict := self._judge()) is not Verdict.TOO_EARLY or not wait):
            word, implied = self._held.pop(0), verdict is Verdict.ENDED
            reason = "punctuation" if implied else self._put_off or self._reason_before(word)
            if reason and not self._is_inside_a_phrase(self._words, [word, *self._held]):
                reads += self._cut(reason, implied)
            self._words.append(word)
            self._pieces += self._count_pieces(word)
            self._unpunctuated = self._unpunctuated + 1 if _ends_in_a_letter(word) else 0
            reason = (None if self._held else end) or self._reason_after(word)
            # The first words were held for the last segment's sake, which a resumed stream would not repeat.
            reads.append(Read(word, reason, len(self._held) if len(self._words) > SHORTEST_SENTENCE else 0))
            if reason:
                self._reset()
        return reads

    def _cut(self, reason: Reason, implied: bool = False) -> list[Read]:
        reads = [Read(None, reason, implied=implied)] if self._words else []
        self._reset()
        return reads

    def _judge(self) -> Verdict:
        if self._implied_ends and self._words and self._lacks_punctuation():
            return self._implied_ends.judge(self._words, self._held)
        return Verdict.GOES_ON

    def _lacks_punctuation(self) -> bool:
        """Written text shows its own ends: it starts with a capital, and has a mark before long."""
        if any(word.endswith(_MARKS) for word in self._held):
            return False
        is_bare = self._words[0][0].islower() and not any(word.endswith(_MARKS) for word in self._words)
        return is_bare or self._unpunctuated >= UNPUNCTUATED_WORDS.start

    def _reason_before(self, word: str) -> Reason | None:
        if not self._auto:
            return None
        if self._ending.confirmed_by(word, self.language) or word.startswith(">>"):  # A new speaker.
            return "punctuation"
        is_due = not self._finder and self._unpunctuated_words in UNPUNCTUATED_WORDS
        return "length" if is_due and starts_clause(word, self.language) else None

    def _reason_after(self, word: str) -> Reason | None:
        if self._auto:
            self._ending, self._put_off = ending_after(self._words, self._ending, self.language), None
            most = _MOST_WORDS_WITH_FINDER if self._finder else UNPUNCTUATED_WORDS.stop
            if self._ending is Ending.CLEAR or self._ends_instruction():
                self._put_off = "punctuation"
            elif self._unpunctuated_words >= most:
                self._put_off = "length"
            if self._put_off and not self._is_inside_a_phrase(self._words, []):
                return self._put_off
        return "length" if len(self._words) >= self._max_words or self._pieces >= MAX_PIECES else None

    @property
    def _unpunctuated_words(self) -> int:
        """Without spaces, a word is about two of the model's pieces."""
        count = self._unpunctuated // 2 if is_unspaced(self.language) else self._unpunctuated
        is_spared = not self._finder and self._words and is_written(self._words[0])
        return count - _MORE_WORDS_IN_WRITING if is_spared else count

    def _ends_instruction(self) -> bool:
        """A model that takes task prefixes would obey "summarize:" if text followed it."""
        words = self._words
        return (
            self._takes_orders
            and len(words) <= _LABEL_WORDS
            and words[0][0].islower()
            and words[-1][-1] == ":"
            and not ends_in_emoji(words[-1])
        )

    def _reset(self) -> None:
        self._words: list[str] = []
        self._implied_ends = self._finder and ImpliedEnds(self._finder)
        self._pieces = self._unpunctuated = 0
        self._ending = Ending.NONE
        self._put_off = None


def _ends_in_a_letter(word: str) -> bool:
    """Or in a digit, or in a mark such as Hindi's and Thai's vowel signs."""
    return word[-1].isalnum() or (unicodedata.category(word[-1])[0] == "M" and not ends_in_emoji(word))
