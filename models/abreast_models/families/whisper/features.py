"""Whisper's log-mel features, for any stretch of a sound."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]

SAMPLE_RATE = 16_000
FRAME = 320
"""The samples in one of the encoder's frames. Each frame has two spectra."""

_HOP, _SPAN = FRAME // 2, 400
_TAPER = np.hanning(_SPAN + 1)[:-1].astype(np.float32)
_PEAK, _RANGE, _MOST_GAIN = 1.5, 8.0, 5.0
"""In powers of ten."""


def log_mel(samples: Floats, first: int, end: int, bands: int) -> Floats:
    """The spectra of the frames from `first` to `end`, [2 * frames, bands]. Silence surrounds the samples."""
    start = first * FRAME - _SPAN // 2
    padded = np.zeros((end - first) * FRAME - _HOP + _SPAN, np.float32)
    heard = samples[max(start, 0) : start + len(padded)]
    padded[max(-start, 0) :][: len(heard)] = heard
    spectra = np.fft.rfft(sliding_window_view(padded, _SPAN)[::_HOP] * _TAPER)
    power = spectra.real**2 + spectra.imag**2
    # The bands are narrow, so this beats a matrix product, for which NumPy might also start threads.
    bins, weights = _mel_filters(bands)
    mel: Floats = np.einsum("sbw,bw->sb", power[:, bins], weights)
    return np.log10(np.maximum(mel, 1e-20))


def scaled(spectra: Floats, peak: float | Floats) -> Floats:
    """As the encoder takes them.

    Whisper puts the floor under a clip's peak, so each clip has its own silence. Here the sound is brought
    to one level instead, which lets all sounds share one silence. Each spectrum may have its own `peak`.
    """
    levelled = np.maximum(spectra + np.minimum(_PEAK - peak, _MOST_GAIN), _PEAK - _RANGE)
    return np.asarray((levelled + 4) / 4, np.float32)


@cache
def _mel_filters(bands: int) -> tuple[NDArray[np.intp], Floats]:
    """Each band's frequency bins and their weights. Slaney's scale is linear to 1 kHz, then logarithmic."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    hertz = np.fft.rfftfreq(_SPAN, 1 / SAMPLE_RATE)
    triangles = sliding_window_view(edges, 3)
    filters = np.array([np.interp(hertz, each, [0, 2 / (each[2] - each[0]), 0]) for each in triangles])
    bins = np.argsort(filters == 0, axis=1, kind="stable")[:, : np.count_nonzero(filters, axis=1).max()]
    return bins, np.take_along_axis(filters, bins, axis=1).astype(np.float32)
