"""Simulated speakers, for measuring a running server from the outside."""

import asyncio
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from time import perf_counter

import numpy as np

from abreast_client import AbreastError, AsyncClient, AsyncStream, Delta, Error, Segment
from abreast_client.protocol import StreamOptions

_WARM_UP_SECONDS = 6.0
"""Speakers join over the first half of this, and its words are not counted."""
PATIENCE_SECONDS = 10.0
"""How long after the last word a translation is waited for."""


@dataclass
class Load:
    """What a number of speakers met."""

    speakers: int
    refused: int = 0
    latencies: list[float] = field(default_factory=list)
    """For each delta, the seconds since the word that allowed it was due. Infinite if it never came."""

    def milliseconds(self, percentile: float) -> float:
        if not self.latencies:
            return math.inf
        return 1000 * float(np.percentile(self.latencies, percentile, method="higher"))

    def is_carried(self, p95_ms: float) -> bool:
        return not self.refused and self.milliseconds(95) <= p95_ms


@dataclass(frozen=True)
class Crowd:
    """Speakers keep their pace whatever the server does, so that falling behind shows as latency."""

    sentences: Sequence[Sequence[str]]
    target: str
    options: StreamOptions
    seconds: float
    words_a_minute: float = 150

    async def speak(self, client: AsyncClient, speakers: int) -> Load:
        load, chance = Load(speakers), random.Random(0)
        warm_up = min(_WARM_UP_SECONDS, self.seconds)
        counted_from = perf_counter() + warm_up

        async def join(number: int, delay: float) -> None:
            await asyncio.sleep(delay)
            first = number * len(self.sentences) // speakers
            try:
                async with client.stream(self.target, **self.options | {"segment": "manual"}) as stream:
                    await self._talk(stream, islice(cycle(self.sentences), first, None), counted_from, load)
            except AbreastError as error:
                if error.retry_after is None:
                    raise
                load.refused += 1

        await asyncio.gather(*(join(number, chance.uniform(0, warm_up / 2)) for number in range(speakers)))
        return load

    async def _talk(
        self, stream: AsyncStream, sentences: Iterator[Sequence[str]], counted_from: float, load: Load
    ) -> None:
        started, until, interval = perf_counter(), counted_from + self.seconds, 60 / self.words_a_minute
        due = np.arange(started, until, interval).tolist()
        words = ((word, count == len(each)) for each in sentences for count, word in enumerate(each, 1))

        async def send() -> None:
            for moment, (word, is_last) in zip(due, words, strict=False):
                await asyncio.sleep(moment - perf_counter())
                await stream.send_words([word], final=is_last)
            await stream.end()

        sending, offset, answered = asyncio.create_task(send()), 0, 0
        try:
            async with asyncio.timeout(until + PATIENCE_SECONDS - started):
                async for event in stream:
                    if isinstance(event, Delta):
                        answered = min(offset + event.read, len(due))
                        # The last word is left out, since breaking off there is our doing.
                        if answered < len(due) and due[answered - 1] >= counted_from:
                            load.latencies.append(perf_counter() - due[answered - 1])
                    elif isinstance(event, Segment):
                        offset += len(event.source.split())
                    elif isinstance(event, Error):
                        raise AbreastError(event.code, event.message)
        except TimeoutError:
            load.latencies += [math.inf] * (len(due) - answered)
        finally:
            sending.cancel()
