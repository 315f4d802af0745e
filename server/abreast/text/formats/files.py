"""Reads users' text files and pipes, in bounded memory."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from abreast.errors import InputError, quote
from abreast.text.segmenting.sentences import Ending, ending_of

_CHUNK_BYTES = 1 << 14


class Batch(NamedTuple):
    lines: list[str]
    runs_on: bool = False
    """The last line is only the first part of a very long one."""
    has_line_end: bool = True


def read_chunks(
    file: io.FileIO, name: str, encoding: str = "utf-8", *, as_written: bool = False
) -> Iterator[str]:
    """Text as it arrives. A byte-order mark overrules `encoding`.

    All line ends become line feeds, unless `as_written`, which also keeps UTF-8's byte-order mark.
    """
    data = file.read(_CHUNK_BYTES)
    if (marked := json.detect_encoding(data)) in ("utf-8-sig", "utf-16", "utf-32"):  # The rest are guesses.
        encoding = marked.removesuffix("-sig") if as_written else marked
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)  # Refuses codecs that are not for text.
    except LookupError:
        raise InputError("invalid_option", f"unknown encoding {quote(encoding)}") from None
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=not as_written)
    line = 1
    while True:
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeError as error:
            good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            raise _undecodable(name, encoding, line + good.count(b"\n")) from None
        if "\0" in text:  # UTF-16 without a byte-order mark is valid UTF-8.
            line += text[: text.index("\0")].count("\n")
            raise _undecodable(name, encoding, line, ", which has a null character")
        line += text.count("\n")
        yield text
        if not data:
            return
        data = file.read(_CHUNK_BYTES)


def batches_of_lines(chunks: Iterable[str]) -> Iterator[Batch]:
    """The lines that each chunk completes. A very long line comes in parts, cut after a sentence."""
    rest = ""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split("\n")
        if lines:
            yield Batch(lines)
        if len(rest) > _CHUNK_BYTES:
            cut = _last_sentence_end(rest)
            yield Batch([rest[:cut]], runs_on=True, has_line_end=False)
            rest = rest[cut:]
    if rest:
        yield Batch([rest], has_line_end=False)


def read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    """Only a line end ends a line, so U+2028 cannot shift a parallel text."""
    with io.FileIO(path) as file:
        text = "".join(read_chunks(file, str(path), encoding))
    return text.removesuffix("\n").split("\n") if text else []


def _last_sentence_end(text: str) -> int:
    """Or else the last word's end. Something is always left over, so that the line is seen to go on."""
    ends = [word.end() for word in re.finditer(r"[。！？។။](?=.)|\S(?=\s)", text)]
    clear = (
        end for end in reversed(ends) if ending_of(text[max(0, end - 99) : end].split()[-1]) is Ending.CLEAR
    )
    return next(clear, ends[-1] if ends else len(text) - 1)


def _undecodable(name: str, encoding: str, line: int, sign: str = "") -> InputError:
    return InputError(
        "invalid_text",
        f"{name} is not {encoding.removesuffix('-sig').upper()} text, at line {line}{sign}: "
        "save it as UTF-8, or name its encoding, as in --encoding windows-1252 or --encoding utf-16-le",
    )
