"""Gives a talk's sentences times at which they can be read."""

from collections.abc import Sequence

from abreast.text.formats.subtitling import READING_SPEED, SHORTEST_SECONDS
from abreast.text.formats.timed import Sentence, TimedWord

_FASTEST_SPEECH = 2.5 * READING_SPEED
"""Letters a second. Words that came faster were pasted, or held up on their way."""
_LONGEST_LEAD = 24 * 3600
"""A clock that starts later than this does not count from the talk's start. It may be Unix time."""


class SentencePacer:
    """Takes sentences in order. None that it gives out overlaps the last."""

    def __init__(self) -> None:
        self._zero: float | None = None
        self._free_from = 0.0

    def pace(self, text: str, times: Sequence[tuple[float, float]] = (), source: str = "") -> Sentence:
        """`times` are those of the words of `source`. `text` may be their translation."""
        if not times:
            return self._at_reading_speed(text, self._free_from)
        if self._zero is None:
            self._zero = times[0][0] if times[0][0] > _LONGEST_LEAD else 0
        times = [(start - self._zero, end - self._zero) for start, end in times]
        end, least = max(end for _, end in times), len(text) / _FASTEST_SPEECH
        if end - max(times[0][0], self._free_from) < least:
            return self._at_reading_speed(text, end)
        spoken, words = [], source.split()
        if len(words) != len(times):  # It was corrected, or has no spaces.
            words = ["."] * len(times)
        for word, (word_start, word_end) in zip(words, times, strict=True):
            start = max(word_start, self._free_from)
            # Words that are timed by their arrival have no length.
            self._free_from = word_end if word_end > start else start + least / len(times)
            spoken.append(TimedWord(word, start, self._free_from))
        return Sentence(text, spoken[0].start, spoken[-1].end, spoken)

    def _at_reading_speed(self, text: str, arrived: float) -> Sentence:
        """It was said before it arrived, so it takes up the silence before it first."""
        wanted = max(len(text) / READING_SPEED, SHORTEST_SECONDS)
        start = max(arrived - wanted, self._free_from)
        self._free_from = max(arrived, start + max(wanted * 3 / 4, SHORTEST_SECONDS))
        return Sentence(text, start, self._free_from)
