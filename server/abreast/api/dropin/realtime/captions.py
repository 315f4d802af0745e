"""Routes that translate nothing: each turn is captioned in the language that it is heard in."""

from typing import Self

from abreast.engine import Engine
from abreast.options import StreamOptions
from abreast.pipeline.detection import Detector, is_auto_source, named_sources
from abreast.pipeline.routes import Routes
from abreast.registry.waiting import Waiting
from abreast.text.segmenting.segmenter import DEFAULT_MAX_WORDS
from abreast_models import tags


class CaptionRoutes(Routes):
    """They start from `options.target`."""

    def __init__(self, engine: Engine, options: StreamOptions) -> None:
        super().__init__(engine.providers._replace(finders=()), DEFAULT_MAX_WORDS, options, ())
        self._recognizer = engine.recognizer(options.recognizer)

    def lease(self) -> Waiting[Self]:
        options, lease = self._options, (yield from self._recognizer)
        try:
            named = named_sources(options)
            for language in (options.target, *named):
                lease.model.code_for(language)  # It refuses one that it cannot hear.
            audible = [tags.standard(code) or code for code in lease.model.languages]
        finally:
            lease.release()
        if is_auto_source(options):
            self.detector = Detector(named or audible, options.target)
            self.detector.familiar = named  # No language needs a model, so none is favoured.
        yield from self._lease(options.target)
        return self

    def _lease(self, source: str | None, may_fail: bool = False) -> Waiting[None]:
        self._targets = [source or self._options.target]
        return super()._lease(source, may_fail)
