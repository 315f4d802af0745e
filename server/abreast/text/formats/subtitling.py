"""Makes readable subtitles from timed sentences."""

import math
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

from abreast.text.formats.timed import LONGEST_PAUSE, Sentence, TimedWord
from abreast.text.words import count_characters
from abreast_models.tokenizer import UNSPACED

LINE_WIDTH = 42
"""In Latin letters. A Chinese, Japanese or Korean character counts as two."""
SHORTEST_SECONDS, LONGEST_SECONDS = 1.0, 7.0
READING_SPEED = 15
"""Letters a second. A cue stays after its last word to allow for this, unless the next one is due."""
_LEAST_SECONDS = 0.3
"""Even where the times leave no room, a cue is shown for so long, and the next one waits."""

_UNSPACED_LETTER = rf"(?={UNSPACED.pattern})\X"
_TOKEN = regex.compile(
    rf"(\s*)((?:[\p{{Ps}}\p{{Pi}}]*{_UNSPACED_LETTER}|(?:(?!{UNSPACED.pattern})(?=\S)\X){{1,20}})"
    r"(?:[、。，！？：；\p{Pe}]|\s[!?:;»](?!\S))*|\S)"
)
"""A word, a character of a script without spaces, or part of a long word, with its punctuation."""
_CLAUSE_ENDS = tuple(",;:.!?…–—、。，！？：；،؛")


class Cue(NamedTuple):
    start: float
    end: float
    lines: tuple[str, ...]


class _TimedToken(NamedTuple):
    text: str
    """With the space before it, if it has one."""
    start: float
    end: float
    ends_sentence: bool


def make_cues(sentences: Iterable[Sentence], earlier: Sequence[Cue] = ()) -> list[Cue]:
    """At most two lines each, in order and without overlap, after the `earlier`. All of the text is kept."""
    tokens = [token for each in sorted(sentences, key=lambda each: each.start) for token in _tokens(each)]
    layout, cues, shown_until = _Layout(tokens), list(earlier), 0.0
    if cues:
        last = cues[-1]
        shown_until = min(last.end, round(max(layout.start_of(0), last.start + SHORTEST_SECONDS), 3))
        cues[-1] = last._replace(end=shown_until)
    for first, end in layout.cheapest_cuts():
        start = max(tokens[first].start, shown_until)
        reading = max(layout.width(first, end) / READING_SPEED, SHORTEST_SECONDS)
        stop = min(max(tokens[end - 1].end, start + reading), start + LONGEST_SECONDS, layout.start_of(end))
        shown_until = max(stop, start + _LEAST_SECONDS)
        cues.append(Cue(round(start, 3), round(shown_until, 3), layout.lines(first, end)))
    return cues


def wrapped(text: str, width: int = LINE_WIDTH) -> list[str]:
    """Each line is filled, so words that are added never move those before them."""
    lines: list[str] = []
    room = 0
    for space, token in _TOKEN.findall(" ".join(text.split())):
        if (room := room - _width(space + token)) < 0 or not lines:
            lines.append(token)
            room = width - _width(token)
        else:
            lines[-1] += space + token
    return lines


def _tokens(sentence: Sentence) -> Iterator[_TimedToken]:
    """A token is timed by the words that are as far into the spoken sentence as it is into the text."""
    text = " ".join(sentence.text.split())
    spoken = [word for word in sentence.spoken if word.text.strip()] or [TimedWord(".", *sentence[1:3])]
    places = [0, *accumulate(count_characters(word.text) for word in spoken)]
    done, size = 0, count_characters(text)

    def time_at(place: float, index: int) -> float:
        share = (place - places[index]) / (places[index + 1] - places[index])
        return spoken[index].start + share * (spoken[index].end - spoken[index].start)

    for match in _TOKEN.finditer(text):
        first, last = done * places[-1] / size, (done + count_characters(match[2])) * places[-1] / size
        start = time_at(first, opening := bisect_right(places, first) - 1)
        end = time_at(last, closing := bisect_left(places, last) - 1)
        if spoken[closing].start - spoken[opening].end > LONGEST_PAUSE:  # It belongs to one side of a pause.
            end = spoken[opening].end
        is_spaced = bool(match[1]) if done else not UNSPACED.match(text)
        done += count_characters(match[2])
        yield _TimedToken(" " * is_spaced + match[2], start, end, done == size)


