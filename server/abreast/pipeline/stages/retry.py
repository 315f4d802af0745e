"""Translates a short text again in another form, if the model took it for a title and copied or cut it."""

from collections.abc import Sequence

from abreast.decoding.interface import Backend
from abreast.pipeline.chain import Stage
from abreast.pipeline.stages.protect import TranslateWhole
from abreast.pipeline.stages.restore import Restored
from abreast.pipeline.stages.target_text import TargetText
from abreast.scheduling.tasks import Events, Steps
from abreast.text.segmenting.segmenter import Read
from abreast.text.segmenting.sentences import is_heading
from abreast.text.warnings import length_of

_TITLE_WORDS = 4
_MOST_GROWTH = 1.5
_SHORTEST_SHARE = 2 / 3


class RetryStage(Stage[Restored, Restored]):
    def __init__(self, backend: Backend, translate: TranslateWhole) -> None:
        self._able, self._translate = backend.capabilities, translate

    def take(self, event: Restored) -> Events[Restored]:
        protected, target = event
        may_retry = protected.read.end and self._able.habits.copies_titles and not target.is_begun
        # The words are translated as they were shown, so nothing may have been hidden.
        words = protected.shown
        may_retry = may_retry and " ".join(protected.source).lower() == " ".join(words).lower()
        if may_retry and (text := (yield from self._retry(words, target.text))):
            event = event._replace(target=TargetText())
            event.target.add(text[0].upper() + text[1:], len(words))
        yield event

    def _retry(self, words: Sequence[str], text: str) -> Steps[str]:
        """A better text, or none. One that has grown too much is made up."""
        if self._is_copy(words, text):
            text = yield from self._translate([Read(words[0].lower()), *_ended(words[1:])])
            return text if len(text.split()) <= _MOST_GROWTH * len(words) + 1 else ""
        if len(words) > 2 and is_heading(words) and _growth(words, text) < _SHORTEST_SHARE:
            text = yield from self._translate(_ended([*words[:-1], f"{words[-1]}."]))
            return text.removesuffix(".") if _SHORTEST_SHARE <= _growth(words, text) <= _MOST_GROWTH else ""
        return ""

    def _is_copy(self, words: Sequence[str], text: str) -> bool:
        """Whether `text` repeats a sentence of common words, or a short one's first word."""
        if len(words) < 2:
            return False
        source, first, rarity = " ".join(words), words[0], self._able.lexicon.rarity
        return (
            (text == source or (len(words) <= _TITLE_WORDS and len(first) > 2 and text.startswith(first)))
            and source == source.capitalize()
            and rarity(first.lower()) < rarity(first)
        )


def _growth(words: Sequence[str], text: str) -> float:
    """A word that is written again says nothing more."""
    return length_of(list(dict.fromkeys(text.split()))) / length_of(list(dict.fromkeys(words)))


def _ended(words: Sequence[str]) -> list[Read]:
    return [*map(Read, words[:-1]), Read(words[-1], "client")]
