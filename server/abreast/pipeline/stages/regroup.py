"""Puts characters together into a model's words, for a source whose language was not known in advance."""

from copy import copy

from abreast.pipeline.chain import Stage
from abreast.scheduling.tasks import Events
from abreast.text.segmenting.segmenter import Read
from abreast.text.words import Attached, WordSplitter


class RegroupStage(Stage[Read, Read]):
    def __init__(self, splitter: WordSplitter) -> None:
        self._splitter, self._is_begun = splitter, False

    def take(self, event: Read) -> Events[Read]:
        space = "" if self._is_begun and isinstance(event.word, Attached) else " "
        self._is_begun = True
        words = self._splitter.add_text(space + (event.word or ""), final=bool(event.end))
        last = words.pop() if words and event.word and event.end else None
        for word in words:
            yield Read(word, held=event.held)
        if event.end:
            yield Read(last, event.end)

    def fork(self) -> "RegroupStage":
        twin = copy(self)
        twin._splitter = copy(self._splitter)
        return twin
