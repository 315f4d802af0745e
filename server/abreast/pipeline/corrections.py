"""Translates a finished segment's new source, whole, into each of a stream's languages."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from abreast.errors import InputError
from abreast.options import Options, StreamOptions
from abreast.pipeline.events import Correction, joined_text
from abreast.pipeline.relay import Relay
from abreast.pipeline.routing import Routing
from abreast.registry.waiting import Waiting
from abreast.scheduling.tasks import TURN, Steps
from abreast.text.segmenting.segmenter import Segmenter
from abreast.text.words import WordSplitter

MOST_CHARACTERS = 4000
"""The stream's next words wait for a correction."""
_SENTENCES_AT_ONCE = 3


class Correct(NamedTuple):
    segment: int
    source: str
    language: str | None = None
    """That of `source`, if it is not the stream's."""

    @classmethod
    def checked(cls, segment: int, source: str, language: str | None) -> "Correct":
        if len(source) > MOST_CHARACTERS:
            raise InputError("invalid_message", f"a correction may have at most {MOST_CHARACTERS} characters")
        return cls(segment, " ".join(WordSplitter().split(source)), language)


class Corrector:
    def __init__(
        self,
        options: StreamOptions,
        further_targets: Sequence[str],
        route: Callable[[Options, Sequence[str]], Waiting[Routing]],
        segmenter: Callable[[Routing], Segmenter],
    ) -> None:
        self._options, self._further, self._route, self._segmenter = (
            options,
            further_targets,
            route,
            segmenter,
        )

    def route(self, language: str) -> Waiting[Routing]:
        values = {name: getattr(self._options, name) for name in Options.model_fields}
        values.update(source=language, k="full", policy="wait-k")
        return self._route(Options.model_construct(**values), self._further)

    def translate(self, request: Correct, routing: Routing) -> Steps[list[Correction]]:
        sentences = list(self._segmenter(routing).split(routing.splitter().split(request.source)))
        corrections = []
        for route in routing.routes:
            segments = []
            for number, reads in enumerate(sentences):
                if number >= _SENTENCES_AT_ONCE:  # They may need no model, and so never leave the worker.
                    yield TURN
                with closing(Relay(route, warn=True).chain) as chain:
                    segments += [each.segment for each in (yield from chain.feed(*reads)) if each.segment]
            warnings = tuple(dict.fromkeys(code for each in segments for code in each.warnings))
            corrections.append(
                Correction(
                    request.segment, request.source, joined_text(segments), route.pair.source, warnings
                )
            )
        return corrections
