"""What recognizers and voices share: each is fetched at its first use, and kept under the memory budget."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Generic

from abreast.registry.entries import Entry
from abreast.registry.pool import Held, Lease
from abreast.registry.registry import Registry, State
from abreast.registry.waiting import Waiting

logger = logging.getLogger(__name__)


class PooledModels(ABC, Generic[Held]):
    def __init__(self, registry: Registry, kind: type[Held]) -> None:
        self._registry, self._kind = registry, kind
        self.on_load: list[Callable[[Held], None]] = []
        """Each is called on the loading thread, before a model's first use."""

    @property
    def loaded(self) -> list[Held]:
        return [each for each in self._registry.pool.loaded if isinstance(each, self._kind)]

    def state(self, entry: Entry) -> State:
        if self._key(entry) in self._registry.pool.names():
            return "loaded"
        return "cached" if self.path(entry) else "remote"

    @abstractmethod
    def path(self, entry: Entry) -> Path | None:
        """Where it is on disk, if it is."""

    @abstractmethod
    def _obtain(self, entry: Entry) -> Waiting[tuple[Path, int]]:
        """Its path, after a fetch if need be, and the bytes of memory that it will take."""

    @abstractmethod
    def _open(self, entry: Entry, path: Path) -> Held: ...

    def _key(self, entry: Entry) -> str:
        """Its name in the pool."""
        return entry.name

    def _lease_from_pool(self, entry: Entry) -> Waiting[Lease[Held]]:
        pool, key = self._registry.pool, self._key(entry)
        if lease := (yield from pool.renew(key)):
            return lease
        path, size = yield from self._obtain(entry)
        return (yield from pool.lease(key, size, partial(self._load, entry, path)))

    def _load(self, entry: Entry, path: Path) -> Held:
        model = self._open(entry, path)
        for observer in self.on_load:
            observer(model)
        logger.info("Loaded the %s %s", entry.rank.name.lower(), entry.name)
        return model
