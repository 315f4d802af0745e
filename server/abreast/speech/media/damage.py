"""Tells whether a file's sound is all there. FFmpeg itself skips what it cannot read."""

import math
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import av
import av.logging
from av.container import InputContainer

from abreast.errors import InputError

TOLERANCE = 0.25
"""So many seconds may be unreadable. Files that were joined or tagged often have one bad frame."""
_ROUGH_LENGTH = 0.5
"""By so many seconds, a header may overstate the length."""
_GUESS_ROUNDING = 0.05
"""In seconds. A length so close to the size over the bit rate was worked out from those."""
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")
_TAG_SHARE = 0.005
"""Recorded radio has a tag every few seconds."""
_WITHOUT_LAST_PACKET = frozenset("aac ac3 amr au eac3 mp3 mpeg mpegts wav".split())
"""These may be written with no length and stopped anywhere, so half a packet at the end says nothing."""
_BROADCASTS, _CLOCK_RESET = ("mpeg", "mpegts"), 10
"""A broadcast stores its silences, but its clock may jump by over so many seconds."""
_RIFF, _UNKNOWN_SIZE = ("wav", "avi"), 0x7F000000
"""A program that writes one of these to a pipe puts about 2 or 4 GiB in the header."""
_OGG_PAGE, _OGG_HEADER, _LONGEST_OGG_PAGE = b"OggS\0", 27, 65_307

av.logging.set_level(av.logging.ERROR)
av.logging.set_skip_repeated(False)  # Or two files with one fault would share one error.

Errors = list[tuple[int, str, str]]
"""What `av.logging.Capture` gives: each error's level, the part of FFmpeg that met it, and its words."""


