"""Turns the speaker's words into the ones that the model sees."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import NamedTuple, Self

from abreast.pipeline.chain import Stage
from abreast.pipeline.route import Hop
from abreast.scheduling.tasks import Events, Steps
from abreast.text.protecting.icu import Branch, IcuMessage, MessageFinder
from abreast.text.protecting.preparer import Preparer
from abreast.text.protecting.restorer import Restorer
from abreast.text.segmenting.segmenter import Read

TranslateWhole = Callable[[Sequence[Read]], Steps[str]]


class Protected(NamedTuple):
    """The segment so far, after one read."""

    read: Read
    source: tuple[str, ...]
    """As the speaker sent it."""
    heard: int
    """How many words have come, those that the segmenter still holds included."""
    shown: tuple[str, ...]
    """As the model sees it. It is empty while there is only an address or a number, which need no model."""
    restorer: Restorer
    """Puts back what is hidden from the model."""
    fixed: tuple[str, ...]
    """If it holds a glossary's term or an ICU message, its words with stand-ins for those."""


class ProtectStage(Stage[Read, Protected]):
    def __init__(self, hop: Hop, translate: TranslateWhole) -> None:
        """`translate` takes each branch of an ICU message."""
        pair, able = hop.backend.pair, hop.backend.capabilities
        self._hop, self._translate, self._messages = hop, translate, MessageFinder()
        self._restorer = Restorer(pair.source, pair.target, able.habits.stand_in_letter)
        self._preparer = Preparer(
            self._restorer, able.lexicon, hop.glossary, able.is_live, pair.source, able.habits.miscounts
        )
        self._source: tuple[str, ...] = ()
        self._heard = 0

    def take(self, event: Read) -> Events[Protected]:
        preparer = self._preparer
        self._source += (event.word,) if event.word else ()
        self._heard = max(self._heard, len(self._source) + event.held)
        for item in self._messages.add(event.word, bool(event.end)):
            if isinstance(item, IcuMessage):
                yield from self._add_message(item)
            else:
                preparer.add(item, is_last=False)
        if event.end:
            preparer.add(None, is_last=True)
        words = tuple(preparer.shown.words)
        shown, fixed = words * preparer.shown.has_language, words * preparer.has_fixed_translations
        yield Protected(event, self._source, self._heard, shown, self._restorer, fixed)

    def fork(self) -> Self:
        hop = self._hop
        shared = (hop, hop.glossary, hop.backend.capabilities.lexicon, self._translate)
        return deepcopy(self, {id(each): each for each in shared})

    def _add_message(self, message: IcuMessage) -> Steps[None]:
        """The sentence around it sees the finished message as one stand-in."""
        text = ""
        for branch in message.branches:
            text += branch.skeleton + (yield from self._translate_branch(branch))
        self._preparer.add_translated(message.before, text + message.closing, message.after)

    def _translate_branch(self, branch: Branch) -> Steps[str]:
        for version in branch.versions():
            words = self._hop.splitter().split(version)
            translation = (
                (yield from self._translate([*map(Read, words), Read(None, "client")])) if words else ""
            )
            if (text := branch.restore(version, translation, self._hop.backend.pair.target)) is not None:
                return text
        return branch.text
