"""The two ways that a network follows a growing source, each on its cached state."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from abreast.engine.scheduler import Steps
from abreast.engine.source import Source
from abreast_models.runtime import Decode, Encode, Guess, Network, Prediction, State


class Reader(ABC):
    can_skip: bool
    """Whether its predictions stay the same when it sits steps out."""

    def __init__(self, network: Network, source: Source) -> None:
        self.state, self._source = State(network), source
        self._foreseen: dict[tuple[int, ...], Prediction] = {}
        """The steps that the last call's guesses ran, by their mask and the pieces from `_foreseen_at` on."""
        self._foreseen_at = (0, 0)
        """The lengths of the source and the target at that call."""

    @abstractmethod
    def follow_source(self) -> Steps[None]:
        """Called after each read."""

    @abstractmethod
    def _encode(self) -> Steps[None]:
        """Bring the source's state up to date, if it is not."""

    def predict(self, target: list[int], mask: int, guesses: Sequence[Guess] = ()) -> Steps[Prediction]:
        source, (read, written) = self._source, self._foreseen_at
        if read == len(source.pieces) and (foreseen := self._foreseen.get((mask, *target[written:]))):
            return foreseen
        yield from self._encode()
        start = min(self.state.decoder.length, len(target) - 1)  # A repeated step replaces its entry.
        prediction: Prediction = yield Decode(
            self.state, start, target[start:], mask, source.choices, guesses
        )
        self._foreseen_at = (len(source.pieces), len(target))
        self._foreseen = {
            (guesses[last].mask, *(guess.piece for guess in guesses[: last + 1])): following
            for last, following in enumerate(prediction.following)
        }
        return prediction

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.state = self.state.fork()
        return twin


class ForwardReader(Reader):
    """Encodes a window at each read. A target piece keeps the state that the source of its time gave it."""

    can_skip = False

    def __init__(self, network: Network, source: Source, whole_sentence: bool) -> None:
        super().__init__(network, source)
        self._revise = network.reading.revise
        self._at_once = whole_sentence and not network.reading.unidirectional

    def follow_source(self) -> Steps[None]:
        # Until the next word would freeze one, encoding can wait for the first write.
        if not self._at_once and self._source.length > self._revise:
            yield from self._encode()

    def _encode(self) -> Steps[None]:
        source = self._source
        if self.state.source_length < len(source.pieces):
            start = 0 if self._at_once else source.window_start(self._revise)
            yield Encode(self.state, start, source.pieces[start:])
            if source.finished:
                self.state.close_source()


class BackwardReader(Reader):
    """Reads from the newest word to the first: a pure function of the source and the target so far."""

    can_skip = True

    def follow_source(self) -> Steps[None]:
        self.state.clear()  # A new first word puts every state out of date.
        yield from ()

    def _encode(self) -> Steps[None]:
        if not self.state.source_length:
            pieces = self._source.suffix() if self.state.network.reading.sees_future else self._source.pieces
            yield Encode(self.state, 0, pieces[::-1])
            self.state.close_source()
