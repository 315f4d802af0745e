"""Captions a live feed, talk after talk, through whatever happens to the feed or the server."""

import logging
import time
from contextlib import closing
from pathlib import Path

from abreast.cli.growing import open_talk
from abreast.cli.live import exchange
from abreast.cli.opening import StreamOpener, without_passwords
from abreast.cli.speech_output import SpeechOutput
from abreast.cli.stopping import Stop
from abreast.speech.feeds.buffer import SoundBuffer
from abreast.speech.feeds.source import FeedSource
from abreast.speech.media.samples import SAMPLE_RATE
from abreast.text.formats.transcripts import TranscriptFormat
from abreast_client import AbreastError, Progress, Segment, Stream

TALK_GAP_SECONDS: float = 300
"""With no sound for so long, a talk is over: its stream, its sitting and its file."""
_OPEN_SECONDS = 120
"""No unfinished sentence began so long before what the recognizer has reached."""
_POLL_SECONDS, _RETRY_SECONDS = 0.5, 1
_FAILURES = ("internal_error", "stream_ended")
"""Sound that is on its way to a stream which has failed may be refused before the failure is told."""
_PASSING = ("channel_busy", "sitting_over", "idle_timeout", "unknown_talk", *_FAILURES)
"""Besides those that say when to try again. A channel is busy for a while after this command has crashed."""

logger = logging.getLogger(__name__)


def caption_feed(
    source: FeedSource, opener: StreamOpener, path: Path | None, kind: TranscriptFormat, stop: Stop
) -> None:
    from abreast.speech.feeds.reader import FeedReader  # PyAV takes 20 MB, and text never needs it.

    with closing(FeedReader(source)) as reader:
        stop.finish_with(reader.close)
        reader.start()
        # The first talk opens at once, so that a wrong option or key does not wait for Sunday to show.
        talk = FeedTalk(reader.buffer, opener, 0)
        try:
            while True:
                with (
                    open_talk(path, kind, TALK_GAP_SECONDS if not talk.start else 0) as (out, written),
                    closing(SpeechOutput(out, kind, source.name, is_live=True, cues=written.cues)) as output,
                ):
                    talk.caption(output, written.seconds)
                if not (sound := reader.buffer.after(talk.captioned)):
                    break
                talk = FeedTalk(reader.buffer, opener, sound.start)
        except KeyboardInterrupt:
            if (left := (reader.buffer.end - talk.captioned) / SAMPLE_RATE) >= 1:
                logger.warning("Stopped before the last %d seconds were captioned", left)
    if reader.failure:
        raise reader.failure


class FeedTalk:
    """One stream carries it, and the client resumes that. If it cannot, another hears the rest again."""

    def __init__(self, buffer: SoundBuffer, opener: StreamOpener, start: int) -> None:
        self._buffer, self._opener = buffer, opener
        self.start = self.captioned = self._sent = start
        """In samples of the feed."""
        self._stream: Stream | None = None
        self._recorded_in: str | None = None
        self._trouble: str | None = None

    def caption(self, output: SpeechOutput, earlier: float) -> None:
        """The output has reached `earlier` seconds by now, if this talk began before a restart."""
        zero = time.time() - earlier if earlier else None
        while True:
            first = self.captioned
            try:
                return self._run_stream(output, zero)
            except AbreastError as error:
                self._stream = None
                if error.retry_after is None and not error.code.startswith(("connection_", *_PASSING)):
                    raise
                if error.code in _FAILURES and self.captioned == first:  # It may be that very sound.
                    self._release(self._sent)
                if error.code == "unknown_talk":
                    self._recorded_in = None
                self._report(error)
                if self._buffer.is_closed and not self._buffer.after(self.captioned):
                    return None
                time.sleep(error.retry_after or _RETRY_SECONDS)

    def _run_stream(self, output: SpeechOutput, zero: float | None) -> None:
        first, is_timed = self.captioned, False
        with self._opener.open(self._recorded_in) as (stream, events):
            self._stream, self._recorded_in = stream, stream.ready.talk
            for event in exchange(lambda: self._send(stream, first), stream, events):
                if self._buffer.began and not is_timed:
                    is_timed, began = True, self._buffer.began + self.start / SAMPLE_RATE
                    output.zero = zero or began
                    output.begin_stream(began - output.zero + (first - self.start) / SAMPLE_RATE)
                output.take(event)
                if isinstance(event, Segment) and event.end:
                    self._release(first + round(event.end * SAMPLE_RATE))
                elif isinstance(event, Progress):
                    self._release(first + round((event.time - _OPEN_SECONDS) * SAMPLE_RATE))
        self._release(self._sent)

    def _send(self, stream: Stream, sample: int) -> None:
        """A gap goes as silence, so that times are true for viewers and in the recorded talk too."""
        heard_at = time.monotonic()
        while stream is self._stream:
            self._report(stream.outage)
            if not (sound := self._buffer.after(sample, _POLL_SECONDS)):
                if self._buffer.is_closed or time.monotonic() - heard_at > TALK_GAP_SECONDS:
                    return
                continue
            if sound.start - sample > TALK_GAP_SECONDS * SAMPLE_RATE:
                return
            for left in range(sound.start - sample, 0, -SAMPLE_RATE):
                stream.send_audio(bytes(2 * min(left, SAMPLE_RATE)))
            stream.send_audio(sound.pcm)
            sample = self._sent = sound.end
            heard_at = time.monotonic()

    def _release(self, sample: int) -> None:
        self.captioned = max(self.captioned, sample)
        self._buffer.release(self.captioned)

    def _report(self, error: AbreastError | None) -> None:
        trouble = error.code.replace("connection_lost", "connection_failed") if error else None
        if trouble != self._trouble:
            self._trouble = trouble
            if error:
                logger.warning("Waiting for the server: %s", without_passwords(str(error)))
            else:
                logger.info("The server is there")
