"""The text that both systems get."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from abreast.text.files import read_lines

Sentence = list[str]
Source = Annotated[Path, typer.Option(exists=True, help="English text, one sentence a line.")]


@dataclass(frozen=True)
class Workload:
    sentences: list[Sentence]
    target: str
    k: int

    @classmethod
    def read(cls, path: Path, target: str, k: int) -> "Workload":
        return cls([words for line in read_lines(path) if (words := line.split())], target, k)

    @property
    def words(self) -> int:
        return sum(map(len, self.sentences))

    def sample(self, count: int) -> "Workload":
        return Workload(_evenly_spaced(self.sentences, count), self.target, self.k)

    def deal(self, streams: int) -> list[list[Sentence]]:
        """Share the sentences out, in order, each to the stream that has the fewest words so far."""
        hands: list[list[Sentence]] = [[] for _ in range(streams)]
        for sentence in self.sentences:
            min(hands, key=lambda hand: sum(map(len, hand))).append(sentence)
        return hands


def _evenly_spaced(items: list[Sentence], count: int) -> list[Sentence]:
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
