"""A segment's source so far."""

from abreast.registry.vocabulary import Vocabulary
from abreast_models.config import LanguagePair
from abreast_models.runtime import Choices, Network

# The output cap, in pieces.
PIECES_PER_SOURCE_PIECE = 3
SPARE_PIECES = 8
MAX_PIECES = 640
"""The most that the encoder is given, whatever stand-ins have done to a segment's length."""
_MOST_CONTEXT_PIECES = 36
"""A longer sentence is left out, since a small model loses its way in a long text."""


class Source:
    def __init__(self, vocabulary: Vocabulary, pair: LanguagePair) -> None:
        self.vocabulary = vocabulary
        self._prefix = vocabulary.tokenizer.encode_prefix(pair.prefix)
        self._starts: list[int] = []
        self._earlier_target: list[int] = []
        self.words: list[str] = []
        self.length = self.longest_word = 0
        self.pieces = self._prefix.copy()
        """What the encoder reads: the task prefix, the words, and end-of-sentence once finished."""
        self.output_cap = SPARE_PIECES
        self.finished = False
        self._shortlist = self.vocabulary.shortlists.get(pair.target)
        self.choices = Choices(pair.target, ()) if self._shortlist else None
        """The pieces that may be written: the language's shortlist, and any of the source's."""
        self.outputs = len(self._shortlist) if self._shortlist else vocabulary.size

    def add_word(self, word: str | None, is_last: bool) -> None:
        self.extend(word or "", self.vocabulary.encode_word(word) if word is not None else [], is_last)

    def extend(self, word: str, pieces: list[int], is_last: bool) -> None:
        if pieces and len(self.pieces) + len(pieces) < MAX_PIECES:
            # The prefix counts as part of the first word, and end-of-sentence as part of the last.
            self._starts.append(len(self.pieces) if self._starts else 0)
            self.length += 1
            self.pieces += pieces
            self._allow(word, pieces)
            self.words.append(word)
            self.longest_word = max(self.longest_word, len(pieces))
            self.output_cap += PIECES_PER_SOURCE_PIECE * len(pieces)
        if is_last:
            self.pieces.append(self.vocabulary.end)
            self.finished = True

    def add_context(self, source: str, translation: str) -> None:
        """Put the sentence before in front of this one, on both sides, as if the two were one text."""
        tokenizer, at = self.vocabulary.tokenizer, len(self._prefix)
        earlier, written = tokenizer.encode(source), tokenizer.encode_target(translation)
        if not written or max(len(earlier), len(written)) > _MOST_CONTEXT_PIECES:
            return
        self.pieces[at:at] = earlier
        self._starts[1:] = [start + len(earlier) for start in self._starts[1:]]
        self._earlier_target = written

    def in_context(self, target: list[int]) -> list[int]:
        """What a decoder is given for `target`."""
        return [target[0], *self._earlier_target, *target[1:]] if self._earlier_target else target

    def _allow(self, word: str, pieces: list[int]) -> None:
        if self.choices and self._shortlist:
            # German borrows English nouns, and gives them a capital.
            capitalized = self.vocabulary.tokenizer.encode(word.capitalize())
            unlisted = {*pieces, *capitalized} - self._shortlist
            if new := {piece for piece in unlisted if piece < self.vocabulary.size}:
                self.choices = Choices(self.choices.language, sorted(new.union(self.choices.extras)))

    def window_start(self, revise: int, read: int) -> int:
        """Where the words after the first `read` begin, or else the newest, with the `revise` before."""
        return self._starts[max(0, min(read, self.length - 1) - revise)]

    def closed(self) -> list[int]:
        """Its pieces as if it ended here."""
        return self.pieces if self.finished else [*self.pieces, self.vocabulary.end]

    def trailing_off(self) -> list[int]:
        return [*self.pieces, *self.vocabulary.ellipsis, self.vocabulary.end]

    def backwards(self, network: Network) -> list[int]:
        """What a backward `network` reads."""
        return self.pieces[::-1]
