"""A segment's committed words, and how much of the source each had."""

from collections.abc import Sequence

import regex

from abreast.pipeline.events import Segment
from abreast.text.segmenting.segmenter import Reason
from abreast.text.segmenting.sentences import Ending, ending_of
from abreast.text.warnings import WarningCode
from abreast.text.words import join_words

_ENDS_BARE = regex.compile(r"[\p{Cased}\d]$")
_ENDS_WORD_AND_STOP = regex.compile(r"\p{L}\.$")


class TargetText:
    def __init__(self) -> None:
        self.delays: list[int] = []
        self.text = ""
        self._delivered = 0

    @property
    def is_begun(self) -> bool:
        """Whether any of it has been delivered."""
        return self._delivered > 0

    def add(self, text: str, read: int, attached: bool = False) -> None:
        """`attached` leaves out the space before `text`, in a script that has none."""
        for index, word in enumerate(text.split()):
            self.text += word if not self.text or (attached and not index) else f" {word}"
            self.delays.append(read)

    def add_delivered(self, delta: str, read: int) -> None:
        self.text += delta
        self.delays += [read] * max(1, len(delta.split()))
        self._delivered = len(self.text)

    def extend_last(self, text: str, read: int) -> None:
        """`text` up to its first space joins the last word, unless that has been delivered."""
        if len(self.text) > self._delivered:
            ending, _, text = text.partition(" ")
            self.text += ending
        self.add(text, read)

    def end_sentence(self) -> None:
        """Put a full stop after a last word that has no mark, unless it has been delivered."""
        if len(self.text) > self._delivered and _ENDS_BARE.search(self.text):
            self.text += "."

    def end_heading(self, language: str) -> None:
        """Take the full stop off the last word, unless it is an abbreviation's or has been delivered."""
        last = self.text[self._delivered :].rpartition(" ")[2]
        if _ENDS_WORD_AND_STOP.search(last) and ending_of(last, language) is Ending.CLEAR:
            self.text = self.text[:-1]

    def as_segment(self, source: Sequence[str], reason: Reason, warnings: tuple[WarningCode, ...]) -> Segment:
        delays = tuple(min(delay, len(source)) for delay in self.delays)
        return Segment(0, 0, join_words(source), self.text, reason, delays, len(source), warnings=warnings)

    def take_delta(self) -> str:
        delta, self._delivered = self.text[self._delivered :], len(self.text)
        return delta
