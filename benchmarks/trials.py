"""Failure, endurance and overload, on loopback. Each trial stops by itself, and says whether it held."""

import asyncio
import json
import math
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, redirect_stdout
from enum import StrEnum
from itertools import chain, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

import typer
from websockets.asyncio.client import connect

from abreast.cli.load import Crowd
from abreast_client import AsyncClient, Client, Delta, Segment
from abreast_models import DEFAULT_MODEL
from benchmarks import isolation
from benchmarks.capacity import measure
from benchmarks.cluster import haproxy
from benchmarks.feed import trial as feed_trial
from benchmarks.server import Server
from benchmarks.workload import Source, Workload

_STREAMS = 20
_KILLS = 10


class Trial(StrEnum):
    FAILOVER = "failover"
    CRASH = "crash"
    ENDURANCE = "endurance"
    FEED = "feed"
    OVERLOAD = "overload"
    BATCH = "batch"
    ISOLATION = "isolation"


class Outcome(NamedTuple):
    held: bool
    figures: str


def main(
    source: Source,
    trial: Annotated[list[Trial] | None, typer.Option(help="By default, all.")] = None,
    to: str = "de",
    model: str = DEFAULT_MODEL,
    carried: Annotated[
        int | None,
        typer.Option(help="What `benchmarks.capacity` found. By default, the server's own estimate."),
    ] = None,
    size: Annotated[
        float,
        typer.Option(
            min=0.01, help="Scales the kills, the endurance's words and drops, and the loads' time."
        ),
    ] = 1,
) -> None:
    """Print a Markdown table, and exit with 1 if a trial fails. The last three need a quiet machine."""
    workload = Workload.read(source, to, 5)
    trials: dict[Trial, Callable[[], Outcome]] = {
        Trial.FAILOVER: lambda: failover(model, workload, math.ceil(_KILLS * size)),
        Trial.CRASH: lambda: crashes(model, workload, math.ceil(_KILLS * size)),
        Trial.ENDURANCE: lambda: endurance(model, workload, round(100_000 * size), round(5000 * size)),
        Trial.FEED: lambda: broken_feed(model),
        Trial.OVERLOAD: lambda: overload(model, _crowd(workload, size), carried),
        Trial.BATCH: lambda: batch_beside_live(model, _crowd(workload, size)),
        Trial.ISOLATION: lambda: isolated(model, workload),
    }
    print("| Trial | Held | Figures |\n| --- | --- | --- |")
    outcomes = []
    for name in trial or trials:
        outcomes.append(outcome := trials[name]())
        print(f"| {name} | {'yes' if outcome.held else 'NO'} | {outcome.figures} |", flush=True)
    raise typer.Exit(not all(outcome.held for outcome in outcomes))


def failover(model: str, workload: Workload, kills: int) -> Outcome:
    """Speakers talk through HAProxy for as long as replicas are being killed and restarted."""
    options = ("--drain-seconds", "2")
    with ExitStack() as running:
        replicas = [Server(model, 1, options) for _ in range(2)]
        for index in range(len(replicas)):
            running.callback(lambda index: replicas[index].close(), index)
        log = Path(running.enter_context(TemporaryDirectory())) / "haproxy.log"
        url = running.enter_context(haproxy([replica.url for replica in replicas], log=log))

        def disturb() -> None:
            for turn in range(kills + len(replicas)):
                time.sleep(3)
                replica = replicas[turn % 2]
                replica.close(kill=turn < kills)
                replicas[turn % 2] = Server(model, 1, options, replica.port)

        return _speak_through(disturb, url, workload, kills)


def crashes(model: str, workload: Workload, kills: int) -> Outcome:
    """The same with one server, whose processes are killed in turn."""
    with closing(Server(model, 2, ("--processes", "2"))) as server:

        def disturb() -> None:
            for _ in range(kills):
                time.sleep(3)
                min(server.children, key=lambda each: each.create_time()).kill()
                time.sleep(0.5)
                while server.metric("speaker_capacity") < capacity:
                    time.sleep(0.5)

        capacity = server.metric("speaker_capacity")
        return _speak_through(disturb, server.url, workload, kills)


def _speak_through(disturb: Callable[[], None], url: str, workload: Workload, kills: int) -> Outcome:
    with ThreadPoolExecutor() as pool:
        disturbing = pool.submit(disturb)
        scripts = [cycle(chain.from_iterable(hand)) for hand in workload.deal(_STREAMS)]
        spoken: list[list[str]] = [[] for _ in scripts]

        async def speak_all(paced: bool) -> Sequence[tuple[list[object], int]]:
            async with AsyncClient(url) as client:
                return await asyncio.gather(*(speak(client, each, paced) for each in range(_STREAMS)))

        async def speak(client: AsyncClient, number: int, paced: bool) -> tuple[list[object], int]:
            async with client.stream(workload.target, idle_flush_ms=0) as stream:
                await stream.send_words(spoken[number])
                while paced and not disturbing.done():
                    spoken[number].append(word := next(scripts[number]))
                    await stream.send_words([word])
                    await asyncio.sleep(0.4)
                await stream.end()
                events = [(e.segment, e.text, e.read) if isinstance(e, Delta) else e async for e in stream]
                return list(events), stream.resumes

        disturbed = asyncio.run(speak_all(paced=True))
        disturbing.result()
        undisturbed = asyncio.run(speak_all(paced=False))
    equal = sum(a == b for (a, _), (b, _) in zip(disturbed, undisturbed, strict=True))
    resumes, words = sum(count for _, count in disturbed), sum(map(len, spoken))
    return Outcome(
        equal == _STREAMS and resumes >= kills,
        f"{equal} of {_STREAMS} transcripts equal, {words} words, {resumes} resumes",
    )


