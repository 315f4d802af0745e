"""Puts a feed's sound on one clock, across lost packets, restarted encoders and new connections."""

import math
from collections import deque
from collections.abc import Hashable, Iterator
from itertools import accumulate, pairwise
from typing import Generic, NamedTuple, TypeVar

HOLD_SECONDS = 1
"""After a break may come a burst of older sound. Where it belongs shows once the burst is so long over."""
_MOST_HELD_SECONDS = 120
_SHORTEST_GAP = 0.1
"""In seconds. Timestamps are rounded, and stray by less than this."""
_SHORTEST_PAUSE = 1.5
"""Sound without timestamps that comes so much later may have had a gap."""
_DRIFT = 1e-3
"""A sender's clock may be slower than ours by this share."""
_LANDMARKS = 3
"""The very last packet may have been cut off."""

Content = TypeVar("Content")


class Piece(NamedTuple, Generic[Content]):
    content: Content
    seconds: float
    stamp: float | None
    """The sender's timestamp, if it has any."""
    arrived_at: float
    landmark: Hashable
    """What it is known by if it is sent again. None if nothing tells it from others."""


class FeedClock(Generic[Content]):
    """Gives each piece its time since the first.

    Within an unbroken run, sound is counted. Across a break, a piece that came before shows where to go on.
    If none comes again, the sender's timestamps are believed as long as they roughly agree with our own
    clock, which decides otherwise.
    """

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self.time = 0.0
        """The end of the sound so far."""
        self._stamp: float | None = None
        """What the sender's clock reads at `time`."""
        self._lead, self._heard_at = -math.inf, 0.0
        """How far `time` was ahead of our clock when sound was least delayed, and when sound last came."""
        self._landmarks: deque[tuple[Hashable, float]] = deque(maxlen=_LANDMARKS)
        self._is_new_connection = False
        self._held: list[Piece[Content]] = []
        self._held_seconds = self._burst_lead = self._burst_at = 0.0

    def add(self, piece: Piece[Content]) -> Iterator[tuple[float, Content]]:
        if not self.time:
            self._stamp, self._heard_at, self._is_new_connection = piece.stamp, piece.arrived_at, False
        if not self._held and self._follows(piece) and not self._has_paused(piece):
            yield self._place(piece, self.time)
            return
        self._held_seconds += piece.seconds
        if (
            lead := self._held_seconds - piece.arrived_at
        ) > self._burst_lead + _SHORTEST_GAP or not self._held:
            self._burst_lead, self._burst_at = lead, piece.arrived_at
        self._held.append(piece)
        if piece.arrived_at - self._burst_at >= HOLD_SECONDS or self._held_seconds >= _MOST_HELD_SECONDS:
            yield from self.release()

    def release(self) -> Iterator[tuple[float, Content]]:
        """Call it when nothing has come for `HOLD_SECONDS`."""
        if not (held := self._held):
            return
        starts = self._starts(held)
        self._held, self._held_seconds, self._is_new_connection = [], 0, False
        for piece, start in zip(held, starts, strict=True):
            if start + piece.seconds / 2 > self.time:
                yield self._place(piece, start if start - self.time > _SHORTEST_GAP else self.time)
        self._stamp = None if (stamp := held[-1].stamp) is None else stamp + self.time - starts[-1]

    def disconnect(self) -> Iterator[tuple[float, Content]]:
        if self._held and self._follows(self._held[0]) and self._held_seconds < HOLD_SECONDS:
            for piece in self._held:  # FFmpeg kept these back until it gave up waiting for more.
                yield self._place(piece._replace(arrived_at=self._heard_at + piece.seconds), self.time)
            self._held, self._held_seconds = [], 0
        yield from self.release()
        self._is_new_connection = True

    def _follows(self, piece: Piece[Content]) -> bool:
        step = 0 if piece.stamp is None or self._stamp is None else piece.stamp - self._stamp
        return abs(step) <= _SHORTEST_GAP and not self._is_new_connection

    def _has_paused(self, piece: Piece[Content]) -> bool:
        return piece.arrived_at - self._heard_at > (
            _SHORTEST_PAUSE if piece.stamp is None else self._tolerance
        )

    def _starts(self, held: list[Piece[Content]]) -> list[float]:
        offsets = [0.0, *accumulate(piece.seconds for piece in held[:-1])]
        stamps = [piece.stamp for piece in held if piece.stamp is not None]
        skews = [stamp - offset for stamp, offset in zip(stamps, offsets, strict=False)]
        is_stamped = len(stamps) == len(held) and all(
            -_SHORTEST_GAP <= later - earlier <= self._tolerance for earlier, later in pairwise(skews)
        )
        if is_stamped:
            offsets = [at + most - skews[0] for at, most in zip(offsets, accumulate(skews, max), strict=True)]
        placed = list(zip(held, offsets, strict=True))

        known = dict(self._landmarks) if self._is_new_connection else {}
        if repeated := [known[piece.landmark] - at for piece, at in placed if piece.landmark in known]:
            return [repeated[0] + offset for offset in offsets]
        lead = max(offset + piece.seconds - piece.arrived_at for piece, offset in placed)
        gap = max(self._lead - lead - self.time, 0)
        if is_stamped and self._stamp is not None:
            step = stamps[0] - self._stamp
            gap = max(step, 0) if step >= -_SHORTEST_GAP and abs(step - gap) <= self._tolerance else gap
        return [self.time + gap + offset for offset in offsets]

    def _place(self, piece: Piece[Content], start: float) -> tuple[float, Content]:
        if piece.landmark is not None:
            self._landmarks.append((piece.landmark, start))
        if self._stamp is not None:
            self._stamp += start + piece.seconds - self.time
        self.time = start + piece.seconds
        drift = _DRIFT * min(piece.arrived_at - self._heard_at, self._tolerance)
        self._lead, self._heard_at = max(self._lead - drift, self.time - piece.arrived_at), piece.arrived_at
        return start, piece.content
