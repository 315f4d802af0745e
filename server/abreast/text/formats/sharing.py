"""Divides the translation of whole sentences among the lines that their source was written on."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

from abreast.text.protecting.spans import TAG
from abreast.text.words import Attached, count_characters, join_words
from abreast_models.tokenizer import UNSPACED

Sentences = Sequence[tuple[str, str]]
"""One text's sentences, each as its source and its translation."""
Translate = Callable[[Sequence[str]], Sequence[Sentences]]

_WORD = re.compile(rf"(\s*)({UNSPACED.pattern}|(?:{TAG}|(?!{UNSPACED.pattern})\S)+)")


def split_words(text: str) -> list[str]:
    """A tag is part of the word that it touches. In a script without spaces, each character is a word."""
    found = (match.groups() for match in _WORD.finditer(text))
    return [word if space or not at else Attached(word) for at, (space, word) in enumerate(found)]


def share_out(lines: Sequence[str], sentences: Sentences) -> list[str]:
    """Places are counted in characters other than spaces, which segmenting leaves as they are."""
    ends = list(accumulate(map(count_characters, lines)))
    shares: list[list[str]] = [[] for _ in lines]
    start = 0
    for source, translation in sentences:
        words, size = split_words(translation), count_characters(source)
        first = min(bisect_right(ends, start), len(lines) - 1)
        inner_ends = ends[first : min(bisect_left(ends, start + size), len(lines) - 1)]
        places = [0, *accumulate(map(count_characters, words))]
        cuts = [0]
        for count, end in enumerate(inner_ends):
            ideal = (end - start) / size * places[-1]
            nearest = min(range(len(places)), key=lambda at: abs(places[at] - ideal))
            # Every line gets a word, while there are enough.
            cuts.append(
                min(len(words), max(cuts[-1] + 1, min(nearest, len(words) - len(inner_ends) + count)))
            )
        if words and shares[first] and UNSPACED.match("".join(shares[first][-3:]).rstrip("!?")[-1:]):
            words[0] = Attached(words[0])
        for at, (begin, stop) in enumerate(pairwise([*cuts, len(words)]), first):
            shares[at] += words[begin:stop]
        start += size
    return [join_words(share) for share in shares]
