"""Writes a segment's translation: greedily, as the policy allows, or all at once by beam search."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from abreast.decoding.interface import Context, Decoder, Review
from abreast.decoding.local.beam import beam_search
from abreast.decoding.local.context import OPENING_WORDS
from abreast.registry.vocabulary import Allowed
from abreast.scheduling.tasks import Events, Steps
from abreast.text.repeats import LoopGuard, bare
from abreast.text.words import Attached

if TYPE_CHECKING:
    from abreast.decoding.local.backend import LocalBackend

_LONGEST_WORD = 24
"""In pieces, unless the source has a longer one. It stops a loop inside a word."""
_MOST_RETRIES = 2
_LONGEST_GUESS = 5


class LocalDecoder(Decoder):
    def __init__(self, backend: "LocalBackend", context: Context) -> None:
        self._backend, self._policy, self._beam = backend, backend.policy, backend.beam
        self._models = models = backend.fuse(backend.new_source(), context)
        self._earlier, self._has_context = context.earlier, False
        self._doubt_test = getattr(self._policy, "is_too_doubtful", None)
        self._source, self._vocabulary = models.source, models.source.vocabulary
        self._loops = LoopGuard(self._source.words)
        self._target = [self._vocabulary.start]
        self._written = 0
        """How many words `_target` holds."""
        self._early: list[int] = []
        """`_target` as it was before the source ended."""
        self._unread: list[str] = []
        """In a fork, the words that the original had read."""
        self._guess: list[int] = []
        """How the next word would begin if nothing more were read. One call can check all of that."""
        self._can_guess, self._retries = False, 0

    @property
    def cache_bytes(self) -> int:
        return self._models.cache_bytes

    def read(self, word: str | None, is_last: bool) -> Steps[None]:
        while self._unread:
            yield from self._read(self._unread.pop(0), is_last=False)
        yield from self._read(word, is_last)

    def _read(self, word: str | None, is_last: bool) -> Steps[None]:
        self._source.add_word(word, is_last)
        may_add = self._earlier and not self._has_context and self._source.length <= OPENING_WORDS
        if word and may_add and self._backend.wants_context([word]):
            self._has_context = True
            self._models.add_context(*self._earlier[-1])
        if is_last:
            self._early = self._target.copy()
        yield from self._models.follow_source()

    def write(self) -> Events[str]:
        if self._source.length and not self._should_read():
            yield from self._write_best() if self._beam > 1 else self._write_greedily()

    def adopt(self, words: list[str]) -> None:
        self._target += self._vocabulary.tokenizer.encode_target(" ".join(words))[: self._source.output_cap]
        self._written += len(words)
        self._loops.written += map(bare, words)

    def fork(self, context: Context) -> Decoder:
        """The draft encodes the source afresh, as a whole sentence."""
        twin = self._backend.for_whole_sentences(is_draft=True).open(context)
        twin._unread, twin._target = self._source.words.copy(), self._target.copy()
        twin._written, twin._loops.written = self._written, self._loops.written.copy()
        return twin

    def review(self) -> Review | None:
        if len(self._early) < 2:
            return None
        earlier = self._earlier[-1:] if self._has_context else ()
        return partial(self._backend.regrets_writing, self._early, self._source.words, earlier)

    def close(self) -> None:
        self._models.release()

    def _should_read(self, ahead: int = 0) -> bool:
        """`ahead` asks as if that many more words had been written."""
        source = self._source
        return not source.finished and self._policy.should_read(source.length, self._written + ahead)

    def _accept(self, pieces: list[int]) -> str | None:
        """The word that they spell, unless it would continue a loop."""
        if not self._loops.accept(word := self._vocabulary.tokenizer.decode(pieces)):
            return None
        self._written += 1
        return Attached(word) if self._vocabulary.is_attached(pieces[0]) else word

    def guess(self) -> Steps[bool]:
        if self._can_guess:
            vocabulary, guess = self._vocabulary, self._guess
            piece = yield from self._models.guess(
                [*self._target, *guess], vocabulary.allowed_after(guess[-1])
            )
            self._can_guess = not vocabulary.is_boundary[piece] and len(guess) < _LONGEST_GUESS
            if self._can_guess:
                guess.append(piece)
        return self._can_guess

    def _write_greedily(self) -> Events[str]:
        """While the source is open, end-of-sentence means "read"."""
        end, target, models = self._vocabulary.end, self._target, self._models
        guess, self._guess, self._can_guess = self._guess, [], False
        start, doubt = len(target), 0.0  # Of the word that is being spelled.
        if self._is_full():
            return
        # This repeats the step that showed the last word complete, now with more of the source.
        piece = yield from models.choose(target, self._allowed([]), self._is_too_doubtful, guess)
        while piece != end:
            if self._is_too_doubtful(math.inf):
                doubt += yield from models.doubt(target)
            target.append(piece)
            pieces = target[start:]
            if self._is_too_doubtful(doubt):
                self._guess, self._can_guess = pieces[:_LONGEST_GUESS], True
                del target[start:]
                return
            if self._is_full():
                piece = end
            else:  # Only the next piece shows whether a word is complete.
                allowed = self._allowed(pieces)
                may_end = allowed is not Allowed.CONTINUATION
                piece = yield from models.choose(target, allowed, self._waits_after if may_end else None)
                if not (may_end and self._vocabulary.is_boundary[piece]):
                    continue
            if (word := self._accept(pieces)) is None:
                del target[start:]
                piece = yield from self._next_best(pieces[0])
            else:
                yield word
                if self._should_read():
                    self._guess, self._can_guess = ([], False) if piece == end else ([piece], True)
                    return
            start, doubt = len(target), 0.0

    def _is_full(self) -> bool:
        return len(self._target) > self._source.output_cap

    def _allowed(self, word: list[int]) -> Allowed:
        """What may follow these pieces of a word."""
        if not (word or self._written):
            return Allowed.WORD
        if not word or len(word) >= max(_LONGEST_WORD, self._source.longest_word):
            return Allowed.WORD_OR_END
        return self._vocabulary.allowed_after(word[-1])

    def _is_too_doubtful(self, doubt: float, ahead: int = 0) -> bool:
        source, test = self._source, self._doubt_test
        return test is not None and not source.finished and test(source.length, self._written + ahead, doubt)

    def _waits_after(self, doubt: float) -> bool:
        """Whether it will read once this word is complete, given the doubt of the next word's first piece."""
        return self._should_read(ahead=1) or self._is_too_doubtful(doubt, ahead=1)

    def _next_best(self, refused: int) -> Steps[int]:
        """After a refused word: wait for more source, or start another word while some is untranslated."""
        source = self._source
        if not source.finished or self._written >= source.length or self._retries >= _MOST_RETRIES:
            return self._vocabulary.end
        self._retries += 1
        probabilities = yield from self._models.probabilities(self._target, Allowed.WORD_OR_END)
        probabilities[refused] = 0
        return int(np.argmax(probabilities))

    def _write_best(self) -> Events[str]:
        if self._written:  # It was given a whole translation to go on from.
            return
        target = self._target = yield from beam_search(self._models, self._beam)
        starts = [at for at in range(1, len(target)) if self._vocabulary.is_boundary[target[at]]]
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            if (word := self._accept(target[start:end])) is None:
                return
            yield word
