"""The voice of one stream: it follows the speaker's events, and adds its own."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from time import perf_counter

from abreast.pipeline.events import Correction, Delta, Done, Event, Flushed, Resumable, Segment
from abreast.pipeline.inputs.base import Input
from abreast.pipeline.resume import MOST_UNSAID_CHARACTERS, Resume, Unsaid
from abreast.speech.synthesis.script import LEAD, Script
from abreast.speech.synthesis.track import VoiceTrack
from abreast_models.tags import closest

_MOST_UNSAID_SEGMENTS = 100
_REPLAY_SECONDS = 0.5
"""A resumed voice waits so long, since the client's replay may correct what it is about to say."""


class StreamVoice:
    def __init__(self, track: VoiceTrack, languages: Sequence[str], resume: Resume, source: Input) -> None:
        self._track, self._language, self._source = track, languages[0], source
        self._is_finished = False
        self._committed = "".join(delta.text for delta in resume.deltas)
        """What the client has of the open segment. Its language is known only with its next event."""
        self._spoken = {each.segment: each.until for each in resume.point.unsaid}
        self._spoken |= {resume.spoken.segment: resume.spoken.until} if resume.spoken else {}
        first, now = resume.spoken.segment if resume.spoken else 0, perf_counter()
        with track.editing() as script:
            for segment, _, own_language, text in resume.point.unsaid:
                if text and segment >= first and closest(own_language, languages):
                    script.restore(("", segment), own_language, text, self._spoken[segment], now)
                    script.finish(("", segment), own_language, text, now)
                    script.plays_until = now + LEAD + _REPLAY_SECONDS

    def start(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._track.start(emit)

    def take(self, event: Event) -> Event | None:
        if isinstance(event, Done) and not self._is_finished:
            self._is_finished = True
            self._track.finish(lambda: self._emit(event))
            return None
        if isinstance(event, Delta | Correction | Resumable):
            with self._track.editing() as script:
                self._write(script, event)
                if isinstance(event, Resumable) and event.resume:
                    return replace(event, resume=replace(event.resume, unsaid=self._unsaid(script)))
        return event

    def close(self) -> None:
        self._track.close()

    def _write(self, script: Script, event: Event) -> None:
        script.has_ended, now = self._source.has_ended, perf_counter()
        if isinstance(event, Delta | Segment):
            key, self._language = ("", event.segment), event.language or self._language
            if self._committed:
                script.restore(key, self._language, self._committed, self._spoken.get(event.segment, 0), now)
                self._committed = ""
            (script.add if isinstance(event, Delta) else script.finish)(key, self._language, event.text, now)
        elif isinstance(event, Correction):
            script.correct(("", event.segment), event.text, event.second_look)
        elif isinstance(event, Flushed) and event.clears:
            script.withdraw(lambda _: True)

    def _unsaid(self, script: Script) -> tuple[Unsaid, ...]:
        """The newest segments that the voice has not finished, as many as a point may hold."""
        found, room = list[Unsaid](), MOST_UNSAID_CHARACTERS
        if self._committed and self._spoken:
            found.append(Unsaid(*max(self._spoken.items()), "", ""))
        for line in islice(reversed(script.lines.values()), _MOST_UNSAID_SEGMENTS):
            text = line.text if line.is_finished else ""
            if (room := room - len(text)) < 0:
                break
            found.append(Unsaid(line.key[1], line.spoken, line.language, text))
        return tuple(reversed(found))
