"""Writes a recording again with other sound. Its pictures are copied as they are."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from abreast.errors import InputError
from abreast.speech.media.dub_formats import DubFormat
from abreast.speech.media.reading import FORMATS, read_frames

RATE = 48_000
_BLOCK = RATE // 10
_BIT_RATE = 160_000

Blocks = Iterable[NDArray[np.float32]]
"""Stereo sound at `RATE`, as [2, samples]."""


class Dubber:
    def __init__(self, source: Path, language: str | None, out: BinaryIO, kind: DubFormat, name: str) -> None:
        """It refuses pictures that the format cannot hold. `language` chooses among the sound tracks."""
        self._source, self._language, self._name = source, language, name
        with ExitStack() as opened:
            allowed = {"format_whitelist": ",".join(FORMATS), "protocol_whitelist": "none"}
            file = opened.enter_context(source.open("rb"))
            try:
                self._input = opened.enter_context(
                    av.open(file, "r", container_options=allowed, metadata_errors="ignore")
                )
            except av.FFmpegError:
                raise InputError("invalid_audio", f"{source} cannot be read as audio or video") from None
            self._output = opened.enter_context(av.open(out, "w", kind.container))
            self._output.metadata.update(self._input.metadata)
            self._copies = {each.index: self._add_copy(each) for each in self._to_copy(kind)}
            sound = self._output.add_stream(kind.codec, RATE, layout="stereo", bit_rate=_BIT_RATE)
            assert isinstance(sound, av.AudioStream)
            self._sound, self.close = sound, opened.pop_all().close

    def write(self, mix: Callable[[Blocks], Blocks], language: str) -> None:
        """`mix` turns the original sound into the new one, whose ISO 639-2 code is `language`."""
        self._sound.metadata["language"], position = language, 0
        packets = self._packets()
        try:
            packet = next(packets, None)
            for block in mix(self._original()):
                frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", "stereo")
                frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), position
                self._output.mux(self._sound.encode(frame))
                position += frame.samples
                while packet is not None and (packet.dts or 0) * packet.time_base * RATE < position:
                    self._output.mux(packet)
                    packet = next(packets, None)
            self._output.mux(self._sound.encode(None))
            while packet is not None:
                self._output.mux(packet)
                packet = next(packets, None)
            self._output.close()
        except av.FFmpegError as error:
            raise InputError("invalid_audio", f"cannot write {self._name}: {error.strerror}") from None

    def _to_copy(self, kind: DubFormat) -> list[Any]:
        """Subtitles are kept where the format can hold them. A cover is no video."""
        streams = self._input.streams
        videos = [x for x in streams.video if not x.disposition & av.stream.Disposition.attached_pic]
        if not kind.has_pictures:
            return []
        for video in videos:
            if not self._can_hold(video):
                remedy = "give it the source's ending, or .mkv"
                raise InputError(
                    "invalid_option", f"{self._name} cannot hold the video of {self._source}: {remedy}"
                )
        return [*videos, *filter(self._can_hold, streams.subtitles)]

    def _can_hold(self, stream: Any) -> bool:
        codec = stream.codec_context and stream.codec_context.codec
        return bool(codec and {codec.name, codec.canonical_name} & self._output.supported_codecs)

    def _add_copy(self, stream: Any) -> Any:
        copy = self._output.add_stream_from_template(stream, opaque=True)
        copy.metadata.update(stream.metadata)
        return copy

    def _packets(self) -> Iterator[Any]:
        """On the same clock as the sound, which begins at 0."""
        origin = Fraction(self._input.start_time or 0, av.time_base)
        streams = [self._input.streams[index] for index in self._copies]
        for packet in self._input.demux(streams) if streams else ():
            if packet.size:
                shift = round(origin / packet.time_base)
                packet.pts = None if packet.pts is None else packet.pts - shift
                packet.dts = None if packet.dts is None else packet.dts - shift
                packet.stream = self._copies[packet.stream.index]
                yield packet

    def _original(self) -> Blocks:
        with (
            self._source.open("rb") as file,
            closing(read_frames(file, str(self._source), self._language)) as frames,
        ):
            for shape, run in groupby(filter(None, frames), _shape):
                yield from (_in_stereo if shape else _silence)(run)


def _shape(frame: av.AudioFrame | float) -> object:
    return None if isinstance(frame, float) else (frame.format.name, frame.layout.name, frame.rate)


def _in_stereo(frames: Iterable[Any]) -> Blocks:
    resampler = av.AudioResampler("fltp", "stereo", RATE, frame_size=_BLOCK)
    for frame in chain(frames, [None]):
        if frame:
            frame.pts = None
        yield from (
            np.nan_to_num(np.asarray(each.to_ndarray(), np.float32)) for each in resampler.resample(frame)
        )


def _silence(gaps: Iterable[Any]) -> Blocks:
    for left in range(round(sum(gaps) * RATE), 0, -_BLOCK):
        yield np.zeros((2, min(left, _BLOCK)), np.float32)
