"""A stand-in for a model on another machine, whose answers a test can hold back."""

from concurrent.futures import Future

from abreast.decoding.interface import Backend, Capabilities, Decoder
from abreast.scheduling.tasks import wait_for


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
