"""Where a text may be cut, so that its parts can be spoken one after another."""

from collections.abc import Iterator

import regex

# Inside a segment, a full stop after a short word or a number is likely an abbreviation's or an ordinal's.
_MARK = regex.compile(
    r"""(?:[,;:!?…—،؛؟।]|(?<=\p{Ll}{4})\.)["'\p{Pf}\p{Pi})]*(?=\s|$)|[，。、；：！？][」』”）]*"""
)
_WORD = regex.compile(r"\S+")
_SHORT_WORD = 2
"""It belongs to what follows. To hold back words of three letters too would add 0.4 s of lag."""


def end_of_clause(text: str, least: int, most: int) -> int:
    """The first mark after `least` characters, or else the last before. It is 0 if none is within `most`."""
    ends = [mark.end() for mark in _MARK.finditer(text[: most + 1]) if mark.end() <= most]
    return next((end for end in ends if end >= least), ends[-1] if ends else 0)


def end_of_phrase(text: str, most: int) -> int:
    """The last gap within `most` characters that parts no number from its unit, and no name. Or else 0.

    More words may follow the text.
    """
    words = list(_WORD.finditer(text[: most + 1]))
    for word, following in reversed(list(zip(words, [*(each[0] for each in words[1:]), ""], strict=False))):
        if word.end() <= most and not _leans_on(word[0], following):
            return int(word.end())
    return 0


def end_of_part(text: str, most: int) -> int:
    """For a text that is longer than `most` characters, and has to be cut somewhere."""
    return end_of_phrase(text, most) or max(0, text.rfind(" ", 1, most)) or most


def clauses_of(text: str, most: int) -> Iterator[str]:
    """A finished text, in parts that are as long as they may be."""
    start = 0
    while rest := text[start : start + most + 1]:
        end = len(rest) if len(rest) <= most else end_of_clause(rest, most, most) or end_of_part(rest, most)
        yield rest[:end]
        start += end


def _leans_on(word: str, following: str) -> bool:
    is_name = word[0].isupper() and not following[:1].islower()
    return len(word) <= _SHORT_WORD or is_name or word.endswith(".") or any(map(str.isdigit, word))
