"""Reads a feed into a buffer, and connects again whenever it breaks."""

import errno
import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import Empty, Queue
from time import monotonic

import av
from av.container import InputContainer

from abreast.errors import InputError
from abreast.speech.feeds.buffer import Sound, SoundBuffer
from abreast.speech.feeds.opening import DEVICES, FeedOpener
from abreast.speech.feeds.source import RAW_PCM, FeedSource
from abreast.speech.feeds.timing import HOLD_SECONDS, FeedClock, Piece
from abreast.speech.media.reading import RATES, Converter, sound_track
from abreast.speech.media.samples import SAMPLE_RATE

_RETRY_SECONDS = 1
_UNSTAMPED = ("mp3", "aac", "ac3", "eac3", "wav", *DEVICES)
"""As with raw PCM, their timestamps are not the sender's, but made by FFmpeg as the sound comes."""

logger = logging.getLogger(__name__)


class FeedReader:
    """It reads until it is closed. Only standard input and a file come to an end by themselves.

    One thread waits for the feed, which nothing can interrupt. Another puts its sound in the buffer.
    """

    def __init__(self, source: FeedSource) -> None:
        self.buffer = SoundBuffer()
        self.failure: Exception | None = None
        """Why it has closed the buffer, if that was not the feed's end."""
        self._source, self._opener, self._closed = source, FeedOpener(source), threading.Event()
        self._pieces: Queue[Piece[av.AudioFrame] | None] = Queue(100)
        """None stands for the end of a connection."""
        self._clock = FeedClock[av.AudioFrame](source.stall_seconds)
        self._converter, self._sample, self._expected = Converter(), 0, 0.0
        self._is_last_connection = source.is_standard_input
        self._heard_at = 0.0
        self._held_up = 0.0
        """The seconds for which a full buffer has kept it waiting, which are no pause of the feed's."""
        self._trouble: str | None = ""
        """What the user was last told. None while sound is coming."""

    def start(self) -> None:
        for work, end in ((self._read, self._closed.set), (self._store, self.buffer.close)):
            threading.Thread(target=self._run, args=(work, end), name="feed", daemon=True).start()

    def close(self) -> None:
        """What has been read still goes into the buffer, which is then closed."""
        self._closed.set()
        self._opener.close()

    def _run(self, work: Callable[[], None], end: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self.failure = error
        finally:
            end()

    def _read(self) -> None:
        while not self._closed.is_set():
            began, cause = monotonic(), self._read_connection()
            if self._is_last_connection:
                if cause:
                    raise InputError("invalid_audio", f"{self._source.name} cannot be read: {cause}")
                return
            self._pieces.put(None)
            self._report(cause or "it has ended")
            self._closed.wait(began + _RETRY_SECONDS - monotonic())

    def _read_connection(self) -> str | None:
        """Returns what went wrong, in words that hold nothing of the address."""
        self._heard_at = self._now()
        try:
            with self._opener.open() as container:
                if container.format.name != "hls":
                    self._is_last_connection |= (container.size or 0) > 0
                elif container.duration and self._clock.time:  # It would be the same talk again.
                    return None
                for piece in self._decode(container):
                    self._report(None)
                    began = monotonic()
                    self._pieces.put(piece)
                    self._held_up += monotonic() - began
        except (av.FFmpegError, OSError) as error:
            if self._has_stalled:  # FFmpeg has several names for that.
                return f"no sound came for {self._source.stall_seconds} seconds"
            is_tls = error.errno == errno.EIO and self._source.address.startswith(("https:", "rtmps:"))
            return (error.strerror or "it cannot be read") + " (is its certificate trusted?)" * is_tls
        except IndexError:  # PyAV's way to end a feed that has gained a track.
            return "its tracks have changed"
        return None

    def _decode(self, container: InputContainer) -> Iterator[Piece[av.AudioFrame]]:
        try:
            track = sound_track(container, "it", self._source.language)
        except InputError as error:
            raise ConnectionError(0, str(error)) from None
        for other in container.streams:  # Of a playlist's variants, only one is then downloaded.
            other.discard = av.stream.Discard.default if other is track else av.stream.Discard.all
        kind = self._source.format or container.format.name
        is_stamped, self._heard_at = kind not in _UNSTAMPED and not RAW_PCM.fullmatch(kind), self._now()
        while True:
            with suppress(av.InvalidDataError):  # Reading goes on after the damage.
                for packet in container.demux(track):
                    for frame in _frames_of(track, packet):
                        self._heard_at, stamp = self._now(), frame.time if is_stamped else None
                        landmark = hash(bytes(packet)) if frame.to_ndarray().any() else stamp
                        yield Piece(frame, frame.samples / frame.rate, stamp, self._heard_at, landmark)
                    if self._closed.is_set():
                        return
                    self._require_sound()
                return
            self._require_sound()

    def _require_sound(self) -> None:
        if self._has_stalled:
            raise TimeoutError

    @property
    def _has_stalled(self) -> bool:
        source = self._source
        return self._now() - self._heard_at >= source.stall_seconds and not source.is_standard_input

    def _now(self) -> float:
        return monotonic() - self._held_up

    def _report(self, trouble: str | None) -> None:
        if trouble != self._trouble and not self._closed.is_set():
            self._trouble = trouble
            if trouble:
                logger.warning("Waiting for %s: %s", self._source.name, trouble)
            else:
                logger.info("Receiving %s", self._source.name)

    def _store(self) -> None:
        while not (self._closed.is_set() and self._pieces.empty()):
            try:
                piece = self._pieces.get(timeout=HOLD_SECONDS)
            except Empty:
                self._convert(self._clock.release())
                self._add(self._converter.flush())
            else:
                self._convert(self._clock.add(piece) if piece else self._clock.disconnect())
        self._convert(self._clock.disconnect())
        self._add(self._converter.flush())

    def _convert(self, frames: Iterable[tuple[float, av.AudioFrame]]) -> None:
        for start, frame in frames:
            if start > self._expected:
                self._add(self._converter.flush())
                self._sample = max(self._sample, round(start * SAMPLE_RATE))
            self._expected = start + frame.samples / frame.rate
            self._add(self._converter.convert(frame))

    def _add(self, samples: Iterable[bytes]) -> None:
        for pcm in samples:
            self.buffer.add(sound := Sound(self._sample, pcm))
            self._sample = sound.end


def _frames_of(track: av.AudioStream, packet: "av.Packet[av.AudioStream]") -> list[av.AudioFrame]:
    """A damaged packet gives nothing. The next one's timestamp shows the gap."""
    with suppress(av.FFmpegError):
        return [frame for frame in track.decode(packet) if frame.rate in RATES and frame.samples]
    return []
