"""Draws a training text from several corpora, and deals its lines out among target languages."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from abreast_training.errors import TrainingError
from abreast_training.recipe import Data
from abreast_training.text import read_sentences

_GOLDEN_RATIO = (5**0.5 - 1) / 2


def write_mixture(data: Data, seed: int, out: Path) -> None:
    """A random sample of each file's distinct lines."""
    random, lines = np.random.default_rng(seed), list[str]()
    for sample in data.mix:
        lengths = range(sample.min_words, data.max_words + 1)
        usable = list(dict.fromkeys(s for s in read_sentences(sample.file) if len(s.split()) in lengths))
        if len(usable) < sample.lines:
            raise TrainingError(
                f"{sample.file} has {len(usable)} distinct lines of {lengths.start} to {data.max_words} "
                f"words, and the recipe asks for {sample.lines}"
            )
        lines += (usable[row] for row in random.permutation(len(usable))[: sample.lines])
    draft = out.with_suffix(".draft")
    draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
    draft.replace(out)


def line_languages(data: Data) -> Iterator[int]:
    """Each training line's place in `data.target_languages`. Any stretch of lines has about their shares."""
    bounds = np.cumsum(list(data.other_targets.values()))
    for line in count():
        other = int(np.searchsorted(bounds, line * _GOLDEN_RATIO % 1, side="right"))
        yield (other + 1) % (len(bounds) + 1)
