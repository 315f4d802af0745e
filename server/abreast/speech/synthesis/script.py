"""What a live voice has yet to say, and when and how fast. It reads no clock, and makes no sound."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from abreast.speech.synthesis.clauses import end_of_clause, end_of_part, end_of_phrase

MOST_SPEED = 1.35
CHARACTERS_A_SECOND = 16.0
"""A first guess at a voice's natural pace."""
MOST_BEHIND: float = 12
"""The voice skips once the newest text is so many seconds younger than the text that it has come to."""
_BEHIND_AFTER_SKIP = 1 / 3
"""As a share of that."""
LEAD: float = 0.6
"""A clause is chosen only so long before the last one ends, so that it is whole, and as last corrected."""

# All in seconds of sound at the natural pace.
_CALM_BACKLOG, _FULL_BACKLOG = 1, 4
"""The backlog is the sound that waits, and the time that it has waited."""
_SHORT_CLAUSE, _LONG_CLAUSE = 1.5, 5
_SHORT_PHRASE = 0.5
"""Rather than fall silent, the voice says a part of a clause, if that is at least so long."""
_PHRASE = 1.2
"""It waits for this much while words come steadily, since a longer phrase is easier to understand."""

_STEADY_GAPS = (0.25, 0.6)
"""Typed words come so many seconds apart. Recognized ones come in bursts, too far apart to wait for."""
_TURN = 2
"""An open sentence with no new words for so long is said as far as it goes, and others may go first."""
_MOST_COUNTED = 100

Key = tuple[str, int]
"""A speaker's stream, and the number of its segment."""


@dataclass(eq=False)
class ScriptLine:
    """One segment."""

    key: Key
    language: str
    text: str = ""
    spoken: int = 0
    """How many of its characters are dealt with."""
    is_finished: bool = False
    arrivals: deque[tuple[int, float]] = field(default_factory=deque)
    """Where each piece that waits ends, and when it came. The last one stays after it is spoken."""

    @property
    def waiting(self) -> int:
        return len(self.text) - self.spoken


