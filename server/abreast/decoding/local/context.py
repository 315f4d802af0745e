"""Which sentences are shown the one before them. For the others, context only doubles the work."""

import re
from collections.abc import Iterable

_PRONOUNS = {"en": re.compile(r"\b(it|its|they|them)\b", re.IGNORECASE)}
"""Those that have a gender in other languages."""
OPENING_WORDS = 8
"""A later pronoun mostly stands for a word of its own sentence."""


def refers_back(words: Iterable[str], language: str) -> bool:
    return language in _PRONOUNS and any(map(_PRONOUNS[language].search, words))
