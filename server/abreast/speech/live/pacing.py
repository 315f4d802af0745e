"""Tells a live speaker from a file, and takes larger steps for a speaker whom the server falls behind."""

import math

from abreast.speech.recognition.options import Pace

_WINDOW_SECONDS = 5
_LEAD_OF_A_FILE = 2
"""So many seconds of sound beyond the time that has passed, within one window."""
_LEAD_OF_A_SPEAKER = 0.5

_MOST_DOUBLINGS = 3
_PATIENCE_SECONDS = 1
"""Sound may wait for a step and this much longer before the step is doubled."""
_CALM_SECONDS = 10
"""The step is halved again after so much sound in which none waited for half a step."""


class Arrivals:
    """Watches how fast a stream's sound comes."""

    def __init__(self) -> None:
        self.is_ahead = False
        """Whether it comes faster than it could be spoken."""
        self._since: float | None = None
        self._seconds, self._was_held_back = 0.0, False

    def note(self, seconds: float, now: float, is_held_back: bool) -> None:
        """A sender that is held back comes at the server's speed, which shows nothing."""
        self._since = now if self._since is None else self._since
        self._seconds += seconds
        self._was_held_back |= is_held_back
        lead = self._seconds - (now - self._since)
        self.is_ahead |= lead > _LEAD_OF_A_FILE
        if now - self._since >= _WINDOW_SECONDS:
            self.is_ahead &= self._was_held_back or abs(lead) > _LEAD_OF_A_SPEAKER
            self._since, self._seconds, self._was_held_back = now, 0, False


class Pacer:
    """Each guess encodes and decodes some sound again, so half as many guesses cost little more than half."""

    def __init__(self, usual: Pace) -> None:
        self._usual, self._doublings = usual, 0
        self._calm_since = math.inf

    @property
    def pace(self) -> Pace:
        return self._usual._replace(step=self._usual.step * 2**self._doublings)

    @property
    def is_behind(self) -> bool:
        return self._doublings > 0

    def adapt(self, time: float, waited: float) -> bool:
        """The sound at `time` has `waited` so many seconds. Returns whether the pace has changed."""
        step, before = self._usual.step * 2**self._doublings, self._doublings
        self._calm_since = min(self._calm_since, time) if waited < step / 2 else math.inf
        if waited > step + _PATIENCE_SECONDS:
            self._doublings = min(before + 1, _MOST_DOUBLINGS)
        elif time - self._calm_since >= _CALM_SECONDS:
            self._doublings, self._calm_since = max(before - 1, 0), time
        return self._doublings != before
