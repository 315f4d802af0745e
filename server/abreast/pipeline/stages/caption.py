"""Passes a segment's words through as they are."""

from collections.abc import Sequence
from copy import deepcopy

from abreast.pipeline.chain import Chain, Events, Stage
from abreast.pipeline.events import Segment
from abreast.pipeline.resume import Committed
from abreast.pipeline.stages.commit import Commit
from abreast.text.segmenting.segmenter import Read
from abreast.text.warnings import WarningCode, check_source
from abreast.text.words import join_words
from abreast_models.config import LanguagePair
from abreast_models.tags import is_same_language


class CaptionStage(Stage[Read, Commit]):
    """It stands in for a `Translation` where the two languages are one, or where no model could be had."""

    writer = None

    def __init__(self, pair: LanguagePair, warn: bool, committed: Sequence[Committed] = ()) -> None:
        self._pair, self._warn = pair, warn
        self._words: list[str] = []
        self._text = "".join(delta.text for delta in committed)
        self._delays = [delta.read for delta in committed for _ in delta.text.split() or [""]]
        self._covered = committed[-1].read if committed else 0
        """How many words the committed text stands for."""

    @property
    def chain(self) -> Chain[Read, Commit]:
        return Chain(self)

    def take(self, event: Read) -> Events[Commit]:
        delta, segment = "", None
        if event.word:
            self._words.append(event.word)
            if len(self._words) > self._covered:
                delta = join_words([".", event.word])[1:] if self._text else str(event.word)
                self._text += delta
                self._delays.append(len(self._words) + event.held)
        length = len(self._words)
        if event.end:
            delays = tuple(min(delay, length) for delay in self._delays)
            source = join_words(self._words)
            segment = Segment(0, 0, source, self._text, event.end, delays, length, warnings=self._warnings())
        yield Commit(delta, length, segment)

    def branch(self) -> "CaptionStage":
        return deepcopy(self)

    def _warnings(self) -> tuple[WarningCode, ...]:
        if not is_same_language(self._pair.source, self._pair.target):
            return ("untranslated",)
        return tuple(check_source(self._words, self._pair.source)) if self._warn else ()
