"""Writes what a server makes of sound, as it comes: as subtitles, or a sentence on each line."""

import logging
import os
from collections import deque
from typing import TextIO

from abreast.cli.cue_output import CueOutput
from abreast.cli.doubts import moment, report_doubt, stand_in
from abreast.cli.live_output import LiveOutput, is_rewritable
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
        self._cues = None if self._lines else CueOutput(out, TranscriptWriter(kind, cues), is_live)
        self._outlasts_disk, self._fault = is_rewritable(out) and is_live, ""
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
            case Correction() if output := self._lines or self._cues:
                output.correct(self._first_number + event.segment, event.text)
                self._date_file()

    def close(self) -> None:
        """What there is of an open sentence is kept too."""
        if self._open and self._heard:
            self._finish_sentence(self._open, self._heard[0].start, self._heard[-1].end)
        if self._cues:
            self._cues.close()
            self._date_file()

    def _finish_sentence(self, text: str, start: float, end: float) -> None:
        spoken, self._open = [], ""
        while self._heard and self._heard[0].end <= end:
            spoken.append(self._heard.popleft())
        if self._cues:
            self._cues.add(self._number, Sentence(text, start, end, spoken))
            self._date_file()
        elif self._lines and text:
            self._lines.space("\n")

    def _date_file(self) -> None:
        if self.zero and self._cues and self._cues.end and self._outlasts_disk:
            os.utime(self._out.fileno(), (self.zero + self._cues.end,) * 2)
