"""Fetches models one at a time, each once however many ask, and decides how long a request waits."""

import json
import logging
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
from typing import Any, NamedTuple

from filelock import FileLock

from abreast.errors import BusyError
from abreast.registry.entries import Entry, Rank
from abreast.registry.failures import Failures
from abreast.registry.pool import MEGABYTE
from abreast.registry.store import Store
from abreast.registry.waiting import Loading, Waiting, result_of, within
from abreast_models import DEFAULT_BASE, ModelError
from abreast_models.families.whisper.sources import whisper_folder
from abreast_models.hub import VOICES
from abreast_models.sources import bundle_folder
from abreast_models.storage import size_of

FAILURE_SECONDS = 60
"""For this long, a model that could not be had is not tried again."""
_COMMANDS_PAUSE = 3600
"""The same for a command that can do without the model. It cannot leave the try to the background."""
PATIENCE_SECONDS = 15
"""A server's clients wait this long for a better model than the one at hand, if it is a quick download."""
_QUICK_DOWNLOAD = 100 * MEGABYTE
MOST_QUEUED = 16
_DISK_FOR_EACH_BYTE = 3
"""While a model is exported, its download and its bundle are both on disk."""
_RETRY_SECONDS = 10
_NICENESS = 10
"""It leaves an export a tenth of a busy core. At 19, a batch job would hold a fetch up for many minutes."""

logger = logging.getLogger(__name__)


class StillFetchingError(ModelError):
    """The caller is to go on without the model, which a later one may get."""


class _Fetch(NamedTuple):
    result: Future[Path]
    has_had_time: Future[None]
    is_needed: bool


class Fetcher:
    def __init__(self, store: Store, disk_budget: int, in_use: Callable[[], Collection[str]]) -> None:
        """`in_use` names the models that must not be removed to make room."""
        self._store, self._disk_budget, self._in_use = store, disk_budget, in_use
        self.failures = Failures(store.precision)
        self.is_live = False
        """A server sets it: its speakers should not wait long, and it outlasts a fetch in the background."""
        self.check: Callable[[Entry, Path], None] | None = None
        """Given each new bundle before it is stored. It raises `RejectedError` if that must not serve."""
        self.observers: list[Callable[[bool], None]] = []
        """Each is told whether a fetch has succeeded."""
        self._lock = threading.Lock()
        self._fetches: dict[str, _Fetch] = {}
        self._queue: SimpleQueue[Entry | None] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._downloaded: dict[str, int] = {}
        self._closed = False

    def folder(self, entry: Entry) -> Path | None:
        """Its bundle, if that is on disk."""
        if entry.rank is Rank.RECOGNIZER:
            folder = whisper_folder(entry.name, self._store.precision)
        elif entry.is_built_in:
            folder = bundle_folder(entry.name, self._store.precision)
        else:
            return self._store.folder(entry.name) if entry.name in self._store else None
        return folder if folder.exists() else None

    def obtain(self, entry: Entry, announce: bool = True, is_needed: bool = True) -> Waiting[Path]:
        """Its bundle. With `announce`, the wait comes with its progress.

        Unless it `is_needed`, the caller can do without it, and is spared a long or hopeless wait.
        """
        if (failure := self.failures.own.get(entry.name)) and failure.seconds_left(FAILURE_SECONDS):
            raise ModelError(failure.reason)
        if folder := self.folder(entry):
            return folder
        failure, first_pause = (
            self.failures.get(entry.name),
            FAILURE_SECONDS if self.is_live else _COMMANDS_PAUSE,
        )
        if failure and (
            (failure.is_rejected and self.check) or not (is_needed or failure.is_due(first_pause))
        ):
            raise ModelError(failure.reason)
        fetch, progress = self._start(entry, is_needed), partial(self._progress, entry) if announce else None
        if self.is_live and not is_needed and (failure or not entry.is_built_in):
            if not failure and entry.size <= _QUICK_DOWNLOAD:
                yield from result_of(fetch.has_had_time, progress)
            if not fetch.result.done():
                raise StillFetchingError("it is being fetched")
        return (yield from result_of(fetch.result, progress))

    def _start(self, entry: Entry, is_needed: bool) -> _Fetch:
        with self._lock:
            if entry.name not in self._fetches:
                if len(self._fetches) >= MOST_QUEUED or self._closed:
                    raise BusyError("overloaded", "too many models are being fetched", _RETRY_SECONDS)
                result: Future[Path] = Future()
                self._fetches[entry.name] = _Fetch(result, within(PATIENCE_SECONDS, result), is_needed)
                self._queue.put(entry)
            if not self._thread:  # Not an executor's, for which the interpreter would wait at exit.
                self._thread = threading.Thread(target=self._work, name="abreast-fetcher", daemon=True)
                self._thread.start()
            return self._fetches[entry.name]

    def seconds_until_retry(self, name: str) -> int:
        failure = self.failures.own.get(name)
        return failure.seconds_left(FAILURE_SECONDS) if failure else 0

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
            (future, _, is_needed), started = self._fetches[entry.name], monotonic()
            try:
                outcome: Path | ModelError = self._fetch(entry)
                logger.info("Fetched %s in %.0f s", entry.name, monotonic() - started)
                self.failures.forget(entry.name)
            except Exception as error:  # Whatever it is, clients wait for an answer.
                outcome = error if isinstance(error, ModelError) else ModelError(str(error))
                if not self._closed:
                    self.failures.note(entry.name, outcome, is_needed)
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
                store.require_free(_DISK_FOR_EACH_BYTE * entry.size)
                try:
                    hub_name = {Rank.FIREFOX: "", Rank.VOICE: VOICES}.get(entry.rank, entry.name)
                    bundle = self._run_child(entry, hub_name, store.scratch)
                    if self.check and entry.pairs:
                        self.check(entry, bundle)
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
                    if scratch and entry.name not in self._downloaded and "error" not in news:
                        logger.info("Fetching %s, under %s", entry.name, entry.licence)
                    self._downloaded[entry.name] = news.get("downloaded", 0)
                except (ValueError, TypeError):  # A library's warning, or a traceback.
                    last_words = line.decode(errors="replace").strip() or last_words
        if "folder" not in news:
            ending = f"its export ended with status {child.returncode}. {last_words}"
            raise ModelError(news.get("error", ending.strip()))
        return Path(news["folder"])
