"""One speaker: words go in on the caller's thread, and events come out on a worker's."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from time import perf_counter
from typing import Any, TypedDict, Unpack

from abreast.errors import InputError
from abreast.options import Stamp, StreamOptions
from abreast.pipeline.chain import Chain, Stage
from abreast.pipeline.corrections import Correct, Corrector
from abreast.pipeline.detection import Detector
from abreast.pipeline.drafts import Drafter
from abreast.pipeline.events import Correction, Done, Failed, Flushed, Loading, Refused
from abreast.pipeline.inputs import InputQueue
from abreast.pipeline.plan import Plan
from abreast.pipeline.resume import ResumePoint
from abreast.pipeline.revisions import Reviser
from abreast.pipeline.routing import Routing
from abreast.pipeline.stages.detect import DetectStage
from abreast.pipeline.stages.segment import SegmentStage, StreamRead
from abreast.pipeline.stages.share import SharedHops
from abreast.pipeline.target import Target
from abreast.registry.waiting import REPORT_SECONDS, Result, Waiting
from abreast.scheduling.scheduler import Scheduler
from abreast.scheduling.tasks import TURN, Call, Task, Wait
from abreast.text.segmenting.segmenter import Segmenter

_SHORT_WORD = 32
"""Any input costs about as much as this many more characters do."""
_WORDS_A_TURN = 16
"""Words that need no model, such as bare numbers, would otherwise keep a worker for as long as they last."""
_FLOOD = 128
"""A shorter backlog may be a speaker's, and keeps its priority."""


class Stamped(TypedDict, total=False):
    """The fields of a `Stamp`, as keywords."""

    start: float | None
    end: float | None
    speaker: str | None


