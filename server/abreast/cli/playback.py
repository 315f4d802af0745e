"""Sends a recording through a server's stream, and writes what comes back."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TextIO

from abreast.cli.doubts import moment, report_doubt, stand_in
from abreast.cli.live import exchange
from abreast.cli.live_output import LiveOutput
from abreast.speech.media.file import MediaFile
from abreast.speech.media.samples import BYTES_A_SECOND
from abreast.text.formats.timed import Sentence, TimedWord
from abreast.text.formats.transcripts import TranscriptFormat, write_transcript
from abreast_client import Correction, Delta, Heard, Progress, Segment, Stream

_FRAME_BYTES = BYTES_A_SECOND // 10


def stream_recording(
    stream: Stream,
    recording: MediaFile,
    kind: TranscriptFormat,
    out: TextIO,
    on_progress: Callable[[float], None],
    *,
    in_real_time: bool,
) -> None:
    def feed() -> None:
        started, sent = time.monotonic(), 0
        for frame in _frames(recording):
            sent += len(frame)
            if in_real_time:
                time.sleep(max(started + sent / BYTES_A_SECOND - time.monotonic(), 0))
            stream.send_audio(frame)

    heard: deque[TimedWord] = deque()
    sentences: dict[int, Sentence] = {}
    output = LiveOutput(out)
    for event in exchange(feed, stream, stream):
        match event:
            case Heard():
                heard.extend(TimedWord(word.text, word.start, word.end) for word in event.words)
            case Progress() if recording.duration:
                on_progress(event.time / recording.duration)
            case Delta() if kind is TranscriptFormat.TEXT:
                output.write(event.segment, event.text)
            case Correction() if kind is TranscriptFormat.TEXT:
                output.correct(event.segment, event.text)
            case Correction():
                sentences[event.segment] = sentences[event.segment]._replace(text=event.text)
            case Segment():
                sentence = _sentence(event, heard)
                if kind is not TranscriptFormat.TEXT:
                    sentences[event.segment] = sentence
                elif sentence.text:
                    output.write(event.segment, stand_in(event))
                    output.space("\n")
                report_doubt(event, f"{recording.name}, {moment(sentence.start)}")
    out.write(write_transcript(list(sentences.values()), kind))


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


def _sentence(segment: Segment, heard: deque[TimedWord]) -> Sentence:
    """It takes its own words from those that were heard."""
    start, end, spoken = segment.start or 0, segment.end or 0, []
    while heard and heard[0].end <= end:
        spoken.append(heard.popleft())
    return Sentence(segment.text or stand_in(segment), start, end, spoken)
