"""Output files that grow as a talk goes on. No earlier file is lost to one."""

import logging
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple, TextIO

from abreast.cli.files import open_output
from abreast.text.formats.transcripts import TranscriptFormat

_CUE = re.compile(rb"^(\d+)\n[\d:.,]+ --> (\d+):(\d\d):(\d\d)([.,])(\d{3})$", re.MULTILINE)
_TAIL_BYTES = 4096

logger = logging.getLogger(__name__)


class Written(NamedTuple):
    """What a file holds already."""

    cues: int = 0
    seconds: float = 0
    """The time that a talk which goes on in it has reached by now."""


def _is_regular(path: Path) -> bool:
    """Whether it is an ordinary file, or can become one."""
    return path.is_file() or (path.parent.is_dir() and not path.exists())


@contextmanager
def open_growing(path: Path | None, *, keeps_old: bool = False) -> Iterator[TextIO]:
    """An old file is set aside, and removed once the new one is complete unless `keeps_old`."""
    if path is None or not _is_regular(path):
        with open_output(path) as out:
            yield out
        return
    path, existed, is_complete = path.resolve(), path.exists(), False
    old = None if _is_blank(path) else path.rename(_dated(path))
    try:
        with path.open("w+", encoding="utf-8", newline="") as out:
            if old:
                shutil.copymode(old, path)
            yield out
        is_complete = not keeps_old
    finally:
        if not is_complete and _is_blank(path):
            if old:
                old.replace(path)
            elif not existed:
                path.unlink(missing_ok=True)
        elif old and is_complete:
            old.unlink()
        elif old:
            logger.info("The earlier %s is now %s", path.name, old.name)


@contextmanager
def open_talk(path: Path | None, kind: TranscriptFormat, within: float) -> Iterator[tuple[TextIO, Written]]:
    """Goes on in a file that was written `within` so many seconds, as after a restart."""
    if path and (written := _recent(path, kind, within)):
        logger.info("Going on in %s", path)
        with path.open("r+", encoding="utf-8", newline="") as out:
            out.seek(0, os.SEEK_END)
            yield out, written
    else:
        with open_growing(path, keeps_old=True) as out:
            yield out, Written()


def _recent(path: Path, kind: TranscriptFormat, within: float) -> Written | None:
    """A talk's file is dated to the moment at which its last cue ends."""
    if not path.is_file() or abs(age := time.time() - path.stat().st_mtime) > within:
        return None
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        cues = _CUE.findall(tail := file.read())
    if kind is TranscriptFormat.TEXT:
        return Written() if tail.endswith(b"\n") and not cues else None
    if not (cues and tail.endswith(b"\n\n")):
        return None
    number, hours, minutes, seconds, point, thousandths = cues[-1]
    end = 3600 * int(hours) + 60 * int(minutes) + int(seconds) + int(thousandths) / 1000
    return (
        Written(int(number), end + max(age, 0)) if (point == b".") == (kind is TranscriptFormat.VTT) else None
    )


def _is_blank(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return file.read(_TAIL_BYTES) in (b"", b"WEBVTT\n\n")
    return True


def _dated(path: Path) -> Path:
    date = time.strftime("%Y-%m-%d-%H%M%S", time.localtime(path.stat().st_mtime))
    names = (path.with_stem(f"{path.stem}.{date}{tail}") for tail in chain([""], map("-{}".format, count(2))))
    return next(name for name in names if not name.exists())
