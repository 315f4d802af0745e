"""Gathers committed words into the lines that a meeting shows."""

from collections.abc import Hashable
from dataclasses import dataclass

from abreast.pushing.platforms import Line
from abreast.text.formats.subtitling import wrapped

LINE_WIDTH = 80
"""Teams asks for at most 80 to 120 characters in a request."""
LONGEST_WAIT = 2.5
"""In seconds. A word waits no longer for its line to fill."""
_MOST_OPEN = 100


@dataclass
class _Gathering:
    language: str
    label: str
    taken: str = ""
    """All of the sentence so far."""
    waiting: str = ""
    since: float = 0


class LineGatherer:
    """Each speaker's sentence has lines of its own."""

    def __init__(self) -> None:
        self._open: dict[Hashable, _Gathering] = {}

    def add(self, key: Hashable, language: str, speaker: str | None, text: str, now: float) -> list[Line]:
        sentence = self._open.setdefault(key, _Gathering(language, f"{speaker}: " if speaker else ""))
        if len(self._open) > _MOST_OPEN:  # A speaker who dropped out never finishes.
            del self._open[next(iter(self._open))]
        if not sentence.waiting:
            sentence.since = now
        sentence.waiting += sentence.label * (not sentence.taken) + text
        sentence.taken += text
        *full, sentence.waiting = wrapped(sentence.waiting, LINE_WIDTH) or [""]
        lines = [Line(each, language, False, sentence.since) for each in full]
        sentence.since = now if full else sentence.since
        return lines

    def finish(self, key: Hashable, language: str, speaker: str | None, text: str, now: float) -> list[Line]:
        """`text` is the whole sentence, of which only the rest is added."""
        taken = self._open[key].taken if key in self._open else ""
        lines = self.add(key, language, speaker, text[len(taken) :] if text.startswith(taken) else "", now)
        rest = self._open.pop(key)
        return [*lines, Line(rest.waiting, language, True, rest.since)] if rest.waiting else lines

    def overdue(self, now: float) -> list[Line]:
        late = [each for each in self._open.values() if each.waiting and each.since <= now - LONGEST_WAIT]
        lines = [Line(each.waiting, each.language, False, each.since) for each in late]
        for each in late:
            each.waiting = ""
        return lines

    def clear(self) -> None:
        for each in self._open.values():
            each.waiting = ""
