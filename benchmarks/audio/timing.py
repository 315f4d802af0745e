"""How long after a word was said it was heard, and translated."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import abreast
import abreast_client

Timeline = Sequence[tuple[float, object]]
"""A stream's events, each with the second of its sound at which it came."""


class Delay(NamedTuple):
    said_at: float
    seconds: float


def heard_delays(timeline: Timeline) -> list[Delay]:
    """A word's end is where the recognizer puts it."""
    return [
        Delay(word.end, at - word.end)
        for at, event in timeline
        if isinstance(event, abreast.Heard | abreast_client.Heard)
        for word in event.words
    ]


def translation_delays(timeline: Timeline, word_ends: Iterable[float]) -> Iterator[Delay]:
    """A word a third of the way through its segment is translated once a third of the text has come."""
    ends, deltas = iter(word_ends), list[tuple[float, int]]()
    for at, event in timeline:
        if isinstance(event, abreast.Delta | abreast_client.Delta):
            deltas.append((at, len(event.text)))
        elif isinstance(event, abreast.Segment | abreast_client.Segment):
            lengths, count = list(accumulate(length for _, length in deltas)), len(event.source.split())
            for place, end in zip(range(1, count + 1), ends, strict=False):
                came_at, _ = deltas[bisect_left(lengths, lengths[-1] * place / count)]
                yield Delay(end, came_at - end)
            deltas = []


def written_words(timeline: Timeline, by_character: bool = False) -> Iterator[tuple[str, float]]:
    """Each committed word, with the time at which its last character came."""
    text, times = "", list[float]()
    for at, event in timeline:
        if isinstance(event, abreast.Delta | abreast_client.Delta):
            text, times = text + event.text, times + [at] * len(event.text)
        elif isinstance(event, abreast.Segment | abreast_client.Segment):
            for word in re.finditer(r"\S" if by_character else r"\S+", text):
                yield word[0], times[word.end() - 1]
            text, times = "", []


def corrected_texts(timeline: Timeline) -> list[str]:
    """Each segment's text, as its last correction leaves it."""
    kinds = abreast.Segment | abreast.Correction | abreast_client.Segment | abreast_client.Correction
    return list({event.segment: event.text for _, event in timeline if isinstance(event, kinds)}.values())
