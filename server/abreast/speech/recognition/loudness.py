"""Evens out what is too loud or too quiet for the models, which were trained on well-made recordings."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from abreast_models.families.whisper.features import Floats

_FLAT, _CLIPPED_SHARE = 0.98, 0.02
"""A sound is clipped if that share of its samples come so near to its peak."""
_SAMPLES_TO_DOUBLE = 8
"""A flat top that is so long hid a peak of about twice its height."""
_LOW_PEAK, _MOST_GAIN, _RELEASE = 0.02, 30, 0.6
_LOW_NOISE, _NOISE_RISE, _PARTS = 1e-4, 1.1, 10
"""The noise is raised no further than this, or a murmur in the next room would pass for a speaker."""
_REACH = 35
"""In frames. Speech is as loud as its loudest frame within this distance, which spans a few syllables."""
_DYNAMICS = 1.2
"""In powers of ten. Speech may be so much quieter than the loudest in its window, as one voice often is."""


def declipped(samples: Floats) -> Floats:
    """Put an arch on each flat top. The voice detector takes clipped speech for noise."""
    sizes = np.abs(samples)
    is_flat = sizes > _FLAT * sizes.max()
    if is_flat.mean() < _CLIPPED_SHARE:
        return samples
    signs = np.sign(samples) * is_flat
    starts = np.flatnonzero(np.diff(signs, prepend=2))
    counts = np.diff(starts, append=len(samples))
    lengths, places = np.repeat(counts, counts), np.arange(len(samples)) - np.repeat(starts, counts)
    arches = lengths / _SAMPLES_TO_DOUBLE * np.sin(np.pi * (places + 0.5) / lengths)
    return np.asarray(samples * (1 + arches * (is_flat & (lengths > 2))), np.float32)


class Gain:
    """Brings a stream's blocks into the range in which the voice detector hears well."""

    def __init__(self) -> None:
        self._peak, self._noise = 0.0, 1.0

    def apply(self, samples: Floats) -> Floats:
        self._peak = max(self._peak * _RELEASE, float(np.abs(samples).max()), _LOW_PEAK / _MOST_GAIN)
        quietest = float(samples.reshape(_PARTS, -1).std(axis=1).min())
        self._noise = max(min(self._noise * _NOISE_RISE, quietest), _LOW_NOISE / _MOST_GAIN)
        gain = max(min(_LOW_PEAK / self._peak, _LOW_NOISE / self._noise), 1)
        return samples * np.float32(min(gain, 1 / self._peak))


def levels(peaks: Floats, phrases: Sequence[range]) -> Floats:
    """How loud to take each frame's speech to be, given each frame's peak in powers of ten.

    Whisper passes over a quiet voice beside a loud one, as it learnt to pass over voices in the background.
    """
    spans = [range(each.start, min(each.stop, len(peaks))) for each in phrases if each.start < len(peaks)]
    if not spans:
        return np.full_like(peaks, peaks.max())
    padded = (np.pad(peaks[each.start : each.stop], _REACH, "edge") for each in spans)
    near = [sliding_window_view(each, 2 * _REACH + 1).max(axis=1) for each in padded]
    everywhere = np.interp(np.arange(len(peaks)), np.concatenate(spans), np.concatenate(near))
    return np.asarray(np.clip(everywhere + _DYNAMICS, peaks, peaks.max()), np.float32)
