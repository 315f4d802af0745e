"""Writes timed sentences as plain text, SRT or WebVTT."""

import html
import re
from collections.abc import Iterable
from enum import StrEnum

from pysubs2.time import ms_to_times

from abreast.text.formats.subtitling import Cue, make_cues
from abreast.text.formats.timed import Sentence

_MARKUP = re.compile(r"(?<=[<{])(?=[^\s\d])|(?<=\\)(?=\w)|(?<=--)(?=>)")
_WORD_JOINER = "\u2060"
"""SRT has no escapes, so this invisible character breaks up what a player would take for a tag or a time."""


class TranscriptFormat(StrEnum):
    TEXT = "text"
    SRT = "srt"
    VTT = "vtt"


def write_transcript(sentences: Iterable[Sentence], kind: TranscriptFormat) -> str:
    writer = TranscriptWriter(kind)
    return writer.add(sentences) + writer.finish()


class TranscriptWriter:
    """Takes a transcript in parts. Plain text has a sentence on each line, and no cue spans two parts."""

    def __init__(self, kind: TranscriptFormat, written: int = 0) -> None:
        """It goes on after so many cues."""
        self._kind, self._count = kind, written
        self._heading = "WEBVTT\n\n" if kind is TranscriptFormat.VTT and not written else ""
        self._last: list[Cue] = []
        """It may have to make way for the next part's first cue."""

    @property
    def end(self) -> float:
        return self._last[-1].end if self._last else 0

    def add(self, sentences: Iterable[Sentence]) -> str:
        if self._kind is TranscriptFormat.TEXT:
            return "".join(" ".join(each.text.split()) + "\n" for each in sentences if each.text.strip())
        cues = make_cues(sentences, self._last)
        self._last = cues[-1:]
        return self._write(cues[:-1])

    def finish(self) -> str:
        return self._write(self._last)

    def _write(self, cues: list[Cue]) -> str:
        heading, self._heading = self._heading, ""
        return heading + "".join(map(self._block, cues))

    def _block(self, cue: Cue) -> str:
        self._count += 1
        return f"{self._count}\n{write_cue(cue, self._kind)}"


def write_cue(cue: Cue, kind: TranscriptFormat) -> str:
    text = "\n".join(cue.lines)
    text = _MARKUP.sub(_WORD_JOINER, html.escape(text, quote=False) if kind is TranscriptFormat.VTT else text)
    return f"{write_clock(cue.start, kind)} --> {write_clock(cue.end, kind)}\n{text}\n\n"


def write_clock(seconds: float, kind: TranscriptFormat) -> str:
    clock = "{:02}:{:02}:{:02}" + ("." if kind is TranscriptFormat.VTT else ",") + "{:03}"
    return clock.format(*ms_to_times(round(1000 * seconds)))
