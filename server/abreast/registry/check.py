"""Tries a fetched model on a few sentences, since a faulty import gives no error, only nonsense."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from abreast.errors import quote
from abreast.registry.entries import ListedPair
from abreast.registry.failures import RejectedError
from abreast.text.repeats import bare
from abreast.text.warnings import language_scores
from abreast_models import tags
from abreast_models.tokenizer import WORD_START, Tokenizer

_SENTENCES_FILE = Path(__file__).with_name("check_sentences.toml")
_NUMBERS = ("248", "73", "1926", "85", "310")
_WITH_NUMBERS = (
    "This book has {} pages, and I like it.",
    "My grandmother is {} years old, but she is strong.",
    "They built the house in {}, and we live there.",
    "The man sold {} sheep, and then he went home.",
    "There were {} people in the village, but they left.",
)
_CHRF_MARGIN = 10
"""By how much a translation must be closer to its own reference than to the other sentences'."""
_LANGUAGE_MARGIN = 12
"""In log probability. For a right sentence, the identifier favours a close language by up to 4."""
_FEWEST_DISTINCT = 0.6
"""As a share of the words."""
_STUTTER = re.compile(r"(\D{1,12})\1{3}")
_LONGEST_SHARE = 4
"""Of the source, in bytes, which differ less between scripts than characters do."""

Translate = Callable[[Sequence[str], ListedPair], list[str]]


class Probe(NamedTuple):
    source: str
    reference: str = ""
    number: str = ""
    """Without a reference, the translation must at least have this number."""


def check_model(pairs: Sequence[ListedPair], tokenizer: Tokenizer, translate: Translate) -> None:
    """It tells a broken model from a working one, and lets a weak one pass."""
    for pair in pairs:
        probes = probes_for(pair, tokenizer)
        outputs = translate([probe.source for probe in probes], pair)
        faults = [
            f"{quote(probe.source)} became {quote(output)}, which {fault}"
            for probe, output in zip(probes, outputs, strict=True)
            if (fault := _fault(probe, output, probes, pair))
        ]
        # Where we lack a language's sentences, its model is often weak too, so more faults are allowed.
        if len(faults) > (len(probes) // 2 if probes[0].reference else len(probes) - 1):
            raise RejectedError(f"it failed {len(faults)} of {len(probes)} checks for {pair}: {faults[0]}")


def probes_for(pair: ListedPair, tokenizer: Tokenizer) -> list[Probe]:
    sources, references = (sentences().get(tags.key(language)) for language in pair)
    if sources and references:
        return list(map(Probe, sources, references))
    frames = _WITH_NUMBERS if tags.is_same_language(pair.source, tags.ENGLISH) else _made_up(tokenizer)
    return [Probe(frame.format(each), number=each) for frame, each in zip(frames, _NUMBERS, strict=True)]


@cache
def sentences() -> dict[tuple[str, str | None], list[str]]:
    """The same sentences in each language, by `tags.key`."""
    table = tomllib.loads(_SENTENCES_FILE.read_text(encoding="utf-8"))
    return {tags.key(language): text.split(" | ") for language, text in table.items()}


def _made_up(tokenizer: Tokenizer) -> list[str]:
    """The commonest words of the source vocabulary stand in for sentences."""
    pieces = (each[1:] for each in tokenizer.spellings if each and each.startswith(WORD_START))
    words = sorted((each for each in pieces if len(each) > 3 and each.isalpha()), key=tokenizer.rarity)
    groups = (words[start :: len(_NUMBERS)][:4] for start in range(len(_NUMBERS)))
    return [" ".join([*group[:1], "{}", *group[1:]]) + "." for group in groups]


def _fault(probe: Probe, output: str, probes: Sequence[Probe], pair: ListedPair) -> str | None:
    words = list(map(bare, output.split()))
    if not any(map(str.isalpha, output)):
        return "has no words"
    if bare(output) == bare(probe.source):
        return "is a copy"
    if len(output.encode()) > _LONGEST_SHARE * len(max(probe[:2], key=len).encode()):
        return "is far too long"
    if len(set(words)) < _FEWEST_DISTINCT * len(words) or _STUTTER.search(output):
        return "repeats itself"
    scores, target = language_scores(output), tags.key(pair.target)[0]
    wanted = [score for language, score in scores.items() if tags.key(language)[0] == target]
    if wanted and max(scores.values()) - max(wanted) > _LANGUAGE_MARGIN:
        return f"is not in {pair.target}"
    if probe.reference:
        own, *others = (_chrf(output, x.reference) for x in sorted(probes, key=lambda x: x is not probe))
        return "is not its translation" if own < max(others) + _CHRF_MARGIN else None
    # A number that the model drops is put back at the end, so one that stands there does not count.
    last_letter = max(place for place, each in enumerate(output) if each.isalpha())
    digits = "".join(str(unicodedata.decimal(each, "")) for each in output[:last_letter])
    return None if probe.number in digits else "lacks its number"


def _chrf(output: str, reference: str) -> float:
    from sacrebleu import CHRF  # It is slow to import, and a cached start never needs it.

    return float(CHRF(char_order=4, lowercase=True).sentence_score(output, [reference]).score)
