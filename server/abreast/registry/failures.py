"""Remembers what could not be fetched, also for later processes, so that nobody waits for it in vain."""

import hashlib
import logging
import math
import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from time import time
from typing import Literal

from pydantic import BaseModel

from abreast_models import ModelError
from abreast_models.config import Precision
from abreast_models.families.firefox.registry import ADDRESS_SETTING
from abreast_models.storage import cache_folder, read_versioned

_LONGEST_PAUSE = 24 * 3600

logger = logging.getLogger(__name__)


class RejectedError(ModelError):
    """A model was fetched, and failed its check."""


class Failure(BaseModel):
    format_version: Literal[1] = 1
    reason: str
    at: float
    """In Unix time."""
    count: int
    """How many tries in a row have failed."""
    is_rejected: bool

    def seconds_left(self, pause: float) -> int:
        return math.ceil(max(0, pause - abs(time() - self.at)))

    def is_due(self, first_pause: float) -> bool:
        """Whether it is time for another try. The pause doubles with each failure."""
        return not self.seconds_left(min(first_pause * 2 ** min(self.count - 1, 20), _LONGEST_PAUSE))


class Failures:
    def __init__(self, precision: Precision) -> None:
        self._folder = cache_folder() / "failures"
        mirrors = [os.environ.get(name) for name in ("HF_ENDPOINT", "HF_HUB_OFFLINE", ADDRESS_SETTING)]
        self._conditions = [version("abreast"), precision, *mirrors]
        """Another release or another mirror may succeed."""
        self.own: dict[str, Failure] = {}
        """Those of this process, which the cache may have had no room for."""

    def get(self, name: str) -> Failure | None:
        with suppress(ModelError):
            return self.own.get(name) or read_versioned(self._path(name), Failure, 1)
        return None

    def note(self, name: str, error: ModelError, is_needed: bool) -> None:
        """Unless someone is left without it, it is logged only the first time, and as no cause for alarm."""
        earlier, is_rejected = self.get(name), isinstance(error, RejectedError)
        level = logging.WARNING if is_needed or is_rejected else logging.DEBUG if earlier else logging.INFO
        logger.log(level, "%s is unavailable: %s", name, error)
        count = earlier.count + 1 if earlier else 1
        failure = self.own[name] = Failure(reason=str(error), at=time(), count=count, is_rejected=is_rejected)
        with suppress(OSError):  # The disk may be full, or the cache read-only.
            self._folder.mkdir(parents=True, exist_ok=True)
            self._path(name).write_text(failure.model_dump_json(), encoding="utf-8")

    def forget(self, name: str) -> None:
        self.own.pop(name, None)
        with suppress(OSError):
            self._path(name).unlink()

    def _path(self, name: str) -> Path:
        digest = hashlib.sha256(repr([name, *self._conditions]).encode()).hexdigest()
        return self._folder / f"{digest[:16]}.json"
