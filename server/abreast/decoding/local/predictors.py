"""The ways that a network follows a growing source, each on its cached state."""

import copy
import sys
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, Self, TypeVar

from abreast.decoding.local.source import Source
from abreast.registry.vocabulary import Allowed
from abreast.scheduling.tasks import Call
from abreast_models.runtime import Decode, Encode, Guess, Network, Prediction, State

_Result = TypeVar("_Result")
Calls = Generator[Call, Any, _Result]
_TARGET_PIECES_A_WORD = 2
"""The target's revision window, for each word of the source's."""
_OUTPUTS_A_PIECE = 12_000
"""Predicting among so many costs like decoding one more piece. That also bounds a batch's probabilities."""


class _Step(NamedTuple):
    target: list[int]
    mask: int
    prediction: Prediction


class Predictor(ABC):
    can_skip: bool
    """Whether it may sit steps out."""

    def __init__(self, network: Network, source: Source) -> None:
        self.state, self._network, self._source = State(network), network, source
        self._pieces_read, self._words_read, self._choices = 0, 0, source.choices
        """The source as the encoder last saw it."""
        self._ahead: list[_Step] = []
        """Guessed steps that have been run on that source, in order."""
        self._decoder_key = f"{network.direction}_decoder"
        self._output_cost = source.outputs // _OUTPUTS_A_PIECE

    @abstractmethod
    def follow_source(self) -> Calls[None]:
        """Called after each read."""

    @abstractmethod
    def _encode(self) -> Call:
        """The call that brings the source's state up to date."""

    @property
    def is_behind(self) -> bool:
        return self._pieces_read < len(self._source.pieces)

    def catch_up(self) -> Calls[None]:
        if self.is_behind:
            yield self._encode()
            source, self._ahead = self._source, []
            self._pieces_read, self._words_read, self._choices = (
                len(source.pieces),
                source.length,
                source.choices,
            )
            if source.finished:
                self.state.close_source()

    def predict(self, target: list[int], mask: int, guesses: Sequence[Guess] = ()) -> Calls[Prediction]:
        """On the source as it was when this last caught up."""
        if self._ahead and (step := self._ahead.pop(0)).mask == mask and step.target == target:
            return step.prediction
        prediction: Prediction = yield self._decoder_call(target, mask, guesses)
        self._ahead = []
        for guess, following in zip(guesses, prediction.following, strict=False):
            self._ahead.append(_Step(target := [*target, guess.piece], guess.mask, following))
        return prediction

    def ask(self, target: list[int], mask: int) -> Calls[Prediction]:
        """On the source as it is now."""
        yield from self.catch_up()
        return (yield from self.predict(target, mask))

    def guess(self, target: list[int], mask: int) -> Calls[Prediction]:
        """A step past those that were run, which is kept in case it is asked for."""
        prediction: Prediction = yield self._decoder_call(target, mask, ())
        self._ahead = [step for step in self._ahead if len(step.target) < len(target)]
        self._ahead.append(_Step(target, mask, prediction))
        return prediction

    def score(self, words: list[str], target: list[int]) -> Calls[list[Prediction]]:
        """Read a whole sentence, and predict each piece of `target` after its start, in one call."""
        source, vocabulary = self._source, self._source.vocabulary
        guesses = [Guess(piece, vocabulary.allowed_after(piece)) for piece in target[1:-1]]
        try:
            for count, word in enumerate(words, 1):
                source.add_word(word, is_last=count == len(words))
                yield from self.follow_source()
            yield from self.catch_up()
            call = self._decoder_call(target[:1], Allowed.WORD, guesses)
            call.request.must_guess = True
            first: Prediction = yield call._replace(cost=len(target))
        finally:
            self.state.clear()
        return [first, *first.following]

    def restart(self) -> None:
        """Forget all, because what comes before the source has changed."""
        self.state.clear()
        self._pieces_read, self._words_read, self._ahead = 0, 0, []

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.state, twin._ahead = self.state.fork(), []
        return twin

    def _decoder_call(self, target: list[int], mask: int, guesses: Sequence[Guess]) -> Call:
        target = self._source.in_context(target)
        start = self._first_to_decode(target)
        request = Decode(self.state, start, target[start:], mask, self._choices, guesses)
        return Call(self._decoder_key, len(target) - start + self._output_cost, self._network.decode, request)

    def _first_to_decode(self, target: list[int]) -> int:
        return min(self.state.decoder.length, len(target) - 1)  # A repeated step replaces its entry.

    def _encoder_call(self, start: int, pieces: list[int]) -> Call:
        network = self._network
        return Call(
            f"{network.direction}_encoder", len(pieces), network.encode, Encode(self.state, start, pieces)
        )


class ForwardPredictor(Predictor):
    """Encodes a window at each read. A target piece keeps the state that the source of its time gave it."""

    can_skip = False

    def __init__(self, network: Network, source: Source, *, revise: int, at_once: bool = False) -> None:
        """`at_once` encodes the whole source in one call, when it is complete."""
        super().__init__(network, source)
        self._revise, self._at_once = revise, at_once

    def follow_source(self) -> Calls[None]:
        # Until the next word would freeze one, encoding can wait for the first write.
        if not self._at_once and self._source.length > self._revise:
            yield from self.catch_up()

    def _encode(self) -> Call:
        start = 0 if self._at_once else self._source.window_start(self._revise, self._words_read)
        return self._encoder_call(start, self._shown()[start:])

    def _shown(self) -> list[int]:
        return self._source.pieces


class RevisingPredictor(ForwardPredictor):
    """After a read, the target's last pieces are decoded again too."""

    _revised_from = sys.maxsize
    """The first piece of the target that has been decoded since the last read."""

    def _encode(self) -> Call:
        self._revised_from = sys.maxsize
        return super()._encode()

    def _first_to_decode(self, target: list[int]) -> int:
        start = super()._first_to_decode(target)
        wanted = max(len(target) - 1 - _TARGET_PIECES_A_WORD * self._revise, 0)
        if wanted < self._revised_from:
            self._revised_from = start = min(start, wanted)
        return start


class ClosingPredictor(RevisingPredictor):
    """Shows the source so far as a finished sentence. Unrevised, the target would say that little is left."""

    def _shown(self) -> list[int]:
        return self._source.closed()


class OnDemandPredictor(RevisingPredictor):
    """Runs only when asked. It then reads all the words that have come meanwhile, and a few before them."""

    can_skip = True
    _decoded: Sequence[int] = ()

    def follow_source(self) -> Calls[None]:
        yield from ()

    def _first_to_decode(self, target: list[int]) -> int:
        """A word that it was asked about may have been dropped since."""
        start, known = super()._first_to_decode(target), list(self._decoded)
        while known[:start] != target[:start]:
            start -= 1
        self._decoded = target.copy()
        return start


class LookingBackPredictor(OnDemandPredictor):
    """Looks back from the last word, as if the speaker had trailed off there."""

    def _shown(self) -> list[int]:
        return self._source.trailing_off()


class BackwardPredictor(Predictor):
    """Reads from the newest word to the first. Each word moves the others, so no state outlasts a read."""

    can_skip = True

    def follow_source(self) -> Calls[None]:
        if self.state.source_length and self.is_behind:
            self.state.clear()  # A new first word puts every state out of date.
        yield from ()

    def catch_up(self) -> Calls[None]:
        yield from super().catch_up()
        self.state.close_source()

    def _encode(self) -> Call:
        return self._encoder_call(0, self._source.backwards(self._network))
