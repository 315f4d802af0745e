"""The middle of a stream: it cuts the input into segments, and hands each word to every output."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from abreast.errors import InputError
from abreast.options import StreamOptions
from abreast.pipeline.chain import Chain
from abreast.pipeline.context import RecentSegments
from abreast.pipeline.corrections import translate_correction
from abreast.pipeline.drafts import Drafter
from abreast.pipeline.events import Correction, Done, Flushed, Refused
from abreast.pipeline.inputs.backlog import Answer
from abreast.pipeline.inputs.base import Input
from abreast.pipeline.lagging import LaggingSegments, reads_of
from abreast.pipeline.output import Output, RoutedRead
from abreast.pipeline.resume import Correct, ResumePoint
from abreast.pipeline.revisions import Reviser
from abreast.pipeline.route import Route
from abreast.pipeline.routes import Routes
from abreast.pipeline.second_look import Look
from abreast.pipeline.stages.detect import DetectStage
from abreast.pipeline.stages.segment import SegmentStage, StreamRead
from abreast.pipeline.stages.share import SharedHop
from abreast.pipeline.translation import through_hop
from abreast.pipeline.waiting import as_steps
from abreast.scheduling.scheduler import Scheduler
from abreast.scheduling.tasks import TURN, Steps, Task, Wait

_LEAD = 8
"""How many reads may wait for the quickest output."""
MOST_LAG = 256
"""How many may wait for the slowest. Beyond that, it holds up the others."""


class Dispatcher:
    task: Task

    def __init__(
        self,
        scheduler: Scheduler,
        source: Input,
        outputs: Sequence[Output],
        routes: Routes,
        options: StreamOptions,
        start: ResumePoint,
        recent: RecentSegments,
    ) -> None:
        """The first output is the speaker's, and gets every kind of event."""
        self._scheduler, self._input, self._outputs, self._routes = scheduler, source, outputs, routes
        self._own, self._start, self._mode = outputs[0], start, options.segment
        self._reviser = Reviser(start) if options.stable_partials else None
        self._segments = SegmentStage(
            routes.segmenter(options.segment), start, source.waiting.next_place, self._reviser
        )
        self._chain, self._detect = Chain(self._segments), None
        if routes.detector and not source.detects_language:
            self._detect = DetectStage(routes.detector, start.language)
            self._chain = self._chain.then(self._detect)
            self._segments.segmenter.language = self._detect.language
        self._drafter = Drafter(scheduler, self._own.emit, self.wake) if options.drafts else None
        self._second_look, self._recent = options.takes_second_look, recent
        self._lagging = LaggingSegments(start) if len(outputs) > 1 or self._second_look else None
        self._unrecovered = {each.segment for each in (*start.unreviewed, *start.lagging)}
        self._open: list[tuple[Output, Route, SharedHop | None]] = []
        """The ways of the open segment."""
        self._awaited: Callable[[], bool] | None = None

    def wake(self) -> None:
        self._scheduler.wake(self.task)

    def note_progress(self) -> None:
        """Called by each output, after each item."""
        if (condition := self._awaited) and condition():
            self.wake()

    def complete(self, point: ResumePoint) -> ResumePoint:
        """Add the work that is left on earlier segments. It is read in the order in which it moves on."""
        if self._lagging:
            slowest = min((output.finished for output in self._outputs[1:]), default=point.segment)
            looked_at = self._unrecovered.copy().union(*(x.looks.pending.copy() for x in self._outputs))
            point = self._lagging.added_to(point, slowest, looked_at)
        earlier = self._recent.needed(point.segment, [x.segment for x in (*point.unreviewed, *point.lagging)])
        return replace(point, earlier=earlier) if earlier else point

    def run(self, on_taken: Callable[[], None]) -> Steps[None]:
        waiting = self._input.waiting
        try:
            yield from self._recover()
            yield from self._send_revisions()
            while True:
                yield from self._await_input()
                item = waiting.take()
                on_taken()
                if self.task.must_give_way(item.word, waiting.__len__):
                    yield TURN
                for placed in (yield from self._chain.feed(item)):
                    yield from self._hand_out(placed)
                if self._detect:  # As it would be after resuming here.
                    self._segments.segmenter.language = self._detect.language
                if self._reviser:
                    yield from self._send_revisions()
                if isinstance(item.change, Correct):
                    yield from self._correct(item.change)
                elif item.answer:
                    yield from self._answer(item.answer)
                    if isinstance(item.answer, Done):
                        return
        finally:
            waiting.clear()
            if self._drafter:
                self._drafter.abandon()

    def _recover(self) -> Steps[None]:
        """Take up what the last connection left unfinished of the segments that the speaker has."""
        start, outputs, segmenter = self._start, self._outputs, self._segments.segmenter
        language = segmenter.language
        for segments, sent_in in ((start.unreviewed, len(outputs)), (start.lagging, 1)):
            for each in segments:
                if self._routes.detector and each.language:
                    yield from self._change_source(each.language)
                placed = list(reads_of(each))
                for output, route in zip(outputs[: sent_in * self._second_look], self._routes, strict=False):
                    earlier = self._recent.before(route, each.segment)
                    output.looks.recover(each.segment, Look(route, [x.read for x in placed], earlier))
                for read in placed if sent_in < len(outputs) else ():
                    yield from self._hand_out(read, first_output=1)
                self._unrecovered.discard(each.segment)
        segmenter.language = language

    def _await_input(self) -> Steps[None]:
        source, own, drafter = self._input, self._own, self._drafter
        if len(own.queue) >= _LEAD or len(self._outputs) > 1:
            yield from self._until(self._outputs_have_room)
        while not source.waiting:
            self._awaited = (lambda: not own.queue) if drafter else None
            # With source=auto, a segment has no route until its language is known.
            if (
                drafter
                and not (own.queue or own.is_catching_up)
                and (self._open or not self._routes.detector)
            ):
                segments = self._segments
                drafter.request(
                    segments.number, self._routes[0], own.translation, segments.segmenter, source.tail
                )
            idle_at = source.flush_if_idle()
            if not source.waiting:
                yield Wait(idle_at)
        if drafter:
            drafter.abandon()

    def _outputs_have_room(self) -> bool:
        lengths = [len(output.queue) for output in self._outputs]
        return min(lengths) < _LEAD // 2 and max(lengths) < MOST_LAG

    def _hand_out(self, placed: StreamRead, first_output: int = 0) -> Steps[None]:
        if not self._open:
            if self._routes.detector and placed.language:
                yield from self._change_source(placed.language)
            self._open = self._ways(first_output)
        if self._lagging and not first_output:
            self._lagging.note(placed)
        for output, route, shared in self._open:
            output.put(RoutedRead(placed, route, shared))
        if placed.read.end:
            self._open = []

    def _ways(self, first_output: int) -> list[tuple[Output, Route, SharedHop | None]]:
        ways = list(zip(self._outputs, self._routes, strict=True))[first_output:]
        firsts = [route.first_hop_to_share for _, route in ways]
        users = Counter(filter(None, firsts))
        shared = {hop: SharedHop(through_hop(hop, warn=True)) for hop, count in users.items() if count > 1}
        return [(*way, shared.get(hop) if hop else None) for way, hop in zip(ways, firsts, strict=True)]

    def _change_source(self, language: str) -> Steps[None]:
        self._segments.segmenter.language = language
        if not self._routes.starts_from(language):
            # They need the models that they have. In a conversation, they also swap their languages.
            yield from self._until(self._outputs_are_idle)
            yield from as_steps(self._routes.change_source(language), self._own.emit)

    def _answer(self, answer: Answer) -> Steps[None]:
        """A plain flush concerns only the speaker. The others follow all that any language gives out."""
        if isinstance(answer, Flushed):
            point = self._segments.resume_point()
            answer = replace(
                answer, resume=replace(point, language=self._detect.language) if self._detect else point
            )
            if not answer.clears:
                self._own.put(answer)
                return
        yield from self._until(self._outputs_are_idle)
        if isinstance(answer, Flushed):
            self._retract(range(self._segments.number))
        else:
            for output in self._outputs:
                output.looks.hurry()
            yield from self._until(lambda: not any(output.looks.pending for output in self._outputs))
        self._own.emit(answer)

    def _retract(self, numbers: range) -> None:
        """A person's change wins over all that the engine might still make of these segments."""
        for output in self._outputs:
            output.looks.drop(numbers)
        self._recent.forget(numbers)

    def _send_revisions(self) -> Steps[None]:
        for number, source in self._reviser.take_corrections() if self._reviser else ():
            yield from self._correct(Correct(number, source))

    def _correct(self, request: Correct) -> Steps[None]:
        yield from self._until(self._outputs_are_idle)
        language = self._routes[0].pair.source
        if (detector := self._routes.detector) and not request.language:
            language = detector.guess(request.source, language).language
        try:
            if not 0 <= request.segment < self._segments.number:
                raise InputError("unknown_segment", f"segment {request.segment} is not a finished segment")
            corrections = [Correction(request.segment, "", "", language)] * len(self._outputs)
            if request.source:
                waiting = self._routes.for_corrections(request.language or language)
                with (yield from as_steps(waiting, self._own.emit)) as routes:
                    corrections = yield from translate_correction(request, routes, self._mode)
        except InputError as error:
            self._own.emit(Refused(error, request.segment))
        else:
            self._retract(range(request.segment, request.segment + 1))
            # The speaker's comes last, since it tells the client that the correction is made.
            for output, correction in reversed(list(zip(self._outputs, corrections, strict=True))):
                output.emit(correction)

    def _outputs_are_idle(self) -> bool:
        return not any(output.queue for output in self._outputs)

    def _until(self, condition: Callable[[], bool]) -> Steps[None]:
        self._awaited = condition
        while not condition():
            yield Wait()
        self._awaited = None
