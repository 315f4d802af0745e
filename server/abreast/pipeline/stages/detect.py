"""Holds a segment's first words back until they show its language."""

from dataclasses import replace

from abreast.pipeline.chain import Stage
from abreast.pipeline.detection import Detector
from abreast.pipeline.stages.segment import StreamRead
from abreast.scheduling.tasks import Events
from abreast.text.words import Attached, join_words

# Chosen on FLORES dev. It takes more evidence to leave the last segment's language than to stay in it.
_MARGIN_TO_STAY = 8.0
_MARGIN_TO_CHANGE = 12.0
_FEWEST_WORDS = 3
_MOST_WORDS = 12


class DetectStage(Stage[StreamRead, StreamRead]):
    def __init__(self, detector: Detector, language: str) -> None:
        self._detector = detector
        self.language = language or detector.expected
        """The open segment's, or else the one that is expected next."""
        self._held: list[StreamRead] = []
        self._is_decided = False

    def take(self, event: StreamRead) -> Events[StreamRead]:
        self._held.append(event)
        if not (self._is_decided or self._decide(is_last=bool(event.read.end))):
            return
        held, self._held, self._is_decided = self._held, [], not event.read.end
        language = self.language
        if event.read.end:
            self.language = self._detector.expected_after(language, event.read.end)
        for place, each in enumerate(held, 1):
            later = sum(other.read.word is not None for other in held[place:])
            yield each._replace(
                read=replace(each.read, held=later),
                arrived_at=event.arrived_at,
                resume=each.resume and replace(each.resume, language=self.language),
                language=language,
            )

    def _decide(self, is_last: bool) -> bool:
        words = [each.read.word for each in self._held if each.read.word]
        length = sum(0.5 if isinstance(word, Attached) else 1 for word in words)
        if length < _FEWEST_WORDS and not is_last:
            return False
        guess = self._detector.guess(join_words(words), self.language)
        needed = _MARGIN_TO_STAY if guess.language == self.language else _MARGIN_TO_CHANGE
        if is_decided := is_last or length >= _MOST_WORDS or guess.margin >= needed:
            self.language = guess.language
        return is_decided
