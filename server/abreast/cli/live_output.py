"""Writes a stream's text as it comes, and puts its corrections where they belong."""

import sys
from dataclasses import dataclass
from typing import TextIO

import typer

from abreast.pipeline.look_queue import MOST_LOOKS

CORRECTABLE = 2 * MOST_LOOKS
"""A second look never comes for a segment that is further back than this."""


def is_rewritable(out: TextIO) -> bool:
    return out is not sys.stdout and out.readable()


def report_correction(text: str, out: TextIO) -> None:
    """What went to a terminal or a pipe cannot be taken back, so the new text goes to standard error."""
    typer.echo("\n" * out.isatty() + f"Corrected: {text}", err=True)


@dataclass
class _Written:
    position: int
    text: str = ""
    after: str = ""
    """The spaces and line breaks up to the next segment."""


class LiveOutput:
    def __init__(self, out: TextIO) -> None:
        self._out, self._is_file = out, is_rewritable(out)
        self._recent: dict[int, _Written] = {}

    def write(self, segment: int, text: str) -> None:
        if self._is_file:
            self._recent.setdefault(segment, _Written(self._out.tell())).text += text
            if len(self._recent) > CORRECTABLE:
                del self._recent[next(iter(self._recent))]
        print(text, end="", file=self._out, flush=True)

    def space(self, text: str) -> None:
        if self._recent:
            next(reversed(self._recent.values())).after += text
        print(text, end="", file=self._out, flush=True)

    def correct(self, segment: int, text: str) -> None:
        if not (written := self._recent.get(segment)):
            report_correction(text, self._out)
            return
        written.text = text
        self._out.seek(written.position)
        self._out.truncate()
        for number, each in self._recent.items():
            if number >= segment:
                each.position = self._out.tell()
                self._out.write(each.text + each.after)
        self._out.flush()
