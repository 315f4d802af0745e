"""Sends a recording through a server's stream, and writes what comes back."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from abreast.cli.live import exchange
from abreast.cli.speech_output import SpeechOutput
from abreast.speech.media.file import MediaFile
from abreast.speech.media.samples import BYTES_A_SECOND
from abreast_client import Event, Progress, Stream

_FRAME_BYTES = BYTES_A_SECOND // 10


def stream_recording(
    stream: Stream,
    events: Iterable[Event],
    recording: MediaFile,
    output: SpeechOutput,
    on_progress: Callable[[float], None],
    stopped: threading.Event | None,
) -> None:
    """With `stopped`, it is sent in real time until that is set."""

    def feed() -> None:
        started, sent = time.monotonic(), 0
        for frame in _frames(recording):
            sent += len(frame)
            if stopped and stopped.wait(started + sent / BYTES_A_SECOND - time.monotonic()):
                return
            stream.send_audio(frame)

    for event in exchange(feed, stream, events):
        output.take(event)
        if isinstance(event, Progress) and recording.duration:
            on_progress(event.time / recording.duration)


def _frames(recording: MediaFile) -> Iterator[bytes]:
    waiting = bytearray()
    with closing(recording.sound()) as sound:
        for pcm in sound:
            waiting += pcm
            while len(waiting) >= _FRAME_BYTES:
                yield bytes(waiting[:_FRAME_BYTES])
                del waiting[:_FRAME_BYTES]
    if waiting:
        yield bytes(waiting)