class _Layout:
    """Chooses where cues and lines end, by the lowest sum of costs. A place is a token's index."""

    def __init__(self, tokens: Sequence[_TimedToken]) -> None:
        self._tokens = tokens
        self._offsets = [0, *accumulate(_width(token.text) for token in tokens)]
        self._break_costs = [0, *map(_break_cost, tokens, tokens[1:]), 0]

    def width(self, first: int, end: int) -> int:
        return self._offsets[end] - self._offsets[first] - self._tokens[first].text.startswith(" ")

    def start_of(self, place: int) -> float:
        return self._tokens[place].start if place < len(self._tokens) else math.inf

    def cheapest_cuts(self) -> list[tuple[int, int]]:
        best = [(0.0, 0)] + [(math.inf, 0)] * len(self._tokens)
        for first in range(len(self._tokens)):
            for end, cost in self._possible_cues(first):
                best[end] = min(best[end], (best[first][0] + cost, first))
        cuts, end = [], len(self._tokens)
        while end:
            cuts.append((best[end][1], end))
            end = best[end][1]
        return cuts[::-1]

    def lines(self, first: int, end: int) -> tuple[str, ...]:
        def cost(cut: int) -> float:
            return self._break_costs[cut] + abs(self.width(first, cut) - self.width(cut, end)) / 10

        spans = [(first, end)]
        if end > (line_end := self._line_end(first)):
            cut = min((at for at in range(first + 1, line_end + 1) if self._line_end(at) >= end), key=cost)
            spans = [(first, cut), (cut, end)]
        return tuple("".join(each.text for each in self._tokens[a:b]).strip() for a, b in spans)

    def _line_end(self, first: int) -> int:
        """The furthest that a line from here can reach."""
        if first == len(self._tokens):
            return first
        limit = self._offsets[first] + self._tokens[first].text.startswith(" ") + LINE_WIDTH
        return min(max(bisect_right(self._offsets, limit) - 1, first + 1), first + LINE_WIDTH)

    def _possible_cues(self, first: int) -> Iterator[tuple[int, float]]:
        tokens, start, inside = self._tokens, self._tokens[first].start, 0.0
        opens_sentence = not first or tokens[first - 1].ends_sentence
        for end in range(first + 1, self._line_end(self._line_end(first)) + 1):
            last = tokens[end - 1]
            if end > first + 1:
                pause = last.start - tokens[end - 2].end
                if last.end - start > LONGEST_SECONDS or pause > LONGEST_PAUSE:
                    return
                inside += 3 * tokens[end - 2].ends_sentence + 4 * max(pause - 0.5, 0)
            hurry = 20 * max(SHORTEST_SECONDS - max(self.start_of(end) - start, 0), 0)
            is_whole = opens_sentence and last.ends_sentence
            stub = 0 if is_whole else 4 * (1 - self.width(first, end) / (2 * LINE_WIDTH)) ** 2
            yield end, 1 + inside + hurry + stub + self._break_costs[end]


def _break_cost(before: _TimedToken, after: _TimedToken) -> float:
    if before.ends_sentence:
        return 0
    if before.text.endswith(_CLAUSE_ENDS):
        return 0.5
    if UNSPACED.search(before.text[-1] + after.text[0]):
        return 3
    if not after.text.startswith(" "):  # Inside a long word.
        return 1000
    # A short word is often an article or a preposition, and belongs with the next.
    return 5 if len(before.text.strip()) <= 3 else 3


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.category(each) in ("Mn", "Cf") else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    )
