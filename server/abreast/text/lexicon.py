"""What a model's vocabulary says about a spelling."""

from typing import Protocol


class Lexicon(Protocol):
    """A bundle's tokenizer is one."""

    @property
    def unknown(self) -> int: ...
    def encode(self, text: str) -> list[int]: ...
    def rarity(self, text: str) -> tuple[int, float]: ...


class AnyText:
    """For a model that reads every spelling equally well."""

    unknown = -1

    def encode(self, text: str) -> list[int]:
        return [0]

    def rarity(self, text: str) -> tuple[int, float]:
        return 1, 0


def capital_cost(word: str, lexicon: Lexicon) -> float:
    """How much rarer it is with a capital than without, as a log probability. For a name, it is negative."""
    return lexicon.rarity(word.capitalize())[1] - lexicon.rarity(word.lower())[1]
