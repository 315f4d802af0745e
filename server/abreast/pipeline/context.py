"""What a model is told of the segments before its own: their sources, and their live translations."""

from collections.abc import Collection, Container, Iterable

from abreast.pipeline.events import Segment
from abreast.pipeline.resume import MOST_CONTEXT_CHARACTERS, Remembered
from abreast.pipeline.route import Route

Earlier = tuple[tuple[str, str], ...]


def as_context(segments: Iterable[Segment]) -> Earlier:
    """A very long one is left out, since every point to resume from would have to carry it."""
    pairs = ((each.source, each.text) for each in segments)
    return tuple(pair for pair in pairs if max(map(len, pair)) <= MOST_CONTEXT_CHARACTERS)


class RecentSegments:
    """A stream's, in all its languages. Any of its tasks may use it."""

    def __init__(self, resumed: Iterable[Remembered]) -> None:
        self._segments = {(each.target, each.segment): each for each in resumed}

    def add(self, route: Route, segment: Segment) -> None:
        pair, number = route.pair, segment.segment
        for source, text in as_context([segment]) if route.context_segments else ():
            until = number + route.context_segments
            self._segments[pair.target, number] = Remembered(
                number, until, pair.source, pair.target, source, text
            )

    def before(self, route: Route, number: int) -> Earlier:
        """With `source=auto`, only those in the same language."""
        pair, numbers = route.pair, range(number - route.context_segments, number)
        found = (self._segments.get((pair.target, each)) for each in numbers)
        return tuple((each.source, each.text) for each in found if each and each.language == pair.source)

    def forget(self, numbers: Container[int]) -> None:
        for key, each in self._segments.copy().items():
            if each.segment in numbers:
                self._segments.pop(key, None)

    def needed(self, next_segment: int, unfinished: Collection[int]) -> tuple[Remembered, ...]:
        """What a stream that resumes must know for these segments. Older ones are forgotten."""
        found = []
        for key, each in self._segments.copy().items():
            if any(each.segment < number <= each.until for number in (next_segment, *unfinished)):
                found.append(each)
            elif each.segment < next_segment:
                self._segments.pop(key, None)
        return tuple(found)
