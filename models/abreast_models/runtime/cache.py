"""Pools of fixed-size pages that hold attention keys and values."""

import heapq
import math
import mmap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

import numpy as np
import onnxruntime

from abreast_models.config import Architecture
from abreast_models.runtime.device import Device

_FIRST_CAPACITY = 256
_SPARE_PAGES = 16
"""So many free pages are never given back, which is enough for a speaker or two."""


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
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        # A heap: reusing the lowest pages leaves the rest untouched, and free of cost.
        self._free: list[int] = []
        self._issued = 0
        self._capacity = _FIRST_CAPACITY
        self._layer_bytes = 2 * math.prod(self._block) * np.dtype(dtype).itemsize
        """What one page takes of one layer."""
        self._maps = [self._new_map(_FIRST_CAPACITY) for _ in range(layers)]
        self._layers = [device.place(self._as_array(each)) for each in self._maps]
        self.names = [f"{name}.{layer}" for layer in range(layers)]
        self._runs = 0

    @property
    def pages_in_use(self) -> int:
        with self._lock:
            return self._issued - len(self._free)

    @property
    def page_bytes(self) -> int:
        return self._layer_bytes * len(self._layers)

    @property
    def bytes_in_use(self) -> int:
        return self.pages_in_use * self.page_bytes

    def trim(self) -> None:
        """If most pages are free, give their memory back. They read as zeros when they are next taken."""
        with self._lock:
            if len(self._free) <= max(_SPARE_PAGES, self._issued // 2):
                return
            self._free.sort()  # A sorted list is still a heap.
            for _, run in groupby(enumerate(self._free[_SPARE_PAGES:]), lambda each: each[1] - each[0]):
                pages = [page for _, page in run]
                for memory in self._maps:
                    _release(memory, pages[0] * self._layer_bytes, (pages[-1] + 1) * self._layer_bytes)
            while len(self._free) > _SPARE_PAGES and self._free[-1] == self._issued - 1:
                self._issued = self._free.pop()

    def take(self) -> int:
        with self._lock:
            if self._free:
                return heapq.heappop(self._free)
            self._issued += 1
            return self._issued - 1

    def give_back(self, pages: list[int]) -> None:
        with self._lock:
            for page in pages:
                heapq.heappush(self._free, page)

    def write(self, blocks: list[int], contents: Sequence[np.ndarray]) -> None:
        """Fill those blocks of each layer, before any graph runs on the pool."""
        with self.layers() as layers:
            for layer, content in zip(layers, contents, strict=True):
                array = layer.numpy()
                array[blocks] = content
                if self._device.name != "cpu":  # The array is only a copy.
                    layer.update_inplace(array)

    @contextmanager
    def layers(self) -> Iterator[list[onnxruntime.OrtValue]]:
        layers = self.begin_run()
        try:
            yield layers
        finally:
            self.end_run()

    def begin_run(self) -> list[onnxruntime.OrtValue]:
        """The tensors, large enough for every page taken so far. It is the same list until they move."""
        with self._lock:
            # Growing moves the tensors, so it waits for the runs that are writing to them.
            while self._issued > self._capacity and self._runs:
                self._changed.wait()
            if self._issued > self._capacity:
                self._grow()
            self._runs += 1
            return self._layers

    def end_run(self) -> None:
        with self._lock:
            self._runs -= 1
            self._changed.notify_all()

    def _grow(self) -> None:
        capacity, self._layers = 2 * self._issued, self._layers.copy()
        for index, layer in enumerate(self._layers):
            old, new = layer.numpy(), self._as_array(memory := self._new_map(capacity))
            new[: len(old)] = old
            self._layers[index] = self._device.place(new)
            _release(self._maps[index], 0, old.nbytes)  # A thread's bindings hold it until its next run.
            self._maps[index] = memory
        self._capacity = capacity

    def _new_map(self, pages: int) -> mmap.mmap:
        """Not `np.zeros`, which asks for huge pages: each layer would then cost 2 MB at its first touch."""
        return mmap.mmap(-1, pages * self._layer_bytes, access=mmap.ACCESS_COPY)

    def _as_array(self, memory: mmap.mmap) -> np.ndarray:
        return np.frombuffer(memory, self._dtype).reshape(-1, *self._block)


def _release(memory: mmap.mmap, start: int, end: int) -> None:
    """Only whole pages of the system's can go."""
    start, end = start + -start % mmap.PAGESIZE, min(end, len(memory)) // mmap.PAGESIZE * mmap.PAGESIZE
    if start < end and hasattr(mmap, "MADV_DONTNEED"):
        memory.madvise(mmap.MADV_DONTNEED, start, end - start)


class CachedSequence:
    """One sequence's pages in a pool."""

    __slots__ = ("length", "pages", "pool")

    def __init__(self, pool: PagePool) -> None:
        self.pool = pool
        self.pages: list[int] = []
        self.length = 0

    def resize(self, length: int) -> None:
        self.length, missing = length, -(-length // self.pool.page_size) - len(self.pages)
        if missing > 0:
            self.pages += [self.pool.take() for _ in range(missing)]
        elif missing:
            self.pool.give_back(self.pages[missing:])
            del self.pages[missing:]
