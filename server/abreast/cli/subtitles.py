"""Writes what a server makes of sound, as it comes: as subtitles, or a sentence on each line."""

import logging
import os
from collections import deque
from copy import copy
from itertools import takewhile
from operator import eq
from typing import TextIO

from abreast.cli.doubts import moment, report_doubt, stand_in
from abreast.cli.live_output import CORRECTABLE, LiveOutput, is_rewritable, report_correction
from abreast.text.formats.timed import Sentence, TimedWord
from abreast.text.formats.transcripts import TranscriptFormat, TranscriptWriter
from abreast_client import Correction, Delta, Event, Heard, Segment

logger = logging.getLogger(__name__)


class SpeechOutput:
    def __init__(
        self, out: TextIO, kind: TranscriptFormat, name: str, *, is_live: bool, cues: int = 0
    ) -> None:
        """`cues` are in the file already."""
        self._out, self._name = out, name
        self._lines = LiveOutput(out) if kind is TranscriptFormat.TEXT else None
        self._writer, self._is_file = TranscriptWriter(kind, cues), is_rewritable(out)
        self._most_recent = CORRECTABLE if self._is_file or not is_live else 0
        self._recent: dict[int, Sentence] = {}
        """These may still be corrected. In a file, they are written again with each change."""
        self._settled_at, self._unsaved, self._unsettled = out.tell() if self._is_file else 0, b"", b""
        self._outlasts_disk, self._fault = self._is_file and is_live, ""
        self._heard: deque[TimedWord] = deque()
        self._open, self._number, self._first_number = "", 0, 0
        self._offset = 0.0
        self.zero: float | None = None
        """The Unix time of 0:00, by which a file is dated."""

    def begin_stream(self, offset: float) -> None:
        """Its sound starts `offset` seconds in, and it hears an earlier one's open sentence again."""
        if self._lines and self._open:
            self._lines.space("\n")
        self._offset, self._first_number, self._open = offset, self._number + 1, ""
        self._heard.clear()

    def take(self, event: Event) -> None:
        """A full disk does not stop live captions, which may have an audience."""
        try:
            self._take(event)
        except OSError as error:
            if not self._outlasts_disk:
                raise
            if str(error) != self._fault:
                self._fault = str(error)
                logger.warning("The output file cannot be written for now: %s", error.strerror)

    def _take(self, event: Event) -> None:
        match event:
            case Heard():
                shift = self._offset
                self._heard.extend(TimedWord(x.text, x.start + shift, x.end + shift) for x in event.words)
            case Delta():
                self._open += event.text
                self._number = self._first_number + event.segment
                if self._lines:
                    self._lines.write(self._number, event.text)
            case Segment():
                start, end = (self._offset + (time or 0) for time in (event.start, event.end))
                self._number = self._first_number + event.segment
                if self._lines and stand_in(event):
                    self._lines.write(self._number, stand_in(event))
                self._finish_sentence(event.text or stand_in(event), start, end)
                report_doubt(event, f"{self._name}, {moment(start)}")
            case Correction():
                self._correct(self._first_number + event.segment, event.text)

    def close(self) -> None:
        """What there is of an open sentence is kept too."""
        if self._open and self._heard:
            self._finish_sentence(self._open, self._heard[0].start, self._heard[-1].end)
        if self._is_file:
            self._show()
        else:
            print(self._writer.add(self._recent.values()) + self._writer.finish(), end="", file=self._out)

    def _finish_sentence(self, text: str, start: float, end: float) -> None:
        spoken, self._open = [], ""
        while self._heard and self._heard[0].end <= end:
            spoken.append(self._heard.popleft())
        if not self._lines:
            self._recent[self._number] = Sentence(text, start, end, spoken)
            self._show()
        elif text:
            self._lines.space("\n")

    def _correct(self, number: int, text: str) -> None:
        if self._lines:
            self._lines.correct(number, text)
        elif sentence := self._recent.get(number):
            self._recent[number] = sentence._replace(text=text)
            self._show()
        else:
            report_correction(text, self._out)

    def _show(self) -> None:
        settled = ""
        if (surplus := len(self._recent) - self._most_recent) > self._most_recent // 2:
            settled = self._writer.add([self._recent.pop(number) for number in list(self._recent)[:surplus]])
        if not self._is_file:
            print(settled, end="", file=self._out, flush=True)
        elif not self._lines:
            self._rewrite(settled)

    def _rewrite(self, settled: str) -> None:
        """Only from the first change on, for the sake of programs that follow the file."""
        self._unsaved += settled.encode()
        writer, old, self._unsettled = copy(self._writer), self._unsettled, b""
        rest = (writer.add(self._recent.values()) + writer.finish()).encode()
        new = self._unsaved + rest
        same = sum(takewhile(bool, map(eq, old, new)))
        with os.fdopen(self._out.fileno(), "r+b", closefd=False) as file:
            file.seek(self._settled_at + same)
            file.write(new[same:])
            file.truncate()
        self._settled_at, self._unsaved, self._unsettled = self._settled_at + len(self._unsaved), b"", rest
        if self.zero and writer.end:
            os.utime(self._out.fileno(), (self.zero + writer.end,) * 2)
