"""Abreast as users run it: `abreast serve` in its own process, measured from a client on loopback."""

import asyncio
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

import httpx
import psutil

from abreast_client import AsyncClient, AsyncStream, Client, Delta, Error, Segment
from benchmarks.workload import Sentence, Workload

_WORD_INTERVAL = 0.1
"""Seconds between a lone stream's words: long enough that each finds the server idle."""


class Server:
    def __init__(self, model: str, threads: int) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self._url = f"http://127.0.0.1:{port}"
        options = ["--host", "127.0.0.1", "--port", str(port), "--threads", str(threads)]
        started = perf_counter()
        self._process = subprocess.Popen([sys.executable, "-m", "abreast", "serve", model, *options])
        with httpx.Client() as http:
            while not self._is_ready(http):
                if self._process.poll() is not None:
                    raise SystemExit("the server did not start")
                time.sleep(0.02)
        self.start_seconds = perf_counter() - started
        self.peak_bytes = 0
        """The most resident memory seen during `stream`."""

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()

    def translate(self, workload: Workload, backward_weight: float | None = None) -> float:
        """Whole sentences over REST, in source words a second."""
        with Client(self._url, timeout=3600) as client:
            started = perf_counter()
            client.translate(
                map(" ".join, workload.sentences), workload.target, backward_weight=backward_weight
            )
            return workload.words / (perf_counter() - started)

    def stream(self, workload: Workload, streams: int, backward_weight: float | None = None) -> float:
        """Source words a second, each sent in its own message as fast as the server takes them."""
        with self._watching_memory():
            started = perf_counter()
            asyncio.run(self._speak_all(workload, streams, backward_weight, interval=0))
            return workload.words / (perf_counter() - started)

    def word_latencies(self, workload: Workload) -> list[float]:
        """For one stream, the seconds from sending each word to receiving the text that it allowed."""
        return asyncio.run(self._speak_all(workload, 1, None, _WORD_INTERVAL))[0]

    async def _speak_all(
        self, workload: Workload, streams: int, backward_weight: float | None, interval: float
    ) -> list[list[float]]:
        async def speak(sentences: list[Sentence]) -> list[float]:
            async with client.stream(
                workload.target, k=workload.k, segment="manual", backward_weight=backward_weight
            ) as stream:
                sent_at: list[float] = []
                _, latencies = await asyncio.gather(
                    _send(stream, sentences, interval, sent_at), _listen(stream, sent_at)
                )
                return latencies

        async with AsyncClient(self._url) as client:
            return await asyncio.gather(*map(speak, workload.deal(streams)))

    @contextmanager
    def _watching_memory(self) -> Iterator[None]:
        process, stop = psutil.Process(self._process.pid), threading.Event()

        def watch() -> None:
            while True:
                self.peak_bytes = max(self.peak_bytes, process.memory_info().rss)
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
            return http.get(f"{self._url}/readyz").is_success
        except httpx.TransportError:
            return False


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
