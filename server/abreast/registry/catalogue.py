"""Every model that can be had, best first."""

import math
import threading
from concurrent.futures import Future
from time import monotonic

from abreast.registry import entries
from abreast.registry.entries import Entry, ListedPair, Rank
from abreast.registry.failures import Failures
from abreast.registry.store import Store
from abreast.registry.waiting import within
from abreast_models import ModelError
from abreast_models.families.firefox import registry as firefox

_FRESH_SECONDS = 24 * 3600
_RETRY_SECONDS = 60
LIST_PATIENCE_SECONDS = 5
FIREFOX_LIST = "Firefox's list of models"


class Catalogue:
    def __init__(self, store: Store, failures: Failures, default: Entry, may_fetch: bool) -> None:
        """Unless it `may_fetch`, it lists only what is on disk, and never uses the network."""
        self._store, self._failures, self._default, self._may_fetch = store, failures, default, may_fetch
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
        self.has_had_time: Future[None] = Future()
        """For those who can do without that list: done after a few seconds, or if it failed before."""
        if self.is_complete.done() or failures.get(FIREFOX_LIST):
            self.has_had_time.set_result(None)

    def refresh(self) -> None:
        """Read the lists again if it is time to, in the background."""
        with self._lock:
            if monotonic() < self._stale_at:
                return
            is_first, self._stale_at = self._stale_at == -math.inf, math.inf
        if is_first and not self.has_had_time.done():
            within(LIST_PATIENCE_SECONDS, self.is_complete).add_done_callback(self._stop_waiting)
        threading.Thread(target=self._refresh, name="abreast-catalogue", daemon=True).start()

    def _stop_waiting(self, _: object) -> None:
        if not self.is_complete.done():  # A command may end before its request times out.
            self._failures.note(FIREFOX_LIST, ModelError("it did not come in time"), is_needed=False)
        self.has_had_time.set_result(None)

    def _refresh(self) -> None:
        seconds = _FRESH_SECONDS if self._may_fetch else _RETRY_SECONDS
        try:
            self._firefox = firefox.fetch_list(self._address) if self._address else []
            self._failures.forget(FIREFOX_LIST)
        except ModelError as error:
            self._failures.note(FIREFOX_LIST, error, is_needed=False)
            seconds = _RETRY_SECONDS
        finally:
            self.entries = self._gather()
            if not self.is_complete.done():
                self.is_complete.set_result(None)
            self._stale_at = monotonic() + seconds

    def _gather(self) -> list[Entry]:
        remote = [*map(_entry, self._firefox), *entries.OPUS_MT, entries.FLAN_T5] if self._may_fetch else []
        stored = [each for each in self._store.entries() if each.rank is not Rank.VOICE]
        by_name = {each.name: each for each in (*stored, *remote, self._default, entries.STOCK)}
        return sorted(by_name.values(), key=lambda each: each.rank)


def _entry(model: firefox.FirefoxModel) -> Entry:
    pairs = tuple(ListedPair(pair.source, pair.target) for pair in model.pairs)
    return Entry(name=model.name, pairs=pairs, rank=Rank.FIREFOX, licence=firefox.LICENCE, size=model.size)
