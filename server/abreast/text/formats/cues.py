"""Finds the cues of SRT and WebVTT, and where in the file their lines are.

Subtitle libraries rewrite what they read, and lose cue settings, notes and voices on the way.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from abreast.errors import InputError, quote
from abreast.text.protecting.spans import TAG

LINE = re.compile(r"([^\r\n]*)(?:\r*\n|\r|\Z)")
_TIME = r"(?:(\d{1,9}):)?(\d\d?):(\d\d?)(?:[.,:](\d+))?"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(\s.*)?")
_LIKE_A_TIMING = re.compile(r"-?\d+(?::\d+:\d|[:.,]\d[\d:.,\s]*+-+>)")
_CERTAINLY_A_TIMING = re.compile(
    r"-?\d+:\d+(?::\d+|[.,]\d{3})[\d:.,\s]*+--+>|\d+:\d+:\d+[.,]\d+\s*[-–—]+\s*>"
)
_OTHER_BLOCK = re.compile(r"NOTE(?:\s|$)|(?:STYLE|REGION)$|WEBVTT")
_NEAR_THE_TOP = re.compile(r"\sline:(?:[0-4]?\d(?:\.\d+)?%|\d(?![\d.%]))")
_TAG = re.compile(f"({TAG})")


class CueLine(NamedTuple):
    start: int
    parts: list[str]
    """Text at even places, and markup at odd ones."""
    break_before: int = 0
    """The length of the line end that goes too if the line is dropped. With 0, the line stays."""
    follows_blank: bool = False


class ParsedCue(NamedTuple):
    start: float
    end: float
    lines: list[CueLine]
    style: str = ""
    speaker: str = ""


def read_cues(text: str, name: str) -> list[ParsedCue]:
    """Text after a blank line still belongs to the cue before it, unless it is a note or names a cue."""
    is_webvtt = text.lstrip().startswith("WEBVTT")
    found = list(LINE.finditer(text))
    lines = [each[1].replace("\ufeff", "").strip() for each in found]  # Joined files have marks inside.
    timings = dict(_timings(lines, name, is_webvtt))
    labels = {label for number in timings if (label := _label(lines, number, is_webvtt)) is not None}
    cues: list[ParsedCue] = []
    is_in_cue = False
    for number, line in enumerate(lines):
        if timing := timings.get(number):
            start, end, settings = timing.groups()[:4], timing.groups()[4:8], timing[9] or ""
            cues.append(
                ParsedCue(_seconds(*start), _seconds(*end), [], "top" * bool(_NEAR_THE_TOP.search(settings)))
            )
            is_in_cue = True
        elif is_webvtt and _begins_block(lines, number) and _OTHER_BLOCK.match(line):
            is_in_cue = False
        elif is_in_cue and line and number not in labels:
            at, parts = found[number].start(), _TAG.split(found[number][1])
            cues[-1].lines.append(CueLine(at, parts, at - found[number - 1].end(1), not lines[number - 1]))
    if not cues and not is_webvtt:
        raise InputError(
            "invalid_text", f"{name} holds no subtitle cues: if it is plain text, give --format text"
        )
    return cues


def _timings(lines: list[str], name: str, is_webvtt: bool) -> Iterator[tuple[int, re.Match[str]]]:
    """What only resembles a timing, such as `9:30 --> 10:00`, is one only at the head of a cue."""
    for number, line in enumerate(lines):
        timing = _TIMING.fullmatch(line)
        is_labelled = (
            number > 0
            and _begins_block(lines, number - 1)
            and (
                lines[number - 1].isdigit()
                or (is_webvtt and "-->" in line and "-->" not in lines[number - 1])
            )
        )
        is_head = is_labelled or (_begins_block(lines, number) and "-->" in line)
        if _CERTAINLY_A_TIMING.match(line) or (is_head and (timing or _LIKE_A_TIMING.match(line))):
            if not timing:
                raise InputError(
                    "invalid_text", f"{name}, line {number + 1}: cannot read the timing {quote(line)}"
                )
            yield number, timing


def _label(lines: list[str], timing: int, is_webvtt: bool) -> int | None:
    """The line that numbers or names a cue."""
    if timing and lines[timing - 1]:
        return timing - 1 if lines[timing - 1].isdigit() or _begins_block(lines, timing - 1) else None
    is_spaced_out = not is_webvtt and timing > 1 and lines[timing - 2].isdigit()
    return timing - 2 if is_spaced_out and _begins_block(lines, timing - 2) else None


def _begins_block(lines: list[str], number: int) -> bool:
    return number == 0 or not lines[number - 1]


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction or 0}")
