"""Gives the model its words, and after each lets it write as many as the policy allows."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self

from abreast.decoding.interface import Backend, Context, Review, Unread
from abreast.pipeline.chain import Stage
from abreast.pipeline.resume import Committed
from abreast.pipeline.stages.protect import Protected
from abreast.scheduling.tasks import Events, Steps
from abreast.text.protecting.restorer import Restorer
from abreast.text.segmenting.segmenter import Read


class Adopted(NamedTuple):
    """Text that the client already has, which the model goes on from."""

    committed: Sequence[Committed]


Decoded = Protected | Adopted | str | Read
"""For each read: the source so far, then the model's new words, and last the read itself."""


class DecodeStage(Stage[Protected, Decoded]):
    def __init__(
        self,
        backend: Backend,
        committed: Sequence[Committed],
        earlier: Sequence[tuple[str, str]],
        unread: Callable[[], Unread],
    ) -> None:
        """Nothing is written until the source of `committed` has been read, and then only what follows it."""
        self._committed, self._earlier = committed, earlier
        self._invents_digits = backend.capabilities.habits.invents_digits
        self._restorer: Restorer | None = None
        self._unread_later, self._has_more = unread, False
        self._decoder = backend.open(Context(earlier, self._allows_digits, self._stand_ins, self._unread))
        self._read = 0

    def take(self, event: Protected) -> Events[Decoded]:
        decoder, committed, is_last = self._decoder, self._committed, bool(event.read.end)
        self._restorer = event.restorer
        yield event
        words: Sequence[str | None] = event.shown[self._read :] or [None] * bool(is_last and event.shown)
        self._read = len(event.shown)
        for count, word in enumerate(words, 1):
            self._has_more = count < len(words)
            yield from decoder.read(word, is_last and count == len(words))
            if not committed:
                yield from decoder.write()
        if committed and (is_last or len(event.source) >= committed[-1].read):
            self._committed = ()
            yield Adopted(committed)
            decoder.adopt(event.restorer.adopt("".join(delta.text for delta in committed)))
            yield from decoder.write()
        yield event.read

    @property
    def cache_bytes(self) -> int:
        return self._decoder.cache_bytes

    def guess(self) -> Steps[bool]:
        return self._decoder.guess()

    def reviews(self) -> list[Review]:
        return [review] if (review := self._decoder.review()) else []

    def fork(self) -> Self:
        twin = copy(self)
        twin._committed = ()
        twin._decoder = self._decoder.fork(Context(self._earlier, twin._allows_digits, twin._stand_ins))
        return twin

    def close(self) -> None:
        self._decoder.close()

    def _unread(self) -> Unread:
        """One read may let out several words that were held."""
        return "words" if self._has_more else self._unread_later()

    def _stand_ins(self) -> Mapping[str, str]:
        return self._restorer.unwritten if self._restorer else {}

    def _allows_digits(self) -> bool:
        """Asked at each step, so it reflects every word that has been restored before that step."""
        return not (self._invents_digits and self._restorer) or self._restorer.values.allows_digits
