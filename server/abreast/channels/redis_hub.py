"""Channels across replicas. Each has a sitting and a log, which a replica reads once however many watch."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from time import monotonic
from typing import Any, NoReturn

from pydantic import TypeAdapter
from redis.asyncio import Redis
from redis.exceptions import RedisError

from abreast.channels.events import Published, TalkDeleted
from abreast.channels.hub import Channels, SittingChange
from abreast.channels.room import LogEntry, Room
from abreast.channels.sitting import GRACE_SECONDS, Sitting, Ticket
from abreast.channels.timeline import Timeline
from abreast.errors import BusyError, InputError

_TIMEOUT_SECONDS = 5
_POLL_MS = 2000
_LOG_ENTRIES = 10_000
_REMEMBERED_SECONDS = 24 * 3600
"""For so long, a sitting keeps the ones before it from being resumed."""
_COUNTED_SECONDS = 6
_KEPT_SECONDS = 30
_LISTED = "abreast:listed"

_SITTING = TypeAdapter(Sitting)
_ENTRY: TypeAdapter[LogEntry] = TypeAdapter(LogEntry)

RawEntry = tuple[str, dict[str, str]]

logger = logging.getLogger(__name__)


class RedisChannels(Channels):
    def __init__(self, url: str) -> None:
        super().__init__()
        try:
            self.redis: Any = Redis.from_url(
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
        self._readers: dict[str, _LogReader] = {}
        self._kept: dict[str, asyncio.TimerHandle] = {}
        self._clock_offset = 0.0

    def now(self) -> float:
        """By Redis's clock, since the replicas' own may differ."""
        return monotonic() + self._clock_offset

    def set_clock(self, redis_time: tuple[int, int]) -> float:
        now = redis_time[0] + redis_time[1] / 1e6
        self._clock_offset = now - monotonic()
        return now

    async def sitting(self, name: str) -> Sitting | None:
        with _reaching_redis():
            stored, time = await self.redis.pipeline().get(_key(name, "sitting")).time().execute()
        self.set_clock(time)
        return _SITTING.validate_json(stored) if stored else None

    async def listed_sittings(self) -> list[tuple[Sitting, int]]:
        with _reaching_redis():
            now, commands = self.set_clock(await self.redis.time()), self.redis.pipeline()
            for name in sorted(await self.redis.zrangebyscore(_LISTED, f"({now}", "+inf")):
                commands.get(_key(name, "sitting")).hvals(_key(name, "audience"))
            answers = await commands.execute()
        return [
            (_SITTING.validate_json(stored), sum(_recent_count(each, now) for each in counts))
            for stored, counts in zip(answers[::2], answers[1::2], strict=True)
            if stored
        ]

    async def update(self, name: str, change: SittingChange) -> Sitting | None:
        key, log = _key(name, "sitting"), _key(name, "log")

        async def attempt(commands: Any) -> Sitting | None:
            stored, now = await commands.get(key), self.set_clock(await commands.time())
            latest = _SITTING.validate_json(stored) if stored else None
            if sitting := change(latest, now):
                commands.multi()
                if latest and latest.id != sitting.id:
                    commands.xtrim(log, 0, approximate=False)
                _add(commands, log, sitting).pexpireat(log, int(sitting.forgotten_at * 1000))
                commands.set(key, _SITTING.dump_json(sitting), ex=_REMEMBERED_SECONDS)
                commands.zadd(_LISTED, {name: sitting.listed_until})
                commands.zremrangebyscore(_LISTED, 0, now)
            return sitting

        with _reaching_redis():
            changed: Sitting | None = await self.redis.transaction(attempt, key, value_from_callable=True)
        return changed

    async def append(self, name: str, entry: Published | TalkDeleted) -> None:
        log = _key(name, "log")
        with _reaching_redis():
            _, lifetime = await _add(self.redis.pipeline(transaction=False), log, entry).ttl(log).execute()
            if lifetime < 0:  # The log had gone, and this has begun another.
                await self.redis.pexpire(log, int(GRACE_SECONDS * 1000))

    async def purge(self, name: str, is_doomed: Callable[[Published], bool]) -> None:
        log = _key(name, "log")
        with _reaching_redis():
            entries = {at: _ENTRY.validate_json(raw["entry"]) for at, raw in await self.redis.xrange(log)}
            if doomed := [at for at, x in entries.items() if isinstance(x, Published) and is_doomed(x)]:
                await self.redis.xdel(log, *doomed)

    async def close(self) -> None:
        for name in list(self._kept):
            self._stop_keeping(name)
        await self.redis.aclose()

    @asynccontextmanager
    async def _current_room(self, name: str) -> AsyncIterator[Room]:
        reader = self._readers[name] = self._readers.get(name) or _LogReader(self, name)
        reader.users += 1
        try:
            with _reaching_redis():
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    await reader.catch_up()
            yield reader.room
        finally:
            self._leave_room(name)

    async def timeline(self, name: str, ticket: Ticket, language: str | None) -> Timeline:
        """A player asks every few seconds, so the room is kept, or each request would read the whole log."""
        async with self._current_room(name) as room:
            if kept := self._kept.get(name):
                kept.cancel()
            if kept or room.sitting:
                self._readers[name].users += not kept
                self._kept[name] = asyncio.get_running_loop().call_later(
                    _KEPT_SECONDS, self._stop_keeping, name
                )
            return await super().timeline(name, ticket, language)

    def _stop_keeping(self, name: str) -> None:
        self._kept.pop(name).cancel()
        self._leave_room(name)

    def _leave_room(self, name: str) -> None:
        self._readers[name].users -= 1
        if not self._readers[name].users:
            self._readers.pop(name).close()


class _LogReader:
    def __init__(self, channels: RedisChannels, name: str) -> None:
        self.room, self.users = Room(name, channels.now), 0
        self._channels, self._name, self._id = channels, name, secrets.token_hex(8)
        self._position, self._caught_up_at, self._catching_up = "0-0", 0.0, asyncio.Lock()
        self._following: asyncio.Task[NoReturn] | None = None

    async def catch_up(self) -> None:
        """A sitting may just have ended on another replica. Viewers who arrive together share one read."""
        asked_at = monotonic()
        async with self._catching_up:
            if self._caught_up_at > asked_at:
                return
            began, commands = monotonic(), self._channels.redis.pipeline().time()
            commands.get(_key(self._name, "sitting")).xrange(_key(self._name, "log"), self._position)
            time, stored, entries = await commands.execute()
            self._channels.set_clock(time)
            if self._following:
                self._apply(entries)
            else:  # The log may have lost its beginning, and its accounts of the sitting are out of date.
                if stored:
                    self.room.apply(_SITTING.validate_json(stored))
                self._apply(entries, skips_sittings=True)
                self._following = asyncio.create_task(self._follow())
            self._caught_up_at = began

    def close(self) -> None:
        self.room.close()
        if self._following:
            self._following.cancel()

    async def _follow(self) -> NoReturn:
        while True:
            with suppress(BusyError), _reaching_redis():
                await self._read()
                continue
            await asyncio.sleep(1)

    async def _read(self) -> None:
        audience, commands = _key(self._name, "audience"), self._channels.redis.pipeline(transaction=False)
        count = f"{self.room.audience} {self._channels.now()}"
        commands.hset(audience, self._id, count).expire(audience, _COUNTED_SECONDS)
        *_, news = await commands.xread({_key(self._name, "log"): self._position}, block=_POLL_MS).execute()
        for _, entries in news:
            self._apply(entries)

    def _apply(self, entries: list[RawEntry], skips_sittings: bool = False) -> None:
        for position, fields in entries:
            if _order(position) > _order(self._position):  # Catching up and following may overlap.
                self._position, entry = position, _ENTRY.validate_json(fields["entry"])
                if not (skips_sittings and isinstance(entry, Sitting)):
                    self.room.apply(entry)


def _key(name: str, part: str) -> str:
    return f"abreast:{{{name}}}:{part}"


def _add(commands: Any, log: str, entry: LogEntry) -> Any:
    return commands.xadd(log, {"entry": _ENTRY.dump_json(entry)}, maxlen=_LOG_ENTRIES)


def _order(position: str) -> list[int]:
    return list(map(int, position.split("-")))


def _recent_count(report: str, now: float) -> int:
    """A replica that has died leaves its last report behind."""
    count, at = report.split()
    return int(count) if float(at) > now - _COUNTED_SECONDS else 0


@contextmanager
def _reaching_redis() -> Iterator[None]:
    try:
        yield
    except (RedisError, OSError) as error:
        logger.warning("Redis failed", extra={"fields": {"error": type(error).__name__}})
        raise BusyError("unavailable", "channels are unavailable: Redis does not answer") from None
