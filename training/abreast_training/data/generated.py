"""Pairs made from frames, to teach what must be exact and is rare in corpora."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from abreast_training.data.corpus import Pair
from abreast_training.data.values import Values, frames
from abreast_training.errors import TrainingError
from abreast_training.recipe.data import Data, Generated

_SLOT = re.compile(r"\{(\w+)")


def generate_pairs(
    kind: Generated, data: Data, languages: Iterable[int], random: np.random.Generator
) -> Iterator[Pair]:
    """One for each of `languages`, which are places in `data.target_languages`."""
    source, *targets = frames()["languages"]
    for language in languages:
        if data.source_language != source or data.target_languages[language] not in targets:
            raise TrainingError(f"pairs can be generated only from {source} into {', '.join(targets)}")
        values = Values(data.target_languages[language], random)
        frame = values.row(frames()["frames"][kind])
        slots = {slot: values.fill(slot) for slot in dict.fromkeys(_SLOT.findall(frame[0]))}
        english, target = (
            _as_sentence(text.format_map({slot: _forms(written[side]) for slot, written in slots.items()}))
            for side, text in enumerate(frame)
        )
        yield Pair(english, target, language)


def _forms(word: str) -> str | list[str]:
    return word.split("|") if "|" in word else word


def _as_sentence(text: str) -> str:
    """A value may begin it, be empty, or end it with a full stop of its own."""
    return " ".join((text[0].upper() + text[1:]).replace("..", ".").split()).replace(" .", ".")
