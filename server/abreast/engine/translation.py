"""One segment's translation: after each read, write every word that the policy allows."""

from abreast.engine.events import Segment
from abreast.engine.fusion import FusedModels
from abreast.engine.model import Plan
from abreast.engine.scheduler import Steps
from abreast.engine.source import Source
from abreast.engine.vocabulary import Allowed
from abreast.text.segmenter import Read, Reason

# The output cap, in pieces: it stops a model that loops.
PIECES_PER_SOURCE_PIECE = 3
SPARE_PIECES = 8


class Translation:
    def __init__(self, plan: Plan) -> None:
        self.source = Source(plan)
        self._policy = plan.policy
        self._vocabulary = plan.model.vocabulary
        self._models = FusedModels(plan, self.source)
        self._target = [self._vocabulary.start]
        self._words: list[str] = []
        self._delays: list[int] = []

    def read(self, read: Read) -> Steps[str]:
        """Take a read, and return the text that it lets us commit."""
        self.source.add(read)
        yield from self._models.follow_source()
        written = len(self._words)
        if not self._should_read(written):
            yield from self._write_words()
        if self.source.finished and not self._words:  # Untranslated is better than lost.
            for word in self.source.words:
                self._commit(word)
        text = " ".join(self._words[written:])
        return f" {text}" if text and written else text

    def result(self, index: int, offset: int, reason: Reason) -> Segment:
        return Segment(
            index, offset, " ".join(self.source.words), " ".join(self._words), reason, tuple(self._delays)
        )

    def release(self) -> None:
        self._models.release()

    def _write_words(self) -> Steps[None]:
        # This repeats the step that showed the last word complete, now with more of the source.
        piece = yield from self._choose(Allowed.WORD_OR_END if self._words else Allowed.WORD)
        # While the source is open, end-of-sentence only means that the model needs more of it.
        while piece != self._vocabulary.end:
            read_next = self._should_read(len(self._words) + 1)
            piece = yield from self._write_word(piece, read_next)
            if read_next:
                return

    def _write_word(self, piece: int, read_next: bool) -> Steps[int]:
        """Commit the word that `piece` starts, and return the boundary that completed it."""
        vocabulary, start = self._vocabulary, len(self._target)
        while True:
            self._target.append(piece)
            piece = yield from self._choose(vocabulary.allowed_after(piece), any_boundary=read_next)
            if vocabulary.is_boundary[piece]:
                self._commit(
                    vocabulary.tokenizer.decode_word(self._target[start:], self.source.unknown_spans)
                )
                return piece

    def _choose(self, allowed: Allowed, any_boundary: bool = False) -> Steps[int]:
        cap = PIECES_PER_SOURCE_PIECE * self.source.word_pieces + SPARE_PIECES
        if len(self._target) > cap:
            return self._vocabulary.end
        return (yield from self._models.choose(self._target, allowed, any_boundary))

    def _should_read(self, written: int) -> bool:
        return not self.source.finished and self._policy.should_read(len(self.source.words), written)

    def _commit(self, word: str) -> None:
        if word:
            self._words.append(word)
            self._delays.append(len(self.source.words))
