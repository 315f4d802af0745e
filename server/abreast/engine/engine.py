"""The engine's front door: open a stream, or submit finished texts."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from abreast.engine.events import Event
from abreast.engine.jobs import Job, JobQueue
from abreast.engine.model import Model
from abreast.engine.scheduler import MAX_BATCH_ROWS, Scheduler
from abreast.engine.stream import Stream
from abreast.errors import InputError
from abreast.options import Options, Segmentation, StreamOptions
from abreast.text.segmenter import DEFAULT_MAX_WORDS, Segmenter
from abreast.text.words import split_words
from abreast_models import DEFAULT_MODEL, load_bundle
from abreast_models.runtime import Device, DeviceName

MAX_DEFAULT_THREADS = 8
"""Workers share one interpreter lock between batches, so a larger machine is better used by replicas."""


class Engine:
    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        *,
        device: DeviceName = "cpu",
        threads: int | None = None,
        max_segment_words: int = DEFAULT_MAX_WORDS,
    ) -> None:
        for name, value in (("threads", threads), ("max_segment_words", max_segment_words)):
            if value is not None and value < 1:
                raise InputError("invalid_option", f"{name} must be at least 1")
        processor = Device(device)
        self.model = Model(load_bundle(model, processor.best_precision), processor)
        self.threads = threads or (min(_usable_cores(), MAX_DEFAULT_THREADS) if device == "cpu" else 1)
        self.scheduler = Scheduler(self.threads)
        self._jobs = JobQueue(self.scheduler, slots=MAX_BATCH_ROWS * self.threads)
        self._max_segment_words = max_segment_words

    def open_stream(self, options: StreamOptions, emit: Callable[[Event], None]) -> Stream:
        plan = self.model.plan(options)
        return Stream(self.scheduler, plan, self._segmenter(options.segment), options.idle_ms, emit)

    def submit(self, texts: Sequence[str], options: Options, segment: Segmentation = "auto") -> Job:
        """Translate each text as a stream would that got it in one final message."""
        plan, segmenter = self.model.plan(options), self._segmenter(segment)
        job = Job(plan, [segmenter.split(split_words(text)) for text in texts])
        self._jobs.submit(job)
        return job

    def close(self) -> None:
        """Stop the workers. Unfinished streams and jobs fail."""
        self.scheduler.close()

    def _segmenter(self, mode: Segmentation) -> Segmenter:
        vocabulary = self.model.vocabulary
        return Segmenter(mode, self._max_segment_words, lambda word: len(vocabulary.encode_word(word)))


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
