"""Runs one system on one recording. Time is the process's CPU time, as if it had a core to itself."""

from collections.abc import Callable
from time import process_time
from typing import Any, NamedTuple, Protocol

import numpy as np
from faster_whisper import BatchedInferencePipeline
from numpy.typing import NDArray

from abreast_models.families.whisper.features import SAMPLE_RATE
from benchmarks.speech.peer import transcribe
from benchmarks.speech.recordings import Recording, Timed


class Run(NamedTuple):
    words: list[Timed]
    cpu_seconds: float


class Listener(Protocol):
    def hear(self, samples: NDArray[np.int16]) -> list[str]: ...

    def finish(self) -> list[str]: ...


System = Callable[[Recording], Run]


def run_live(listener: Listener, recording: Recording, chunk_seconds: float) -> Run:
    """A word is given out when its chunk has been said and worked on. No chunk waits for an earlier one."""
    words, started, size = [], process_time(), round(chunk_seconds * SAMPLE_RATE)
    for first in range(0, len(recording.samples), size):
        before, end = process_time(), min(first + size, len(recording.samples))
        texts = listener.hear(recording.samples[first:end])
        if end == len(recording.samples):
            texts += listener.finish()
        words += [Timed(text, end / SAMPLE_RATE + process_time() - before) for text in texts]
    return Run(words, process_time() - started)


def label(peer: Any, recording: Recording) -> Run:
    """Its text as one item. Each 30 seconds are heard once, which halves the cost of a large model."""
    started, seconds = process_time(), recording.seconds
    clips = [{"start": start, "end": min(start + 30, seconds)} for start in range(0, int(seconds), 30)]
    settings = {"language": recording.language, "clip_timestamps": clips, "batch_size": 1}
    text = "".join(
        each.text for each in transcribe(BatchedInferencePipeline(peer), recording.samples, **settings)
    )
    return Run([Timed(text, seconds)], process_time() - started)


def run_offline(peer: Any, recording: Recording, **settings: Any) -> Run:
    """The times are those of the words' ends."""
    started = process_time()
    segments = transcribe(
        peer, recording.samples, language=recording.language, word_timestamps=True, **settings
    )
    return Run(
        [Timed(word.word, word.end) for each in segments for word in each.words], process_time() - started
    )
