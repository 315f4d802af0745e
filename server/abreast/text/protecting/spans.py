"""Finds the parts of a word that are not language, and must come through as they are.

Matches are not `concurrent`: handing the interpreter to another thread costs more than a word does.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

import regex

from abreast.text.protecting.emphasis import PAIRED_MARKER

TAG = rf"</?[A-Za-z][\w:.-]*(?:\s[^<>]*)?/?>|<\d\d:[\d:.]+>|\{{\\[^{{}}]*\}}|\x1b\[[\d;]*m|{PAIRED_MARKER}"
"""Markup, a WebVTT timestamp, a subtitle style, a terminal colour, or a marker of emphasis."""
_PICTURES = r"(?:(?![©®™])(?=\p{Extended_Pictographic}|\p{Regional_Indicator}|[♩-♬]|.\ufe0f?\u20e3)\X)+"
_SHORTCODES = r"(?<![\w:])(?::(?:[a-z0-9][a-z0-9_+-]*|[+-]1):)+(?!\w)"
EMOJI = f"(?:{_PICTURES}|{_SHORTCODES})"
STAND_IN = r"(?<![A-Za-z])X[A-Z]{1,2}(?![A-Za-z]{2}|[A-Z])"
"""A model family may have another letter in place of the X."""

_REST = r"""(?:[!-;=?-~\p{Latin}]*(?:[\w/=#}*+-]|(?<=\(\S*)\)))"""  # Without the sentence's own punctuation.
_LITERALS = (
    rf"(?:\b[A-Za-z][A-Za-z+]*://|\bwww\.|\bmailto:){_REST}",
    r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    rf"(?<![\w.-])[\w-]{{2,}}(?:\.[\w-]+)*\.[a-z][a-z0-9]+\b(?:[/:?#]{_REST})?",  # Domains and file names.
    rf"(?<![\w/])(?:[A-Za-z]:\\|~/|\.{{0,2}}/(?=[\w.-]+/)){_REST}",  # Paths.
    r"(?<!\w)(?:[@#$][A-Za-z_]\w*|--[a-z][\w-]*(?==)|`[^`]+`)",
    r"(?<!\d)%(?:\d+\$|\(\w+\))?[-+0#]?\d*(?:\.\d+)?[sdifx@](?![a-z])",
    r"[$%#]?\{+[^{}]*\}+|&#?\w+;",
    r"\b\w*_\w*|\b[a-z]+(?:[A-Z][a-z]+){2,}(?:\(\))?|\b\w+\(\)",  # Identifiers.
    r"\bv?\d+(?:\.\d+){2,}\b",
    r"(?<![\w/.,])\d+(?:/\d+)+(?![\w/]|[.,]\d)",  # Fractions and dates.
    # Codes, in which a digit follows a letter: AB0077712, but not 1960s or 9am-5pm.
    r"(?<![\w-])(?!\d+[ap]m-\d)(?=[A-Za-z\d-]{4})(?=[\d-]*[A-Za-z][A-Za-z-]*\d)[A-Za-z\d]+(?:-[A-Za-z\d]+)*",
)
_ORDINARY = re.compile(r"[A-Za-z][a-z]*(?:'[a-z]+)?[.,;:!?]?")
"""A quick test that none of the above can match."""
_OPEN_ENDED = regex.compile(r"(?:<[A-Za-z][\w:.-]*(?:\s[^<>]*)?|\{\{[^{}]*|\{\w+,[^{}]*|(?<![\w`])`[^`]+)$")
_DECORATION = regex.compile(f"{TAG}|{EMOJI}")
_FINAL_EMOJI = regex.compile(f"{EMOJI}$")
_ELLIPSIS = regex.compile(r"\.{4,}|…+")
_PLAIN_FORMS = str.maketrans("‘’‚‛ʼ“”„‟‐‑", "'''''\"\"\"\"--", "\u00ad\u200b\u2060\ufeff")


class Span(NamedTuple):
    kind: Literal["text", "tag", "emoji", "literal"]
    text: str


@cache
def _special(stand_in_letter: str) -> regex.Pattern[str]:
    """A word that looks like a stand-in needs one itself."""
    literals = "|".join([*_LITERALS, STAND_IN.replace("X", stand_in_letter)])
    return regex.compile(f"(?P<tag>{TAG})|(?P<emoji>{EMOJI})|(?P<literal>{literals})")


def is_plain(word: str) -> bool:
    """As most words are."""
    return word.isascii() and word.isalpha() and word.islower()


def find_spans(word: str, stand_in_letter: str = "X") -> Iterator[Span]:
    if is_plain(word) or _ORDINARY.fullmatch(word):
        yield Span("text", word)
        return
    done = 0
    for match in _special(stand_in_letter).finditer(word, concurrent=False):
        if match.start() > done:
            yield Span("text", word[done : match.start()])
        yield Span("tag" if match["tag"] else "emoji" if match["emoji"] else "literal", match[0])
        done = match.end()
    if done < len(word):
        yield Span("text", word[done:])


def is_open_ended(text: str) -> bool:
    """Whether a tag or placeholder that may hold spaces has begun and not ended."""
    return bool(_OPEN_ENDED.search(text, concurrent=False))


def undecorated(word: str) -> str:
    return word if _ORDINARY.fullmatch(word) else _DECORATION.sub("", word, concurrent=False)


def ends_in_emoji(word: str) -> bool:
    return (word.endswith(":") or not word.isascii()) and bool(_FINAL_EMOJI.search(word))


def plain_form(text: str) -> str:
    """With composed accents, straight quotes, ellipses of three dots, and nothing invisible."""
    if text.isascii() and "...." not in text:
        return text
    return _ELLIPSIS.sub("...", unicodedata.normalize("NFC", text.translate(_PLAIN_FORMS)))