class Inspector:
    """Follows the reading of one file, and raises `InputError` once sound is known to be missing."""

    def __init__(self, name: str, container: InputContainer, stream: av.AudioStream, errors: Errors) -> None:
        """`errors` came as the file was opened. Only the container's count: video decoders are forbidden."""
        self._name, self._container, self._stream = name, container, stream
        self._format = container.format.name
        codecs = [each.codec_context for each in container.streams if each.codec_context]
        self._byte_rate = sum(each.bit_rate or 0 for each in codecs) / 8
        """As it was at the start: a decoder changes it as it goes."""
        self._has_errors = self._has_container_errors = self._ends_in_error = self._from_container(errors)
        self._is_last_broken = False
        self.earliest = math.inf
        """The lowest timestamp so far, in any track."""
        self._decoded = self._sound_end = self._file_end = self._gaps = 0.0
        self._earlier = 0.0
        """The seconds that were decoded before the last packet."""
        self._good_bytes = self._bad_bytes = self._first_byte = 0

    def decode_next(self, packets: "Iterator[av.Packet[Any]]") -> list[av.AudioFrame] | None:
        """The sound in the file's next packet, if it has any. None after the last."""
        try:
            # The log is kept for each thread, and a file's reading may move to another between packets.
            with av.logging.Capture() as errors:
                if (packet := next(packets, None)) is None:
                    return None
                frames = self._decode(packet) if packet.stream is self._stream else []
        except (av.FFmpegError, OSError, ValueError):
            raise self._damaged() from None
        if packet.pts is not None and packet.time_base:
            end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
            self._file_end = max(self._file_end, end)
            self.earliest = min(self.earliest, float(packet.pts * packet.time_base))
        self._has_errors |= bool(errors) or packet.is_corrupt
        if self._from_container(errors):
            self._has_container_errors = True
            self._ends_in_error = not packet.size  # Only the packets that end the tracks are empty.
        return frames

    def is_silence(self, gap: float) -> bool:
        """A gap before the last packet may be silence that was not stored, as in a call, or lost sound."""
        is_broadcast = self._format in _BROADCASTS
        if is_broadcast and gap > _CLOCK_RESET and not self._has_errors:
            return False
        if self._earlier and (is_broadcast or self._has_errors):
            self._gaps += gap
            self._note_loss()
        return True

    def finish(self) -> None:
        # Where only the whole file's length is stated, the picture may go on after the sound.
        reached = self._sound_end if self._has_errors and self._stream.duration else self._file_end
        if max(reached, self._decoded) < (stated := self._stated_length()) - _ROUGH_LENGTH:
            lengths = f"it should last {clock_time(stated)}, but has {clock_time(self._decoded)} of sound"
            raise _refusal(self._name, f"cut off or damaged: {lengths}")
        breaks_off = self._ends_in_error and self._format == "matroska,webm"
        if breaks_off or (self._is_last_broken and self._format not in _WITHOUT_LAST_PACKET):
            raise _refusal(self._name, f"cut off or damaged: it breaks off at {clock_time(self._decoded)}")
        if self._bad_bytes and not self._decoded:
            raise self._damaged()
        if self._has_container_errors and self._format == "ogg":  # A bad first page leaves no gap.
            raise _refusal(self._name, "damaged: one of its pages cannot be read")
        if self._format == "aac":  # Its reader skips bad bytes without a word.
            skipped = self._seconds_in(self._data_size() - self._good_bytes)
            if skipped > TOLERANCE + _TAG_SHARE * self._decoded:
                raise _refusal(
                    self._name, f"damaged: about {skipped:.1f} seconds of its sound cannot be read"
                )
        self._note_loss()  # Bad bytes at the very start could not be weighed when they came.

    def _stated_length(self) -> float:
        """0 if the file does not say. FFmpeg then offers a guess: the size of the data over its bit rate."""
        container, stream = self._container, self._stream
        seconds = (container.duration or 0) / av.time_base
        if stream.duration and stream.time_base:
            seconds = float(stream.duration * stream.time_base)
        stated_size = seconds * self._byte_rate
        is_guess = abs(self._data_size() - stated_size) < _GUESS_ROUNDING * self._byte_rate
        is_unknown = self._format in _BROADCASTS or (self._format in _RIFF and stated_size > _UNKNOWN_SIZE)
        return 0 if is_guess or is_unknown else seconds

    def _data_size(self) -> int:
        return (self._container.size or 0) - self._first_byte

    def _from_container(self, errors: Errors) -> bool:
        return any(source == self._format for _, source, _ in errors)

    def _decode(self, packet: "av.Packet[Any]") -> list[av.AudioFrame]:
        self._earlier = self._decoded
        if not self._good_bytes + self._bad_bytes:
            self._first_byte = packet.pos or 0
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError:
            if not bytes(packet).startswith(_TAGS):
                self._bad_bytes += packet.size
                self._is_last_broken = True
                self._note_loss()
            return []
        if packet.size:
            self._good_bytes += packet.size
            self._is_last_broken = packet.is_corrupt
        for frame in frames:
            self._decoded += frame.samples / frame.rate
            self._sound_end = (frame.time or 0) + frame.samples / frame.rate
        return frames

    def _note_loss(self) -> None:
        if max(self._gaps, self._seconds_in(self._bad_bytes)) > TOLERANCE:
            raise self._damaged()

    def _seconds_in(self, size: int) -> float:
        return size / max(self._good_bytes, 1) * self._decoded

    def _damaged(self) -> InputError:
        return _refusal(self._name, f"damaged: its sound cannot be read at {clock_time(self._earlier)}")


def require_ending(file: BinaryIO, name: str) -> None:
    """FFmpeg takes a WAV, AVI or Ogg file's length from what is left of it, so it cannot miss the rest."""
    if not (size := file.seek(0, os.SEEK_END)):
        raise _refusal(name, "empty")
    file.seek(0)
    start = file.read(8)
    stated = int.from_bytes(start[4:], "little")  # Less the header's 8 bytes, which some programs count.
    if start.startswith(b"RIFF") and size < stated < _UNKNOWN_SIZE:
        raise _refusal(name, f"cut off: it should have {stated + 8} bytes, but has {size}")
    if start.startswith(_OGG_PAGE):
        file.seek(max(size - _LONGEST_OGG_PAGE, 0))
        if not _is_whole_ogg_page(b"".join(file.read().rpartition(_OGG_PAGE)[1:])):
            raise _refusal(name, "cut off: its last page is incomplete")
    file.seek(0)


def _is_whole_ogg_page(page: bytes) -> bool:
    """A header ends with the number of the bytes after it that add up to the size of the data (RFC 3533)."""
    if len(page) < _OGG_HEADER or not page.startswith(_OGG_PAGE):
        return False
    data = _OGG_HEADER + page[_OGG_HEADER - 1]
    return len(page) >= data + sum(page[_OGG_HEADER:data])


def _refusal(name: str, fault: str) -> InputError:
    return InputError("invalid_audio", f"{name} is {fault}")


def clock_time(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
