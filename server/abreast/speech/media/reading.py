"""Decodes a file's sound with PyAV."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import cache
from typing import BinaryIO

import av
import av.logging
import numpy as np
from av.container import InputContainer

from abreast.errors import InputError
from abreast.speech.media.damage import Inspector, clock_time, require_ending
from abreast.speech.media.mixing import Mixer
from abreast.speech.media.samples import BYTES_A_SECOND, SAMPLE_RATE
from abreast_models import tags

FORMATS = "aac ac3 aiff amr asf au avi caf eac3 flac flv matroska mov mp3 mpeg mpegts ogg w64 wav".split()
"""FFmpeg's names. Playlists are left out, because it would open the files and addresses that they list."""
RATES = range(1000, 1_000_001)
_MOST_CHANNELS_TO_MIX = 8
"""FFmpeg knows where so many loudspeakers stand. More are averaged."""
_MIXED_AT_ONCE = SAMPLE_RATE // 10
_FOR_SOME_LISTENERS = av.stream.Disposition.comment | av.stream.Disposition.visual_impaired
_SHORTEST_GAP = 0.1
"""In seconds. Timestamps are rounded, and stray by less than this."""


def read_sound(
    file: BinaryIO, name: str, longest: float, language: str | None
) -> Generator[bytes, None, None]:
    if file.seekable():
        require_ending(file, name)
    size = 0
    with _decoding(file, name, language) as (frames, inspector):
        for pcm in _mixed_down(frames):
            if (size := size + len(pcm)) > longest * BYTES_A_SECOND:
                problem = f"{name} is longer than the limit of {clock_time(longest)}"
                raise InputError("audio_too_long", problem)
            yield pcm
        inspector.finish()
    if not size:
        raise InputError("invalid_audio", f"{name} has no audio: its sound track is empty")


def read_frames(
    file: BinaryIO, name: str, language: str | None
) -> Generator[av.AudioFrame | float, None, None]:
    """The sound of `read_sound`, before it is mixed down. A number is so many seconds of silence."""
    with _decoding(file, name, language) as (frames, _):
        yield from frames


@contextmanager
def _decoding(
    file: BinaryIO, name: str, language: str | None
) -> Iterator[tuple[Iterator[av.AudioFrame | float], Inspector]]:
    with av.logging.Capture() as errors:
        container = _open(file, name)
    with container:
        stream = sound_track(container, name, language)
        inspector = Inspector(name, container, stream, errors)
        yield _frames(container, stream, inspector, name), inspector


def _open(file: BinaryIO, name: str) -> InputContainer:
    options = {
        "format_whitelist": ",".join(FORMATS),
        "protocol_whitelist": "none",
        "codec_whitelist": _audio_decoders(),  # Or it would decode pictures, to find their size.
    }
    try:
        return av.open(file, "r", container_options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError, ValueError):
        problem = "it is cut off or damaged, or is not in a format such as MP3, MP4, WAV, FLAC, Ogg or WebM"
        raise InputError("invalid_audio", f"{name} cannot be read as audio or video: {problem}") from None


@cache
def _audio_decoders() -> str:
    names = set()
    for name in av.codecs_available:
        try:
            codec = av.Codec(name, "r")
        except ValueError:  # It can only encode.
            continue
        if codec.type == "audio":
            names.add(codec.name)
    return ",".join(sorted(names))


def sound_track(container: InputContainer, name: str, language: str | None) -> av.AudioStream:
    """Of those in the `language`, if any are: the one that is marked as the default, or else the first."""

    def merit(track: av.AudioStream) -> tuple[bool, ...]:
        fits = bool(language) and tags.key(track.language or "und")[0] == tags.key(language or "")[0]
        marks = track.disposition
        return fits, bool(marks & av.stream.Disposition.default), not marks & _FOR_SOME_LISTENERS

    if not (tracks := container.streams.audio):
        raise InputError("invalid_audio", f"{name} has no audio track")
    track = max(tracks, key=merit)
    if not track.codec_context:
        raise InputError("invalid_audio", f"the audio of {name} is in a codec that cannot be decoded")
    return track


def _origin(container: InputContainer) -> float:
    """The timestamp that a player shows as 0:00."""
    return (container.start_time or 0) / av.time_base


def _frames(
    container: InputContainer, stream: av.AudioStream, inspector: Inspector, name: str
) -> Iterator[av.AudioFrame | float]:
    """A number is so many seconds of silence, where the sound starts after the picture or has a gap."""
    packets, expected = container.demux(), None
    while (frames := inspector.decode_next(packets)) is not None:
        if not frames:
            yield 0.0
        for frame in frames:
            if frame.rate not in RATES:
                problem = f"a sample rate of {frame.rate} Hz, and it must be from 1 kHz to 1 MHz"
                raise InputError("invalid_audio", f"{name} has {problem}")
            if expected is None:  # Without a video decoder, FFmpeg may not know when the picture starts.
                expected = min(_origin(container), max(inspector.earliest, 0))
            gap = 0 if frame.time is None else frame.time - expected
            if gap > _SHORTEST_GAP and inspector.is_silence(gap):
                yield gap
            # Sound is never dropped, so after a step back the timestamps are followed from there.
            expected += frame.samples / frame.rate + (gap if abs(gap) > _SHORTEST_GAP else 0)
            yield frame


def _averaged(frame: av.AudioFrame) -> av.AudioFrame:
    samples = frame.to_ndarray()
    channels = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
    mean = channels.mean(axis=0, keepdims=True).astype(samples.dtype)
    mono = av.AudioFrame.from_ndarray(mean, frame.format.name, "mono")
    mono.rate = frame.rate
    return mono


def _mixed_down(frames: Iterator[av.AudioFrame | float]) -> Iterator[bytes]:
    converter = Converter()
    for frame in frames:
        if frame == 0:
            yield b""
        elif isinstance(frame, float):
            yield from converter.flush()
            for left in range(round(frame * SAMPLE_RATE), 0, -SAMPLE_RATE):
                yield bytes(2 * min(left, SAMPLE_RATE))
        else:
            yield from converter.convert(frame)
    yield from converter.flush()


class Converter:
    """Turns frames into 16-bit mono samples. Their rate and channels may change at any time."""

    def __init__(self) -> None:
        self._resampler, self._mixer = av.AudioResampler(), Mixer(1, None)
        self._shape: tuple[str, str, int] | None = None

    def convert(self, frame: av.AudioFrame) -> Iterator[bytes]:
        frame = frame if frame.layout.nb_channels <= _MOST_CHANNELS_TO_MIX else _averaged(frame)
        if (shape := (frame.format.name, frame.layout.name, frame.rate)) != self._shape:
            yield from self.flush()
            self._resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, frame_size=_MIXED_AT_ONCE)
            self._shape, self._mixer = shape, _mixer_for(frame.layout)
        frame.pts = None
        yield from self._resample(frame)

    def flush(self) -> Iterator[bytes]:
        if self._shape:
            self._shape = None
            yield from self._resample(None)

    def _resample(self, frame: av.AudioFrame | None) -> Iterator[bytes]:
        for each in self._resampler.resample(frame):
            count = each.samples * each.layout.nb_channels
            samples = np.frombuffer(bytes(each.planes[0]), np.float32, count)
            yield self._mixer.mix(samples.reshape(each.samples, -1).T)


def _mixer_for(layout: av.AudioLayout) -> Mixer:
    names = [channel.name for channel in layout.channels]
    return Mixer(layout.nb_channels, names.index("FC") if "FC" in names else None)
