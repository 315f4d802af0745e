"""Every model that can be had, best first."""

import logging
import math
import threading
from concurrent.futures import Future
from time import monotonic

from abreast.registry import entries
from abreast.registry.entries import Entry, ListedPair, Rank
from abreast.registry.store import Store
from abreast_models import ModelError
from abreast_models.families.firefox import registry as firefox

_FRESH_SECONDS = 24 * 3600
_RETRY_SECONDS = 60

logger = logging.getLogger(__name__)


class Catalogue:
    def __init__(self, store: Store, may_fetch: bool) -> None:
        """Unless it `may_fetch`, it lists only what is on disk, and never uses the network."""
        self._store, self._may_fetch = store, may_fetch
        self._lock = threading.Lock()
        self._stale_at = -math.inf
        self._address = firefox.configured_address() if may_fetch else None
        self._firefox = firefox.remembered_list(self._address) if self._address else []
        self.entries = self._gather()
        """The list is replaced rather than changed, so any thread may read it."""
        self.is_complete: Future[None] = Future()
        """Done once Firefox's list has been read, or has failed to come."""
        if self._firefox or not self._address:
            self.is_complete.set_result(None)

    def refresh(self) -> None:
        """Read the lists again if it is time to, in the background."""
        with self._lock:
            if monotonic() < self._stale_at:
                return
            self._stale_at = math.inf
        threading.Thread(target=self._refresh, name="abreast-catalogue", daemon=True).start()

    def _refresh(self) -> None:
        seconds = _FRESH_SECONDS if self._may_fetch else _RETRY_SECONDS
        try:
            self._firefox = firefox.fetch_list(self._address) if self._address else []
        except ModelError as error:
            logger.warning("Firefox's list of models is unavailable: %s", error)
            seconds = _RETRY_SECONDS
        finally:
            self.entries = self._gather()
            if not self.is_complete.done():
                self.is_complete.set_result(None)
            self._stale_at = monotonic() + seconds

    def _gather(self) -> list[Entry]:
        remote = [*map(_entry, self._firefox), *entries.OPUS_MT, entries.FLAN_T5] if self._may_fetch else []
        by_name = {
            each.name: each for each in (*self._store.entries(), *remote, entries.DEFAULT, entries.STOCK)
        }
        return sorted(by_name.values(), key=lambda each: each.rank)


def _entry(model: firefox.FirefoxModel) -> Entry:
    pairs = tuple(ListedPair(pair.source, pair.target) for pair in model.pairs)
    return Entry(name=model.name, pairs=pairs, rank=Rank.FIREFOX, licence=firefox.LICENCE, size=model.size)
