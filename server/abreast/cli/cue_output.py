"""Writes subtitles a sentence at a time, and puts their corrections where they belong."""

import os
from copy import copy
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq
from typing import TextIO

from abreast.cli.live_output import CORRECTABLE, is_rewritable, report_correction
from abreast.text.formats.timed import Sentence
from abreast.text.formats.transcripts import TranscriptWriter

_PART_SENTENCES = 8


@dataclass
class _Passage:
    """Sentences that are laid out together, so that short ones can share a cue."""

    writer: TranscriptWriter
    """As it is after them."""
    sentences: dict[int, Sentence] = field(default_factory=dict)
    text: str = ""


class CueOutput:
    """A file is always complete, and its end is written again as needed.

    Any other output gets a live sentence at once, and a recording's once it can no longer be corrected.
    """

    def __init__(self, out: TextIO, writer: TranscriptWriter, is_live: bool) -> None:
        self._out, self._is_file = out, is_rewritable(out)
        self._most_recent = CORRECTABLE // _PART_SENTENCES + 1 if self._is_file or not is_live else 0
        self._settled, self._recent = writer, list[_Passage]()
        self._settled_at = out.tell() if self._is_file else 0
        self._unsaved = self._in_file = b""
        """What is settled but could not be written yet, and what the file has after `_settled_at`."""

    @property
    def end(self) -> float:
        return self._writer.end

    def add(self, number: int, sentence: Sentence) -> None:
        if not self._recent or len(self._recent[-1].sentences) == _PART_SENTENCES:
            self._recent.append(_Passage(self._writer))
        self._recent[-1].sentences[number] = sentence
        self._lay_out(len(self._recent) - 1)

    def correct(self, number: int, text: str) -> None:
        for place, passage in enumerate(self._recent):
            if sentence := passage.sentences.get(number):
                passage.sentences[number] = sentence._replace(text=text)
                return self._lay_out(place)
        return report_correction(text, self._out)

    def close(self) -> None:
        if self._is_file:
            self._write("")
        else:
            print(self._unsettled(), end="", file=self._out, flush=True)

    @property
    def _writer(self) -> TranscriptWriter:
        return self._recent[-1].writer if self._recent else self._settled

    def _unsettled(self) -> str:
        return "".join(passage.text for passage in self._recent) + copy(self._writer).finish()

    def _lay_out(self, first: int) -> None:
        writer, settled = self._recent[first - 1].writer if first else self._settled, ""
        for passage in self._recent[first:]:
            writer = passage.writer = copy(writer)
            passage.text = writer.add(passage.sentences.values())
        if len(self._recent) > self._most_recent:
            oldest = self._recent.pop(0)
            self._settled, settled = oldest.writer, oldest.text
        self._write(settled)

    def _write(self, settled: str) -> None:
        """A file changes only from the first difference on, for the sake of programs that follow it."""
        if not self._is_file:
            print(settled, end="", file=self._out, flush=True)
            return
        self._unsaved += settled.encode()
        rest, old, self._in_file = self._unsettled().encode(), self._in_file, b""
        new = self._unsaved + rest
        same = sum(takewhile(bool, map(eq, old, new)))
        with os.fdopen(self._out.fileno(), "r+b", closefd=False) as file:
            file.seek(self._settled_at + same)
            file.write(new[same:])
            file.truncate()
        self._settled_at, self._unsaved, self._in_file = self._settled_at + len(self._unsaved), b"", rest
