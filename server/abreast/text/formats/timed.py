"""Text with the times when it was said, and its sentences."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from abreast.text.segmenting.segmenter import Segmenter

LONGEST_PAUSE = 3.0
"""In seconds. A longer silence ends a sentence, and is never spanned by a cue."""
_LONG_SENTENCE = 60
"""In words. Without punctuation, a sentence ends at the first likely place after so many."""


class TimedWord(NamedTuple):
    text: str
    """With the space before it, if it has one."""
    start: float
    end: float


class Sentence(NamedTuple):
    text: str
    start: float
    end: float
    spoken: Sequence[TimedWord] = ()
    """The words that were said, if their times are known. `text` may be their translation."""


def sentences_of(words: Iterable[TimedWord], language: str) -> list[Sentence]:
    return [
        Sentence("".join(word.text for word in spoken).strip(), spoken[0].start, spoken[-1].end, spoken)
        for run in _between_pauses(word for word in words if word.text.strip())
        for spoken in _cut(run, language)
    ]


def _between_pauses(words: Iterable[TimedWord]) -> Iterator[list[TimedWord]]:
    run: list[TimedWord] = []
    for word in words:
        if run and word.start - run[-1].end > LONGEST_PAUSE:
            yield run
            run = []
        run.append(word)
    if run:
        yield run


def _cut(words: list[TimedWord], language: str) -> Iterator[list[TimedWord]]:
    segmenter = Segmenter("auto", _LONG_SENTENCE, lambda word: 1, language=language)
    segments = list(segmenter.split([word.text.strip() for word in words]))
    ends = accumulate(sum(read.word is not None for read in reads) for reads in segments)
    start = 0
    for reads, end in zip(segments, ends, strict=True):
        if reads[-1].end != "length" or end - start >= _LONG_SENTENCE:
            yield words[start:end]
            start = end
