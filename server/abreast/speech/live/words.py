"""The words that have been heard, until their segment is finished. A resumed stream starts from them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate
from time import perf_counter

from abreast.pipeline.events import Delta
from abreast.pipeline.resume import Committed, OpenInput, Resume
from abreast.text.formats.timed import TimedWord
from abreast.text.words import Attached, WordSplitter


def as_inputs(words: Sequence[TimedWord], language: str, splitter: WordSplitter) -> Iterator[OpenInput]:
    """Where a language has no spaces, the translation model's words are not the recognizer's."""
    text = "".join(word.text for word in words)
    owners = [word for word in words for character in word.text if not character.isspace()]
    first = 0
    for each in splitter.split(text, attached=True):
        start, end, first = owners[first].start, owners[first + len(each) - 1].end, first + len(each)
        yield OpenInput(str(each), start, end, language, isinstance(each, Attached))


class OpenWords:
    def __init__(self, resume: Resume) -> None:
        self.segment, self.offset = resume.point.segment, resume.point.offset
        """How many segments are finished, and how many words they have."""
        self.inputs: list[OpenInput] = []
        self._arrivals: list[float | None] = []
        self.committed = list(resume.deltas)
        """The open segment's deltas."""
        self._sent_at = [0.0] * len(self.committed)
        for each in resume.point.sound.inputs if resume.point.sound else ():
            self.add(each, None)

    @property
    def words(self) -> list[OpenInput]:
        return [each for each in self.inputs if each.word]

    def add(self, new: OpenInput, arrived_at: float | None) -> None:
        """`arrived_at` is when a live speaker's sound of the word came."""
        self.inputs.append(new)
        if new.word:
            self._arrivals.append(arrived_at)

    def note_delta(self, delta: Delta) -> None:
        self.committed.append(Committed(delta.text, delta.read))
        self._sent_at.append(perf_counter())

    def finish_segment(self, count: int) -> tuple[float, ...]:
        """Returns, for each live one of its `count` words, the seconds from its sound to its translation."""
        places = [place for place, each in enumerate(self.inputs) if each.word][:count]
        delays = tuple(self._delays(count))
        del self.inputs[: places[-1] + 1], self._arrivals[:count]
        self.segment, self.offset = self.segment + 1, self.offset + count
        self.committed, self._sent_at = [], []
        return delays

    def finish_flush(self) -> None:
        del self.inputs[: next((count for count, each in enumerate(self.inputs, 1) if each.answer), 0)]

    def _delays(self, count: int) -> Iterator[float]:
        """A word a third of the way through the source is translated once a third of the text is sent."""
        lengths = list(accumulate(len(each.text) for each in self.committed))
        for place, arrived_at in enumerate(self._arrivals[:count], 1):
            if arrived_at and lengths:
                yield max(self._sent_at[bisect_left(lengths, lengths[-1] * place / count)] - arrived_at, 0)
