"""What one client's heavy but legal input does to everyone else. Run it on a quiet machine."""

import asyncio
import json
import multiprocessing
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, cycle, islice
from typing import Annotated, NamedTuple
from urllib.parse import urlencode

import httpx
import typer
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from abreast.cli.load import Crowd
from abreast_client import Client, Segment
from abreast_models import DEFAULT_MODEL
from benchmarks.capacity import measure
from benchmarks.machine import processor
from benchmarks.server import Server
from benchmarks.workload import Source, Workload

_SPEAKERS = 10
_MEGABYTE = 1_000_000
_PATIENCE_SECONDS = 5
_SENTENCE = "The house is small, but the garden is large."
_PAUSE_SECONDS = 0.5

Abuse = Callable[[str, Workload], Awaitable[object]]
"""It goes on until its process is killed, which is how it hangs up."""


async def _post_again_and_again(url: str, body: str, kind: str = "json", clients: int = 1) -> None:
    """It hangs up on a request after 4 s, so that reading them is measured as well as translating."""
    content, headers = body.encode(), {"Content-Type": f"application/{kind}"}

    async def post(http: httpx.AsyncClient) -> None:
        while True:
            with suppress(httpx.TimeoutException):
                if (await http.post(url, content=content, headers=headers)).status_code not in (200, 503):
                    raise RuntimeError("the load was refused as illegal")

    async with httpx.AsyncClient(timeout=4) as http:
        await asyncio.gather(*(post(http) for _ in range(clients)))


async def _send_again_and_again(url: str, work: Workload, query: str, *messages: object) -> None:
    async def read(socket: ClientConnection) -> None:
        async for frame in socket:
            if '"type":"error"' in str(frame[:20]):
                raise RuntimeError(frame)

    async def write(socket: ClientConnection) -> None:
        for frame in cycle(map(json.dumps, messages)):
            await socket.send(frame)
            await asyncio.sleep(0.01)

    async with _connect(url, work, query) as socket:
        await asyncio.gather(read(socket), write(socket))


def _connect(url: str, work: Workload, query: str = "") -> connect:
    address = f"ws{url.removeprefix('http')}/v1/stream?target={work.target}&{query}"
    return connect(address, max_size=None, ping_interval=None)


