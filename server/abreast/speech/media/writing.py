"""Encodes speech as a file, and hands out its bytes as they are ready."""

import io
from fractions import Fraction

import av
import av.filter
import numpy as np

_RATE = 24_000
_FORMATS = {
    "mp3": ("mp3", "libmp3lame"),
    "opus": ("ogg", "libopus"),
    "aac": ("adts", "aac"),
    "pcm": ("s16le", "pcm_s16le"),
    "flac": ("flac", "flac"),
    "wav": ("wav", "pcm_s16le"),
}
_HAVE_A_LENGTH = ("flac", "wav")
"""It is in their header, which is written last."""
_BIT_RATE = 64_000


class SpeechWriter:
    def __init__(self, kind: str, sample_rate: int, tempo: float = 1) -> None:
        """It takes 16-bit mono samples, and writes them at 24 kHz and `tempo` times as fast."""
        (container, codec), self._file = _FORMATS[kind], io.BytesIO()
        self._sample_rate, self._is_held = sample_rate, kind in _HAVE_A_LENGTH
        self._written = self._given = 0
        # A Xing frame would have to be written again at the end.
        self._container = av.open(self._file, "w", container, options={"write_xing": "0"})
        stream = self._container.add_stream(codec, _RATE, layout="mono", bit_rate=_BIT_RATE)
        assert isinstance(stream, av.AudioStream)
        self._stream, self._graph = stream, av.filter.Graph()
        graph = self._graph
        source = graph.add_abuffer(
            sample_rate=sample_rate, format="s16", layout="mono", time_base=Fraction(1, sample_rate)
        )
        stretch = graph.add("atempo", str(tempo)) if tempo != 1 else graph.add("anull")
        graph.link_nodes(source, stretch, graph.add("abuffersink")).configure()

    def write(self, pcm: bytes) -> bytes:
        if pcm:
            frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[None], "s16", "mono")
            frame.sample_rate, frame.pts = self._sample_rate, self._written
            self._written += frame.samples
            self._encode(frame)
        return b"" if self._is_held else self._take()

    def finish(self) -> bytes:
        self._encode(None)
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return self._take()

    def _encode(self, frame: av.AudioFrame | None) -> None:
        self._graph.push(frame)
        while True:
            try:
                stretched = self._graph.pull()
            except (av.BlockingIOError, av.EOFError):
                return
            assert isinstance(stretched, av.AudioFrame)
            self._container.mux(self._stream.encode(stretched))

    def _take(self) -> bytes:
        with self._file.getbuffer() as written:
            fresh, self._given = bytes(written[self._given :]), len(written)
        return fresh
