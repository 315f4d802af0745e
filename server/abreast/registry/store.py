"""The folder of fetched models, and its disk budget."""

import logging
import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from abreast.registry.entries import Entry
from abreast.registry.pool import MEGABYTE
from abreast_models import Bundle, ModelError
from abreast_models.config import Precision
from abreast_models.storage import cache_folder, read_versioned, size_of

_RECORD_FILE = "entry.json"
_KEPT_FILE = "kept"

logger = logging.getLogger(__name__)


class _Record(BaseModel):
    format_version: Literal[1] = 1
    entry: Entry


class Store:
    """Each model has a folder: its bundle, and its entry, so that it can be listed without the network."""

    def __init__(self, precision: Precision) -> None:
        self.precision = precision
        self.root = cache_folder() / "catalogue"
        self.scratch = self.root / ".fetching"
        """Where a model is downloaded and exported, before it takes its place."""

    def folder(self, name: str) -> Path:
        return self.root / (re.sub(r"[^\w-]", "-", name) + f".{self.precision}")

    def __contains__(self, name: str) -> bool:
        return (self.folder(name) / _RECORD_FILE).exists()

    def entries(self) -> list[Entry]:
        found = []
        for path in sorted(self.root.glob(f"[!.]*.{self.precision}/{_RECORD_FILE}")):
            try:
                found.append(read_versioned(path, _Record, 1).entry)
            except ModelError as error:
                logger.warning("Ignoring a fetched model: %s", error)
        return found

    def add(self, entry: Entry, bundle: Path) -> None:
        (bundle / _RECORD_FILE).write_text(_Record(entry=entry).model_dump_json(), encoding="utf-8")
        self.remove(entry.name)
        bundle.rename(self.folder(entry.name))

    def remove(self, name: str) -> None:
        shutil.rmtree(self.folder(name), ignore_errors=True)

    def remove_if_damaged(self, name: str) -> None:
        try:
            Bundle.load(self.folder(name))
        except ModelError:
            self.remove(name)

    def keep(self, name: str) -> None:
        """An operator asked for this model, so it is never removed to make room."""
        (self.folder(name) / _KEPT_FILE).touch()

    def note_use(self, name: str) -> None:
        with suppress(OSError):  # The cache may be read-only.
            os.utime(self.folder(name))

    def make_room(self, size: int, budget: int, in_use: Collection[str]) -> None:
        """Remove the models that were used longest ago. None goes, unless that makes enough room."""
        sizes = {folder: size_of(folder) for folder in self.root.glob("[!.]*")}
        busy = set(map(self.folder, in_use))
        spare = [folder for folder in sizes if folder not in busy and not (folder / _KEPT_FILE).exists()]
        excess = sum(sizes.values()) + size - budget
        if excess > sum(sizes[folder] for folder in spare):
            needed, allowed = size // MEGABYTE, budget // MEGABYTE
            raise ModelError(f"the disk budget of {allowed} MB has no room for {needed} MB more")
        for folder in sorted(spare, key=lambda folder: folder.stat().st_mtime):
            if excess > 0:
                logger.info("Removing %s to stay within the disk budget", folder)
                shutil.rmtree(folder, ignore_errors=True)
                excess -= sizes[folder]

    def require_free(self, size: int) -> None:
        """Better now than after a download."""
        if (free := shutil.disk_usage(self.root).free) < size:
            raise ModelError(f"it needs {size // MEGABYTE} MB of disk, and {free // MEGABYTE} MB are free")
