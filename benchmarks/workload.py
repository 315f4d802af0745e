"""The text that both systems get."""

from dataclasses import dataclass

Sentence = list[str]


@dataclass(frozen=True)
class Workload:
    sentences: list[Sentence]
    target: str
    k: int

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
