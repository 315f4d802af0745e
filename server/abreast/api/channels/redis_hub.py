"""Channels across replicas. Each is a Redis stream, which a replica reads once however many watch."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import RedisError

from abreast.api.channels.hub import Channels, Speaker
from abreast.api.channels.publisher import RENEW_SECONDS
from abreast.api.channels.room import Entry, Room
from abreast.errors import BusyError, InputError

_TIMEOUT_SECONDS = 5
_POLL_MS = 2000
_KEPT_ENTRIES = 5000
_KEPT_SECONDS = 24 * 3600

# One atomic step: if the speaker may, set or drop its claim, and append the entry.
# KEYS: claim, stream. ARGV: how a claim that allows this begins, the new claim or "", the entry or "".
_WRITE = f"""
local holder = redis.call('GET', KEYS[1])
if holder and holder:sub(1, #ARGV[1]) ~= ARGV[1] then return 0 end
if ARGV[2] == '' then redis.call('DEL', KEYS[1])
else redis.call('SET', KEYS[1], ARGV[2], 'EX', {3 * RENEW_SECONDS}) end
if ARGV[3] ~= '' then redis.call('XADD', KEYS[2], 'MAXLEN', '~', {_KEPT_ENTRIES}, '*', 'entry', ARGV[3]) end
redis.call('EXPIRE', KEYS[2], {_KEPT_SECONDS})
return 1
"""

logger = logging.getLogger(__name__)


class RedisChannels(Channels):
    def __init__(self, max_viewers: int, url: str) -> None:
        super().__init__(max_viewers)
        try:
            self._redis: Any = Redis.from_url(
                url,
                protocol=2,
                decode_responses=True,
                max_connections=2**31,  # One for each channel that is watched, and for each write under way.
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
            )
        except ValueError:
            raise InputError(
                "invalid_option", "redis_url must be a redis://, rediss:// or unix:// URL"
            ) from None
        self._script = self._redis.register_script(_WRITE)
        self._readers: dict[str, _Reader] = {}

    async def claim(self, name: str, speaker: Speaker, entry: Entry) -> bool:
        return await self._write(name, f"{speaker.talk} ", " ".join(speaker), json.dumps(entry))

    async def publish(self, name: str, speaker: Speaker, entry: Entry | None) -> bool:
        return await self._write(
            name, " ".join(speaker), " ".join(speaker), json.dumps(entry) if entry else ""
        )

    async def release(self, name: str, speaker: Speaker) -> None:
        with suppress(BusyError):  # The claim will lapse.
            await self._write(name, " ".join(speaker), "", "null")  # The entry only wakes the readers.

    async def close(self) -> None:
        await self._redis.aclose()

    @asynccontextmanager
    async def _attend(self, name: str) -> AsyncIterator[Room]:
        reader = self._readers[name] = self._readers.get(name) or _Reader(self._redis, name)
        reader.attendees += 1
        try:
            try:
                await asyncio.wait_for(reader.has_history.wait(), _TIMEOUT_SECONDS)
            except TimeoutError:
                raise _unavailable() from None
            yield reader.room
        finally:
            reader.attendees -= 1
            if not reader.attendees:
                self._readers.pop(name).task.cancel()

    async def _write(self, name: str, *arguments: str) -> bool:
        try:
            return bool(await self._script(_keys(name), arguments))
        except (RedisError, OSError) as error:
            _log(error)
            raise _unavailable() from None


class _Reader:
    def __init__(self, redis: Any, name: str) -> None:
        self.room, self.has_history, self.attendees = Room(name), asyncio.Event(), 0
        self._redis, (self._claim, self._stream), self._last_seen = redis, _keys(name), "0"
        self.task = asyncio.create_task(self._follow())

    async def _follow(self) -> None:
        while self.attendees:
            try:
                await self._read()
            except (RedisError, OSError) as error:
                _log(error)
                await asyncio.sleep(1)

    async def _read(self) -> None:
        commands = self._redis.pipeline(transaction=False)
        commands.xread({self._stream: self._last_seen}, block=_POLL_MS if self.has_history.is_set() else None)
        news, is_claimed = await commands.exists(self._claim).execute()
        for _, entries in news:
            for self._last_seen, fields in entries:
                if entry := json.loads(fields["entry"]):
                    self.room.take(entry)
        self.room.describe(live=bool(is_claimed))
        self.has_history.set()


def _keys(name: str) -> tuple[str, str]:
    return f"abreast:{{{name}}}:speaker", f"abreast:{{{name}}}:captions"


def _unavailable() -> BusyError:
    return BusyError("unavailable", "channels are unavailable: Redis does not answer")


def _log(error: Exception) -> None:
    logger.warning("Redis failed", extra={"fields": {"error": type(error).__name__}})
