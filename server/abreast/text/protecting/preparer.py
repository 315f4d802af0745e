"""Turns a segment's words into ones that the model translates well."""

from functools import partial
from string import punctuation

import regex

from abreast.text.lexicon import Lexicon
from abreast.text.protecting.casing import Recaser, in_capitals
from abreast.text.protecting.emphasis import is_unclosed, pair_markers
from abreast.text.protecting.glossary import Glossary, Match
from abreast.text.protecting.masker import Masker
from abreast.text.protecting.names import may_begin_name, surname_in
from abreast.text.protecting.restorer import Restorer
from abreast.text.protecting.spans import Span, find_spans, is_open_ended, is_plain, undecorated
from abreast.text.protecting.speakers import is_label, is_speaker
from abreast.text.protecting.titles import TitleCase
from abreast.text.values.counting import Counter
from abreast.text.words import Attached, join_words
from abreast_models.tags import base_language

_MOST_HELD_IN_A_SPAN = 12
_MOST_IN_A_NAME = 3
_RARITY_OF_A_NAME = 8.0
"""As a negative log probability. A few hundred words are more common than that."""
_I = regex.compile(r"I\b")


class Preparer:
    """A word waits while the next could make it part of a term, tag, shout, title, count or name."""

    def __init__(
        self,
        restorer: Restorer,
        tokenizer: Lexicon,
        glossary: Glossary,
        is_live: bool = False,
        language: str = "en",
        takes_counts: bool = True,
    ) -> None:
        """`is_live` says that holding a word back adds lag, and `takes_counts` keeps them from the model."""
        self._restorer, self._tokenizer, self._glossary = restorer, tokenizer, glossary
        self._spans = partial(find_spans, stand_in_letter=restorer.stand_in_letter)
        self._recaser, self._title = Recaser(tokenizer), TitleCase(tokenizer, language)
        self._counter = Counter(restorer.source if takes_counts else "und", restorer.target)
        self._is_english = base_language(language) == "en"
        self.shown = Masker(restorer, tokenizer, is_live, language)
        self.has_fixed_translations = False
        self._held: list[str] = []
        self._first_word = ""

    def add(self, word: str | None, is_last: bool) -> list[str]:
        """The model's next words: mostly one, but none while words are held, and then several."""
        known = len(self.shown.words)
        if word:
            self._title.hear(undecorated(word))
        if is_last:
            self._title.finish()
        if word and self._is_ordinary(word):
            self.shown.show_plain(self._recased(word, None))
        elif word:
            self._held = pair_markers([*self._held, word])
        while self._held and (is_last or not self._must_wait()):
            self._release(is_last)
        if is_last:
            self.shown.finish()
        self.shown.place_emoji(is_last)
        self._restorer.has_capitals = self.shown.has_language or self._first_word[:1].isupper()
        return self.shown.words[known:]

    def add_translated(self, before: str, translation: str, after: str) -> None:
        """A word whose middle is already in the target language."""
        while self._held:
            self._release()
        self.has_fixed_translations = True
        self.shown.show(
            [*self._spans(before), Span("literal", translation), *self._spans(after)], attached=False
        )

    def _is_ordinary(self, word: str) -> bool:
        """A quick test that most words pass: lower-case letters in mid-sentence, which start no term."""
        return (
            not self._held
            and bool(self.shown.masked)
            and is_plain(word)
            and type(word) is str
            and not self._glossary.has_term_starting(word)
            and not self._counter.may_begin(word)
        )

    def _must_wait(self) -> bool:
        held = self._held
        name_may_go_on = not self.shown.masked and len(held) < _MOST_IN_A_NAME and not held[-1].endswith(":")
        return (
            (name_may_go_on and (held in ([">>"], ["Speaker"]) or in_capitals(held[-1])))
            or (len(held) == 1 and self._recaser.needs_next_word(undecorated(held[0])))
            or (len(held) == 1 and self._may_begin_name())
            or self._title.is_undecided
            or self._glossary.might_continue(held)
            or self._counter.might_continue(held)
            or (len(held) <= _MOST_HELD_IN_A_SPAN and is_open_ended(join_words(held)))
            or (len(held) <= _MOST_HELD_IN_A_SPAN and is_unclosed(held[0]))
        )

    def _release(self, is_last: bool = False) -> None:
        if not self.shown.masked:  # A speaker's name is not shown, and says nothing of the text's case.
            self._first_word = undecorated(self._held[0]).lstrip(f"{punctuation}¿¡«„“‘")
        count = self._show_first(is_last)
        del self._held[:count]

    def _show_first(self, is_last: bool) -> int:
        """Deal with the first held words, and say how many."""
        held = self._held
        if count := self._speaker_length():
            self._restorer.mark(join_words(held[:count]) + " ", 0)
            return count
        if not self.shown.masked and self._starts_with_label():
            self._recaser.expect_shout()
        if term := self._term(is_last):
            count, self.has_fixed_translations = term.words, True
            self._title.recase(join_words(held[:count]), None)
            spans = [*self._spans(term.before), Span("literal", term.translation), *self._spans(term.after)]
        else:
            # A span that never closes was only text.
            count = next((n for n in range(1, len(held) + 1) if not is_open_ended(join_words(held[:n]))), 1)
            spans = list(self._spans(join_words(held[:count])))
        next_word = undecorated(held[count]) if count < len(held) else None
        spans = [
            Span(kind, self._recased(text, next_word) if kind == "text" else text) for kind, text in spans
        ]
        self.shown.show(spans, attached=isinstance(held[0], Attached))
        return count

    def _recased(self, text: str, next_word: str | None) -> str:
        return self._recaser.recase(self._title.recase(text, next_word), next_word)

    def _term(self, is_last: bool) -> Match | None:
        """The first held words, if they have a translation without the model."""
        held, is_all = self._held, is_last and not self.shown.masked
        term = self._uncased_term() or self._glossary.match(held) or self._name()
        if not term and (count := self._counter.match(held, is_all)):
            term = Match(count.words, count.before, self._restorer.respelled(count.translation), count.after)
        if term and term.translation not in join_words(held[: term.words]):  # Or it is a name that is kept.
            self._restorer.allow_capital(term.translation)
        return term

    def _may_begin_name(self) -> bool:
        before = self.shown.masked[-1] if self.shown.masked else ""
        return self._is_english and may_begin_name(self._held[0], before, self._tokenizer)

    def _name(self) -> Match | None:
        if len(self._held) < 2 or not self._may_begin_name():
            return None
        given, word = self._held[:2]
        is_doubtful = not self.shown.masked or bool(self._title.is_title)
        surname = surname_in(word, given, is_doubtful, self._tokenizer)
        return Match(2, "", f"{given} {surname}", word.removeprefix(surname)) if surname else None

    def _uncased_term(self) -> Match | None:
        """A name without its capitals, in text that starts without one as a recognizer's does."""
        starts_with_i = _I.match(self._first_word, concurrent=False)  # Such text may be of either kind.
        if self._first_word[:1].isupper() and not starts_with_i:
            return None
        if (term := self._glossary.match(self._held, uncased=True)) and term.words == 1:
            pieces, rarity = self._tokenizer.rarity(self._held[0].strip(punctuation))
            if starts_with_i or (pieces == 1 and rarity < _RARITY_OF_A_NAME):  # "It" is seldom IT.
                return None
        return term

    def _speaker_length(self) -> int:
        counts = range(0 if self.shown.masked else min(len(self._held), _MOST_IN_A_NAME + 1), 0, -1)
        return next((n for n in counts if is_speaker(join_words(self._held[:n]), self._tokenizer)), 0)

    def _starts_with_label(self) -> bool:
        counts = range(1, min(len(self._held), _MOST_IN_A_NAME) + 1)
        return any(is_label(join_words(self._held[:count]), self._tokenizer) for count in counts)
