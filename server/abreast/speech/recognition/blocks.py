"""Turns bytes, cut anywhere and at any rate, into blocks of one size at 16 kHz."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soxr

from abreast_models.families.whisper.bundle import PAGE_SIZE
from abreast_models.families.whisper.features import FRAME, SAMPLE_RATE, Floats

BLOCK = PAGE_SIZE * FRAME
"""0.32 seconds: one page of the encoder's frames, and ten slices for the voice detector."""
_PORTIONS_A_SECOND = 25
_SAMPLE_BYTES = 2


class Block(NamedTuple):
    start: float
    samples: Floats
    """Only the last before a flush has fewer than `BLOCK`."""
    voice: Floats = np.zeros(0, np.float32)
    """Each frame's probability of speech, once the voice detector has heard it."""


class Blocks:
    def __init__(self, sample_rate: int, offset: float) -> None:
        self._rate, self._offset = sample_rate, offset
        self._resampler = soxr.ResampleStream(sample_rate, SAMPLE_RATE, 1)
        self._bytes, self._samples = bytearray(), np.zeros(0, np.float32)
        self._taken, self._origin, self._given = 0, offset, 0

    @property
    def time(self) -> float:
        """Where the sound that has been taken up ends."""
        return self._offset + self._taken / self._rate

    def add(self, pcm: bytes) -> Iterator[Block]:
        self._bytes += pcm
        portion = self._rate // _PORTIONS_A_SECOND  # The resampler must not see how the sound was cut.
        while len(self._bytes) >= portion * _SAMPLE_BYTES:
            yield from self._resample(portion, is_last=False)

    def flush(self) -> Iterator[Block]:
        yield from self._resample(len(self._bytes) // _SAMPLE_BYTES, is_last=True)
        self._resampler.clear()
        self._origin, self._given = self.time, 0

    def _resample(self, count: int, is_last: bool) -> Iterator[Block]:
        samples = np.frombuffer(self._bytes[: count * _SAMPLE_BYTES], "<i2") / np.float32(2**15)
        del self._bytes[: count * _SAMPLE_BYTES]
        self._taken += count
        self._samples = np.concatenate([self._samples, self._resampler.resample_chunk(samples, is_last)])
        while len(self._samples) >= (1 if is_last else BLOCK):
            block = Block(self._origin + self._given / SAMPLE_RATE, self._samples[:BLOCK])
            self._samples, self._given = self._samples[BLOCK:], self._given + BLOCK
            yield block
