"""Tells whether a file's sound is all there. FFmpeg itself skips what it cannot read, and only logs it."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import av
import av.logging
from av.container import InputContainer

from abreast.errors import InputError

TOLERANCE = 0.25
"""So many seconds may be unreadable. Files that were joined or tagged often have one bad frame."""
_ROUGH_LENGTH = 0.5
"""By so many seconds, a header may overstate the length."""
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")
_TAG_SHARE = 0.005
"""Recorded radio has a tag every few seconds."""
_WITHOUT_LAST_PACKET = frozenset("aac ac3 amr au eac3 mp3 mpeg mpegts wav".split())
"""These may be written with no length and stopped anywhere, so half a packet at the end says nothing."""
_BROADCASTS, _CLOCK_RESET = ("mpeg", "mpegts"), 10
"""A broadcast stores its silences, but its clock may jump by over so many seconds."""
_UNKNOWN_SIZE = 0x7F000000
"""A program that writes to a pipe puts about 2 or 4 GiB in the header."""
_OGG_PAGE, _OGG_HEADER, _LONGEST_OGG_PAGE = b"OggS\0", 27, 65_307

av.logging.set_level(av.logging.WARNING)
av.logging.set_skip_repeated(False)  # Or two files with one fault would share one message.


class Inspector:
    """Follows the reading of one file, and raises `InputError` once sound is known to be missing."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._has_complaints = self._is_length_guessed = self._ends_early = self._is_last_broken = False
        self._has_bad_page = False
        self.earliest = math.inf
        """The lowest timestamp so far, in any track."""
        self._decoded = self._sound_end = self._file_end = self._gaps = 0.0
        self._earlier = 0.0
        """The seconds that were decoded before the last packet."""
        self._good_bytes = self._bad_bytes = self._first_byte = 0

    @contextmanager
    def listening(self) -> Iterator[None]:
        """FFmpeg's log is kept for each thread, and a file's reading may move to another between packets."""
        with av.logging.Capture() as log:
            yield
        for level, source, message in log:
            self._is_length_guessed |= message.startswith("Estimating duration")
            self._ends_early |= message.startswith("File ended prematurely")
            self._has_bad_page |= source == "ogg" and message.startswith("CRC mismatch")
            is_ours = "not on whitelist" in message
            self._has_complaints |= (level <= av.logging.ERROR and not is_ours) or "corrupt" in message

    def stated_length(self, container: InputContainer, stream: av.AudioStream) -> float:
        """0 if the file does not say."""
        if self._is_length_guessed or container.format.name in _BROADCASTS:
            return 0
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return (container.duration or 0) / av.time_base

    def decode_next(
        self, packets: "Iterator[av.Packet[Any]]", stream: av.AudioStream
    ) -> list[av.AudioFrame] | None:
        """The sound in the file's next packet, if it has any. None after the last."""
        try:
            with self.listening():
                if (packet := next(packets, None)) is None:
                    return None
                if packet.pts is not None and packet.time_base:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                    self._file_end = max(self._file_end, end)
                    self.earliest = min(self.earliest, float(packet.pts * packet.time_base))
                return self._decode(packet, stream) if packet.stream is stream else []
        except (av.FFmpegError, OSError, ValueError):
            raise self._damaged() from None

    def is_silence(self, gap: float, container: InputContainer) -> bool:
        """A gap before the last packet may be silence that was not stored, as in a call, or lost sound."""
        is_broadcast = container.format.name in _BROADCASTS
        if is_broadcast and gap > _CLOCK_RESET and not self._has_complaints:
            return False
        if self._earlier and (is_broadcast or self._has_complaints):
            self._gaps += gap
            self._note_loss()
        return True

    def finish(self, container: InputContainer, stream: av.AudioStream) -> None:
        stated = self.stated_length(container, stream)
        # Where only the whole file's length is stated, the picture may go on after the sound.
        reached = self._sound_end if self._has_complaints and stream.duration else self._file_end
        if max(reached, self._decoded) < stated - _ROUGH_LENGTH:
            lengths = f"it should last {clock_time(stated)}, but has {clock_time(self._decoded)} of sound"
            raise InputError("invalid_audio", f"{self._name} is cut off or damaged: {lengths}")
        if self._ends_early or (self._is_last_broken and container.format.name not in _WITHOUT_LAST_PACKET):
            raise _cut_off(self._name, f"it breaks off at {clock_time(self._decoded)}")
        if self._bad_bytes and not self._decoded:
            raise self._damaged()
        if self._has_bad_page:  # The first one leaves no gap.
            raise InputError("invalid_audio", f"{self._name} is damaged: a page has a wrong checksum")
        if container.format.name == "aac":  # Its reader skips bad bytes without a word.
            skipped = self._seconds_in((container.size or 0) - self._first_byte - self._good_bytes)
            if skipped > TOLERANCE + _TAG_SHARE * self._decoded:
                problem = f"about {skipped:.1f} seconds of its sound cannot be read"
                raise InputError("invalid_audio", f"{self._name} is damaged: {problem}")
        self._note_loss()  # Bad bytes at the very start could not be weighed when they came.

    def _decode(self, packet: "av.Packet[Any]", stream: av.AudioStream) -> list[av.AudioFrame]:
        self._earlier = self._decoded
        if not self._good_bytes + self._bad_bytes:
            self._first_byte = packet.pos or 0
        try:
            frames = stream.decode(packet)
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
        place = clock_time(self._earlier)
        return InputError("invalid_audio", f"{self._name} is damaged: its sound cannot be read at {place}")


def require_ending(file: BinaryIO, name: str) -> None:
    """FFmpeg takes a WAV, AVI or Ogg file's length from what is left of it, so it cannot miss the rest."""
    if not (size := file.seek(0, os.SEEK_END)):
        raise InputError("invalid_audio", f"{name} is empty")
    file.seek(0)
    start = file.read(8)
    stated = int.from_bytes(start[4:], "little")  # Less the header's 8 bytes, which some programs count.
    if start.startswith(b"RIFF") and size < stated < _UNKNOWN_SIZE:
        raise _cut_off(name, f"it should have {stated + 8} bytes, but has {size}")
    if start.startswith(_OGG_PAGE):
        file.seek(max(size - _LONGEST_OGG_PAGE, 0))
        if not _is_whole_ogg_page(b"".join(file.read().rpartition(_OGG_PAGE)[1:])):
            raise _cut_off(name, "its last page is incomplete")
    file.seek(0)


def _is_whole_ogg_page(page: bytes) -> bool:
    """A header ends with the number of the bytes after it that add up to the size of the data (RFC 3533)."""
    if len(page) < _OGG_HEADER or not page.startswith(_OGG_PAGE):
        return False
    data = _OGG_HEADER + page[_OGG_HEADER - 1]
    return len(page) >= data + sum(page[_OGG_HEADER:data])


def _cut_off(name: str, sign: str) -> InputError:
    return InputError("invalid_audio", f"{name} is cut off: {sign}")


def clock_time(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
