"""Where sentences end, judged from a word and at most the one after it.

Segmenter libraries look at whole paragraphs, which a live stream does not have.
"""

import re
from collections.abc import Sequence, Set
from enum import Enum, auto

import regex

from abreast.text.protecting.spans import ends_in_emoji, undecorated
from abreast.text.segmenting.conventions import conventions_of
from abreast.text.words import Attached, is_unspaced
from abreast_models.tags import base_language

# A mark that opens a quotation in one language closes it in another.
_QUOTES = "\"'“”‘’„‚«»‹›"
_OPENERS = _QUOTES + "([{¿¡「『（《"
_CLOSERS = _QUOTES + ")]}」』）》"
_PAIRS = {"«": "»", "「": "」", "『": "』", "（": "）", "“": "”"}
"""In French and in languages without spaces, each of these is a word of its own."""
_LONGEST_HEADING = 12
_CLAUSE_OPENERS = frozenset("and but so because now then when if well okay".split())
_INITIALS = re.compile(r"(\w+-(?=\w\.))?[^\W\d_](\.-?[^\W\d_])*")  # Also "non-U.S."
_ORDINAL = re.compile(r"\d{1,3}(\.\d{1,2})?")
_TERMINAL = regex.compile(r"[\p{Sentence_Terminal}།\u037e]")
# Without capitals, any letter may begin a sentence. But after a quotation, Japanese goes on in hiragana.
_CAPITAL = regex.compile(r"[[\p{Lu}\p{Lt}\p{Lo}\p{Georgian}]--\p{Hiragana}]", regex.VERSION1)
_WHOLE_SYLLABLE = regex.compile(r"[\p{Hangul}\p{Han}\p{Hiragana}\p{Katakana}]")


class Ending(Enum):
    """What a word's punctuation says of its sentence."""

    NONE = auto()
    CLEAR = auto()
    IF_CAPITAL = auto()
    """The sentence ends if a capital follows: after a number, an emoji or a quoted question."""
    IF_OPENER = auto()
    """The sentence ends if a common first word follows: after an abbreviation or an ellipsis."""

    def confirmed_by(self, next_word: str, language: str = "en") -> bool:
        if self is Ending.NONE:
            return False
        if next_word in _PAIRS and self is Ending.IF_CAPITAL and next_word != "（":
            return _has_lone_quotes(language)
        bare = undecorated(next_word).lstrip(_OPENERS)
        if not _CAPITAL.match(bare):
            return False
        if self is Ending.IF_OPENER:
            is_initial = bare[1:2] == "."
            return not is_initial and re.split(r"\W", bare)[0].lower() in conventions_of(language).openers
        return self is Ending.IF_CAPITAL


def starts_clause(word: str, language: str = "en") -> bool:
    """Thai and its neighbours have no punctuation, and put a space between clauses alone."""
    if is_unspaced(language):
        return not isinstance(word, Attached)
    return base_language(language) == "en" and word.lower() in _CLAUSE_OPENERS


def is_heading(words: Sequence[str]) -> bool:
    return 0 < len(words) <= _LONGEST_HEADING and words[0][0].isupper() and words[-1][-1].isalnum()


def ending_of(word: str, language: str = "en") -> Ending:
    decorated, word = word, undecorated(word)
    unquoted = word.rstrip(_CLOSERS)
    mark = unquoted[-1:]
    if mark == "." and not unquoted.endswith(".."):
        return _full_stop_after(unquoted[:-1].lstrip(_OPENERS), language)
    if mark in (".", "…"):
        return Ending.IF_OPENER if conventions_of(language).openers else Ending.IF_CAPITAL
    if _TERMINAL.match(mark) or (mark == ";" and base_language(language) == "el"):  # Its question mark.
        return Ending.CLEAR if unquoted == word else Ending.IF_CAPITAL
    return Ending.IF_CAPITAL if ends_in_emoji(decorated) else Ending.NONE


def ending_after(words: list[str], before: Ending, language: str) -> Ending:
    """That of a segment's last word, given the one before. A closing mark may be a word of its own."""
    ending = ending_of(words[-1], language)
    if not _has_lone_quotes(language):
        return ending
    if words[-1] in _PAIRS.values():
        return before if len(words) > 1 else Ending.CLEAR
    if ending is Ending.CLEAR:
        text = "".join(words)
        if any(text.rfind(opener) > text.rfind(closer) for opener, closer in _PAIRS.items()):
            return Ending.IF_CAPITAL
    return ending


def _has_lone_quotes(language: str) -> bool:
    return is_unspaced(language) or base_language(language) == "fr"


def _full_stop_after(stem: str, language: str) -> Ending:
    conventions = conventions_of(language)
    if _is_among(stem, conventions.titles):
        return Ending.NONE
    if _is_among(stem, conventions.abbreviations):
        return Ending.IF_OPENER
    if _INITIALS.fullmatch(stem) and not _WHOLE_SYLLABLE.match(stem):
        # One small letter is a word in many languages: "Chi è."
        may_be_a_word = len(stem) == 1 and stem.islower() and not conventions.openers
        return Ending.IF_CAPITAL if may_be_a_word else Ending.IF_OPENER
    if _ORDINAL.fullmatch(stem) and conventions.capitalizes_nouns:
        return Ending.IF_OPENER
    if _is_among(stem, conventions.last_words) or stem.isdigit():  # "No. 5", "1. item"
        return Ending.IF_CAPITAL
    return Ending.CLEAR


def _is_among(stem: str, abbreviations: Set[str]) -> bool:
    return stem in abbreviations or stem.lower() in abbreviations
