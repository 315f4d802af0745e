"""What recording costs a live talk, and what a long one costs to export. Run it on a quiet machine."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, time
from typing import Annotated

import httpx
import typer

from abreast.cli.load import Crowd, Load
from abreast.pipeline.resume import Said
from abreast.talks.address import locate
from abreast.talks.records import AddSegment, Recording, StoredText
from abreast.talks.store import TalkStore
from abreast_client import AsyncClient
from abreast_models import DEFAULT_MODEL
from benchmarks.server import Server
from benchmarks.workload import Source, Workload

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
Database = Annotated[str | None, typer.Option(help="A URL. By default, a temporary SQLite file.")]

_WORD_SECONDS = 0.4
_MEGABYTE = 1 << 20


@app.command()
def recording(
    source: Source, speakers: int = 50, rounds: int = 4, seconds: float = 20, database: Database = None
) -> None:
    """Word latency with and without `record`. The two take turns on one server, with the same words."""
    sentences = Workload.read(source, "de", 5).sentences
    loads = {False: Load(speakers), True: Load(speakers)}

    async def speak(record: bool, seconds: float) -> Load:
        async with AsyncClient(server.url) as client:
            return await Crowd(sentences, "de", {"k": 5, "record": record}, seconds).speak(client, speakers)

    with _serving(database) as (server, _):
        asyncio.run(speak(True, 3))  # To warm up.
        for turn in range(rounds):
            for record in (False, True) if turn % 2 else (True, False):
                loads[record].latencies += asyncio.run(speak(record, seconds)).latencies
    print("| Talks | Deltas | Median, ms | p95, ms |\n| --- | --- | --- | --- |")
    for record, load in loads.items():
        figures = f"{len(load.latencies)} | {load.milliseconds(50):.1f} | {load.milliseconds(95):.1f}"
        print(f"| {'Recorded' if record else 'Not recorded'} | {figures} |")
    print(
        f"\nRecording changes p95 by {loads[True].milliseconds(95) / loads[False].milliseconds(95) - 1:+.1%}."
    )


@app.command()
def export(source: Source, hours: list[float] = [0.75, 3, 12], database: Database = None) -> None:  # noqa: B006
    """Talks at 150 words a minute, as SRT in a recorded language. The source stands in for that text."""
    workload = Workload.read(source, "de", 5)
    print(
        "| Hours | Segments | Seconds | Seconds for each hour | The server's memory, MB |\n"
        + "| --- " * 5
        + "|"
    )
    with _serving(database) as (server, url), closing(TalkStore(locate(url))) as store:
        for length in hours:
            talk = Recording(f"{int(time() * 1e6):024x}", "", "0" * 8, None, time(), True, None, "", 0)
            segments = _store_talk(store, talk, workload, 3600 * length)
            server.memory_samples.clear()
            with server.watching_memory():
                seconds = median(_download(f"{server.url}/v1/talks/{talk.talk}") for _ in range(3))
            memory = max(server.memory_samples)[0] / _MEGABYTE
            print(
                f"| {length:g} | {segments} | {seconds:.2f} | {seconds / length:.2f} | {memory:.0f} |",
                flush=True,
            )
            store.delete(talk.owner, talk.talk)


@contextmanager
def _serving(database: str | None) -> Iterator[tuple[Server, str]]:
    with TemporaryDirectory() as folder:
        url = database or f"sqlite:///{Path(folder) / 'talks.sqlite'}"
        with closing(Server(DEFAULT_MODEL, options=["--database", url])) as server:
            yield server, url


def _store_talk(store: TalkStore, talk: Recording, workload: Workload, seconds: float) -> int:
    spoken = segments = 0
    for words in cycle(workload.sentences):
        if spoken * _WORD_SECONDS >= seconds:
            break
        text, offsets = " ".join(words), range(spoken, spoken + len(words))
        said = [Said(at * _WORD_SECONDS, (at + 1) * _WORD_SECONDS) for at in offsets]
        store.apply(talk, AddSegment(segments, text, "en", {"de": StoredText(text)}, offsets, said))
        spoken, segments = spoken + len(words), segments + 1
    return segments


def _download(url: str) -> float:
    started = perf_counter()
    httpx.get(url, params={"language": "de", "format": "srt"}, timeout=600).raise_for_status()
    return perf_counter() - started


if __name__ == "__main__":
    app()
