"""The input of an audio stream: a task that listens, and gives the stream the words that it hears."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from time import perf_counter, time

from abreast.errors import InputError
from abreast.options import StreamOptions
from abreast.pipeline import events, timing
from abreast.pipeline.capacity import WORDS_A_SECOND
from abreast.pipeline.events import (
    Behind,
    Done,
    Drained,
    Event,
    Failed,
    Flushed,
    HeardWord,
    Progress,
    Unheard,
)
from abreast.pipeline.inputs.backlog import Item
from abreast.pipeline.inputs.base import Downstream, Input
from abreast.pipeline.resume import Correct, FlushKind, OpenInput, Resume, ResumePoint, SoundPoint
from abreast.pipeline.routes import Routes
from abreast.scheduling.tasks import Priority, Steps, Wait
from abreast.speech.live.pacing import Pacer
from abreast.speech.live.sound import SoundQueue, copy_samples
from abreast.speech.live.words import OpenWords, as_inputs
from abreast.speech.recognition.events import Pause, Recognized, Transcribed
from abreast.speech.recognition.listener import Listener
from abreast.speech.recognition.options import LIVE, RECORDING, SpeechOptions, hints_from
from abreast.speech.recognizers import Hearing
from abreast.text.segmenting.segmenter import Reason
from abreast.text.warnings import UNHEARD, WarningCode
from abreast.text.words import Attached

PROGRESS_SECONDS = 2
MOST_WAITING_WORDS = 100
"""So far the recognizer may get ahead of the translation."""
_BURST_SECONDS = 3
"""A sender that is ahead gives way to live speakers while more of its sound than this is queued."""
_ANSWERS: dict[FlushKind | None, Flushed | Done | None] = {
    "flush": Flushed(),
    "clear": Flushed(clears=True),
    "end": Done(),
    None: None,
}
_FOREIGN: WarningCode = "wrong_source_language"
_HALF_A_SAMPLE = "the sound has an odd number of bytes, but each 16-bit sample has two"


class SoundInput(Input):
    detects_language = True
    _downstream: Downstream

    def __init__(self, hearing: Hearing, routes: Routes, options: StreamOptions, resume: Resume) -> None:
        super().__init__(resume.point)
        point, start = resume.point, resume.point.sound or SoundPoint()
        self._clock = replace(timing.started(point.clock, options.speaker), is_clients=False)
        self._is_live, self._pauses_end = options.pace == "live", options.segment == "auto"
        idle_seconds = options.idle_ms / 1000 if options.idle_ms and self._is_live else math.inf
        self._sound = SoundQueue(options.sample_rate, idle_seconds, point.message, start)
        self._hearing, self._splitter, self._is_detected = hearing, routes.splitter(), bool(routes.detector)
        code = start.speech.language if start.speech.language in hearing.languages else None
        self._language = hearing.languages[code] if code else routes[0].pair.source
        self._pacer = Pacer(LIVE if self._is_live else RECORDING)
        listening = SpeechOptions(
            sample_rate=options.sample_rate,
            candidates=tuple(hearing.languages),
            familiar=hearing.familiar,
            is_conversation=bool(options.between),
            hints=hints_from(options.glossary),
            offset=self._sound.seconds_taken,
            pace=self._pacer.pace,
            place=start.speech,
        )
        self._listener = Listener(hearing.lease.model, listening)
        self._wants_tail, self._tail = options.drafts, list[str]()
        # These change only while `sending` is held, since each point to resume from is made of them.
        self._words, self._progress, self._corrections = OpenWords(resume), start.progress, list[Correct]()
        self._note_place()
        for each in self._words.inputs:
            self._pass_on(each)
        for request in start.corrections:
            self.add_correction(request)

    def add_sound(self, pcm: bytes | bytearray | memoryview) -> None:
        samples = pcm if isinstance(pcm, bytes) else copy_samples(memoryview(pcm))
        self._sound.add_sound(self._next_message - 1, samples)
        # Sound that waited for the stream to open was spoken before that, and a talk must show it there.
        began = max(time() - self._sound.seconds_added, self._hearing.asked_at)
        if began < self._clock.zero:
            self._clock = replace(self._clock, zero=began)

    def add_correction(self, request: Correct) -> None:
        """It need not wait for the sound before it."""
        with self.sending:
            self._corrections.append(request)
            self._add(Item(perf_counter(), change=request))

    def add_flush(self, answer: Flushed | Done) -> None:
        self._sound.add_answer(self._next_message - 1, answer)

    def add_mark(self) -> None:
        self._sound.add_answer(None, Drained())

    def close(self) -> None:
        super().close()
        self._hearing.lease.release()

    @property
    def tail(self) -> list[str]:
        return self._tail

    @property
    def backlog(self) -> int:
        return len(self.waiting) + int(self._sound.seconds_queued * WORDS_A_SECOND)

    @property
    def has_room(self) -> bool:
        return self.has_ended or self._sound.has_room

    @property
    def seconds(self) -> float:
        return self._sound.seconds_added

    @property
    def is_behind(self) -> bool:
        return self._pacer.is_behind

    def listen(self, downstream: Downstream) -> Steps[None]:
        self._downstream, sound = downstream, self._sound
        try:
            while True:
                while len(self.waiting) >= MOST_WAITING_WORDS:
                    yield Wait()
                if (taken := sound.take()) is None:
                    yield Wait(sound.idle_at)
                    # A replay that stalls is no pause: the recognizer has heard further than that before.
                    if sound.take_idle_flush() and not self._listener.is_catching_up:
                        yield from self._flush("idle")
                elif isinstance(taken, bytes):
                    yield from self._hear(taken)
                elif isinstance(taken, Drained):
                    self._add(Item(perf_counter(), answer=taken))
                    downstream.wake()
                else:
                    yield from self._flush("client", next(kind for kind, x in _ANSWERS.items() if x == taken))
        except InputError as error:
            downstream.emit(Failed(error))
        finally:
            sound.clear()
            self._listener.close()

    def stamp(self, event: Event) -> Event:
        match event:
            case events.Delta():
                self._words.note_delta(event)
            case events.Segment():
                delays = self._words.finish_segment(len(event.said))
                if self._listener.seemed_foreign(event.start or 0, event.end or 0):
                    warnings = dict.fromkeys([_FOREIGN, *event.warnings])
                    event = replace(event, warnings=tuple(warnings))
                return replace(event, resume=self._resume_point(), sound_delays=delays)
            case Flushed():
                self._words.finish_flush()
                return replace(event, resume=self._resume_point())
            case events.Heard() | Progress():
                return replace(event, resume=self._resume_point())
            case events.Correction(segment=number, second_look=False) | events.Refused(segment=number):
                if self._corrections and self._corrections[0].segment == number:
                    del self._corrections[0]
            case Done() if self._sound.has_half_a_sample:
                return Failed(InputError("invalid_audio", _HALF_A_SAMPLE))
        return event

    def _hear(self, portion: bytes) -> Steps[None]:
        self._keep_pace()
        recognized = yield from self._listener.hear(portion)
        self._give_out(recognized, "idle" if self._pauses_end else None)
        if (heard := self._listener.time) >= self._progress + PROGRESS_SECONDS:
            with self.sending:
                self._progress = heard - heard % PROGRESS_SECONDS
                self._note_place()
                self._downstream.emit(Progress(self._progress))

    def _flush(self, reason: Reason, answer: FlushKind | None = None) -> Steps[None]:
        recognized = yield from self._listener.flush()
        self._give_out(recognized, reason, OpenInput(ends=reason, answer=answer))

    def _keep_pace(self) -> None:
        sound, pacer = self._sound, self._pacer
        is_file = not self._is_live or (sound.arrivals.is_ahead and sound.seconds_queued > _BURST_SECONDS)
        self._downstream.prioritize(Priority.BATCH if is_file else Priority.LIVE)
        if self._is_spoken_now and pacer.adapt(sound.seconds_taken, sound.waited):
            self._listener.pace = pacer.pace
            seconds = max(round(sound.waited, 2), 0.01) if pacer.is_behind else 0
            self._downstream.emit(Behind(seconds, pacer.pace.step))

    @property
    def _is_spoken_now(self) -> bool:
        return self._is_live and not self._sound.arrivals.is_ahead

    def _give_out(
        self, recognized: list[Recognized], pause: Reason | None, last: OpenInput | None = None
    ) -> None:
        """All is noted before anything is sent, so that the point to resume from covers all of it."""
        if not (recognized or last):
            return
        emit = self._downstream.emit
        with self.sending:
            is_first = not (self._words.offset or self._words.words)
            inputs = self._inputs_of(recognized, pause)
            inputs += [last] if last and (last.answer or self._words.words) else []
            for each in inputs:
                self._words.add(each, self._arrival_of(each.end))
            self._note_place()
            # One `Heard` has all the words that came together in a language, unless speech was lost between.
            spoken = (x for x in recognized if isinstance(x, Transcribed | Unheard))
            for _, group in groupby(spoken, lambda x: isinstance(x, Transcribed) and x.language):
                run = list(group)
                if said := [x for x in run if isinstance(x, Transcribed)]:
                    emit(self._heard(said, is_first))
                    is_first = False
                for lost in (x for x in run if isinstance(x, Unheard)):
                    emit(lost)
            latest = [x for x in recognized if isinstance(x, Transcribed | events.Tail)][-1:]
            if self._wants_tail and latest and isinstance(tail := latest[0], events.Tail):
                self._tail = self._splitter.split(tail.text, attached=True)
                emit(events.Tail(tail.text.lstrip()) if is_first else tail)
            for each in inputs:
                self._pass_on(each)
        self._downstream.wake()

    def _heard(self, said: Sequence[Transcribed], is_first: bool) -> events.Heard:
        words = [
            HeardWord(*word, round(evidence.confidence, 3), self._arrival_of(word.end))
            for each in said
            for word, evidence in zip(each.words, each.evidence, strict=True)
        ]
        words[0] = replace(words[0], text=words[0].text.lstrip()) if is_first else words[0]
        self._tail = []
        text = "".join(word.text for word in words)
        language = self._hearing.languages[said[0].language] if self._is_detected else None
        return events.Heard(text, words[0].start, words[-1].end, tuple(words), source_language=language)

    def _inputs_of(self, recognized: list[Recognized], pause: Reason | None) -> list[OpenInput]:
        inputs: list[OpenInput] = []
        for event in recognized:
            if isinstance(event, Transcribed):
                if (language := self._hearing.languages[event.language]) != self._language:
                    self._language = language
                    inputs.append(OpenInput(ends="idle"))
                inputs += as_inputs(event.words, language, self._splitter)
            elif isinstance(event, Unheard):
                # As a segment, it reaches viewers and recorded talks, and can be corrected.
                cut: Reason | None = "idle" if self._pauses_end else None
                inputs += [
                    OpenInput(ends=cut),
                    OpenInput(UNHEARD, event.start, event.end, self._language, ends=cut),
                ]
            elif isinstance(event, Pause) and pause:
                # With its last word, if it can be: the model then knows the end.
                inputs.append((inputs.pop() if inputs else OpenInput())._replace(ends=pause))
        return inputs

    def _arrival_of(self, second: float) -> float | None:
        return self._sound.arrival_of(second) if self._is_spoken_now else None

    def _pass_on(self, each: OpenInput) -> None:
        word = (Attached(each.word) if each.is_attached else each.word) or None
        said, answer = timing.said(self._clock, each.start, each.end), _ANSWERS[each.answer]
        language = each.language if self._is_detected else None
        self._add(Item(perf_counter(), word, each.ends, said, answer=answer, language=language))

    def _add(self, item: Item) -> None:
        with self.sending:
            self.waiting.add([item])
            self.waiting.publish(self._place)

    def _note_place(self) -> None:
        """The recognizer's place can be asked for only between its inputs."""
        speech = self._listener.place()
        mark, skip = self._sound.replay_from(speech.start)
        self._place = ResumePoint(mark.message, clock=self._clock, sound=SoundPoint(skip, mark.half, speech))

    def _resume_point(self) -> ResumePoint:
        words, sound = self._words, self._place.sound or SoundPoint()
        sound = replace(
            sound,
            inputs=tuple(words.inputs),
            committed=tuple(words.committed),
            progress=self._progress,
            corrections=tuple(self._corrections),
        )
        return replace(self._place, segment=words.segment, offset=words.offset, sound=sound)