def endurance(model: str, workload: Workload, words: int, drops: int) -> Outcome:
    """A tenth of each is the warm-up.

    Growth leaves out the mapped weights, of which each new word brings in another page or two.
    """
    script = cycle(chain.from_iterable(workload.sentences))

    async def long_stream(server: Server) -> float:
        async with (
            AsyncClient(server.url) as client,
            client.stream(workload.target, idle_flush_ms=0) as stream,
        ):

            async def send() -> None:
                for word in islice(script, words):
                    await stream.send_words([word])
                await stream.end()

            sending, done, warm = asyncio.create_task(send()), 0, None
            async for event in stream:
                if isinstance(event, Segment):
                    done += len(event.source.split())
                    warm = warm or (_growth_from_now(server) if done > words / 10 else None)
            await sending
        if done != words or not warm:
            raise RuntimeError(f"{words} words were sent but {done} translated")
        return warm()

    async def drop(url: str, count: int) -> None:
        async def caller() -> None:
            for _ in range(count // _STREAMS):
                socket = await connect(f"ws{url.removeprefix('http')}/v1/stream?target={workload.target}&k=2")
                await socket.send(json.dumps({"type": "words", "words": list(islice(script, 6))}))
                while json.loads(await socket.recv())["type"] != "delta":
                    pass
                socket.transport.abort()

        await asyncio.gather(*(caller() for _ in range(_STREAMS)))

    with closing(Server(model)) as server:
        over_stream = asyncio.run(long_stream(server))
        asyncio.run(drop(server.url, drops // 10))
        over_drops = _growth_from_now(server)
        asyncio.run(drop(server.url, drops))
        time.sleep(1)
        left = sum(map(server.metric, ("cache_pages", "open_streams", "speakers", "queued_words")))
        growths = (over_stream, over_drops())
    return Outcome(
        max(growths) <= 0.1 and not left,
        f"own memory {growths[0]:+.1%} over {words} words and {growths[1]:+.1%} over {drops} drops; "
        f"state left: {left:g}",
    )


def _growth_from_now(server: Server) -> Callable[[], float]:
    """Of the server's own memory, as a share of all that is resident now."""
    own, resident = server.own_bytes, server.resident_bytes
    return lambda: (server.own_bytes - own) / resident


def broken_feed(model: str) -> Outcome:
    """Memory is compared between the first break and the end."""
    found = feed_trial.run(model)
    growths = [each[-1] / each[0] - 1 for each in (found.command_bytes, found.server_bytes)]
    is_whole = found.sent == found.written == found.recorded
    memory = [
        " ".join(f"{size / 1e6:.0f}" for size in each) for each in (found.command_bytes, found.server_bytes)
    ]
    return Outcome(
        is_whole and found.worst_error <= 1 and max(growths) <= 0.1 and found.status == 0,
        f"{len(found.sent)} words arrived, {len(found.written)} written and {len(found.recorded)} recorded, "
        f"{'all' if is_whole else 'NOT all'} equal; worst cue {found.worst_error:.2f} s off; "
        f"MB of the command: {memory[0]}; of the server: {memory[1]}",
    )


def overload(model: str, crowd: Crowd, carried: int | None) -> Outcome:
    with closing(Server(model, limited=True)) as server:
        offered = 2 * (carried or int(server.metric("speaker_capacity")))
        load = measure(crowd, server.url, offered)
    return Outcome(
        load.refused > 0 and load.milliseconds(95) <= 500,
        f"{offered} offered, {load.refused} refused, p95 {load.milliseconds(95):.0f} ms",
    )


def batch_beside_live(model: str, crowd: Crowd, sentences: int = 10_000) -> Outcome:
    texts = [" ".join(words) for words in islice(cycle(crowd.sentences), sentences)]
    with ThreadPoolExecutor() as pool, closing(Server(model, options=("--drain-seconds", "0"))) as server:
        alone = measure(crowd, server.url, _STREAMS).milliseconds(95)
        job = pool.submit(Client(server.url).translate, texts, crowd.target)
        time.sleep(1)
        waiting, started = server.metric("queued_words"), time.perf_counter()
        beside = measure(crowd, server.url, _STREAMS).milliseconds(95)
        pace = (waiting - server.metric("queued_words")) / (time.perf_counter() - started)
        outlasted = not job.done()  # Closing the server then cancels it.
    return Outcome(
        beside <= 2 * alone and pace > 0 and outlasted,
        f"live p95 {alone:.0f} ms alone and {beside:.0f} ms beside the job, which ran at {pace:.0f} words/s",
    )


def isolated(model: str, workload: Workload) -> Outcome:
    with redirect_stdout(sys.stderr):  # It prints a table of its own.
        harms = isolation.report(model, workload)
    held = sum(each.is_acceptable for each in harms)
    return Outcome(held == len(harms), f"{held} of {len(harms)} loads did no more harm than they may")


def _crowd(workload: Workload, size: float) -> Crowd:
    return Crowd(workload.sentences, workload.target, {"k": workload.k}, seconds=30 * size)


if __name__ == "__main__":
    typer.run(main)
