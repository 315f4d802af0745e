"""Shows the model a word with plain text for its language, and something in place of all the rest."""

import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

import regex

from abreast.text.lexicon import Lexicon
from abreast.text.protecting.emphasis import unpaired
from abreast.text.protecting.restorer import Restorer
from abreast.text.protecting.spans import Span, plain_form
from abreast.text.segmenting.conventions import conventions_of
from abreast.text.words import Attached
from abreast_models.tags import base_language
from abreast_models.tokenizer import UNSPACED

_QUOTE = re.compile('["«»]')
_PUNCTUATED = regex.compile(r"""(["'“‘«„(\[]*)(.+?)((?:['’]s)?["'”’»“)\].,;:!?]*)""", regex.DOTALL)
_COMMON_MARKS = {"¿": "", "¡": "", "‹": '"', "›": '"', "‒": "-", "―": "-", "‽": "?", "،": ",", "؟": "?"}
"""What stands for a mark that a vocabulary lacks."""
_LIGATURES = {"œ": "oe", "Œ": "Oe", "æ": "ae", "Æ": "Ae"}
_SIGNS = r"([†‡§¶※\p{Arrows}\p{Geometric_Shapes}\p{Miscellaneous_Symbols}\p{Dingbats}]*)"
_MARKED_WORD = regex.compile(rf"{_SIGNS}(\p{{L}}\p{{Ll}}{{2,}}){_SIGNS}")


class Masker:
    def __init__(
        self, restorer: Restorer, tokenizer: Lexicon, is_live: bool = False, language: str = "en"
    ) -> None:
        self._restorer, self._tokenizer, self._is_live = restorer, tokenizer, is_live
        self._has_own_accents = base_language(language) != "en"
        self._capitalizes_nouns = conventions_of(language).capitalizes_nouns
        self.masked: list[str] = []
        self.words: list[str] = []
        """What the model has been shown: the masked words, once their values are read."""
        self.has_language = False
        """Whether any of that needs translating."""
        self._emoji: list[tuple[int, str]] = []

    def show(self, spans: list[Span], attached: bool) -> None:
        sorted_out = [part for span in spans for part in self._sort_out(span) if part.text]
        spans = [
            Span(kind, "".join(each.text for each in run))
            for kind, run in groupby(sorted_out, lambda each: each.kind)
        ]
        # Tags and emoji are placed by whether they come before or after the word proper.
        proper = [
            at
            for at, (kind, text) in enumerate(spans)
            if kind == "literal" or (kind == "text" and any(map(str.isalnum, text)))
        ]
        shown, after_stand_in = "", False
        for at, (kind, text) in enumerate(spans):
            before, after = bool(proper) and at < proper[0], bool(proper) and at > proper[-1]
            is_stand_in = kind == "literal" or (kind == "tag" and not before and not after)
            text = unpaired(text)
            if is_stand_in:
                part = self._restorer.stand_in(text)
            elif kind == "tag":
                part = self._quote_for(text, opens=before)
            elif kind == "emoji":
                self._emoji.append((len(self.masked) + (bool(proper) and not before), f"{text} "))
                attached |= not proper and not shown  # Punctuation after it belongs to the word before.
                continue
            else:
                part = self._note_text(text, starts_word=not proper or at <= proper[0])
            runs_together = (is_stand_in or after_stand_in) and shown[-1:].isalnum() and part[0].isalnum()
            shown, after_stand_in = shown + " " * runs_together + part, is_stand_in
        for index, word in enumerate(shown.split()):
            self.masked.append(Attached(word) if attached and not index and self.masked else word)
            self.words += self._restorer.values.read(self.masked[-1], self._is_live)

    def show_plain(self, word: str) -> None:
        """As `show`, for a word of ASCII letters alone."""
        if not self._is_known(word):
            self.show([Span("text", word)], attached=False)
            return
        self.has_language = True
        self.masked.append(word)
        self.words += self._restorer.values.read(word, self._is_live)

    def finish(self) -> None:
        self.words += self._restorer.values.read(None, self._is_live)

    def place_emoji(self, is_last: bool) -> None:
        """An emoji keeps its place by count once a word follows it. Otherwise it ends the translation."""
        while self._emoji:
            place, emoji = self._emoji[0]
            followed = any(map(_has_letters, self.masked[place:]))
            if not (followed or is_last):
                return
            self._restorer.mark(emoji, place if followed else math.inf)
            del self._emoji[0]

    def _sort_out(self, span: Span) -> Iterator[Span]:
        """Text is made plain, but what the vocabulary cannot spell is a literal, just as it was sent."""
        if span.kind != "text":
            yield span
        elif self._is_known(plain := plain_form(span.text)) or not (
            parts := _PUNCTUATED.fullmatch(span.text)
        ):
            yield Span("text", plain)
        elif (common := "".join(map(self._common_mark, span.text))) != span.text:
            yield from self._sort_out(Span("text", common))
        else:
            before, core, after = map(plain_form, parts.groups())
            may_be_a_word = core[:1].islower() or not self.masked or self._capitalizes_nouns
            if (
                self._has_own_accents and may_be_a_word and self._is_known(core.lower())
            ):  # T5 has ä, but no Ä.
                core = core.lower()
            elif self._has_own_accents and (core[:1].islower() or not self.masked):  # A name keeps them.
                core = "".join(map(self._without_unknown_accent, core))
            middle = [Span("text", core)] if self._is_known(core) else self._around_marks(parts[2])
            yield from (Span("text", before), *middle, Span("text", after))

    def _common_mark(self, mark: str) -> str:
        """In English, ¿ and ¡ belong to a foreign phrase, which is kept."""
        common = _COMMON_MARKS.get(mark, mark)
        return common if (common or self._has_own_accents) and not self._is_known(mark) else mark

    def _around_marks(self, text: str) -> list[Span]:
        """A sign that the model lacks does not hide the word that it touches, as a footnote's † does."""
        parts = _MARKED_WORD.fullmatch(text)
        if not parts or not self._is_known(parts[2]):
            return [Span("literal", text)]
        return [Span("text" if self._is_known(part) else "literal", part) for part in parts.groups()]

    def _without_unknown_accent(self, letter: str) -> str:
        """Flan-T5 lacks í and ñ, and would leave "país" untranslated, but it understands "pais"."""
        plain = _LIGATURES.get(letter) or unicodedata.normalize("NFD", letter)[0]
        return plain if letter.isalpha() and plain.isascii() and not self._is_known(letter) else letter

    def _is_known(self, text: str) -> bool:
        """Whether the model gets `text` as it is. SentencePiece would turn ½ and ™ into other characters."""
        pieces = self._tokenizer.encode(text)
        if self._tokenizer.unknown in pieces or (text.strip() and not pieces):
            return False
        return text.isascii() or not any(
            unicodedata.category(each)[0] in "SN"
            and unicodedata.normalize("NFKC", each) != each
            and not UNSPACED.match(each)
            for each in text
        )

    def _quote_for(self, tag: str, opens: bool) -> str:
        if opens and not self.masked:  # This one's place is certain, whatever the model does with its quote.
            self._restorer.mark(tag, 0)
            tag = ""
        return self._restorer.quote(tag, opens)

    def _note_text(self, text: str, starts_word: bool) -> str:
        self.has_language |= _has_letters(text)
        for quote in _QUOTE.finditer(text):
            self._restorer.quote(None, opens=starts_word and not any(map(str.isalnum, text[: quote.start()])))
        return text


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))
