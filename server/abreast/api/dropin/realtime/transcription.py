"""The codec of `/v1/realtime?intent=transcription`."""

import textwrap
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from abreast.api.dropin.openai_answers import RunningText, recognizer_named
from abreast.api.dropin.realtime.captions import CaptionRoutes
from abreast.api.dropin.realtime.codec import RealtimeCodec, check_query, new_id, server_event, sound_of
from abreast.api.dropin.realtime.g711 import as_pcm16
from abreast.api.dropin.realtime.sessions import TranscriptionSession
from abreast.api.dropin.realtime.turns import TurnFinder
from abreast.api.live.commands import Command, FlushStream, Frame, Reply, SendAudio
from abreast.api.live.json_codec import Message
from abreast.api.schemas import SocketOptions
from abreast.engine import Engine
from abreast.errors import InputError
from abreast.pipeline.events import Delta, Event, Flushed, Segment
from abreast.pipeline.routes import Routes
from abreast.registry.waiting import Waiting
from abreast_models import tags

_BUFFER, _TRANSCRIPT = "input_audio_buffer", "conversation.item.input_audio_transcription"
_HINT_CHARACTERS = 60


@dataclass
class Turn:
    """The sound between two commits, which the protocol calls an item."""

    start: float
    end: float = 0
    id: str = field(default_factory=lambda: new_id("item"))
    text: RunningText = field(default_factory=RunningText)
    deltas: list[str] = field(default_factory=list)
    languages: dict[str, None] = field(default_factory=dict)
    has_speech: bool = False
    is_cleared: bool = False


class TranscriptionCodec(RealtimeCodec[TranscriptionSession]):
    CLIENT_EVENTS = (f"{_BUFFER}.append", f"{_BUFFER}.commit", f"{_BUFFER}.clear")

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._turns = deque([Turn(0)])
        """The first gets the words that come, and the last the sound. Each but the last awaits a flush."""
        self._last_committed: str | None = None
        self._finder: TurnFinder | None = None
        self._seconds = 0.0

    def begin(self, query: Mapping[str, str], preset: Mapping[str, Any]) -> None:
        check_query(query, ("intent",))
        if query.get("intent", preset.get("type")) != "transcription":
            raise InputError(
                "invalid_option",
                "this server has no voice agent: give intent=transcription, or use /v1/realtime/translations",
            )
        self.session = TranscriptionSession().updated(preset)  # The query's model is only for gateways.

    def describe(self) -> Message:
        session = self.session.model_dump()
        if (kind := self.session.audio.input.format.type) != "audio/pcm":
            session["audio"]["input"]["format"] = {"type": kind}
        return {"id": self.id, "object": "realtime.transcription_session", **session}

    def route(self, options: SocketOptions) -> Waiting[Routes]:
        return CaptionRoutes(self._engine, options).lease()

    def _options_of(self, session: TranscriptionSession) -> dict[str, object]:
        recognition = session.audio.input.transcription
        named, prompt = recognition.named_languages, textwrap.wrap(recognition.prompt or "", _HINT_CHARACTERS)
        return {
            "source": ",".join(named) or tags.AUTO,
            "target": named[0] if named else tags.ENGLISH,
            "recognizer": recognizer_named(recognition.model),
            "glossary": dict.fromkeys([*(recognition.keywords or ()), *filter(str.strip, prompt)]),
            "segment": "manual",
            "audio": "pcm16",
            "sample_rate": session.audio.input.format.sample_rate,
        }

    def _adopt(self, session: TranscriptionSession) -> None:
        old, new = self.session.audio.input, session.audio.input
        if old.format != new.format or not new.turn_detection:
            self._finder = None
        super()._adopt(session)

    def _read(self, event: Message) -> list[Command]:
        if event["type"] == f"{_BUFFER}.append":
            return list(self._append(as_pcm16(sound_of(event), self.session.audio.input.format.type)))
        if event["type"] == f"{_BUFFER}.clear":
            self._turns[-1].is_cleared = True
            self._answer(f"{_BUFFER}.cleared")
            return [self._end_turn(self._seconds)]
        if self._seconds <= self._turns[-1].start:
            raise InputError("input_audio_buffer_commit_empty", "no sound has come since the last commit")
        return [self._commit(self._seconds)]

    def _append(self, pcm: bytes) -> Iterator[Command]:
        settings, start, sent = self.session.audio.input, self._seconds, 0
        bytes_a_second = 2 * (rate := settings.format.sample_rate)
        self._seconds += len(pcm) / bytes_a_second
        if settings.turn_detection:
            self._finder = self._finder or TurnFinder(rate, start)
            for is_start, time in self._finder.hear(pcm, settings.turn_detection):
                turn = self._turns[-1]
                # The recognizer may find words that were too faint for the threshold.
                if not turn.has_speech and (is_start or turn.deltas):
                    turn.has_speech = True
                    turn.start = max(time, turn.start) if is_start else turn.start
                    self._answer(f"{_BUFFER}.speech_started", item_id=turn.id, audio_start_ms=_ms(turn.start))
                if turn.has_speech and not is_start:
                    cut = round((time - start) * bytes_a_second)
                    yield SendAudio(pcm[sent:cut])
                    sent = cut
                    self._answer(f"{_BUFFER}.speech_stopped", item_id=turn.id, audio_end_ms=_ms(time))
                    yield self._commit(time)
        yield SendAudio(pcm[sent:])

    def _commit(self, time: float) -> FlushStream:
        previous, self._last_committed = self._last_committed, (own := self._turns[-1].id)
        self._answer(f"{_BUFFER}.committed", item_id=own, previous_item_id=previous)
        item = {
            "id": own,
            "object": "realtime.item",
            "type": "message",
            "status": "completed",
            "role": "user",
        }
        content = [{"type": "input_audio", "transcript": None}]
        for stage in ("added", "done"):
            self._answer(
                f"conversation.item.{stage}", item=item | {"content": content}, previous_item_id=previous
            )
        return self._end_turn(time)

    def _end_turn(self, time: float) -> FlushStream:
        self._turns[-1].end = time
        self._turns.append(Turn(time))
        return FlushStream()

    def _answer(self, kind: str, **fields: object) -> None:
        self._answers.append(server_event(kind, **fields))

    def _write(self, notice: Event | Reply) -> Iterator[Frame]:
        turn = self._turns.popleft() if isinstance(notice, Flushed) else self._turns[0]
        if turn.is_cleared:
            return
        match notice:
            case Delta(text=text, index=index):
                turn.deltas.append(delta := turn.text.add(text, not index))
                yield server_event(f"{_TRANSCRIPT}.delta", item_id=turn.id, content_index=0, delta=delta)
            case Segment(source_language=str(language)):
                turn.languages[tags.base_language(language)] = None
            case Flushed():
                yield server_event(
                    f"{_TRANSCRIPT}.completed",
                    item_id=turn.id,
                    content_index=0,
                    transcript="".join(turn.deltas),
                    languages=[{"code": code} for code in turn.languages],
                    usage={"type": "duration", "seconds": round(turn.end - turn.start, 3)},
                )


def _ms(seconds: float) -> int:
    return round(seconds * 1000)
