"""Translates a sentence again in lower case, if the model took it for a title and copied it."""

from abreast.decoding.interface import Backend
from abreast.pipeline.chain import Stage
from abreast.pipeline.stages.protect import Protected, TranslateWhole
from abreast.pipeline.stages.restore import Restored
from abreast.pipeline.stages.target_text import TargetText
from abreast.scheduling.tasks import Events
from abreast.text.segmenting.segmenter import Read

_TITLE_WORDS = 4
_MOST_GROWTH = 1.5


class RetryStage(Stage[Restored, Restored]):
    def __init__(self, backend: Backend, translate: TranslateWhole) -> None:
        self._able, self._translate = backend.capabilities, translate

    def take(self, event: Restored) -> Events[Restored]:
        (protected, target), words = event, event.protected.source
        may_retry = protected.read.end and self._able.habits.copies_titles and not target.is_begun
        if may_retry and self._is_copy(protected, target.text):
            reads = [*(Read(word.lower()) for word in words[:-1]), Read(words[-1], "client")]
            text = yield from self._translate(reads)
            if len(text.split()) <= _MOST_GROWTH * len(words) + 1:  # Or it has made a sentence up.
                event = event._replace(target=TargetText())
                event.target.add(text[0].upper() + text[1:], len(words))
        yield event

    def _is_copy(self, protected: Protected, text: str) -> bool:
        """Whether `text` repeats a sentence of common words, or a short one's first word."""
        words = protected.source
        source, first, rarity = " ".join(words), words[0], self._able.lexicon.rarity
        return (
            len(words) > 1
            and (text == source or (len(words) <= _TITLE_WORDS and len(first) > 2 and text.startswith(first)))
            and source == " ".join(protected.shown) == source.capitalize()
            and rarity(first.lower()) < rarity(first)
        )
