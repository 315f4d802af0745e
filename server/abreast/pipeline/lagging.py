"""Keeps the segments that slower languages lack or second looks need, so that the speaker need not wait."""

from collections.abc import Container, Iterator
from dataclasses import replace
from time import perf_counter

from abreast.pipeline.resume import Lagging, LaggingWord, ResumePoint
from abreast.pipeline.stages.segment import StreamRead
from abreast.text.segmenting.segmenter import Read
from abreast.text.words import Attached


class LaggingSegments:
    """They go into each point to resume from, since a replay from there would not give them again."""

    def __init__(self, start: ResumePoint) -> None:
        self._segments = {each.segment: each for each in (*start.unreviewed, *start.lagging)}
        self._open: list[Read] = []

    def note(self, placed: StreamRead) -> None:
        read = placed.read
        self._open += [read] if read.word else []
        if read.end:
            words = tuple(
                LaggingWord(str(each.word), isinstance(each.word, Attached), each.held, said)
                for each, said in zip(self._open, placed.said, strict=True)
            )
            self._open = []
            self._segments[placed.segment] = Lagging(
                placed.segment, placed.offset, words, read.end, not read.word, read.implied, placed.language
            )

    def added_to(self, point: ResumePoint, slowest: int, looked_at: Container[int]) -> ResumePoint:
        """Every language has sent those before `slowest`. They are forgotten, unless they await a look."""
        lagging, unreviewed = [], []
        for number, each in self._segments.copy().items():
            if number >= point.segment:
                break
            if number >= slowest:
                lagging.append(each)
            elif number in looked_at:
                unreviewed.append(each._replace(words=tuple(x._replace(said=None) for x in each.words)))
            else:
                del self._segments[number]
        return replace(point, lagging=tuple(lagging), unreviewed=tuple(unreviewed))


def reads_of(lagging: Lagging) -> Iterator[StreamRead]:
    reads = [Read(Attached(x.text) if x.is_attached else x.text, held=x.held) for x in lagging.words]
    last = Read(None) if lagging.ends_alone else reads.pop()
    said = tuple(word.said for word in lagging.words if word.said)
    for read in [*reads, Read(last.word, lagging.reason, last.held, lagging.is_implied)]:
        yield StreamRead(read, lagging.segment, lagging.offset, perf_counter(), None, lagging.language, said)
