"""Names to keep, and terms with a fixed translation."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import regex

from abreast.options import GlossaryEntry
from abreast.text.protecting.spans import TAG, plain_form
from abreast.text.words import join_words
from abreast_models import tags
from abreast_models.tokenizer import UNSPACED

_BEFORE = regex.compile(rf"""(?:{TAG}|["'(\[«¿¡])*""")
_AFTER = regex.compile(rf"(?:'s)?(?:{TAG}|[^\w\s])*|-\w\S*")


class Match(NamedTuple):
    words: int
    before: str
    translation: str
    after: str


class Glossary:
    """A term in lower case matches in any case. One with capitals matches as written, or all in capitals."""

    def __init__(self, entries: Mapping[str, str | None]) -> None:
        self._entries = {
            " ".join(plain_form(term).split()): translation for term, translation in entries.items()
        }
        self._uncased = {term.lower(): translation or term for term, translation in self._entries.items()}
        self._entries = {term.upper(): each for term, each in self._entries.items()} | self._entries
        self._sorted = sorted({term.lower() for term in self._entries})
        self._most_words = max(
            (len(term) if UNSPACED.search(term) else term.count(" ") + 1 for term in entries), default=0
        )

    def might_continue(self, words: Sequence[str]) -> bool:
        """Whether `words` are the beginning of a longer term."""
        terms, text = self._sorted, _split_before(words)[1].lower()
        at = bisect_right(terms, text)
        while text and at < len(terms) and terms[at].startswith(text):
            following = terms[at][len(text)]
            if following == " " or UNSPACED.search(text[-1] + following):
                return True
            at = bisect_left(terms, True, at, key=lambda term: not term.startswith(text + following))
        return False

    def has_term_starting(self, word: str) -> bool:
        """`word` is in lower case, and without marks."""
        at = bisect_left(self._sorted, word)
        return at < len(self._sorted) and self._sorted[at].startswith(word)

    def may_span(self, words: Sequence[str], following: Sequence[str]) -> bool:
        """Whether a term may have begun in `words`, and go on in those `following`, which may not be all."""
        for start in range(max(0, len(words) - self._most_words), len(words)):
            if self.might_continue(begun := words[start:]):
                match = self.match([*begun, *following], uncased=True)
                if self.might_continue([*begun, *following]) or (match and match.words > len(begun)):
                    return True
        return False

    def match(self, words: Sequence[str], uncased: bool = False) -> Match | None:
        """The longest term that `words` begin with. If `uncased`, it may have lost its capitals."""
        for count in range(len(words), 0, -1):
            before, text = _split_before(words[:count])
            for end in range(len(text), max(0, len(text) - len(words[count - 1])), -1):
                term = text[:end]
                key = term if term in self._entries else term.lower()
                if key in self._entries and _AFTER.fullmatch(text, end):
                    return Match(count, before, self._entries[key] or term, text[end:])
                if uncased and term in self._uncased and _AFTER.fullmatch(text, end):
                    return Match(count, before, self._uncased[term], text[end:])
        return None


def terms_for(target: str, entries: Mapping[str, GlossaryEntry]) -> dict[str, str | None]:
    """A term that has translations for other languages or scripts alone is left to the model."""
    terms: dict[str, str | None] = {}
    language = tags.base_language(target)
    for term, translation in entries.items():
        if not isinstance(translation, Mapping):
            terms[term] = translation
            continue
        for_any_script = (tag for tag in translation if tag.isalpha() and tags.normalized(tag) == language)
        if tag := tags.closest(target, translation) or next(for_any_script, None):
            terms[term] = translation[tag]
    return terms


def _split_before(words: Sequence[str]) -> tuple[str, str]:
    text = plain_form(join_words(words))
    start = match.end() if (match := _BEFORE.match(text)) else 0
    return text[:start], text[start:]
