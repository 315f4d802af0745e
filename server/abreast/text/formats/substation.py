"""Finds the dialogue of ASS and SSA, and where in the file its lines are.

pysubs2 reads the times and the override tags. Its writer is not used, since it rewrites the whole script.
"""

import re
from collections.abc import Iterator

from pysubs2 import SSAEvent
from pysubs2.formats.substation import EVENT_FIELDS, parse_tags
from pysubs2.time import TIMESTAMP, TIMESTAMP_SHORT, timestamp_to_ms

from abreast.errors import InputError, quote
from abreast.text.formats.cues import LINE, CueLine, ParsedCue

_HEADING = re.compile(r"\s*\[(?:Script Info|V4\+? Styles|Events)\]", re.IGNORECASE)
_LINE_BREAK = re.compile(r"\\[Nn]")


def is_substation(text: str) -> bool:
    return bool(_HEADING.match(text))


def read_dialogue(text: str, name: str) -> list[ParsedCue]:
    cues, columns = [], EVENT_FIELDS["ass"]
    for number, line in enumerate(LINE.finditer(text), 1):
        kind, _, rest = line[1].partition(":")
        kind = kind.strip().lower()
        if kind == "format" and (named := rest.lower().replace(" ", "").split(","))[-1].strip() == "text":
            columns = [*named[:-1], "text"]
        elif kind == "dialogue":
            fields = dict(zip(columns, rest.split(",", len(columns) - 1), strict=False))
            start, end = _seconds(fields.get("start", "")), _seconds(fields.get("end", ""))
            if start is None or end is None or "text" not in fields:
                raise InputError(
                    "invalid_text", f"{name}, line {number}: cannot read the dialogue {quote(rest)}"
                )
            lines = list(_lines(fields["text"], line.end(1) - len(fields["text"])))
            cues.append(ParsedCue(start, end, lines, fields.get("style", ""), fields.get("name", "").strip()))
    return cues


def _lines(text: str, start: int) -> Iterator[CueLine]:
    parts = [""]
    for markup, fragment in _fragments(text):
        first, *others = _LINE_BREAK.split(fragment)
        if len(parts) > 1 and not parts[-1]:
            parts[-2:] = [parts[-2] + markup, first]
        else:
            parts = [*parts, markup, first] if markup else [first]
        for other in others:
            yield CueLine(start, parts)
            start, parts = start + sum(map(len, parts)) + len(r"\N"), [other]
    yield CueLine(start, parts)


def _fragments(text: str) -> Iterator[tuple[str, str]]:
    """Each run of text, after the markup before it. A drawing's commands count as markup."""
    fragments = SSAEvent.OVERRIDE_SEQUENCE.split(text)
    # parse_tags takes quadratic time, so it is spared the lines that cannot hold a drawing.
    drawn = [style.drawing for _, style in parse_tags(text)] if re.search(r"\\p[1-9]", text) else []
    for at, markup in enumerate(["", *SSAEvent.OVERRIDE_SEQUENCE.findall(text)]):
        yield (markup + fragments[at], "") if drawn and drawn[at] else (markup, fragments[at])


def _seconds(field: str) -> float | None:
    time = field.strip().removeprefix("-")
    match = TIMESTAMP.match(time) or TIMESTAMP_SHORT.match(time)
    return timestamp_to_ms(match.groups()) / 1000 if match else None
