"""Keeps the segments that a channel's slower languages lack, so that the speaker need not wait for them."""

from collections import deque
from collections.abc import Iterable, Iterator
from time import perf_counter

from abreast.pipeline.resume import Lagging, LaggingWord
from abreast.pipeline.stages.segment import StreamRead
from abreast.text.segmenting.segmenter import Read
from abreast.text.words import Attached


class LaggingSegments:
    """They go into each point to resume from, since a replay from there would not give them again."""

    def __init__(self, resumed: Iterable[Lagging]) -> None:
        self._segments = deque(resumed)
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
            self._segments.append(
                Lagging(
                    placed.segment,
                    placed.offset,
                    words,
                    read.end,
                    not read.word,
                    read.implied,
                    placed.language,
                )
            )

    def between(self, first: int, end: int) -> tuple[Lagging, ...]:
        """Those that are numbered so. The ones before `first` are forgotten."""
        while self._segments and self._segments[0].segment < min(first, end):
            self._segments.popleft()
        return tuple(each for each in self._segments.copy() if each.segment < end)


def reads_of(lagging: Lagging) -> Iterator[StreamRead]:
    reads = [Read(Attached(x.text) if x.is_attached else x.text, held=x.held) for x in lagging.words]
    last = Read(None) if lagging.ends_alone else reads.pop()
    said = tuple(word.said for word in lagging.words)
    for read in [*reads, Read(last.word, lagging.reason, last.held, lagging.is_implied)]:
        yield StreamRead(read, lagging.segment, lagging.offset, perf_counter(), None, lagging.language, said)
