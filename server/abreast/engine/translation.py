"""One segment's translation: after each read, write every word that the policy allows."""

from collections.abc import Sequence

from abreast.engine.beam import beam_search
from abreast.engine.events import Segment
from abreast.engine.fusion import FusedModels
from abreast.engine.plan import Plan
from abreast.engine.scheduler import Steps
from abreast.engine.source import Source
from abreast.engine.vocabulary import Allowed
from abreast.text.segmenter import Read, Reason

# The output cap, in pieces: it stops a model that loops.
PIECES_PER_SOURCE_PIECE = 3
SPARE_PIECES = 8


class Translation:
    def __init__(self, plan: Plan, reads: Sequence[Read] = ()) -> None:
        """`reads` is the whole segment, where it is known: only the experiment that sees the future looks."""
        self.source = Source(plan, future=reads if plan.sees_future else ())
        self._plan, self._vocabulary = plan, plan.model.vocabulary
        self._models = FusedModels(plan, self.source)
        self._target = [self._vocabulary.start]
        self._words: list[str] = []
        self._delays: list[int] = []

    def read(self, read: Read) -> Steps[str]:
        """Take a read, and return the text that it lets us commit."""
        written = len(self._words)
        for step in self.source.take(read):
            self.source.extend(step)
            yield from self._models.follow_source()
            if not self._should_read(len(self._delays)):
                yield from self._write()
        if self.source.finished and not self._words:  # Untranslated is better than lost.
            self._commit(" ".join(self.source.words))
        text = " ".join(self._words[written:])
        return f" {text}" if text and written else text

    def result(self, index: int, offset: int, reason: Reason) -> Segment:
        length = self.source.length
        # A model that sees the future has in truth waited for the whole sentence.
        delays = tuple(length if self._plan.sees_future else delay for delay in self._delays)
        return Segment(
            index, offset, " ".join(self.source.words), " ".join(self._words), reason, delays, length
        )

    def release(self) -> None:
        self._models.release()

    def _write(self) -> Steps[None]:
        if self._plan.beam > 1:
            self._target = yield from beam_search(self._models, self._vocabulary, self._plan.beam, self._cap)
            self._delays = (
                [self.source.length] * (len(self._target) - 1) if self._plan.unit == "piece" else []
            )
            self._commit(self._spell(1))
        elif self._plan.unit == "piece":
            yield from self._write_pieces()
        else:
            yield from self._write_words()

    def _write_pieces(self) -> Steps[None]:
        """Wait-k as research code runs it, for evaluation: a piece for a piece, with no regard to words."""
        while not self._should_read(len(self._delays)):
            piece = yield from self._choose(Allowed.ANY if self._delays else Allowed.WORD)
            if piece == self._vocabulary.end:
                break
            self._target.append(piece)
            self._delays.append(self.source.length)
        if self.source.finished:
            self._commit(self._spell(1))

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
                self._commit(self._spell(start))
                return piece

    def _choose(self, allowed: Allowed, any_boundary: bool = False) -> Steps[int]:
        if len(self._target) > self._cap:
            return self._vocabulary.end
        return (yield from self._models.choose(self._target, allowed, any_boundary))

    @property
    def _cap(self) -> int:
        return PIECES_PER_SOURCE_PIECE * self.source.text_pieces + SPARE_PIECES

    def _should_read(self, written: int) -> bool:
        return not self.source.finished and self._plan.policy.should_read(self.source.length, written)

    def _spell(self, start: int) -> str:
        return self._vocabulary.tokenizer.decode(self._target[start:], self.source.unknown_spans)

    def _commit(self, text: str) -> None:
        words = text.split()
        self._words += words
        if self._plan.unit == "word":
            self._delays += [self.source.length] * len(words)