def _text(work: Workload, size: int) -> str:
    """In ASCII and without quotes, so that it is no longer as JSON."""
    words = (word for word in chain.from_iterable(work.sentences) if word.isascii() and '"' not in word)
    return " ".join(islice(cycle(words), size // 4))[:size]


def _request(work: Workload, texts: Sequence[str], **options: object) -> str:
    return json.dumps({"text": texts, "target": work.target, **options})


async def _beams(url: str, work: Workload) -> None:
    texts = [" ".join(words) for words in islice(cycle(work.sentences), 2000)]
    async with httpx.AsyncClient(timeout=None) as http:
        body = json.loads(_request(work, texts, beam=16, backward_weight=1))
        (await http.post(f"{url}/v1/translate", json=body)).raise_for_status()


async def _numbers_on_a_stream(url: str, work: Workload) -> None:
    await _send_again_and_again(url, work, "", {"type": "text", "text": "1 " * (_MEGABYTE // 2)})


async def _numbers_in_a_request(url: str, work: Workload) -> None:
    await _post_again_and_again(f"{url}/v1/translate", _request(work, ["1 " * _MEGABYTE]))


async def _bodies(url: str, work: Workload) -> None:
    await _post_again_and_again(
        f"{url}/v1/translate", _request(work, [_text(work, 8 * _MEGABYTE)]), clients=3
    )


async def _partials(url: str, work: Workload) -> None:
    text = _text(work, _MEGABYTE)
    partials = ({"type": "partial", "text": each} for each in (text, text, text[500:], text[500:]))
    await _send_again_and_again(url, work, "stable_partials=2", *partials)


async def _messages(url: str, work: Workload) -> None:
    await _send_again_and_again(url, work, "", {"type": "text", "text": _text(work, _MEGABYTE)})


async def _forms(url: str, work: Workload) -> None:
    form = urlencode({"target_lang": work.target, "text": _text(work, 7 * _MEGABYTE)})
    await _post_again_and_again(f"{url}/v2/translate", form, "x-www-form-urlencoded")


async def _glossaries(url: str, work: Workload) -> None:
    text = _text(work, _MEGABYTE)
    terms = {f"{at} {text[at : at + 190]}": text[at : at + 200] for at in range(0, _MEGABYTE, 200)}
    await _post_again_and_again(f"{url}/v1/translate", _request(work, ["Hello."], glossary=terms))


async def _silence(url: str, work: Workload) -> None:
    async def keep_silent() -> None:
        while True:
            with suppress(ConnectionClosed):
                async with _connect(url, work) as socket:
                    await socket.wait_closed()
            await asyncio.sleep(2)

    await asyncio.gather(*(keep_silent() for _ in range(400)))


LOADS: dict[str, tuple[str, Abuse]] = {
    "beams": ("2,000 sentences with `beam=16` and `backward_weight=1`", _beams),
    "numbers": ('1 MB messages of "1 " repeated', _numbers_on_a_stream),
    "rest-numbers": ("2 MB requests of the same", _numbers_in_a_request),
    "bodies": ("Three 8 MB bodies at once", _bodies),
    "partials": ("1 MB partials with `stable_partials=2`", _partials),
    "messages": ("1 MB `text` messages", _messages),
    "forms": ("7.5 MB forms", _forms),
    "glossaries": ("Glossaries of 5,000 long terms", _glossaries),
    "silence": ("400 streams that stay silent", _silence),
}


class Harm(NamedTuple):
    p95_ratio: float
    worst_ms: float
    refused: int
    sentence_seconds: float
    """The worst wait for a sentence that is sent all at once on another stream."""
    request_seconds: float
    """The same over HTTP."""
    freeing_seconds: float
    memory_growth: float

    @property
    def is_acceptable(self) -> bool:
        is_live = self.p95_ratio <= 2 and max(self.worst_ms / 1000, self.sentence_seconds) < 0.3
        return is_live and not self.refused and self.freeing_seconds <= 1 and self.memory_growth <= 0.2


def main(
    source: Source,
    load: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(LOADS)}. By default, all.")] = None,
    to: str = "de",
    model: str = DEFAULT_MODEL,
    seconds: Annotated[float, typer.Option(help="How long the speakers are measured under each.")] = 15,
) -> None:
    """Print a Markdown table, and exit with 1 if a load did more harm than it may."""
    if unknown := set(load or ()) - set(LOADS):
        raise typer.BadParameter(f"there is no load {min(unknown)!r}")
    raise typer.Exit(
        not all(each.is_acceptable for each in report(model, Workload.read(source, to, 5), load, seconds))
    )


def report(model: str, work: Workload, loads: Sequence[str] | None = None, seconds: float = 15) -> list[Harm]:
    crowd, harms = Crowd(work.sentences, work.target, {"k": work.k}, seconds), []
    waits = "Worst word, ms | Refused | Worst sentence, s | Worst request, s"
    print(f"| One client sends | p95 | {waits} | Freed in, s | Memory | Held |")
    print("| --- " * 9 + "|")
    with _warm_server(model, work, crowd) as server:
        alone = measure(crowd, server.url, _SPEAKERS).milliseconds(95)
    for name in loads or LOADS:
        with _warm_server(
            model, work, crowd
        ) as server:  # A new one, or it would have the last load's memory.
            harms.append(harm := _suffer(server, name, work, crowd, alone))
        figures = "{:.2f} | {:.0f} | {} | {:.2f} | {:.2f} | {:.1f} | {:+.0%}".format(*harm)
        print(f"| {LOADS[name][0]} | {figures} | {'yes' if harm.is_acceptable else 'NO'} |", flush=True)
    print(f"\nAlone, {_SPEAKERS} speakers' p95 was {alone:.0f} ms, on {processor()}.")
    return harms


@contextmanager
def _warm_server(model: str, work: Workload, crowd: Crowd) -> Iterator[Server]:
    with closing(Server(model, options=("--drain-seconds", "0"), limited=True)) as server:
        _worst_waits(server, work, 0)
        measure(replace(crowd, seconds=2), server.url, _SPEAKERS)
        yield server


def _suffer(server: Server, name: str, work: Workload, crowd: Crowd, alone: float) -> Harm:
    memory = server.resident_bytes
    abuser = multiprocessing.Process(target=_abuse, args=(name, server.url, work), daemon=True)
    abuser.start()
    try:
        with ThreadPoolExecutor() as pool:
            time.sleep(0.5)
            waits = pool.submit(_worst_waits, server, work, crowd.seconds)
            heard = measure(crowd, server.url, _SPEAKERS)
        if not abuser.is_alive():
            raise SystemExit(f"the load {name} stopped early")
    finally:
        abuser.kill()
        abuser.join()
    freeing = _seconds_until(partial(_is_at_rest, server))
    _seconds_until(lambda: server.resident_bytes <= 1.05 * memory)
    growth = server.resident_bytes / memory - 1
    p95, worst = heard.milliseconds(95), heard.milliseconds(100)
    return Harm(p95 / alone, worst, heard.refused, *waits.result(), freeing, growth)


def _abuse(name: str, url: str, work: Workload) -> None:
    async def run() -> None:
        await LOADS[name][1](url, work)

    asyncio.run(run())


def _worst_waits(server: Server, work: Workload, seconds: float) -> tuple[float, float]:
    """For one sentence, on a stream and in a request by turns."""
    live, requested, until = list[float](), list[float](), time.perf_counter() + seconds
    with Client(server.url) as client, client.stream(work.target, k=work.k) as stream:
        while not live or time.perf_counter() < until:
            started = time.perf_counter()
            stream.send_words(_SENTENCE.split(), final=True)
            next(event for event in stream if isinstance(event, Segment))
            live.append(time.perf_counter() - started)
            time.sleep(_PAUSE_SECONDS)
            started = time.perf_counter()
            client.translate([_SENTENCE], work.target)
            requested.append(time.perf_counter() - started)
            time.sleep(_PAUSE_SECONDS)
    return max(live), max(requested)


def _is_at_rest(server: Server) -> bool:
    before = server.cpu_seconds
    time.sleep(0.1)
    is_idle = server.cpu_seconds - before < 0.025
    return is_idle and not any(map(server.metric, ("queued_words", "cache_pages", "open_streams")))


def _seconds_until(condition: Callable[[], bool]) -> float:
    """Until the look that first found it true began."""
    started = time.perf_counter()
    while (waited := time.perf_counter() - started) < _PATIENCE_SECONDS and not condition():
        time.sleep(0.01)
    return waited


if __name__ == "__main__":
    typer.run(main)
