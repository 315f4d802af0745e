"""A speaker's hold on a channel."""

import asyncio
import hashlib
import secrets
from collections import deque
from collections.abc import Callable, Sequence
from time import perf_counter, time
from typing import NoReturn, Self, cast

from abreast.api.channels.hub import Channels, Speaker
from abreast.api.channels.room import Entry, Presence
from abreast.api.live.messages import Message, detected_field, timing_fields
from abreast.errors import InputError
from abreast.pipeline.events import Correction, Delta, Segment
from abreast_models.config import LanguagePair

RENEW_SECONDS = 5
_TIMED_DELTAS = 100


def public_name(talk: str) -> str:
    """What viewers know a stream by. `talk` itself would take the channel over."""
    return hashlib.sha256(talk.encode()).hexdigest()[:8]


class Publisher:
    def __init__(
        self,
        channels: Channels,
        name: str,
        talk: str,
        pairs: Sequence[LanguagePair],
        *,
        is_shared: bool = False,
        speaker: str | None = None,
        recording: str | None = None,
        owner: str = "",
    ) -> None:
        self._channels, self._name = channels, name
        self._holds_claim = self._has_ended = False
        self._speaker, self._public_talk = Speaker(talk, secrets.token_hex(8), is_shared), public_name(talk)
        languages = [pair.target for pair in pairs]
        self._about = Entry(
            source=pairs[0].source, languages=languages, shared=is_shared, recording=recording
        )
        self._presence = cast(Presence, {**self._about, "speaker": speaker, "owner": owner, "since": time()})
        self._latencies: deque[float] = deque(maxlen=_TIMED_DELTAS)

    async def __aenter__(self) -> Self:
        await self._claim()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.release()

    async def release(self) -> None:
        self._has_ended = True
        await self._let_go()

    async def publish(self, pair: LanguagePair, event: Delta | Segment | Correction) -> None:
        fields: Message = {"talk": self._public_talk, "language": pair.target}
        fields |= {"segment": event.segment, "text": event.text}
        if isinstance(event, Delta):
            self._latencies.append(perf_counter() - event.arrived_at)
            speaker = {"speaker": self._presence["speaker"]} if self._speaker.is_shared else {}
            await self._send({"type": "delta", "index": event.index, **fields, **speaker})
        elif isinstance(event, Correction):
            language = {"source_language": event.source_language}
            await self._send({"type": "correction", "source": event.source, **fields, **language})
        else:
            self._note_segment()
            fields |= {"source_language": pair.source} if self._speaker.is_shared else {}
            fields |= detected_field(event) | timing_fields(event)
            await self._send({"type": "segment", "source": event.source, **fields})

    async def clear(self) -> None:
        await self._send({"type": "clear"})

    async def keep_claim(self, is_frozen: Callable[[], bool] = lambda: False) -> NoReturn:
        """A claim that is not renewed lapses, so a replica that dies does not hold its channels.

        A speaker that is frozen gives the channel up, and has it back if it wakes before another comes.
        """
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            if is_frozen():
                await self._let_go()
            elif self._holds_claim:
                self._require(await self._channels.publish(self._name, self._speaker, self._presence))
            elif not self._has_ended:
                await self._claim()

    def _note_segment(self) -> None:
        self._presence["spoke_at"] = time()
        if ordered := sorted(self._latencies):
            self._presence["latency_ms"] = round(1000 * ordered[len(ordered) * 95 // 100], 1)

    async def _claim(self) -> None:
        self._require(await self._channels.claim(self._name, self._speaker, self._presence))
        self._holds_claim = True

    async def _let_go(self) -> None:
        if self._holds_claim:
            self._holds_claim = False
            await self._channels.release(self._name, self._speaker)

    async def _send(self, message: Message) -> None:
        if not self._holds_claim:
            await self._claim()
        self._require(
            await self._channels.publish(self._name, self._speaker, {**self._about, "message": message})
        )

    def _require(self, is_ours: bool) -> None:
        if not is_ours:
            unshared = ", who does not share it" if self._speaker.is_shared else ""
            raise InputError("channel_busy", f"the channel {self._name} has another speaker{unshared}")
