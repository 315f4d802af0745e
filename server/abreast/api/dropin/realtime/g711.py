"""Telephones' 8-bit sound."""

import numpy as np
from numpy.typing import NDArray


def _mu_law() -> NDArray[np.int_]:
    codes = np.arange(256) ^ 0xFF
    sizes = ((((codes & 0x0F) << 3) + 0x84) << (codes >> 4 & 7)) - 0x84
    return np.asarray(np.where(codes & 0x80, -sizes, sizes))


def _a_law() -> NDArray[np.int_]:
    codes = np.arange(256) ^ 0x55
    steps, exponents = ((codes & 0x0F) << 4) + 8, codes >> 4 & 7
    sizes = np.where(exponents, (steps + 0x100) << exponents >> 1, steps)
    return np.where(codes & 0x80, sizes, -sizes)


_SAMPLES = {"audio/pcmu": _mu_law().astype("<i2"), "audio/pcma": _a_law().astype("<i2")}


def as_pcm16(sound: bytes, media_type: str) -> bytes:
    if media_type not in _SAMPLES:
        return sound
    return _SAMPLES[media_type][np.frombuffer(sound, np.uint8)].tobytes()
