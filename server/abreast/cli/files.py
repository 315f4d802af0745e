"""The command line's input, output and glossary files."""

import io
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, TextIO, cast

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from abreast.errors import InputError
from abreast.text.formats.files import read_chunks


def input_name(file: Path) -> str:
    return "standard input" if str(file) == "-" else str(file)


def open_input(file: Path) -> io.FileIO:
    """Unbuffered, since a thread that waits in a buffered read would hold its lock at exit."""
    return io.FileIO(sys.stdin.fileno(), closefd=False) if str(file) == "-" else io.FileIO(file)


def read_input(
    file: Path, encoding: str, on_progress: Callable[[float], None], *, as_written: bool = False
) -> Iterator[str]:
    """`on_progress` gets the share of a file that has been dealt with."""
    with open_input(file) as stream:
        size = 0 if str(file) == "-" or not stream.seekable() else file.stat().st_size
        for chunk in read_chunks(stream, input_name(file), encoding, as_written=as_written):
            yield chunk
            if size:
                on_progress(stream.tell() / size)


@contextmanager
def open_output(path: Path | None) -> Iterator[TextIO]:
    """A file is replaced only when all is written, so a failure loses nothing, even if it is the input."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        yield sys.stdout
        return
    if not path.parent.is_dir():
        raise InputError("invalid_option", f"cannot write {path}: the folder {path.parent} does not exist")
    if path.exists() and not path.is_file():  # A device or a pipe.
        with path.open("w", encoding="utf-8", newline="") as device:
            yield device
        return
    path = path.resolve()
    # The long work goes to a file without a name, which even a killed process does not leave behind.
    with TemporaryFile("w+", encoding="utf-8", newline="", dir=path.parent) as unnamed:
        yield unnamed
        unnamed.seek(0)
        written = cast(BinaryIO, unnamed.buffer)  # A voice-over writes to it directly.
        draft = path.with_name(f"{secrets.token_hex(4)}.partial")
        try:
            with draft.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, draft)
                shutil.copyfileobj(written, file)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done. The bar appears only on a terminal."""
    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not (shown and console.is_terminal)
    ) as progress:
        bar = progress.add_task(escape(title), total=1)
        yield lambda share: progress.update(bar, completed=share)
