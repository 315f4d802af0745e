"""Gives ALL CAPS their usual case, in which alone models know most words."""

import regex

from abreast.text.lexicon import Lexicon

_LETTERS = regex.compile(r"[\p{L}\p{M}]+(?:['’]\p{L}+)?")
_DOTTED = regex.compile(r"\p{L}\.\p{L}")
_LONG_ENOUGH_FOR_EMPHASIS = 4


def in_capitals(word: str) -> bool:
    """With two letters or more: "I" and "A" say nothing."""
    return word.isupper() and sum(map(str.isupper, word)) > 1


class Recaser:
    """Follows one segment. Capitals are a shout when they come in a row, or spell a common word."""

    def __init__(self, tokenizer: Lexicon) -> None:
        self._tokenizer = tokenizer
        self._shouting = self._seen_letters = self._seen_lower_case = False

    def needs_next_word(self, word: str) -> bool:
        return not self._shouting and in_capitals(word)

    def expect_shout(self) -> None:
        self._shouting = True

    def recase(self, text: str, next_word: str | None) -> str:
        if self.needs_next_word(text):
            in_a_row = in_capitals(next_word or "") or (
                not self._seen_lower_case and (next_word or "A").isupper()
            )
            self._shouting = in_a_row or self._is_emphasis(text)
        elif any(map(str.islower, text)):
            self._shouting, self._seen_lower_case = False, True
        if self._shouting and not _DOTTED.search(text):  # U.S. stays.
            text = _LETTERS.sub(lambda letters: self._usual_case(letters[0]), text)
        self._seen_letters |= any(map(str.isalpha, text))
        return text

    def _is_emphasis(self, word: str) -> bool:
        letters, rarity = "".join(filter(str.isalpha, word)), self._tokenizer.rarity
        return (
            len(letters) >= _LONG_ENOUGH_FOR_EMPHASIS and rarity(letters.lower())[0] == 1 < rarity(letters)[0]
        )

    def _usual_case(self, letters: str) -> str:
        """The vocabulary knows that it is "where", "London" and "NASA"."""
        stem, apostrophe, ending = letters.replace("’", "'").partition("'")
        usual = min((stem.lower(), stem.capitalize(), stem), key=self._tokenizer.rarity)
        first = usual[0] if self._seen_letters else usual[0].upper()
        self._seen_letters = True
        return first + usual[1:] + apostrophe + ending.lower()
