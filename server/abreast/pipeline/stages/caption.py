"""Passes a segment's words through as they are."""

from collections.abc import Sequence
from copy import copy
from typing import Self

from abreast.pipeline.chain import Stage
from abreast.pipeline.events import Segment
from abreast.pipeline.resume import Committed
from abreast.pipeline.route import Route
from abreast.pipeline.stages.commit import Commit
from abreast.scheduling.tasks import Events
from abreast.text.segmenting.segmenter import Read
from abreast.text.warnings import WarningCode, check_source
from abreast.text.words import join_words


class CaptionStage(Stage[Read, Commit]):
    """For a route without a model. If its languages differ, it writes nothing, and says so."""

    def __init__(self, route: Route, warn: bool, committed: Sequence[Committed]) -> None:
        self._route, self._warn = route, warn
        self._words: list[str] = []
        self._text = "".join(delta.text for delta in committed)
        self._delays = [delta.read for delta in committed for _ in delta.text.split() or [""]]
        self._covered = committed[-1].read if committed else 0
        """How many words the committed text stands for."""

    def take(self, event: Read) -> Events[Commit]:
        delta, segment = "", None
        if event.word:
            self._words.append(event.word)
            if len(self._words) > self._covered and not self._route.problem:
                delta = join_words([".", event.word])[1:] if self._text else str(event.word)
                self._text += delta
                self._delays.append(len(self._words) + event.held)
        length = len(self._words)
        if event.end:
            delays = tuple(min(delay, length) for delay in self._delays)
            source = join_words(self._words)
            segment = Segment(0, 0, source, self._text, event.end, delays, length, warnings=self._warnings())
        yield Commit(delta, length, segment)

    def fork(self) -> Self:
        twin = copy(self)
        twin._words, twin._delays = self._words.copy(), self._delays.copy()
        return twin

    def _warnings(self) -> tuple[WarningCode, ...]:
        if self._route.problem:
            return ("untranslated",)
        return tuple(check_source(self._words, self._route.pair.source)) if self._warn else ()
