"""Tells an answer that is not a translation, before any of it is committed."""

from collections.abc import Sequence

import regex

from abreast.decoding.remote.exchange import RemoteError
from abreast.decoding.remote.prompt import RULES, STAND_IN
from abreast.text.repeats import bare, is_looping
from abreast.text.warnings import language_scores, length_of
from abreast.text.words import join_words
from abreast_models import tags
from abreast_models.config import LanguagePair

# Wider than the bounds of a warning, since here a false alarm costs the segment its best model.
_SHORTEST_SHARE, _LONGEST_SHARE = 0.4, 2.4
_SLACK = 14
"""In letters."""
_LETTERS_A_DIGIT = 8
_MARGIN = 14.0
"""By how much English or the source's language must be likelier than the target, as a log probability."""
_MARGIN_A_LETTER = 0.6
"""What any other language needs besides, since the target's close relatives score about as well as it."""

_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_REFUSAL = regex.compile(
    r"(?i)\b(?:can(?:no|['’])t|unable to|won['’]t|not able to) (?:\w+ )?"
    r"(?:help|assist|comply|fulfil|translate|provide|process)"
    r"|\bas an? (?:ai|language model)\b|\bals (?:ki|sprachmodell)\b|\ben tant qu['’]ia\b|\bcomo (?:una )?ia\b"
    r"|\bkann\b.{0,40}\bnicht\b.{0,25}(?:helfen|übersetzen|erfüllen|nachkommen)"
    r"|\bne peux pas (?:\w+ |t['’])?(?:aider|traduire|répondre)|\b(?:no puedo|não posso) (?:a[jy]udar|tradu)"
    r"|\bnon posso (?:aiutar|tradurre)|не могу (?:помочь|перевести|выполнить)|无法(?:协助|提供|翻译|满足)"
)
_INABILITY = regex.compile(
    r"(?i)\b(?:not|no|never|unable|cannot|ai|model|nicht|kein\w*|ki|ne|pas|ia|não|non|не)\b|n['’]t\b|[无無不]|ません"
)
"""A source with any of these may rightly become something that sounds like a refusal."""
_QUESTION = regex.compile(r"[?？؟]\W*$")
_QUESTION_MARK = regex.compile(r"[?？؟;;՞፧]")
_ASKS_WITHOUT_A_MARK = frozenset("ja th lo my km bo".split())


def _runs_of(text: str, length: int = 6) -> set[tuple[str, ...]]:
    words = text.lower().replace(".", "").split()
    return {tuple(words[start : start + length]) for start in range(len(words) - length + 1)}


_RULES = _runs_of(RULES)


def check(
    source: Sequence[str], written: Sequence[str], new: Sequence[str], pair: LanguagePair, is_final: bool
) -> None:
    said, text = join_words(source), join_words([*written, *new])
    expected, length = length_of(_LETTERS.findall(said)), length_of(_LETTERS.findall(text))
    slack = _SLACK + _LETTERS_A_DIGIT * sum(map(str.isdigit, said + text))  # Either may spell a number out.
    if length > _LONGEST_SHARE * expected + slack:
        raise RemoteError("nonsense", "it wrote far more than the source")
    least = (_SHORTEST_SHARE if new else 1) * (expected - slack)  # With nothing new, it may have given up.
    if is_final and (not text or length < least):
        raise RemoteError("nonsense", "it wrote far less than the source")
    if _REFUSAL.search(text) and not _INABILITY.search(said):
        raise RemoteError("nonsense", "it refused")
    invents_stand_in = "XA" in STAND_IN.findall(text) and "XA" not in said
    if invents_stand_in or _runs_of(text) & _RULES - _runs_of(said):
        raise RemoteError("nonsense", "it copied its instructions")
    is_question = is_final and _QUESTION.search(said)
    if is_question and not (_QUESTION_MARK.search(text) or tags.key(pair.target)[0] in _ASKS_WITHOUT_A_MARK):
        raise RemoteError("nonsense", "it answered a question")
    read, words = list(map(bare, source)), list(map(bare, [*written, *new]))
    if any(is_looping(words[:end], read) for end in range(len(written) + 1, len(words) + 1)):
        raise RemoteError("nonsense", "it repeated itself")
    if _is_in_another_language(said, join_words(new), pair):
        raise RemoteError("nonsense", "it wrote in another language")


def _is_in_another_language(said: str, text: str, pair: LanguagePair) -> bool:
    # Names, titles and stand-ins are rightly copied.
    copied = _LETTERS.findall(said)
    names = {word for word in copied if word[0].isupper()}
    words = [word for word in _LETTERS.findall(text) if word not in names]
    if len(words) >= 3 and words == [word for word in copied if word not in names][-len(words) :]:
        return True
    source, target = tags.base_language(pair.source), tags.base_language(pair.target)
    if not words or target not in (scores := language_scores(" ".join(words))):
        return False
    lead = {language: score - scores[target] for language, score in scores.items()}
    margin = _MARGIN + _MARGIN_A_LETTER * length_of(words)
    return max(lead.get(source, 0), lead[tags.ENGLISH]) > _MARGIN or max(lead.values()) > margin
