"""Writes a segment's translation with at most one request for each word that is read."""

from collections.abc import Iterator
from time import monotonic
from typing import TYPE_CHECKING

from abreast.decoding.interface import Context, Decoder
from abreast.decoding.policies import DoubtPolicy
from abreast.decoding.remote.answers import new_words, words_of
from abreast.decoding.remote.checks import check
from abreast.decoding.remote.exchange import Answer, RemoteError
from abreast.decoding.remote.prompt import SENTENCE_ENDS, Prompt, Term
from abreast.scheduling.tasks import Events, Steps, Wait
from abreast.text.words import Attached, join_words

if TYPE_CHECKING:
    from abreast.decoding.remote.backend import RemoteBackend

_TOKENS_A_WORD = 4
_OPENING_TOKENS = 24
"""The first words are judged by more than themselves, since none can be taken back."""
_MOST_TERMS = 20
_MOST_SLIPS = 1
"""Half a sentence may confuse a model. So many bad answers in a row only make it wait for the next word."""
_YOUNG_SHARE = 1 / 4
"""Of the time-out. An older request is not cancelled, since the next would have too little time left."""
_SHARE_IF_AGREED = 0.1
"""Of a word's doubt, if one more source word has not changed it. The rest is a choice among synonyms."""
_USUAL_DOUBT = 0.25


class RemoteDecoder(Decoder):
    def __init__(self, backend: "RemoteBackend", context: Context) -> None:
        self._backend, self._context, self._policy = backend, context, backend.policy
        self._source: list[str] = []
        self._written: list[str] = []
        self._terms: dict[str, Term] = {}
        self._is_finished = False
        self._unconfirmed: list[str] = []
        """How the last answer went on from what is written."""
        self._tokens_a_word, self._slips = _TOKENS_A_WORD, 0
        self._unanswered_since: float | None = None

    def read(self, word: str | None, is_last: bool) -> Steps[None]:
        yield from ()
        self._backend.model.require_up(self._backend.has_audience)
        self._source += filter(None, [word])
        self._is_finished = is_last
        for name, literal in self._context.stand_ins().items():
            if len(self._terms) < _MOST_TERMS and (term := self._backend.terms.get(literal)):
                self._terms[name] = Term(term, literal)

    def write(self) -> Events[str]:
        for word in (yield from self._rest() if self._is_finished else self._next_words()):
            self._written.append(word)
            yield word

    def adopt(self, words: list[str]) -> None:
        self._written += words_of(" ".join(words))
        # A client that resumes may claim any text, and a huge prompt would hold up the server for all.
        if len((prompt := self._prompt()).written) > prompt.longest_translation:
            raise RemoteError("nonsense", "the committed text is far longer than its source")

    def fork(self, context: Context) -> Decoder:
        twin = self._backend.for_whole_sentences(is_draft=True).open(context)
        twin._source, twin._written, twin._terms = self._source.copy(), self._written.copy(), {**self._terms}
        return twin

    def _rest(self) -> Steps[list[str]]:
        answer = yield from self._ask(prompt := self._prompt())
        assert answer
        words, is_complete = new_words(answer, prompt, self._written)
        if not is_complete:
            raise RemoteError("nonsense", "it wrote far more than the source")
        check(self._source, self._written, words, self._backend.pair, is_final=True)
        return words

    def _next_words(self) -> Steps[list[str]]:
        abilities, room = self._backend.model.abilities, self._room(self._read)
        # Agreement needs an answer from one word earlier.
        is_due = room or (abilities and not abilities.continues and self._room(self._read + 1))
        if not is_due or self._context.unread() != "nothing":  # One request will do for all that wait.
            return []
        tokens = max(self._tokens_a_word * (room + 1), 0 if self._written else _OPENING_TOKENS)
        unwritten = self._context.stand_ins()
        # A term that the model writes out is known only if the answer holds all of it.
        tokens += sum(len(x.translation) // 2 for name, x in self._terms.items() if name in unwritten)
        if not (answer := (yield from self._ask(prompt := self._prompt(tokens)))):
            return []
        try:
            words, is_complete = new_words(answer, prompt, self._written)
            check(self._source, self._written, words, self._backend.pair, is_final=False)
        except RemoteError:
            if self._slips >= _MOST_SLIPS:
                raise
            self._slips, self._unconfirmed = self._slips + 1, []
            return []
        self._slips = 0
        if not is_complete and len(words) <= room:  # Its language takes more tokens.
            self._tokens_a_word += _TOKENS_A_WORD
        # The last word may be cut, or may end a sentence that only seemed to be over.
        if words and (not is_complete or words[-1].endswith(SENTENCE_ENDS)):
            words.pop()
        count = self._count_sure(words[:room], answer)
        self._unconfirmed = words[count:]
        return words[:count]

    @property
    def _read(self) -> int:
        """As in the target, two characters of a script without spaces count as a word."""
        return len(self._source) - sum(isinstance(word, Attached) for word in self._source) // 2

    def _room(self, read: int) -> int:
        """How many words the policy lets it try."""
        ahead = range(2 * read)
        waits = (each for each in ahead if self._policy.should_read(read, len(self._written) + each))
        return next(waits, len(ahead))

    def _count_sure(self, words: list[str], answer: Answer) -> int:
        policy = self._policy
        for count, doubt in enumerate(_doubts(words, answer)):
            is_agreed = words[: count + 1] == self._unconfirmed[: count + 1]
            if isinstance(policy, DoubtPolicy):
                doubt *= _SHARE_IF_AGREED if is_agreed else 1
                if policy.is_too_doubtful(self._read, len(self._written) + count, doubt):
                    return count
            elif not (is_agreed or answer.continues):
                return count
        return len(words)

    def _prompt(self, tokens: int | None = None) -> Prompt:
        is_open = not self._is_finished
        return Prompt(
            self._backend.briefing,
            join_words(self._source),
            is_open,
            join_words(self._written),
            self._context.earlier,
            self._terms.copy(),
            tokens,
            wants_doubts=is_open and isinstance(self._policy, DoubtPolicy),
        )

    def _ask(self, prompt: Prompt) -> Steps[Answer | None]:
        """None if the segment's end came meanwhile, which makes the request stale."""
        model = self._backend.model
        since = self._unanswered_since = self._unanswered_since or monotonic()
        future = model.ask(prompt, since if self._backend.has_audience else None)
        try:
            yield Wait(future=future)
            while not future.done():
                is_young = monotonic() - since < _YOUNG_SHARE * model.live_seconds
                if prompt.is_open and is_young and self._context.unread() == "end":
                    return None
                yield Wait()
            self._unanswered_since = None
            return future.result()
        finally:
            future.cancel()


def _doubts(words: list[str], answer: Answer) -> Iterator[float]:
    """From each word's tokens, where the server gives their probabilities."""
    end = 0
    for word in words:
        if answer.doubts and (start := answer.text.find(word, end)) >= 0:
            before, end = end, start + len(word)
            yield sum(doubt for at, doubt in answer.doubts.items() if before <= at < end)
        else:
            yield _USUAL_DOUBT
