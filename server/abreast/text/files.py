"""Reads users' text files and pipes."""

import codecs
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

from abreast.errors import InputError

_CHUNK_BYTES = 1 << 16


def read_chunks(file: io.FileIO, name: str) -> Iterator[str]:
    """UTF-8 text as soon as it arrives, with every kind of line end turned into "\\n"."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), translate=True)
    line, data = 1, b"unread"
    while data:
        data = file.read(_CHUNK_BYTES)
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            raise _not_utf8(name, line + error.object[: error.start].count(b"\n")) from None
        if "\0" in text:  # UTF-16 without a byte-order mark is valid UTF-8.
            raise _not_utf8(name, line + text[: text.index("\0")].count("\n"))
        line += text.count("\n")
        yield text


def batches_of_lines(chunks: Iterable[str]) -> Iterator[list[str]]:
    """The lines that each chunk completes. Only "\\n" ends one, so U+2028 cannot shift a parallel text."""
    rest = ""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split("\n")
        if lines:
            yield lines
    if rest:
        yield [rest]


def read_lines(path: Path) -> list[str]:
    with io.FileIO(path) as file:
        return [line for lines in batches_of_lines(read_chunks(file, str(path))) for line in lines]


def _not_utf8(name: str, line: int) -> InputError:
    return InputError("invalid_text", f"{name} is not UTF-8 text, at line {line}: save it as UTF-8")
