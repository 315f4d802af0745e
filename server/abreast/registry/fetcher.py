"""Fetches models one at a time, each once however many ask, and remembers for a while what failed."""

import json
import logging
import math
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from time import monotonic
from typing import Any

from filelock import FileLock

from abreast.errors import BusyError
from abreast.registry.entries import Entry, Rank
from abreast.registry.store import Store
from abreast.registry.waiting import Loading, Waiting, result_of
from abreast_models import DEFAULT_BASE, ModelError
from abreast_models.families.whisper.sources import whisper_folder
from abreast_models.sources import bundle_folder
from abreast_models.storage import size_of

FAILURE_SECONDS = 60
"""For this long, a model that could not be had is not tried again."""
MOST_QUEUED = 16
_DISK_FOR_EACH_BYTE = 3
"""While a model is exported, its download and its bundle are both on disk."""
_RETRY_SECONDS = 10
_NICENESS = 10
"""It leaves an export a tenth of a busy core. At 19, a batch job would hold a fetch up for many minutes."""

logger = logging.getLogger(__name__)


class Fetcher:
    def __init__(self, store: Store, disk_budget: int, in_use: Callable[[], Collection[str]]) -> None:
        """`in_use` names the models that must not be removed to make room."""
        self._store, self._disk_budget, self._in_use = store, disk_budget, in_use
        self.observers: list[Callable[[bool], None]] = []
        """Each is told whether a fetch has succeeded."""
        self._lock = threading.Lock()
        self._fetches: dict[str, Future[Path]] = {}
        self._queue: SimpleQueue[Entry | None] = SimpleQueue()
        self._failures: dict[str, tuple[float, str]] = {}
        self._thread: threading.Thread | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._downloaded: dict[str, int] = {}
        self._closed = False

    def folder(self, entry: Entry) -> Path | None:
        """Its bundle, if that is on disk."""
        if entry.rank is Rank.RECOGNIZER:
            folder = whisper_folder(entry.name)
        elif entry.is_built_in:
            folder = bundle_folder(entry.name, self._store.precision)
        else:
            return self._store.folder(entry.name) if entry.name in self._store else None
        return folder if folder.exists() else None

    def obtain(self, entry: Entry, announce: bool = True) -> Waiting[Path]:
        """Its bundle. With `announce`, the wait comes with its progress."""
        if (failure := self._failures.get(entry.name)) and self.seconds_until_retry(entry.name):
            raise ModelError(failure[1])
        if folder := self.folder(entry):
            return folder
        return (
            yield from result_of(self._start(entry), partial(self._progress, entry) if announce else None)
        )

    def _start(self, entry: Entry) -> Future[Path]:
        with self._lock:
            if entry.name not in self._fetches:
                if len(self._fetches) >= MOST_QUEUED or self._closed:
                    raise BusyError("overloaded", "too many models are being fetched", _RETRY_SECONDS)
                self._fetches[entry.name] = Future()
                self._queue.put(entry)
            if not self._thread:  # Not an executor's, for which the interpreter would wait at exit.
                self._thread = threading.Thread(target=self._work, name="abreast-fetcher", daemon=True)
                self._thread.start()
            return self._fetches[entry.name]

    def skip_if_failed(self, entry: Entry) -> None:
        """For a caller that can do without it: a model that failed last time is tried in the background."""
        if entry.name in self._failures and not self.folder(entry):
            if not self.seconds_until_retry(entry.name):
                with suppress(BusyError):
                    self._start(entry)
            raise ModelError("it could not be fetched at the last try")

    def note_failure(self, name: str, error: ModelError) -> None:
        logger.warning("%s is unavailable: %s", name, error)
        self._failures[name] = (monotonic(), str(error))

    def seconds_until_retry(self, name: str) -> int:
        failed_at, _ = self._failures.get(name, (-math.inf, ""))
        return math.ceil(max(0, failed_at + FAILURE_SECONDS - monotonic()))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._queue.put(None)
            if self._child:
                self._child.kill()

    def _progress(self, entry: Entry) -> Loading:
        return Loading(entry.name, min(self._downloaded.get(entry.name, 0), entry.size), entry.size)

    def _work(self) -> None:
        while entry := self._queue.get():
            future, started = self._fetches[entry.name], monotonic()
            try:
                outcome: Path | ModelError = self._fetch(entry)
                logger.info("Fetched %s in %.0f s", entry.name, monotonic() - started)
                self._failures.pop(entry.name, None)
            except Exception as error:  # Whatever it is, clients wait for an answer.
                outcome = ModelError(str(error))
                if not self._closed:
                    self.note_failure(entry.name, outcome)
            with self._lock:
                del self._fetches[entry.name]
                self._downloaded.clear()
            for observer in self.observers:
                observer(isinstance(outcome, Path))
            if isinstance(outcome, Path):
                future.set_result(outcome)
            else:
                future.set_exception(outcome)

    def _fetch(self, entry: Entry) -> Path:
        store = self._store
        if entry.is_built_in or entry.rank is Rank.RECOGNIZER:  # These go to the ordinary cache.
            logger.info("Preparing %s for its first use", entry.name)
            return self._run_child(entry, DEFAULT_BASE if entry.is_built_in else entry.name)
        store.root.mkdir(parents=True, exist_ok=True)
        with FileLock(store.root / ".lock"):  # Replicas may share the cache.
            if entry.name not in store:
                shutil.rmtree(store.scratch, ignore_errors=True)
                store.make_room(_DISK_FOR_EACH_BYTE * entry.size, self._disk_budget, self._in_use())
                logger.info("Fetching %s, under %s", entry.name, entry.licence)
                try:
                    hub_name = "" if entry.rank is Rank.FIREFOX else entry.name
                    bundle = self._run_child(entry, hub_name, store.scratch)
                    store.make_room(size_of(bundle), self._disk_budget, self._in_use())
                    store.add(entry, bundle)
                finally:
                    shutil.rmtree(store.scratch, ignore_errors=True)
        return store.folder(entry.name)

    def _run_child(self, entry: Entry, hub_name: str, scratch: Path | None = None) -> Path:
        """With `scratch`, all that it writes goes there."""
        order = {
            "name": entry.name,
            "precision": self._store.precision,
            "hub_name": hub_name,
            "hub_cache": str(scratch / "hub") if scratch else "",
            "is_recognizer": entry.rank is Rank.RECOGNIZER,
        }
        variables = dict.fromkeys(
            ("HF_HUB_DISABLE_PROGRESS_BARS", "HF_HUB_DISABLE_TELEMETRY", "OPENBLAS_NUM_THREADS"), "1"
        )
        variables |= {"ABREAST_CACHE": str(scratch)} if scratch else {}
        # -P, or a file in the working folder could stand in for a library.
        command = [sys.executable, "-P", "-m", "abreast_models.fetch_process", json.dumps(order)]
        with self._lock:
            if self._closed:
                raise ModelError("the engine was closed")
            pipe = subprocess.PIPE
            child = self._child = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, env=os.environ | variables
            )
        news: dict[str, Any] = {}
        last_words = ""
        with child:
            with suppress(OSError, AttributeError):  # It has ended, or the system has no such setting.
                os.setpriority(os.PRIO_PROCESS, child.pid, _NICENESS)
            for line in child.stdout or ():
                try:
                    news |= json.loads(line)
                    self._downloaded[entry.name] = news.get("downloaded", 0)
                except (ValueError, TypeError):  # A library's warning, or a traceback.
                    last_words = line.decode(errors="replace").strip() or last_words
        if "folder" not in news:
            ending = f"its export ended with status {child.returncode}. {last_words}"
            raise ModelError(news.get("error", ending.strip()))
        return Path(news["folder"])
