"""python -m benchmarks.llm --source tst2013.en"""

import asyncio
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from typing import Annotated

import psutil
import typer

from abreast.cli.load import Crowd, Load
from abreast_client import AsyncClient
from abreast_models import DEFAULT_MODEL
from benchmarks.llm.mock import ANSWER_SECONDS
from benchmarks.machine import processor
from benchmarks.server import Server
from benchmarks.workload import Source, Workload

_STALL_SECONDS = 0.5


@contextmanager
def _serving() -> Iterator[tuple[Server, psutil.Popen]]:
    """The server has the first core, and its default limits. The mock and the speakers share the others."""
    here = psutil.Process()
    first, *others = cores = here.cpu_affinity()
    here.cpu_affinity(others or cores)
    command = [sys.executable, "-m", "benchmarks.llm.mock"]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as mock:
        try:
            url = f"http://127.0.0.1:{int(mock.stdout.readline())}/v1"
            here.cpu_affinity([first])
            server = Server(DEFAULT_MODEL, 1, ["--llm-url", url, "--llm-model", "mock"], limited=True)
            here.cpu_affinity(others or cores)
            with closing(server):
                while not server.metric("llm_up") or server.idle_cpu_share(1) > 0.1:
                    time.sleep(0.1)
                yield server, mock
        finally:
            here.cpu_affinity(cores)
            if mock.poll() is None:
                mock.kill()


def _speak(server: Server, crowd: Crowd, speakers: int, midway: Callable[[], None] = lambda: None) -> Load:
    async def run() -> Load:
        asyncio.get_running_loop().call_later(crowd.seconds / 2, midway)
        async with AsyncClient(server.url) as client:
            return await crowd.speak(client, speakers)

    return asyncio.run(run())


def _report_load(server: Server, crowd: Crowd, speakers: int) -> None:
    names = ("process_cpu_seconds_total", "words_in_total", "llm_requests_total", "llm_fallbacks_total")
    before, started = list(map(server.metric, names)), time.perf_counter()
    load = _speak(server, crowd, speakers)
    cpu, words, requests, fallbacks = (server.metric(x) - old for x, old in zip(names, before, strict=True))
    p50, p95 = (load.milliseconds(rank) - 1000 * ANSWER_SECONDS for rank in (50, 95))
    print(
        f"{speakers} streams ({load.refused} refused): beyond the model's time, p50 {p50:.1f} ms and "
        f"p95 {p95:.1f} ms; {1000 * cpu / words:.1f} ms of CPU and {requests / words:.2f} requests a word; "
        f"{cpu / (time.perf_counter() - started):.0%} of a core; {fallbacks:.0f} fallbacks"
    )


def _report_death(server: Server, crowd: Crowd, name: str, die: Callable[[], None]) -> None:
    latencies = _speak(server, crowd, 1, die).latencies
    stalls = sum(is_late for is_late, _ in groupby(each > _STALL_SECONDS for each in latencies))
    print(
        f"A server that {name}: longest wait {max(latencies):.2f} s; stalls over {_STALL_SECONDS} s: {stalls}"
    )


def main(
    source: Source,
    streams: Annotated[int, typer.Option(min=1)] = 100,
    seconds: Annotated[float, typer.Option(min=14, help="How long each trial is counted.")] = 30,
) -> None:
    """Speakers at 150 words a minute and k=5, with a model that takes 200 ms for each answer."""
    crowd = Crowd(Workload.read(source, "de", 5).sentences, "de", {"k": 5}, seconds)
    print(processor())
    with _serving() as (server, mock):
        for speakers in (1, streams):
            _report_load(server, crowd, speakers)
        _report_death(server, crowd, "hangs", mock.suspend)
        mock.resume()
        while not server.metric("llm_up"):
            time.sleep(0.1)
        _report_death(server, crowd, "is killed", mock.kill)


if __name__ == "__main__":
    typer.run(main)
