"""Turns the model's words into the segment's text, putting back what was hidden from the model."""

import re
from copy import copy, deepcopy
from typing import NamedTuple, Self

from abreast.decoding.interface import Backend
from abreast.pipeline.chain import Stage
from abreast.pipeline.stages.decode import Adopted, Decoded
from abreast.pipeline.stages.protect import Protected
from abreast.pipeline.stages.target_text import TargetText
from abreast.scheduling.tasks import Events
from abreast.text.words import Attached, join_words

_DASHES = ("-", "–", "—")
_OPENING_DASH = re.compile(r"^[-–—]+(?![-–—\d])")
"""Alone, or attached to a word. Before a digit it is a minus."""


class Restored(NamedTuple):
    """The segment so far, after one read."""

    protected: Protected
    target: TargetText


class RestoreStage(Stage[Decoded, Restored]):
    _protected: Protected

    def __init__(self, backend: Backend) -> None:
        self._invents_dash = backend.capabilities.habits.invents_opening_dash
        self._lexicon = backend.capabilities.lexicon
        self._target, self._has_written = TargetText(), False

    def take(self, event: Decoded) -> Events[Restored]:
        if isinstance(event, str):
            self._add(event)
        elif isinstance(event, Protected):
            self._protected = event
        elif isinstance(event, Adopted):
            self._has_written = True
            for delta in event.committed:
                self._target.add_delivered(delta.text, min(delta.read, len(self._protected.source)))
        else:
            if event.end:
                self._finish()
            yield Restored(self._protected, self._target)

    def fork(self) -> Self:
        twin = copy(self)
        twin._target = deepcopy(self._target)
        return twin

    def _add(self, word: str) -> None:
        protected, is_first, self._has_written = self._protected, not self._has_written, True
        # A speaker's own dash is hidden from the model, and put back by the restorer.
        if is_first and self._invents_dash and not protected.shown[0].startswith(_DASHES):
            word = type(word)(_OPENING_DASH.sub("", word))
        # T5 has no Ä or À to start a sentence with.
        if not self._target.text and protected.shown[0][0].isupper() and self._lacks_capital(word[:1]):
            word = type(word)(word[0].title() + word[1:])
        if word:
            text = protected.restorer.restore(word)
            self._target.add(text, protected.heard, attached=isinstance(text, Attached))

    def _lacks_capital(self, letter: str) -> bool:
        return letter.islower() and self._lexicon.unknown in self._lexicon.encode(letter.upper())

    def _finish(self) -> None:
        _, source, _, _, restorer, fixed = self._protected
        if self._has_written:
            self._target.extend_last(restorer.finish(), len(source))
        if not self._target.text:  # There was nothing to translate, or the model wrote nothing.
            text = join_words(source)
            if fixed:
                text = " ".join(map(restorer.restore, fixed)).rstrip() + restorer.finish()
            self._target.add(text, len(source))
