"""The codec of `/v1/realtime/translations`."""

import time
from base64 import b64encode
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import soxr

from abreast.api.dropin.openai_answers import RunningText, recognizer_named
from abreast.api.dropin.realtime.codec import RealtimeCodec, check_query, error_event, server_event, sound_of
from abreast.api.dropin.realtime.sessions import SAMPLE_RATE, TranslationSession
from abreast.api.live.commands import Command, EndStream, Frame, Ready, Reply, SendAudio
from abreast.api.live.json_codec import Message
from abreast.api.schemas import SocketOptions
from abreast.engine import Engine
from abreast.errors import EngineError, InputError
from abreast.pipeline.events import Delta, Done, Event, Heard, Unspoken, Voice
from abreast.pipeline.routes import Routes
from abreast.registry.waiting import Waiting
from abreast_models import tags

_OWN_OPTIONS = ("source", "k", "policy", "glossary", "recognizer", "voice")
"""Abreast's, for which the protocol has no field. They are given in the query."""
_NO_VOICE = "off"
_FRAME_MS = 200
"""`elapsed_ms` goes in steps of this."""
_BYTES_A_SECOND = 2 * SAMPLE_RATE
_PROMISED_SECONDS = 24 * 3600
"""Clients require an `expires_at`, although a session never expires."""


class TranslationCodec(RealtimeCodec[TranslationSession]):
    CLIENT_EVENTS = ("session.input_audio_buffer.append", "session.close")

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._source, self._target = RunningText(), RunningText()
        self._bytes = self._stream_start = self._elapsed_ms = 0
        self._has_heard = False

    def begin(self, query: Mapping[str, str], preset: Mapping[str, Any]) -> None:
        check_query(query, _OWN_OPTIONS)
        self._own = {name: query[name] for name in _OWN_OPTIONS if name in query}
        model = {"model": query["model"]} if "model" in query else {}
        self.session = TranslationSession().updated({**model, **preset})

    def describe(self) -> Message:
        expires_at = int(time.time()) + _PROMISED_SECONDS
        return {"id": self.id, "expires_at": expires_at, **self.session.model_dump()}

    def route(self, options: SocketOptions) -> Waiting[Routes]:
        return self._engine.route(options)

    def _options_of(self, session: TranslationSession) -> dict[str, object]:
        target, transcript = session.audio.output.language, session.audio.input.transcription
        options: dict[str, object] = {
            "source": tags.AUTO,
            "target": target,
            "model": None if session.model.startswith("gpt-") else session.model,
            "recognizer": recognizer_named(transcript.model) if transcript else None,
            "voice": None if self._lack_of_voice(target) else tags.AUTO,
            "audio": "pcm16",
            "sample_rate": SAMPLE_RATE,
            **self._own,
        }
        return options | {"voice": None} if options["voice"] == _NO_VOICE else options

    def _lack_of_voice(self, language: str) -> InputError | None:
        try:
            self._engine.voices.check(tags.AUTO, [language])
        except InputError as error:
            advice = f"only text will come. With voice={_NO_VOICE} in the URL, this error is not sent"
            return InputError(error.code, f"{error}; {advice}")
        return None

    def _read(self, event: Message) -> list[Command]:
        if event["type"] == "session.close":
            self.is_closed = True
            return [EndStream()]
        self._bytes += len(sound := sound_of(event))
        return [SendAudio(sound)]

    def _write(self, notice: Event | Reply) -> Iterator[Frame]:
        match notice:
            case Ready(options):
                self._has_heard = False
                if "voice" not in self._own and (problem := self._lack_of_voice(options.target)):
                    yield error_event(problem)
            case Heard(text, end=end):
                milliseconds = int((self._stream_start / _BYTES_A_SECOND + end) * 1000)
                self._elapsed_ms = milliseconds - milliseconds % _FRAME_MS
                if self.session.audio.input.transcription:
                    yield self._delta("input_transcript", self._source.add(text, not self._has_heard))
                self._has_heard = True
            case Delta(text=text, index=index):
                yield self._delta("output_transcript", self._target.add(text, not index))
            case Voice(audio=audio, sample_rate=rate) if audio:
                sound = soxr.resample(np.frombuffer(audio, "<i2"), rate, SAMPLE_RATE).tobytes()
                for start in range(0, len(sound), _BYTES_A_SECOND):  # Clients limit a message's size.
                    part = b64encode(sound[start : start + _BYTES_A_SECOND]).decode()
                    yield self._delta(
                        "output_audio", part, format="pcm16", sample_rate=SAMPLE_RATE, channels=1
                    )
            case Unspoken(reason="failed", message=message):
                yield error_event(EngineError(message))
            case Done():
                self._stream_start = self._bytes
                if self.is_closed:
                    yield server_event("session.closed")

    def _delta(self, kind: str, delta: str, **fields: object) -> Frame:
        return server_event(f"session.{kind}.delta", delta=delta, elapsed_ms=self._elapsed_ms, **fields)
