"""One speaker: sound goes in on the caller's thread, and words and their translation come out."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from abreast.errors import InputError
from abreast.options import StreamOptions
from abreast.pipeline import timing
from abreast.pipeline.capacity import WORDS_A_SECOND
from abreast.pipeline.chain import Chain, Events, Stage
from abreast.pipeline.corrections import Correct, Corrector
from abreast.pipeline.detection import Detector
from abreast.pipeline.events import (
    Behind,
    Delta,
    Done,
    Drained,
    Event,
    Failed,
    Flushed,
    Heard,
    HeardWord,
    Progress,
    Segment,
    Tail,
)
from abreast.pipeline.resume import FlushKind, OpenInput, Resume, ResumePoint, SoundPoint
from abreast.pipeline.stages.segment import StreamRead
from abreast.pipeline.stream import Stream
from abreast.pipeline.target import Target
from abreast.scheduling.scheduler import Scheduler
from abreast.scheduling.tasks import Call, Priority, Steps, Wait
from abreast.speech import recognition as speech
from abreast.speech.hints import hints_from
from abreast.speech.live.pacing import Pacer
from abreast.speech.live.routing import AudioRouting
from abreast.speech.live.sound import SoundQueue, copy_samples
from abreast.speech.live.words import OpenWords, as_inputs
from abreast.text.segmenting.segmenter import Reason, Segmenter
from abreast.text.words import Attached

PROGRESS_SECONDS = 2
_BURST_SECONDS = 3
"""A sender that is ahead gives way to live speakers while more of its sound than this is queued."""
_ANSWERS: dict[FlushKind | None, Flushed | Done | None] = {
    "flush": Flushed(),
    "clear": Flushed(clears=True),
    "end": Done(),
    None: None,
}
_HALF_A_SAMPLE = "the sound has an odd number of bytes, but each 16-bit sample has two"


class AudioStream(Stream):
    """Its task listens whenever it has no words to translate."""

    def __init__(
        self,
        scheduler: Scheduler,
        targets: Sequence[Target],
        segmenter: Segmenter,
        options: StreamOptions,
        resume: Resume,
        routing: AudioRouting,
        corrector: Corrector,
    ) -> None:
        point, start = resume.point, resume.point.sound or SoundPoint()
        self._clock = replace(timing.started(point.clock, options.speaker), is_clients=False)
        self._is_live, self._pauses_end = options.pace == "live", options.segment == "auto"
        idle_seconds = options.idle_ms / 1000 if options.idle_ms and self._is_live else float("inf")
        self._sound = SoundQueue(options.sample_rate, idle_seconds, point.message, start)
        self._words = OpenWords(resume)
        self._languages, self._splitter = routing.languages, routing.splitter()
        code = start.speech.language if start.speech.language in self._languages else None
        self._language = self._languages[code] if code else routing.routes[0].pair.source
        self._pacer = Pacer(speech.LIVE if self._is_live else speech.RECORDING)
        listening = speech.SpeechOptions(
            sample_rate=options.sample_rate,
            language=code,
            candidates=tuple(self._languages),
            hints=hints_from(options.glossary),
            offset=self._sound.seconds_taken,
            pace=self._pacer.pace,
            place=start.speech,
        )
        self._recognizer = speech.RecognizeStage(routing.recognizer, listening)
        self._listening = Chain(self._recognizer)
        self._tail: list[str] = []
        self._progress = start.progress
        self._deliver, targets[0].emit = targets[0].emit, self._stamp
        super().__init__(scheduler, targets, segmenter, options, point, routing, corrector)

    @property
    def backlog(self) -> int:
        return super().backlog + int(self._sound.seconds_queued * WORDS_A_SECOND)

    @property
    def has_room(self) -> bool:
        return self._sound.has_room

    @property
    def seconds(self) -> float:
        """How much sound it has been sent."""
        return self._sound.seconds_added

    @property
    def is_behind(self) -> bool:
        return self._pacer.is_behind

    def send_audio(self, pcm: bytes | bytearray | memoryview) -> None:
        self._sound.add_sound(pcm if isinstance(pcm, bytes) else copy_samples(memoryview(pcm)))
        self._wake()

    def send_words(self, words: Iterable[str], final: bool = False, **stamp: object) -> NoReturn:
        self._refuse_text()

    def send_text(self, text: str, final: bool = False, **stamp: object) -> NoReturn:
        self._refuse_text()

    def send_partial(self, text: str, **stamp: object) -> NoReturn:
        self._refuse_text()

    def flush(self, clears: bool = False) -> None:
        self._sound.add_flush(Flushed(clears=clears))
        self._wake()

    def end(self) -> None:
        self._sound.add_flush(Done())
        self._wake()

    def count_unreadable(self) -> None:
        self._sound.count_message()

    def mark(self) -> None:
        self._sound.add_mark()
        self._wake()

    def close(self) -> None:
        self._sound.ended = True
        super().close()

    def _add_correction(self, request: Correct) -> None:
        self._sound.add_other()
        self._inputs.put(None, None, None, request)

    def _refuse_text(self) -> NoReturn:
        self.count_unreadable()
        raise InputError("invalid_message", "an audio stream takes sound, `flush` and `end`, but no text")

    def _detection_stage(self, detector: Detector, start: ResumePoint) -> Stage[StreamRead, StreamRead]:
        return _HeardLanguageStage(self._words)

    def _run(self) -> Generator[Call | list[Call] | Wait, Any, None]:
        try:
            for each in self._words.inputs:
                self._pass_on(each)
            yield from super()._run()
        except InputError as error:
            self._deliver(Failed(error))
        finally:
            self._sound.close()
            self._listening.close()

    def _await_input(self) -> Generator[Call | list[Call] | Wait, Any, None]:
        sound = self._sound
        while not self._inputs.waiting:
            if (taken := sound.take()) is None:
                self._request_draft(self._tail)
                yield Wait(sound.idle_at)
                # A replay that stalls is no pause: the recognizer has heard further than that before.
                if sound.take_idle_flush() and not self._recognizer.is_catching_up:
                    yield from self._flush("idle")
            elif isinstance(taken, bytes):
                yield from self._listen(taken)
            elif isinstance(taken, Drained):
                self._inputs.put(None, None, taken)
            else:
                yield from self._flush(
                    "client", next(kind for kind, each in _ANSWERS.items() if each == taken)
                )
        if self._drafter:
            self._drafter.abandon()

    def _listen(self, portion: bytes) -> Steps[None]:
        self._keep_pace()
        events = yield from self._listening.feed(speech.Sound(portion))
        self._give_out(events, "idle" if self._pauses_end else None)
        if (time := self._recognizer.time) >= self._progress + PROGRESS_SECONDS:
            self._progress = time - time % PROGRESS_SECONDS
            self._deliver(Progress(self._progress, self._resume_point()))

    def _flush(self, reason: Reason, answer: FlushKind | None = None) -> Steps[None]:
        events = yield from self._listening.feed(speech.Flush())
        self._give_out(events, reason, OpenInput(ends=reason, answer=answer))

    def _keep_pace(self) -> None:
        sound, pacer = self._sound, self._pacer
        is_file = not self._is_live or (sound.arrivals.is_ahead and sound.seconds_queued > _BURST_SECONDS)
        self._task.priority = Priority.BATCH if is_file else Priority.LIVE
        if self._is_spoken_now and pacer.adapt(sound.seconds_taken, sound.waited):
            self._recognizer.pace = pacer.pace
            self._deliver(
                Behind(max(round(sound.waited, 2), 0.01) if pacer.is_behind else 0, pacer.pace.step)
            )

    @property
    def _is_spoken_now(self) -> bool:
        return self._is_live and not self._sound.arrivals.is_ahead

    def _give_out(
        self, events: list[speech.Recognized], pause: Reason | None, last: OpenInput | None = None
    ) -> None:
        """All is noted before anything is sent, so that the point to resume from covers all of it."""
        is_first = not (self._words.offset or self._words.words)
        inputs = self._inputs_of(events, pause) + (
            [last] if last and (last.answer or self._words.words) else []
        )
        for each in inputs:
            self._words.add(each, self._arrival_of(each.end))
            self._pass_on(each)
        said = [word for event in events if isinstance(event, speech.Heard) for word in event.words]
        if words := [HeardWord(*word, self._arrival_of(word.end)) for word in said]:
            words[0] = replace(words[0], text=words[0].text.lstrip()) if is_first else words[0]
            text, self._tail = "".join(word.text for word in words), []
            self._deliver(Heard(text, words[0].start, words[-1].end, tuple(words), self._resume_point()))
        latest = [event for event in events if isinstance(event, speech.Heard | speech.Tail)][-1:]
        if self._drafter and latest and isinstance(tail := latest[0], speech.Tail):
            self._tail = self._splitter.split(tail.text, attached=True)
            self._deliver(Tail(tail.text.lstrip() if is_first and not words else tail.text))

    def _inputs_of(self, events: list[speech.Recognized], pause: Reason | None) -> list[OpenInput]:
        inputs: list[OpenInput] = []
        for event in events:
            match event:
                case speech.Heard(words):
                    inputs += as_inputs([HeardWord(*each) for each in words], self._language, self._splitter)
                case speech.Language(code):
                    self._language = self._languages[code]
                    inputs.append(OpenInput(ends="idle"))
                case speech.Pause() if (
                    pause
                ):  # With its last word, if it can be: the model then knows the end.
                    inputs.append((inputs.pop() if inputs else OpenInput())._replace(ends=pause))
        return inputs

    def _arrival_of(self, time: float) -> float | None:
        return self._sound.arrival_of(time) if self._is_spoken_now else None

    def _pass_on(self, each: OpenInput) -> None:
        word = Attached(each.word) if each.is_attached else each.word
        self._inputs.put(word or None, each.ends, _ANSWERS[each.answer])

    def _stamp(self, event: Event) -> None:
        """Keeps track of what the client has, and adds what only the sound can tell."""
        match event:
            case Delta():
                self._words.note_delta(event)
            case Segment(resume=ResumePoint(offset=offset)):
                words, delays = self._words.finish_segment(offset - event.offset)
                said = [timing.said(self._clock, word.start, word.end) for word in words]
                event = replace(event.timed(said), resume=self._resume_point(), sound_delays=delays)
            case Flushed():
                self._words.finish_flush()
                event = replace(event, resume=self._resume_point())
            case Done() if self._sound.has_half_a_sample:
                event = Failed(InputError("invalid_audio", _HALF_A_SAMPLE))
        self._deliver(event)

    def _resume_point(self) -> ResumePoint:
        words, place = self._words, self._recognizer.place()
        mark, skip = self._sound.replay_from(place.start)
        sound = SoundPoint(
            skip, mark.half, place, tuple(words.inputs), tuple(words.committed), self._progress
        )
        return ResumePoint(
            mark.message, segment=words.segment, offset=words.offset, clock=self._clock, sound=sound
        )


class _HeardLanguageStage(Stage[StreamRead, StreamRead]):
    """With `source=auto`, a segment is in the language that the recognizer heard its first word in."""

    def __init__(self, words: OpenWords) -> None:
        self._words = words

    def take(self, event: StreamRead) -> Events[StreamRead]:
        yield event._replace(language=self._words.words[event.offset - self._words.offset].language)