class Stream:
    """No method blocks."""

    def __init__(
        self,
        scheduler: Scheduler,
        lanes: Sequence[Target],
        segmenter: Segmenter,
        options: StreamOptions,
        start: ResumePoint,
        routing: Routing | None = None,
        corrector: Corrector | None = None,
    ) -> None:
        """The first target in `lanes` gets every kind of event, and the others deltas and segments.

        `routing` holds their models, and is released when the stream ends.
        """
        self._scheduler, self._targets, self._emit, self._routing = scheduler, lanes, lanes[0].emit, routing
        self._shared = SharedHops([each.route for each in lanes])
        splitter = routing.splitter() if routing else lanes[0].route.splitter()
        self._inputs = InputQueue(splitter, options, start)
        self._corrector, self._reviser = corrector, Reviser(start) if options.stable_partials else None
        self._segments = SegmentStage(segmenter, start, self._inputs.next_place, self._reviser)
        self._source_chain = Chain(self._segments)
        """The stages that all targets share."""
        self._detector = routing.detector if routing else None
        self._detect: DetectStage | None = None
        if self._detector:
            self._source_chain = self._source_chain.then(self._detection_stage(self._detector, start))
        self._drafter = Drafter(scheduler, self._emit, self._wake) if options.drafts else None
        self._task = Task(self._run(), on_failure=lambda error: self._emit(Failed(error)))
        scheduler.start(self._task)

    @property
    def plan(self) -> Plan:
        return self._targets[0].route.last_plan

    @property
    def backlog(self) -> int:
        """Words and flushes that the engine has yet to take."""
        return len(self._inputs.waiting)

    @property
    def cache_bytes(self) -> int:
        """What its open segment holds of the attention caches, in each language's first model."""
        writers = (relay.writer for each in self._targets if (relay := each.translation))
        return sum(writer.models.cache_bytes for writer in writers if writer)

    @property
    def has_room(self) -> bool:
        """Whether to send more sound now. While it has none, an event comes before that changes."""
        return True

    def send_audio(self, pcm: bytes | bytearray | memoryview) -> None:
        """Little-endian 16-bit mono samples, cut anywhere."""
        self.count_unreadable()
        raise InputError("binary_frame", "sound needs a stream with audio=pcm16: send JSON in text frames")

    def send_words(self, words: Iterable[str], final: bool = False, **stamp: Unpack[Stamped]) -> None:
        """Whole words. `final` ends the segment with the last of them."""
        self._inputs.add_words([words] if isinstance(words, str) else words, final, Stamp.of(stamp))
        self._wake()

    def send_text(self, text: str, final: bool = False, **stamp: Unpack[Stamped]) -> None:
        """Raw text, cut anywhere. A word is complete at whitespace, `final`, `send_words` or a flush."""
        self._inputs.add_text(text, final, Stamp.of(stamp))
        self._wake()

    def send_partial(self, text: str, **stamp: Unpack[Stamped]) -> None:
        """A recognizer's unstable tail. It replaces the last; `send_words` and `send_text` clear it."""
        if self._inputs.add_partial(text, Stamp.of(stamp)):
            self._wake()

    def correct(self, segment: int, source: str, language: str | None = None) -> None:
        """Replace a finished segment's source, or withdraw it with "". `Correction` or `Refused` follows."""
        try:
            request = Correct.checked(segment, source, language)
        except InputError:
            self.count_unreadable()
            raise
        self._add_correction(request)
        self._wake()

    def flush(self, clears: bool = False) -> None:
        """End the open segment, if there is one. `Flushed` follows its output."""
        self._inputs.add_flush(Flushed(clears=clears))
        self._wake()

    def end(self) -> None:
        """End the open segment and the stream. `Done` follows all output."""
        self._inputs.add_flush(Done())
        self._wake()

    def count_unreadable(self) -> None:
        """A message that never got here still has its number."""
        self._inputs.count_message()

    def mark(self) -> None:
        """`Drained` follows all output for the input so far. The segment stays open."""
        self._inputs.add_mark()
        self._wake()

    def close(self) -> None:
        """Drop unfinished work and free the stream's state."""
        self._inputs.ended = True
        self._scheduler.cancel(self._task)
        if self._routing:  # A task that has not begun never reaches its `finally`.
            self._routing.release()

    def _add_correction(self, request: Correct) -> None:
        self._inputs.add_correction(request)

    def _wake(self) -> None:
        self._scheduler.wake(self._task)

    def _detection_stage(self, detector: Detector, start: ResumePoint) -> Stage[StreamRead, StreamRead]:
        self._detect = DetectStage(detector, start.language)
        self._segments.segmenter.language = self._detect.language
        return self._detect

    def _run(self) -> Generator[Call | list[Call] | Wait, Any, None]:
        try:
            yield from self._send_owed()
            while True:
                yield from self._await_input()
                taken = self._inputs.waiting.take()
                self._task.unbroken += _SHORT_WORD + len(taken.word or "")
                if self._task.unbroken > _SHORT_WORD * (
                    _WORDS_A_TURN if self.backlog > _FLOOD else 2 * _FLOOD
                ):
                    yield TURN
                for read in (yield from self._source_chain.feed(taken)):
                    if read.language:
                        yield from self._change_source(read.language)
                    for target in self._targets:
                        yield from target.read(read, self._shared)
                    if read.read.end:
                        self._shared.close()
                    for target in reversed(self._targets):  # The client may move on only once all have.
                        target.deliver_segment()
                if self._reviser:
                    yield from self._send_owed()
                if isinstance(taken.change, Correct):
                    yield from self._correct(taken.change)
                elif isinstance(taken.answer, Flushed):
                    self._emit(replace(taken.answer, resume=self._resume_point()))
                elif taken.answer:
                    self._emit(taken.answer)
                if isinstance(taken.answer, Done):
                    return
        finally:
            self._inputs.waiting.clear()
            if self._drafter:
                self._drafter.abandon()
            self._source_chain.close()
            for target in self._targets:
                target.close()
            self._shared.close()
            if self._routing:
                self._routing.release()

    def _resume_point(self) -> ResumePoint:
        point = self._segments.resume_point()
        return replace(point, language=self._detect.language) if self._detect else point

    def _change_source(self, language: str) -> Generator[Wait, Any, None]:
        """Between segments."""
        if not self._routing or self._targets[0].translation:
            return
        self._segments.segmenter.language = language
        yield from self._wait_for(self._routing.change_source(language))
        self._shared = SharedHops(self._routing.routes)
        for target, route in zip(self._targets, self._routing.routes, strict=True):
            target.route = route

    def _wait_for(self, waiting: Waiting[Result]) -> Generator[Wait, Any, Result]:
        """The task sleeps while a model is fetched, so no worker is held up."""
        with closing(waiting):
            while True:
                try:
                    future, progress = next(waiting)
                except StopIteration as stop:
                    result: Result = stop.value
                    return result
                future.add_done_callback(lambda _: self._wake())
                report_at = perf_counter()
                while not future.done():
                    if perf_counter() >= report_at:
                        report_at = perf_counter() + REPORT_SECONDS
                        if progress:
                            self._emit(Loading(*progress()))
                    yield Wait(report_at)

    def _send_owed(self) -> Generator[Call | list[Call] | Wait, Any, None]:
        for number, source in self._reviser.take_owed() if self._reviser else ():
            yield from self._correct(Correct(number, source))

    def _correct(self, request: Correct) -> Generator[Call | list[Call] | Wait, Any, None]:
        language, corrector = self._targets[0].route.pair.source, self._corrector
        if self._detector and not request.language:
            language = self._detector.guess(request.source, language).language
        try:
            if not (corrector and 0 <= request.segment < self._segments.number):
                raise InputError("unknown_segment", f"segment {request.segment} is not a finished segment")
            corrections = [Correction(request.segment, "", "", language)] * len(self._targets)
            if request.source:
                with (yield from self._wait_for(corrector.route(request.language or language))) as routing:
                    corrections = yield from corrector.translate(request, routing)
        except InputError as error:
            self._emit(Refused(error, request.segment))
        else:
            for target, correction in reversed(list(zip(self._targets, corrections, strict=True))):
                target.emit(correction)

    def _await_input(self) -> Generator[Call | list[Call] | Wait, Any, None]:
        """Spare time goes on a draft if the client wants them, or else on guessing the next word."""
        inputs, drafter, first = self._inputs, self._drafter, self._targets[0]
        if first.translation and not drafter and (writer := first.translation.writer):
            while writer.can_guess and not inputs.waiting and self._scheduler.is_quiet:
                yield from writer.guess_ahead()
        idle_at = inputs.idle_at
        while not inputs.waiting:
            self._request_draft(inputs.partials.tail)
            yield Wait(idle_at)
            idle_at = inputs.flush_if_idle()
        if drafter:
            drafter.abandon()

    def _request_draft(self, tail: list[str]) -> None:
        segments, first = self._segments, self._targets[0]
        # With source=auto, a segment has no route until its language is known.
        if self._drafter and not first.is_catching_up and (first.translation or not self._detector):
            self._drafter.request(segments.number, first.route, first.translation, segments.segmenter, tail)
