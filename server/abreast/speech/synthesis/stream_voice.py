"""The voice of one stream: it follows the speaker's events, and adds its own."""

from collections.abc import Callable
from time import perf_counter

from abreast.pipeline.events import Correction, Delta, Done, Event, Flushed, Segment
from abreast.pipeline.inputs.base import Input
from abreast.pipeline.resume import Resume
from abreast.speech.synthesis.track import VoiceTrack


class StreamVoice:
    def __init__(self, track: VoiceTrack, language: str, resume: Resume, source: Input) -> None:
        self._track, self._language, self._source = track, language, source
        self._is_finished = False
        self._committed = "".join(delta.text for delta in resume.deltas)

    def start(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._track.start(emit)

    def take(self, event: Event) -> Event | None:
        if isinstance(event, Done) and not self._is_finished:
            self._is_finished = True
            self._track.finish(lambda: self._emit(event))
            return None
        if isinstance(event, Delta | Segment | Correction | Flushed):
            self._follow(event)
        return event

    def close(self) -> None:
        self._track.close()

    def _follow(self, event: Delta | Segment | Correction | Flushed) -> None:
        with self._track.editing() as script:
            script.has_ended = self._source.has_ended
            if isinstance(event, Delta | Segment):
                self._language = event.language or self._language
            if isinstance(event, Delta | Segment) and self._committed:
                script.add(("", event.segment), self._language, self._committed, perf_counter())
                script.lines["", event.segment].spoken, self._committed = len(self._committed), ""
            match event:
                case Delta(segment, text):
                    script.add(("", segment), self._language, text, perf_counter())
                case Segment(segment, text=text):
                    script.finish(("", segment), self._language, text, perf_counter())
                case Correction(segment, text=text):
                    script.correct(("", segment), text, event.second_look)
                case Flushed(clears=True):
                    script.withdraw(lambda _: True)
