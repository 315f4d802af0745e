"""Sentence ends that no punctuation shows, judged from the words that follow."""

from collections.abc import Sequence
from enum import Enum, auto

from abreast_models.config import SENTENCE_END_HORIZON
from abreast_models.runtime import SentenceEndFinder

# Tuned on TED tst2013. The longer a segment is, the less evidence a cut takes.
SHORTEST_SENTENCE = 2
_FIRST_THRESHOLD = 0.4
_THRESHOLD_DROP_A_WORD = 0.006
_MORE_IN_WRITING = 0.35
"""A sentence that starts with a capital will most likely show its own end, however long it is."""
_WORTH_WAITING = 0.3
"""The share of the threshold under which a word is not held back for a second look."""


class Verdict(Enum):
    GOES_ON = auto()
    ENDED = auto()
    TOO_EARLY = auto()


def is_written(first_word: str) -> bool:
    """A recognizer that writes no punctuation still gives "I" its capital."""
    return first_word.lstrip("\"'“‘„«(")[:1].isupper() and first_word.partition("'")[0] != "I"


class ImpliedEnds:
    """Follows one segment. It runs the finder only when it is asked, so punctuated text costs nothing."""

    def __init__(self, finder: SentenceEndFinder) -> None:
        self._finder, self._heard = finder, finder.nothing_heard

    def judge(self, words: Sequence[str], following: Sequence[str]) -> Verdict:
        """Whether a sentence ends between the segment's `words` and those that follow."""
        if len(words) < SHORTEST_SENTENCE:
            return Verdict.GOES_ON
        for word in [*words, *following][self._heard.words :]:
            self._heard = self._finder.hear(self._heard, word)
        probability = self._heard.beginnings[len(following) - 1]
        threshold = _FIRST_THRESHOLD - _THRESHOLD_DROP_A_WORD * len(words)
        threshold += _MORE_IN_WRITING * is_written(words[0])
        if len(following) < SENTENCE_END_HORIZON:
            return Verdict.TOO_EARLY if probability > _WORTH_WAITING * threshold else Verdict.GOES_ON
        return Verdict.ENDED if probability > threshold else Verdict.GOES_ON
