"""Encodes an endless MP3 stream, which a listener may join at any frame."""

import av
import numpy as np
import soxr

_RATE, _BIT_RATE, _FRAME_SAMPLES = 24_000, 64_000, 576
FRAME_SECONDS = _FRAME_SAMPLES / _RATE


class Mp3Encoder:
    def __init__(self) -> None:
        codec = self._codec = av.CodecContext.create("libmp3lame", "w")
        assert isinstance(codec, av.AudioCodecContext)
        codec.sample_rate, codec.layout, codec.format, codec.bit_rate = _RATE, "mono", "s16p", _BIT_RATE
        codec.options = {"reservoir": "0"}  # Or a frame would need bytes of the one before it.

    def encode(self, pcm: bytes, sample_rate: int) -> list[bytes]:
        """16-bit mono samples as frames. The last few come only with the next sound."""
        samples = soxr.resample(np.frombuffer(pcm, "<i2"), sample_rate, _RATE)
        frame = av.AudioFrame.from_ndarray(samples[None], "s16p", "mono")
        frame.sample_rate = _RATE
        return list(map(bytes, self._codec.encode(frame)))

    def silence(self, seconds: float) -> list[bytes]:
        return self.encode(bytes(2 * round(seconds * _RATE)), _RATE)
