"""Mixes channels to mono so that the speech survives, which their plain mean does not always do."""

import math

import numpy as np
from numpy.typing import NDArray

from abreast.speech.media.samples import SAMPLE_RATE

_MEMORY_SECONDS = 3
"""How quickly the channels' earlier sound is forgotten."""
_OPPOSED = 0.5
"""A channel is inverted once its correlation with the mix is so far under zero."""
_BESIDE_CENTRE = 0.01
"""Dialogue is in the centre. The rest stays in the mix, 40 dB down, for a speaker who is only there."""
_UNUSED_CENTRE = 1e-5
"""A centre with less than this share of the loudest channel's power is empty."""


class Mixer:
    def __init__(self, channels: int, centre: int | None) -> None:
        self._centre = centre
        self._products = np.zeros((channels, channels))
        self._signs = np.ones(channels)
        self._full_scale = 1.0

    def mix(self, channels: NDArray[np.float32]) -> bytes:
        """[channels, samples] -> 16-bit samples"""
        sound = np.nan_to_num(channels, posinf=0, neginf=0).astype(np.float64)
        kept = math.exp(-sound.shape[1] / SAMPLE_RATE / _MEMORY_SECONDS)
        # Unlike a matrix product, `einsum` starts no threads.
        self._products = kept * self._products + np.einsum("as,bs->ab", sound, sound)
        self._turn_opposed_channels()
        mono = np.einsum("c,cs->s", self._signs * self._weights(), sound)
        # A file of floats may go far over full scale, and has lost nothing until it is clipped.
        self._full_scale = max(self._full_scale**kept, float(np.abs(mono).max(initial=1)))
        samples = np.rint(mono * (2**15 / self._full_scale)).clip(-(2**15), 2**15 - 1)
        return np.asarray(samples, "<i2").tobytes()

    def _turn_opposed_channels(self) -> None:
        """A miswired cable inverts a channel, which then cancels the others."""
        powers = self._products.diagonal()
        loudest = powers.argmax()
        agreement = self._products[loudest] * self._signs * self._signs[loudest]
        self._signs[agreement < -_OPPOSED * np.sqrt(powers * powers[loudest])] *= -1

    def _weights(self) -> NDArray[np.float64]:
        powers = self._products.diagonal()
        weights = np.ones(len(powers))
        if self._centre is not None and powers[self._centre] > _UNUSED_CENTRE * powers.max():
            weights[:] = _BESIDE_CENTRE
            weights[self._centre] = 1
        return np.asarray(weights / weights.sum())
