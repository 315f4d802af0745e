"""A parallel corpus as pieces on disk, mapped into memory and never held as Python objects."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from abreast_models.tokenizer import Tokenizer
from abreast_training.recipe import Data
from abreast_training.text import read_sentences

_SIDES = ("source", "target")
_CHUNK_LINES = 10_000
_STORED = np.dtype("<i4")


class Side:
    """One language's sentences: all their pieces end to end, and their lengths."""

    def __init__(self, stem: Path) -> None:
        self.lengths = np.fromfile(stem.with_suffix(".lengths"), _STORED)
        self._pieces = np.memmap(stem.with_suffix(".pieces"), _STORED, "r")
        self._ends = np.cumsum(self.lengths, dtype=np.int64)

    def __getitem__(self, index: int) -> NDArray[np.int32]:
        return self._pieces[self._ends[index] - self.lengths[index] : self._ends[index]]


class Corpus:
    def __init__(self, folder: Path, split: str) -> None:
        self.source, self.target = (Side(folder / f"{split}-{side}") for side in _SIDES)
        path = folder / f"{split}.languages"
        self.languages = np.fromfile(path, np.uint8) if path.exists() else np.zeros(len(self), np.uint8)
        """Each pair's place among the model's language pairs."""

    def __len__(self) -> int:
        return len(self.source.lengths)


def write_corpus(
    folder: Path,
    split: str,
    source: Path,
    target: Path,
    tokenizer: Tokenizer,
    limits: Data,
    languages: Iterable[int] | None = None,
) -> Counter[str]:
    """Encode two files, and count the pairs: `kept`, `empty` and `overlong`."""
    counts = Counter(kept=0, empty=0, overlong=0)
    with ExitStack() as opened:
        files = {
            (side, kind): opened.enter_context((folder / f"{split}-{side}.{kind}").open("wb"))
            for side in _SIDES
            for kind in ("pieces", "lengths")
        }
        language_file = opened.enter_context((folder / f"{split}.languages").open("wb"))
        texts = zip(read_sentences(source), read_sentences(target), strict=True)
        pairs = zip(texts, languages or repeat(0), strict=False)
        while chunk := list(islice(pairs, _CHUNK_LINES)):
            kept = list(_usable(chunk, tokenizer, limits, counts))
            language_file.write(bytes(language for _, language in kept))
            for index, side in enumerate(_SIDES):
                sentences = [pair[index] for pair, _ in kept]
                files[side, "pieces"].write(np.fromiter(chain.from_iterable(sentences), _STORED).tobytes())
                files[side, "lengths"].write(np.fromiter(map(len, sentences), _STORED).tobytes())
    return counts


def _usable(
    chunk: list[tuple[tuple[str, str], int]], tokenizer: Tokenizer, limits: Data, counts: Counter[str]
) -> Iterator[tuple[tuple[list[int], list[int]], int]]:
    for texts, language in chunk:
        pair = tokenizer.encode(texts[0]), tokenizer.encode_target(texts[1])
        if (
            max(text.count(" ") + 1 for text in texts) > limits.max_words
            or max(map(len, pair)) > limits.max_pieces
        ):
            counts["overlong"] += 1
        elif not all(pair):
            counts["empty"] += 1
        else:
            counts["kept"] += 1
            yield pair, language
