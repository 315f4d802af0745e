"""Signs that a segment's text is not a translation of its source."""

import threading
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Literal

import regex
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from abreast.text.negation import has_other_polarity
from abreast.text.protecting.spans import STAND_IN, find_spans
from abreast.text.words import join_words
from abreast_models.tags import base_language

WarningCode = Literal[
    "wrong_source_language", "untranslated", "too_short", "too_long", "unheard", "negation", "weak_model"
]
NOT_TRANSLATED = "[not translated]"
"""In a transcript, it comes before a source for which there was no model."""
UNHEARD = "[…]"
"""It stands for speech in which the recognizer found no words. It suits any language, so no model gets it."""

_MARGIN = 8.0
"""By how much one language's log probability must exceed another's, to be believed."""
_SHORTEST_SHARE, _LONGEST_SHARE = 0.5, 1.8
_SLACK = 12
"""In letters. It spares short sentences, whose lengths vary most."""
_LETTERS_IN_A_WIDE_CHARACTER = 2.5
_WORD = regex.compile(r"[\p{L}\p{M}\d]+(?:['’]\p{L}+)?")
_OTHER_SCRIPT = regex.compile(r"(?!\p{Latin})\p{L}")
_loading = threading.Lock()


def check_source(words: Sequence[str], language: str) -> list[WarningCode]:
    """`words` are as the speaker sent them."""
    if list(words) == [UNHEARD]:
        return ["unheard"]
    text = " ".join("".join(span.text for span in find_spans(word) if span.kind == "text") for word in words)
    if len(_WORD.findall(text)) < 2 and not _OTHER_SCRIPT.search(text):
        return []
    if _is_likeliest(language, text):
        return []
    scores = language_scores(text)
    stated = scores.get(base_language(language))
    return ["wrong_source_language"] if stated and max(scores.values()) - stated > _MARGIN else []


def check_translation(
    shown: Sequence[str], text: str, source: str, target: str, stand_in_letter: str = "X"
) -> list[WarningCode]:
    """`shown` is what the model read, and `text` what it wrote, without the spans that it was not shown."""
    source_words = _WORD.findall(regex.sub(STAND_IN.replace("X", stand_in_letter), " ", join_words(shown)))
    words = _WORD.findall(text)
    found: list[WarningCode] = []
    source, target = base_language(source), base_language(target)
    if source != target and _is_untranslated(source_words, words, source, target):
        found.append("untranslated")
    expected, length = length_of(source_words), length_of(words)
    if length < _SHORTEST_SHARE * (expected - _SLACK):
        found.append("too_short")
    elif length > _LONGEST_SHARE * expected + _SLACK:
        found.append("too_long")
    if not found and has_other_polarity(join_words(shown), text, source, target):
        found.append("negation")
    return found


def own_warnings(warnings: Iterable[str]) -> list[str]:
    """Those that single a segment out. A weak model's is on all of its segments."""
    return [code for code in warnings if code != "weak_model"]


def as_caption(text: str, source: str, warnings: Collection[str]) -> str:
    """A finished segment for a screen that shows only plain text."""
    if not text and "untranslated" in warnings:
        return f"{NOT_TRANSLATED} {source}"
    return f"{text} (?)" if text != UNHEARD and own_warnings(warnings) else text


def load_identifier() -> LanguageIdentifier:
    """The first call takes about a second."""
    with _loading:
        return _identifier()


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE)


def _is_untranslated(source_words: list[str], words: list[str], source: str, target: str) -> bool:
    if words == source_words and len(words) > 2 and any(word.islower() for word in words):
        return True
    # Names and titles are rightly copied.
    names = {word for word in source_words[1:] if word[0].isupper()}
    rest = [word for word in words if word not in names]
    if len(rest) < 2 or not any(map(str.islower, rest)) or _is_likeliest(target, " ".join(rest)):
        return False
    scores = language_scores(" ".join(rest))
    return source in scores and target in scores and scores[source] - scores[target] > _MARGIN


def _is_likeliest(language: str, text: str) -> bool:
    """As it mostly is. That takes half as long to find as all the scores do."""
    return base_language(load_identifier().classify(text)[0]) == base_language(language)


def language_scores(text: str) -> dict[str, float]:
    return {base_language(code): score for code, score in reversed(load_identifier().rank(text))}


def length_of(words: Iterable[str]) -> float:
    """In letters, or as many as an alphabet would take."""
    text = "".join(words)
    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(each) == "W" for each in text)
    return len(text) + wide * (_LETTERS_IN_A_WIDE_CHARACTER - 1)
