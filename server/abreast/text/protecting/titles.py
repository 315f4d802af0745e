"""Gives Headings In Title Case the case of a sentence, since models take their words for names."""

import regex

from abreast.text.lexicon import Lexicon, capital_cost
from abreast.text.protecting.names import GIVEN_NAMES
from abreast.text.segmenting.conventions import conventions_of

_MOST_HELD = 8
_CAPITALS_IN_A_LONG_TITLE = 6
_COST_OF_A_NAME = -2.0
_SMALL_WORDS = frozenset(
    "a an the and but or nor as at by for from in into of off on onto out over per to up via vs with".split()
)
"""English titles may leave these in lower case."""
_WORD = regex.compile(r"\W*(\p{L}[\p{Ll}\p{M}]*)(?:['’]\p{L}+|-\p{L}[\p{L}-]*)?\W*")
_CAPITALIZED = regex.compile(r"(?<![\p{L}\p{M}'’])\p{Lu}[\p{Ll}\p{M}]*(?![\p{L}\p{M}])")
_BREAKS = (":", "?", "!")


class TitleCase:
    """Follows one segment. It may be a title while all its words have capitals, but for a few small ones."""

    def __init__(self, lexicon: Lexicon, language: str) -> None:
        self._lexicon, self._language = lexicon, language
        self.is_title: bool | None = False if conventions_of(language).capitalizes_nouns else None
        """None while the words so far could be a title's, or a sentence's that starts with a name."""
        self._heard: list[str] = []
        self._last_word = ""
        self._is_plainly_one = self._has_comma = self._follows_name = False
        self._has_needless_capital, self._is_at_start = False, True

    @property
    def is_undecided(self) -> bool:
        """Whether a word has come whose case depends on those after it."""
        return self.is_title is None and self._has_needless_capital

    def hear(self, word: str) -> None:
        """Numbers, codes and words in capitals say nothing either way."""
        before, self._last_word = self._last_word, word
        self._has_comma |= before.endswith(",")
        if self.is_title is False or not (match := _WORD.fullmatch(word, concurrent=False)):
            return
        letters, is_inside = match[1], bool(self._heard) and not before.endswith(_BREAKS)
        self._heard.append(letters)
        if not letters[0].isupper() and not (is_inside and letters in _SMALL_WORDS):
            self.is_title = False
            return
        if self.is_title is None and is_inside and letters[0].isupper() and letters != "I":
            self._has_needless_capital |= self._is_minor(letters) or self._is_common(letters)
        # No name has a word like "Your" or "With" in it, but a title that is quoted may start with one.
        self._is_plainly_one |= is_inside and word[1:].islower() and word.istitle() and self._is_minor(word)
        if len(self._heard) == _MOST_HELD:
            has_many = sum(map(str.istitle, self._heard)) >= _CAPITALS_IN_A_LONG_TITLE
            self.is_title = self._is_plainly_one or (has_many and not self._has_comma)

    def finish(self) -> None:
        """Two words are often a name, like "General Motors". So is "At the White House.", with its stop."""
        if self.is_title is None:
            ends_in_a_stop = self._last_word.rstrip("\"'”’)").endswith(".")
            self.is_title = self._is_plainly_one or (len(self._heard) > 2 and not ends_in_a_stop)

    def recase(self, text: str, next_word: str | None) -> str:
        """Each of the segment's words passes through here in turn."""
        if self.is_title is False:
            return text
        following = _CAPITALIZED.match(next_word or "") if text[-1:].isalpha() else None
        precedes_name = bool(following and self._is_well_known_name(following[0]))
        text = _CAPITALIZED.sub(lambda word: self._usual_case(word[0], precedes_name), text)
        self._follows_name &= not (text.islower() or text.endswith((",", ":")))
        self._is_at_start |= text.endswith(_BREAKS)
        return text

    def _usual_case(self, word: str, precedes_name: bool) -> str:
        """A word beside a name may be part of it: "New York", "Tom Baker"."""
        is_first, self._is_at_start = self._is_at_start, False
        is_beside_name = precedes_name or self._follows_name
        self._follows_name = word in GIVEN_NAMES or self._is_well_known_name(word)
        if is_first or not self.is_title or word == "I":
            return word
        is_name = is_beside_name or word in GIVEN_NAMES or not self._is_common(word)
        return word if is_name and not self._is_minor(word) else word.lower()

    def _is_minor(self, word: str) -> bool:
        return word.lower() in _SMALL_WORDS or word.lower() in conventions_of(self._language).openers

    def _is_common(self, word: str) -> bool:
        """A rare name takes as many pieces either way, and may be likelier in lower case by chance."""
        pieces, with_capital = (self._lexicon.rarity(each)[0] for each in (word.lower(), word))
        return capital_cost(word, self._lexicon) > 0 and (pieces == 1 or pieces < with_capital)

    def _is_well_known_name(self, word: str) -> bool:
        return self._lexicon.rarity(word)[0] == 1 and capital_cost(word, self._lexicon) < _COST_OF_A_NAME
