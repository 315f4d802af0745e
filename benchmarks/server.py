"""Abreast as users run it: `abreast serve` in its own process, measured from a client on loopback."""

import asyncio
import socket
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from time import perf_counter
from typing import Unpack

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from abreast_client import AsyncClient, AsyncStream, Client, Delta, Error, Segment
from abreast_client.protocol import StreamOptions
from benchmarks.workload import Sentence, Workload

_WORD_INTERVAL = 0.1
"""Seconds between a lone stream's words: long enough that each finds the server idle."""


class Server:
    def __init__(
        self,
        model: str | None,
        threads: int | None = None,
        options: Sequence[str] = (),
        port: int = 0,
        limited: bool = False,
        python: Path | str = sys.executable,
        module: str = "abreast",
    ) -> None:
        """Unless it is `limited`, it admits any load, so that its true capacity shows.

        With no `model`, it serves the default and the catalogue.
        """
        with socket.create_server(("127.0.0.1", port)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        command = [
            str(python),
            "-m",
            module,
            "serve",
            *([model] if model else []),
            "--host",
            "127.0.0.1",
            "--port",
            str(self.port),
        ]
        command += [*options, *(["--threads", str(threads)] if threads else [])]
        command += [] if limited else ["--max-speakers", "100000"]
        with TemporaryFile("a+") as log, httpx.Client() as http:
            started = perf_counter()
            self._process = psutil.Popen(command, stderr=log)
            while not self._is_ready(http):
                if self._process.poll() is not None:
                    log.seek(0)
                    raise SystemExit(f"the server did not start: {log.read()}")
                time.sleep(0.02)
        self.start_seconds = perf_counter() - started
        self.memory_samples: list[tuple[int, int]] = []
        """Resident and own bytes during `stream`."""
        self._processes = [self._process, *self.children]

    @property
    def children(self) -> list[psutil.Process]:
        """The processes that serve, if there are several."""
        return [each for each in self._process.children() if each.cmdline() == self._process.cmdline()]

    @property
    def resident_bytes(self) -> int:
        """The weights count once, however many processes have them."""
        return self.own_bytes + max(map(_mapped_bytes, self._processes))

    @property
    def own_bytes(self) -> int:
        """Without what is mapped from files, which is the model and the libraries."""
        return sum(int(each.memory_info().rss) - _mapped_bytes(each) for each in self._processes)

    @property
    def proportional_bytes(self) -> int:
        """It is slow to read, but it also counts once what the processes share since they forked."""
        return sum(each.memory_full_info().pss for each in self._processes)

    @property
    def cpu_seconds(self) -> float:
        return float(sum(sum(each.cpu_times()[:2]) for each in self._processes))

    @property
    def voice_cpu_seconds(self) -> float:
        """Each voice has a process of its own."""
        voices = set(self._process.children(recursive=True)) - set(self._processes)
        return float(sum(sum(each.cpu_times()[:2]) for each in voices))

    def idle_cpu_share(self, seconds: float = 5) -> float:
        before = self.cpu_seconds
        time.sleep(seconds)
        return (self.cpu_seconds - before) / seconds

    def metric(self, name: str) -> float:
        families = text_string_to_metric_families(httpx.get(f"{self.url}/metrics").text)
        return sum(
            each.value for family in families for each in family.samples if each.name == f"abreast_{name}"
        )

    def close(self, kill: bool = False) -> None:
        if self._process.poll() is None:
            (self._process.kill if kill else self._process.terminate)()
        self._process.wait()

    def translate(self, workload: Workload, backward_weight: float | None = None) -> float:
        """Whole sentences over REST, in source words a second."""
        with Client(self.url, timeout=3600) as client:
            started = perf_counter()
            client.translate(
                map(" ".join, workload.sentences), workload.target, backward_weight=backward_weight
            )
            return workload.words / (perf_counter() - started)

    def stream(self, workload: Workload, streams: int, **options: Unpack[StreamOptions]) -> float:
        """Source words a second, each sent in its own message as fast as the server takes them."""
        with self.watching_memory():
            started = perf_counter()
            asyncio.run(self._speak_all(workload, streams, options, interval=0))
            return workload.words / (perf_counter() - started)

    def word_latencies(self, workload: Workload) -> list[float]:
        """For one stream, the seconds from sending each word to receiving the text that it allowed."""
        return asyncio.run(self._speak_all(workload, 1, {}, _WORD_INTERVAL))[0]

    async def _speak_all(
        self, workload: Workload, streams: int, options: StreamOptions, interval: float
    ) -> list[list[float]]:
        settings: StreamOptions = {"k": workload.k, "segment": "manual", **options}

        async def speak(sentences: list[Sentence]) -> list[float]:
            async with client.stream(workload.target, **settings) as stream:
                sent_at: list[float] = []
                _, latencies = await asyncio.gather(
                    _send(stream, sentences, interval, sent_at), _listen(stream, sent_at)
                )
                return latencies

        async with AsyncClient(self.url) as client:
            return await asyncio.gather(*map(speak, workload.deal(streams)))

    @contextmanager
    def watching_memory(self) -> Iterator[None]:
        stop = threading.Event()

        def watch() -> None:
            while True:
                self.memory_samples.append((self.resident_bytes, self.own_bytes))
                if stop.wait(0.05):
                    return

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()

    def _is_ready(self, http: httpx.Client) -> bool:
        try:
            return http.get(f"{self.url}/readyz").is_success
        except httpx.TransportError:
            return False


def _mapped_bytes(process: psutil.Process) -> int:
    return int(getattr(process.memory_info(), "shared", 0))


async def _send(
    stream: AsyncStream, sentences: list[Sentence], interval: float, sent_at: list[float]
) -> None:
    for sentence in sentences:
        for count, word in enumerate(sentence, 1):
            await asyncio.sleep(interval)
            sent_at.append(perf_counter())
            await stream.send_words([word], final=count == len(sentence))
    await stream.end()


async def _listen(stream: AsyncStream, sent_at: list[float]) -> list[float]:
    latencies, offset = [], 0
    async for event in stream:
        match event:
            case Delta(read=read):
                latencies.append(perf_counter() - sent_at[offset + read - 1])
            case Segment(source=source):
                offset += len(source.split())
            case Error(message=message):
                raise RuntimeError(message)
    if offset != len(sent_at):
        raise RuntimeError(f"{len(sent_at)} words were sent but {offset} translated")
    return latencies
