"""A stand-in for a model on another machine, whose answers a test can hold back."""

from concurrent.futures import Future
from contextlib import closing, contextmanager

from abreast.decoding.interface import Backend, Capabilities, Decoder
from abreast.engine import Engine
from abreast.errors import EngineError
from abreast.registry.model import load_model
from abreast.registry.settings import CatalogueSettings
from abreast.scheduling.tasks import wait_for
from abreast_models.config import LanguagePair


class Shouter(Backend):
    """Repeats each word in capitals, once `answers` is set."""

    name, capabilities = "shouter", Capabilities(context_segments=2)

    def __init__(self, pair, is_held=False):
        self.pair, self.answers, self.contexts = pair, Future(), []
        if not is_held:
            self.answers.set_result(None)

    def open(self, context):
        self.contexts.append(context.earlier)
        return _Shouting(self.answers, [])

    def for_whole_sentences(self, is_draft=False):
        return self


class _Shouting(Decoder):
    def __init__(self, answers, unwritten):
        self._answers, self._unwritten = answers, unwritten

    def read(self, word, is_last):
        yield from wait_for(self._answers)
        self._unwritten += filter(None, [word])

    def write(self):
        while self._unwritten:
            yield self._unwritten.pop(0).upper()

    def adopt(self, words):
        del self._unwritten[: len(words)]

    def fork(self, context):
        return _Shouting(self._answers, self._unwritten.copy())


class Hasty(Shouter):
    """With the whole sentence, it chooses `BETTER` words. Its reviews answer once `verdicts` is set."""

    capabilities = Capabilities(context_segments=2, measures_doubt=True)
    BETTER = {"not": "NEVER", "soon": "EARLY", "same": "SAME", "Nothing.": "", "much": "MUCH " * 30}  # noqa: RUF012

    def __init__(self, pair, is_held=False, is_whole=False):
        super().__init__(pair)
        self.verdicts, self.reviewed, self.better = Future(), [], self.BETTER if is_whole else {}
        self.regrets = self.BETTER
        self.whole = self if is_whole else Hasty(pair, is_whole=True)
        if not is_held:
            self.verdicts.set_result(None)

    def open(self, context):
        self.contexts.append(context.earlier)
        return _Hurrying(self)

    def for_whole_sentences(self, is_draft=False):
        return self.whole


class _Hurrying(_Shouting):
    def __init__(self, backend):
        super().__init__(backend.answers, [])
        self._backend, self._words, self.better = backend, [], backend.better

    def read(self, word, is_last):
        self._words += filter(None, [word])
        return super().read(self.better.get(word, word), is_last)

    def review(self):
        def judge():
            self._backend.reviewed.append(" ".join(self._words))
            yield from wait_for(self._backend.verdicts)
            if "Boom" in self._words:
                raise EngineError("the review failed")
            return any(word in self._backend.regrets for word in self._words)

        return judge


@contextmanager
def engine_with(bundle, *backends):
    """With one worker, a back end that blocked would stop everything."""
    by_pair = {each.pair: each for each in backends}
    finders, settings = [lambda pair, options: by_pair.get(pair)], CatalogueSettings(recognizer="tiny")
    with closing(Engine([load_model(bundle)], threads=1, backends=finders, settings=settings)) as engine:
        yield engine


def from_english(target):
    return LanguagePair(source="en", target=target)
