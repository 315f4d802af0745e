"""Speech made by espeak-ng, and a way to run it through the recognizer."""

import io
import subprocess
from concurrent.futures import Future
from functools import cache

import numpy as np
import soundfile
import soxr

from abreast.scheduling.tasks import Task
from abreast.speech.recognition import Recognizer
from abreast.speech.recognition.events import Transcribed
from abreast.speech.recognition.transcript import Transcript
from abreast_models import ModelError
from tests.support import needs


@cache
def tiny_recognizer():
    """whisper-tiny, exported once for all of a run's workers."""
    try:
        return Recognizer.load("tiny")
    except ModelError as error:
        return needs.unavailable(str(error))


@cache
def spoken(text, rate=16_000, voice="en-us", words_a_minute=150):
    """PCM16 bytes."""
    command = [needs.program("espeak-ng"), "-v", voice, "-s", str(words_a_minute), "--stdout"]
    wave = subprocess.run(command, input=text.encode(), capture_output=True, check=True).stdout
    samples, own_rate = soundfile.read(io.BytesIO(wave), dtype="float32")
    return pcm(soxr.resample(samples, own_rate, rate) * 0.8)


def silence(seconds, rate=16_000):
    return bytes(2 * round(seconds * rate))


def pcm(samples):
    return np.rint(np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


FLUSH = None


def start(scheduler, listener, *inputs):
    """Each input is sound or `FLUSH`. Returns a future of the listener's events for them, and for the end."""
    future = Future()

    def steps():
        found = []
        for each in [*inputs, FLUSH]:
            found += yield from listener.flush() if each is FLUSH else listener.hear(each)
        future.set_result(found)

    scheduler.start(Task(steps(), future.set_exception))
    return future


def deafen(monkeypatch, start, end):
    """The recognizer finds no words between those seconds."""
    guess = Transcript.guess

    def deaf(transcript, *arguments):
        yield from guess(transcript, *arguments)
        time_of = transcript._window.time_of
        transcript.tail = [word for word in transcript.tail if not start < time_of(word.end) < end]

    monkeypatch.setattr(Transcript, "guess", deaf)


def words_of(events):
    return [word for event in events if isinstance(event, Transcribed) for word in event.words]


def bare(text):
    return ["".join(filter(str.isalnum, word)).lower() for word in text.split()]


def said(events):
    return bare("".join(word.text for word in words_of(events)))
