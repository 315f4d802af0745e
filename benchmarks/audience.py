"""What a large audience adds to the delivery of a channel's captions. Run it on a quiet machine."""

import asyncio
import json
from contextlib import AsyncExitStack, closing
from time import perf_counter

import numpy as np
import typer
import uvloop
from websockets.asyncio.client import ClientConnection, connect

from abreast_client import AsyncClient, Delta, Segment
from abreast_models import DEFAULT_MODEL
from benchmarks.server import Server
from benchmarks.workload import Source, Workload

_WORD_SECONDS = 0.4


def main(
    source: Source, to: str = "de", model: str = DEFAULT_MODEL, viewers: int = 500, lines: int = 6
) -> None:
    """One speaker at 150 words a minute, first with one WebSocket viewer and then with many."""
    workload = Workload.read(source, to, 5).sample(lines)
    print("| Viewers | Deliveries | p50, ms | p95, ms |\n| --- | --- | --- | --- |")
    with closing(Server(model)) as server:
        for count in (1, viewers):
            delays = uvloop.run(_deliveries(server.url, workload, count))
            median, p95 = 1000 * np.percentile(delays, [50, 95])
            print(f"| {count} | {len(delays)} | {median:.0f} | {p95:.0f} |", flush=True)


async def _deliveries(url: str, workload: Workload, viewers: int) -> list[float]:
    """For each viewer and delta, the seconds since the word that allowed it was sent."""
    channel, sent_at = f"hall-{viewers}", []
    async with AsyncExitStack() as opened:
        address = f"ws{url.removeprefix('http')}/v1/channels/{channel}"
        sockets = [
            await opened.enter_async_context(connect(address, compression=None)) for _ in range(viewers)
        ]
        watching = asyncio.gather(*(_watch(socket, len(workload.sentences)) for socket in sockets))
        async with (
            AsyncClient(url) as client,
            client.stream(workload.target, segment="manual", channel=channel) as stream,
        ):
            for sentence in workload.sentences:
                for count, word in enumerate(sentence, 1):
                    await asyncio.sleep(_WORD_SECONDS)
                    sent_at.append(perf_counter())
                    await stream.send_words([word], final=count == len(sentence))
            await stream.end()
            allowed_at, offset = [], 0
            async for event in stream:
                if isinstance(event, Delta):
                    allowed_at.append(sent_at[offset + event.read - 1])
                elif isinstance(event, Segment):
                    offset += len(event.source.split())
        async with asyncio.timeout(30):
            arrivals = await watching
    return [came - sent for each in arrivals for came, sent in zip(each, allowed_at, strict=True)]


async def _watch(socket: ClientConnection, segments: int) -> list[float]:
    arrivals = []
    while segments:
        kind = json.loads(await socket.recv())["type"]
        if kind == "delta":
            arrivals.append(perf_counter())
        segments -= kind == "segment"
    return arrivals


if __name__ == "__main__":
    typer.run(main)
