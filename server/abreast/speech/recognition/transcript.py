"""The text of one window: the committed words, and the decoder's guess at the rest."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from abreast.scheduling.tasks import Steps
from abreast.speech.recognition.alignment import piece_starts
from abreast.speech.recognition.recognizer import Recognizer
from abreast.speech.recognition.search import Found, Horizon, Search
from abreast.speech.recognition.window import Window
from abreast_models.families.whisper.network import Align, Branch
from abreast_models.families.whisper.vocabulary import Mask

_REVISED_PIECES = 8
"""So many committed pieces are decoded again with the new sound. Earlier ones keep their cached state."""
_EARLY_WORDS = 4
"""While a window has no more, all is decoded again: the opening had heard too little."""
_HORIZON = 12
_LONGEST_WATCHED = 300
"""Over more frames, watching for the horizon costs more than it saves."""
_ANCHORS = 2
"""So many committed words are aligned again, to take up their own sound."""
_LEAD = 25
"""Frames before them where the alignment starts."""
_FRAMES_A_PIECE = 1.5
"""No speech has more pieces, even in a script that is spelled byte by byte."""
_BROKEN = "\ufffd"


class Guessed(NamedTuple):
    """A word, and its frames in the window."""

    text: str
    pieces: list[int]
    start: int
    end: int
    probabilities: list[float]
    """Of the pieces that the model chose."""
    confidence: float = 1
    """Their product, without those of the punctuation."""


def pieces_of(words: list[Guessed]) -> list[int]:
    return [piece for word in words for piece in word.pieces]


class Transcript:
    def __init__(self, recognizer: Recognizer, window: Window) -> None:
        self._recognizer, self._window, self._vocabulary = recognizer, window, recognizer.vocabulary
        self._slots: list[int] = []
        self.committed: list[Guessed] = []
        self.tail: list[Guessed] = []
        self.has_looped = False
        """Whether the tail ends in the first round of a loop."""

    @property
    def end(self) -> int:
        """The frame where its last word ends."""
        return max((word.end for word in [*self.committed[-1:], *self.tail[-1:]]), default=0)

    @property
    def committed_end(self) -> int:
        return self.committed[-1].end if self.committed else 0

    def commit(self, count: int) -> list[Guessed]:
        words, self.tail = self.tail[:count], self.tail[count:]
        self.committed += words
        return words

    def restore(self, words: Iterable[tuple[str, int, int]]) -> None:
        self.committed = [Guessed(text, self._vocabulary.encode(text), a, b, []) for text, a, b in words]

    def end_sentence(self) -> None:
        """Show the decoder a full stop after the last word. If it misses one, it may write no more."""
        if self.committed and (last := self.committed[-1]).text[-1:].isalnum():
            self.committed[-1] = last._replace(
                text=f"{last.text}.", pieces=last.pieces + self._vocabulary.encode(".")
            )

    def restart_at(self, frame: int) -> list[Guessed]:
        """Follow the window to its new start. Returns the committed words that are left behind."""
        count = sum(word.start + word.end <= 2 * frame for word in self.committed)
        gone, self._slots = self.committed[:count], []
        self.committed, self.tail = (
            [word._replace(start=max(word.start - frame, 0), end=max(word.end - frame, 0)) for word in words]
            for words in (self.committed[count:], self.tail)
        )
        return gone

    def guess(self, prompt: list[int], language: str, is_final: bool) -> Steps[None]:
        """Replace the tail. Once a word is committed, the prompt and language must stay until a restart."""
        window, anchors = self._window, self.committed[-_ANCHORS:]
        known = len(pieces_of(anchors))
        first = max(anchors[0].start - _LEAD, 0) if anchors else 0
        watches = not is_final and window.encoded - first <= _LONGEST_WATCHED
        horizon = Horizon(first, max(window.encoded - _HORIZON, first)) if watches else None
        found = yield from self._search(self._vocabulary.opening(prompt, language), language, known, horizon)
        self.has_looped = found.has_looped
        attention = yield self._recognizer.align(Align(window.state, found.queries, first))
        starts = [min(first + each, window.encoded) for each in piece_starts(attention)[known:]]
        self.tail = [
            self._word(found.pieces[span], starts[span.start :], found.probabilities[span])
            for span in self._vocabulary.word_spans(found.pieces, language)
        ]
        while self.tail and self._is_invented(self.tail[-1]):
            del self.tail[-1]

    def _search(self, opening: list[int], language: str, known: int, horizon: Horizon | None) -> Steps[Found]:
        state, committed = self._window.state, pieces_of(self.committed)
        text = opening + committed
        is_early = len(self.committed) <= _EARLY_WORDS
        kept = 0 if is_early else max(min(len(self._slots), len(text) - max(known + 1, _REVISED_PIECES)), 0)
        slots = self._slots[:kept] + state.new_slots(len(text) - kept)
        fixed = Branch(slots, text[kept:], [*[Mask.TEXT] * known, self._vocabulary.word_start_mask(language)])
        unwritten = self._window.encoded - self.committed_end
        # A restart may add the piece that opens a prompt.
        room = max(self._recognizer.network.config.longest_text - 1 - len(text), 0)
        search = Search(
            self._recognizer, state, committed, min(4 + int(unwritten / _FRAMES_A_PIECE), room), horizon
        )
        found = yield from search.run(fixed, pieces_of(self.tail))
        self._slots = found.slots
        state.keep_only(found.slots)
        return found

    def _word(self, pieces: list[int], starts: list[int], probabilities: list[float]) -> Guessed:
        decode, spoken = self._vocabulary.decode, len(pieces)
        # Punctuation is aligned with the silence after its word.
        while spoken > 1 and not any(x.isalnum() or x == _BROKEN for x in decode([pieces[spoken - 1]])):
            spoken -= 1
        start, end = self._window.without_silence(starts[0], starts[spoken])
        text = decode(pieces).replace(_BROKEN, "")
        return Guessed(text, pieces, start, end, probabilities, math.prod(probabilities[:spoken]))

    def _is_invented(self, word: Guessed) -> bool:
        is_spelled = any(map(str.isalnum, word.text))
        return not is_spelled or word.start >= min(self._window.speech_end + 5, self._window.encoded)
