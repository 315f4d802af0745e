"""Gives out the text that a read allowed, after which no stage can change it."""

from copy import copy
from typing import NamedTuple, Self

from abreast.decoding.interface import Backend
from abreast.errors import InputError
from abreast.pipeline.chain import Stage
from abreast.pipeline.events import Segment
from abreast.pipeline.stages.protect import Protected
from abreast.pipeline.stages.restore import Restored
from abreast.scheduling.tasks import Events
from abreast.text.segmenting.sentences import is_heading
from abreast.text.warnings import WarningCode, check_source, check_translation


class Commit(NamedTuple):
    text: str
    """It may be empty."""
    read: int
    segment: Segment | None = None
    """After the last read. Its number and offset are for the stream or the job to fill in."""
    held: int = 0
    """How many later words had come already. They count as lag."""
    written: int = 0
    """How many words the translation has so far."""
    problem: InputError | None = None
    """Why no model could finish the segment."""


def merged(commits: list[Commit]) -> Commit:
    """A client gets one delta for each read, however many commits a chain makes of it."""
    if len(commits) == 1:
        return commits[0]
    return commits[-1]._replace(text="".join(each.text for each in commits)) if commits else Commit("", 0)


class CommitStage(Stage[Restored, Commit]):
    def __init__(self, backend: Backend, warn: bool) -> None:
        """With `warn`, a segment whose text is probably not a translation says so."""
        self._pair, self._warn = backend.pair, warn
        self._is_weak = backend.capabilities.habits.guesses_common_words
        self._adds_stops = backend.capabilities.sentence_ends is not None

    def take(self, event: Restored) -> Events[Commit]:
        read, source, target = event.protected.read, event.protected.source, event.target
        segment = None
        if read.end:
            if read.implied:
                target.end_sentence()
            elif self._adds_stops and read.end == "client" and is_heading(source):
                target.end_heading(self._pair.target)
            warnings = tuple(self._warnings(event.protected, target.text)) if self._warn else ()
            segment = target.as_segment(source, read.end, warnings)
        yield Commit(target.take_delta(), len(source), segment, read.held, len(target.delays))

    def fork(self) -> Self:
        twin = copy(self)
        twin._warn = False
        return twin

    def _warnings(self, protected: Protected, text: str) -> list[WarningCode]:
        """A source in another language explains any other fault, so it is reported alone."""
        pair, restorer = self._pair, protected.restorer
        if (warnings := check_source(protected.source, pair.source)) or not protected.shown:
            return warnings
        own_words = restorer.without_hidden(text)
        found = check_translation(
            protected.shown, own_words, pair.source, pair.target, restorer.stand_in_letter
        )
        return [*found, "weak_model"] if self._is_weak else found
