"""The index tensors that tell a graph where a batch's pieces and pages are."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abreast_models.runtime.cache import CachedSequence

Indices = NDArray[np.int64]

_TILE_SIZES = (4, 8, 16, 32)
_FETCH_COST = 8
"""Fetching a page for a tile takes as long as this many queries take to attend to it."""


class Pages:
    """Where a batch's sequences lie in one pool."""

    def __init__(self, sequences: Sequence[CachedSequence]) -> None:
        self.pool = sequences[0].pool
        self.lengths = _indices([each.length for each in sequences])
        columns = zip_longest(*[each.pages for each in sequences], fillvalue=0)
        self.table = np.ascontiguousarray(_indices(list(columns)).T)
        """[sequences, most pages]"""

    def at(self, rows: Indices, positions: Indices) -> Indices:
        return self.table[rows, positions // self.pool.page_size]


class Layout(ABC):
    """A batch's new pieces, packed end to end."""

    def __init__(self, starts: Sequence[int], pieces: Sequence[Sequence[int]]) -> None:
        """For each sequence, where its new pieces start, and the pieces."""
        self._counts = _indices(list(map(len, pieces)))
        self.last = self._counts.cumsum() - 1
        """Where each sequence's last piece is."""
        self._owners = np.arange(len(starts), dtype=np.int64).repeat(self._counts)
        self._firsts = self.last - self._counts + 1
        self._positions = np.arange(len(self._owners)) + (_indices(starts) - self._firsts)[self._owners]
        self.queries = {"pieces": _indices(list(chain.from_iterable(pieces))), "positions": self._positions}

    def written(self, pages: Pages) -> Indices:
        """The page that each piece is written to."""
        return pages.at(self._owners, self._positions)

    def recurrence(self, pages: Pages) -> dict[str, Indices]:
        """The inputs that let each piece find the state of the one before it."""
        earlier, firsts = np.full_like(self._owners, -1), self._firsts
        earlier[firsts] = pages.at(self._owners[firsts], np.maximum(self._positions[firsts] - 1, 0))
        return {f"{pages.pool.name}_earlier_pages": earlier}

    @abstractmethod
    def view(self, pages: Pages) -> dict[str, Indices]:
        """The inputs that let each piece attend to its sequence."""


class NativeLayout(Layout):
    """For our own kernels."""

    def __init__(self, starts: Sequence[int], pieces: Sequence[Sequence[int]]) -> None:
        super().__init__(starts, pieces)
        self.queries["owners"] = self._owners

    def view(self, pages: Pages) -> dict[str, Indices]:
        return {f"{pages.pool.name}_table": pages.table, f"{pages.pool.name}_lengths": pages.lengths}


class TiledLayout(Layout):
    """For standard operators."""

    def __init__(self, starts: Sequence[int], pieces: Sequence[Sequence[int]], single: bool = False) -> None:
        """`single` makes each piece a tile. That rounds its own way, so a graph does it always or never."""
        super().__init__(starts, pieces)
        counts = self._counts.tolist()
        tile_size = 1 if single else _best_tile_size(counts)
        self._tile_rows: list[int] = []
        tiles: list[int] = []
        slots: list[int] = []
        for row, count in enumerate(counts):
            first = len(slots)
            slots += range(len(tiles), len(tiles) + count)
            tiles += range(first, first + count)
            tiles += [tiles[-1]] * (-count % tile_size)  # The filler's results are never read.
            self._tile_rows += [row] * -(-count // tile_size)
        self.queries |= {"tiles": _indices(tiles).reshape(-1, tile_size), "slots": _indices(slots)}

    def recurrence(self, pages: Pages) -> dict[str, Indices]:
        return super().recurrence(pages) | {"longest_row": np.array(self._counts.max())}

    def view(self, pages: Pages) -> dict[str, Indices]:
        """For each tile and each page of its sequence: the two, the page's first position, and the length."""
        rows, size = _indices(self._tile_rows), pages.pool.page_size
        tiles, columns = np.nonzero(np.arange(pages.table.shape[1]) * size < pages.lengths[rows, None])
        pairs = [tiles, pages.table[rows[tiles], columns], columns * size, pages.lengths[rows[tiles]]]
        return {f"{pages.pool.name}_pairs": _indices(pairs)}


def _best_tile_size(counts: Sequence[int]) -> int:
    return min(
        _TILE_SIZES, key=lambda size: (_FETCH_COST + size) * sum(-(-count // size) for count in counts)
    )


def _indices(values: Sequence[Any]) -> Indices:
    return np.array(values, np.int64)
