"""Pools of fixed-size pages that hold attention keys and values."""

import heapq
import math
import mmap
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import onnxruntime

from abreast_models.config import Architecture
from abreast_models.runtime.device import Device

_FIRST_CAPACITY = 256


class PagePool:
    """The pages of many sequences, one tensor a layer. `export.attention` gives the layout.

    Several threads may run graphs on a pool at once, since no two sequences share a page.
    """

    def __init__(
        self,
        name: str,
        layers: int,
        architecture: Architecture,
        page_size: int,
        device: Device,
        dtype: type[np.floating],
    ) -> None:
        self.name = name
        self.page_size = page_size
        self._device, self._dtype = device, dtype
        self._block = (architecture.heads, page_size, architecture.head_width)
        self._changed = threading.Condition()
        # A heap: reusing the lowest pages leaves the rest untouched, and free of cost.
        self._free: list[int] = []
        self._issued = 0
        self._capacity = _FIRST_CAPACITY
        self._layers = [device.place(self._zeros()) for _ in range(layers)]
        self._runs = 0

    @property
    def pages_in_use(self) -> int:
        with self._changed:
            return self._issued - len(self._free)

    def take(self) -> int:
        with self._changed:
            if self._free:
                return heapq.heappop(self._free)
            self._issued += 1
            return self._issued - 1

    def give_back(self, pages: list[int]) -> None:
        with self._changed:
            for page in pages:
                heapq.heappush(self._free, page)

    @contextmanager
    def layers(self) -> Iterator[list[onnxruntime.OrtValue]]:
        """The tensors for one run, large enough for every page taken so far."""
        with self._changed:
            # Growing moves the tensors, so it waits for the runs that are writing to them.
            self._changed.wait_for(lambda: self._issued <= self._capacity or not self._runs)
            if self._issued > self._capacity:
                self._grow()
            self._runs += 1
        try:
            yield self._layers
        finally:
            with self._changed:
                self._runs -= 1
                self._changed.notify_all()

    def _grow(self) -> None:
        capacity = 2 * self._issued
        for index, layer in enumerate(self._layers):
            old, new = layer.numpy(), self._zeros(capacity)
            new[: len(old)] = old
            self._layers[index] = self._device.place(new)
        self._capacity = capacity

    def _zeros(self, pages: int = _FIRST_CAPACITY) -> np.ndarray:
        """Not `np.zeros`, which asks for huge pages: each layer would then cost 2 MB at its first touch."""
        size = 2 * pages * math.prod(self._block) * np.dtype(self._dtype).itemsize
        return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), self._dtype).reshape(
            -1, *self._block
        )


class CachedSequence:
    """One sequence's pages in a pool."""

    __slots__ = ("length", "pages", "pool")

    def __init__(self, pool: PagePool) -> None:
        self.pool = pool
        self.pages: list[int] = []
        self.length = 0

    def resize(self, length: int) -> None:
        needed = -(-length // self.pool.page_size)
        while len(self.pages) < needed:
            self.pages.append(self.pool.take())
        if len(self.pages) > needed:
            self.pool.give_back(self.pages[needed:])
            del self.pages[needed:]
        self.length = length
