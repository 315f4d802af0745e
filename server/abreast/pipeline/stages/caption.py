"""Passes a segment's words through as they are."""

from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Self

from abreast.pipeline.chain import Stage
from abreast.pipeline.resume import Committed
from abreast.pipeline.route import Route
from abreast.pipeline.stages.commit import Commit
from abreast.pipeline.stages.target_text import TargetText
from abreast.scheduling.tasks import Events
from abreast.text.segmenting.segmenter import Read
from abreast.text.warnings import WarningCode, check_source
from abreast.text.words import Attached


class CaptionStage(Stage[Read, Commit]):
    """For a route without a model. If its languages differ, it writes nothing, and says so."""

    def __init__(self, route: Route, warn: bool, committed: Sequence[Committed]) -> None:
        self._route, self._warn = route, warn
        self._words: list[str] = []
        self._target = TargetText()
        for delta in committed:
            self._target.add_delivered(delta.text, delta.read)
        self._covered = committed[-1].read if committed else 0
        """How many words the committed text stands for."""

    def take(self, event: Read) -> Events[Commit]:
        words, target, segment = self._words, self._target, None
        if word := event.word:
            words.append(word)
            if len(words) > self._covered and not self._route.problem:
                target.add(word, len(words) + event.held, attached=isinstance(word, Attached))
        if event.end:
            segment = target.as_segment(words, event.end, self._warnings())
        yield Commit(target.take_delta(), len(words), segment)

    def fork(self) -> Self:
        twin = copy(self)
        twin._words, twin._target = self._words.copy(), deepcopy(self._target)
        return twin

    def _warnings(self) -> tuple[WarningCode, ...]:
        if self._route.problem:
            return ("untranslated",)
        return tuple(check_source(self._words, self._route.pair.source)) if self._warn else ()