class Clause(NamedTuple):
    line: ScriptLine
    start: int
    text: str
    since: float
    """When its first word came."""
    speed: float = 1
    is_skipped: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Script:
    def __init__(self, is_live: bool = True) -> None:
        """Unless it `is_live`, all of it is said at the natural pace, in whole clauses."""
        self.is_live = is_live
        self.has_ended = False
        """Once no more input comes, the rest is given out without waiting, and none of it is skipped."""
        self.plays_until = -math.inf
        """When a listener will have heard all the sound so far."""
        self.lines: dict[Key, ScriptLine] = {}
        self._characters_a_second = CHARACTERS_A_SECOND
        self._newest = self._next_word_by = self._skip_before = -math.inf

    def restore(self, key: Key, language: str, text: str, spoken: int, now: float) -> None:
        """A segment of which another connection has said a part."""
        self.add(key, language, text, now)
        self.lines[key].spoken = min(spoken, len(text))

    def add(self, key: Key, language: str, text: str, now: float) -> None:
        line = self.lines.setdefault(key, ScriptLine(key, language))
        if text:
            if not line.waiting:
                line.arrivals.clear()
            line.text += text
            line.arrivals.append((len(line.text), now))
            is_steady = _STEADY_GAPS[0] < now - self._newest < _STEADY_GAPS[1]
            self._newest, self._next_word_by = now, now + _STEADY_GAPS[1] * is_steady

    def finish(self, key: Key, language: str, text: str, now: float) -> None:
        """`text` is the whole segment's."""
        self.add(key, language, text[len(line.text) :] if (line := self.lines.get(key)) else text, now)
        line = self.lines[key]
        line.is_finished = True
        self._tidy(line)

    def correct(self, key: Key, text: str, is_second_look: bool) -> None:
        """If what was said no longer fits, a person's correction is said from its start."""
        if not (line := self.lines.get(key)) or not line.is_finished:
            return
        said = line.text[: line.spoken]
        if not text.startswith(said) or (said[-1:].isalnum() and text[len(said) :][:1].isalnum()):
            if is_second_look:
                return
            line.spoken = 0
        line.text, line.arrivals = text, deque([(len(text), line.arrivals[0][1])])
        self._tidy(line)

    def withdraw(self, is_withdrawn: Callable[[Key], bool]) -> None:
        self.lines = {key: line for key, line in self.lines.items() if not is_withdrawn(key)}

    def next(self, now: float) -> Clause | float:
        """The clause to say or to skip now, or else when to ask again. `settle` takes it off the script."""
        is_paced = self.is_live and not self.has_ended
        if is_paced and now < self.plays_until - LEAD:
            return self.plays_until - LEAD
        for line in self.lines.values():
            if not line.waiting:
                if line.text and now < (turn_ends := line.arrivals[-1][1] + _TURN) and is_paced:
                    return turn_ends
                continue
            since = line.arrivals[0][1]
            if is_paced and self._newest - since > MOST_BEHIND:
                self._skip_before = self._newest - MOST_BEHIND * _BEHIND_AFTER_SKIP
            if since < self._skip_before and (skipped := self._skipped(line)):
                return Clause(line, line.spoken, skipped, since, is_skipped=True)
            if text := self._cut(line, now):
                return Clause(line, line.spoken, text, since, self._speed(since, now))
            if now < self._next_word_by:
                return self._next_word_by
            return line.arrivals[-1][1] + _TURN if self.is_live else math.inf
        return math.inf

    def settle(self, clause: Clause, seconds: float, now: float) -> float | None:
        """Note that its sound is given out. Returns its lag, or None if it has been changed meanwhile."""
        line = clause.line
        if line.key not in self.lines or line.spoken != clause.start:
            return None
        if line.text[clause.start : clause.end] != clause.text:
            return None
        line.spoken = clause.end
        while len(line.arrivals) > 1 and line.arrivals[0][0] <= line.spoken:
            line.arrivals.popleft()
        self._tidy(line)
        starts = max(now, self.plays_until)
        self.plays_until = starts + seconds
        if seconds > 1:  # Scripts differ: Chinese has a third as many characters as English.
            measured = len(clause.text) / (seconds * clause.speed)
            self._characters_a_second += (min(measured, 30) - self._characters_a_second) / 4
        return starts - clause.since

    def _cut(self, line: ScriptLine, now: float) -> str:
        most = self._characters(_LONG_CLAUSE)
        text = line.text[line.spoken : line.spoken + most + 1]
        end = end_of_clause(text, self._characters(_SHORT_CLAUSE), most)
        if len(text) > most:
            return text[: end or end_of_part(text, most)]
        if line.is_finished:
            return text[:end] if end >= self._characters(_SHORT_CLAUSE) else text
        if end or not self.is_live:
            return text[:end]
        if now >= line.arrivals[-1][1] + _TURN:  # The speaker has paused, or gone.
            return text
        end, least = end_of_phrase(text, most), _PHRASE if now < self._next_word_by else _SHORT_PHRASE
        return text[:end] if end >= self._characters(least) else ""

    def _skipped(self, line: ScriptLine) -> str:
        """The rest of a sentence, since a part of one may mislead. An endless one loses its old words."""
        if line.is_finished:
            return line.text[line.spoken :]
        if self._newest - line.arrivals[0][1] <= MOST_BEHIND:
            return ""
        return line.text[line.spoken : max(end for end, at in line.arrivals if at < self._skip_before)]

    def _speed(self, since: float, now: float) -> float:
        if not self.is_live:
            return 1
        on_purpose = _PHRASE if now < self._next_word_by else 0
        lag = max(0, max(now, self.plays_until) - since - on_purpose)
        lines = islice(self.lines.values(), _MOST_COUNTED)
        seconds = lag + sum(line.waiting for line in lines) / self._characters_a_second
        urgency = (seconds - _CALM_BACKLOG) / (_FULL_BACKLOG - _CALM_BACKLOG)
        return round(1 + (MOST_SPEED - 1) * min(max(urgency, 0), 1), 2)

    def _characters(self, seconds: float) -> int:
        return math.ceil(seconds * self._characters_a_second)

    def _tidy(self, line: ScriptLine) -> None:
        if line.is_finished and not line.waiting:
            del self.lines[line.key]
