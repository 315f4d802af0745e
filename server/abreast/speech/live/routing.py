"""The models of an audio stream: its recognizer, and the routes that its words then take."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Self

from abreast.options import StreamOptions
from abreast.pipeline.routing import Routing
from abreast.registry.pool import Lease
from abreast.registry.registry import Registry
from abreast.registry.waiting import Waiting
from abreast.speech.languages import code_for, tags_by_code
from abreast.speech.recognition import Recognizer
from abreast.speech.recognizers import Recognizers


class AudioRouting(Routing):
    recognizer_name: str
    """As clients name it."""
    languages: dict[str, str]
    """What the speech may be in: tags, by the recognizer's codes."""
    _recognizer: Lease[Recognizer] | None = None

    @classmethod
    def open_for_sound(
        cls, registry: Registry, recognizers: Recognizers, options: StreamOptions, further: Sequence[str]
    ) -> Waiting[Self]:
        name = recognizers.find(options.recognizer).name  # A wrong name is refused before any fetch.
        routing = yield from cls.open(registry, options, further)
        with ExitStack() as on_failure:
            on_failure.callback(routing.release)
            routing.recognizer_name, routing._recognizer = name, (yield from recognizers.lease(name))
            source = routing.routes[0].pair.source
            detectable = routing.detector and tags_by_code(routing.recognizer, routing.detector.languages)
            routing.languages = detectable or {code_for(routing.recognizer, source): source}
            on_failure.pop_all()
        return routing

    @property
    def recognizer(self) -> Recognizer:
        assert self._recognizer
        return self._recognizer.model

    def release(self) -> None:
        super().release()
        if self._recognizer:
            self._recognizer.release()
