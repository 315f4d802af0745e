"""How many people a server hears and translates in real time, over sockets. Run it on a quiet machine."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray

from abreast_client import AbreastError, AsyncClient, Behind, Client
from abreast_models import DEFAULT_MODEL
from abreast_models.families.whisper.features import SAMPLE_RATE
from benchmarks.audio.timing import Delay, Timeline, heard_delays, translation_delays
from benchmarks.server import Server
from benchmarks.speech.recordings import read_speakers

_FRAME = SAMPLE_RATE // 10
_COLUMNS = (
    "Speakers",
    "Heard, median s",
    "p95",
    "Median, first third",
    "Median, last third",
    "Translated, median s",
    "Told `behind`",
    "Cores used",
)


def main(
    table: Annotated[Path, typer.Argument(help="Each line has a clip's path, a tab and its words.")],
    speakers: list[int] = [1, 10, 16, 20],  # noqa: B006
    seconds: Annotated[float, typer.Option(help="How long each of them talks.")] = 36,
    recognizer: str = "base",
    to: str = "de",
) -> None:
    """Everyone talks without a break, each from another place in the recordings. Prints a Markdown table."""
    sound, options = (
        np.concatenate([each.samples for each in read_speakers(table)]),
        ["--recognizer", recognizer],
    )
    with closing(Server(DEFAULT_MODEL, options=options, limited=True)) as server:
        print(f"The server admits {count_admitted(server.url, to)} speakers. Below, it has no limit.\n")
    print(f"| {' | '.join(_COLUMNS)} |\n{'| --- ' * len(_COLUMNS)}|")
    with closing(Server(DEFAULT_MODEL, options=options)) as server:
        for crowd in speakers:
            cpu, started = server.metric("process_cpu_seconds_total"), perf_counter()
            timelines = asyncio.run(speak_all(server.url, to, sound, crowd, seconds))
            cores = (server.metric("process_cpu_seconds_total") - cpu) / (perf_counter() - started)
            print(f"| {crowd} | {describe(timelines, seconds)} | {cores:.2f} |", flush=True)


def count_admitted(url: str, to: str) -> int:
    admitted = 0
    with Client(url) as client, ExitStack() as held, suppress(AbreastError):
        for admitted in count():  # noqa: B007
            stream = held.enter_context(client.stream(to, audio="pcm16"))
            stream.send_audio(bytes(2 * _FRAME))  # A silent stream does not count.
    return admitted


def describe(timelines: Sequence[Timeline], seconds: float) -> str:
    """The words of the last two seconds are left out, since the stream's end hurries them."""
    heard = [heard_delays(each) for each in timelines]
    translated = [
        list(translation_delays(timeline, (delay.said_at for delay in delays)))
        for timeline, delays in zip(timelines, heard, strict=True)
    ]

    def percentile(
        delays: list[list[Delay]], percent: int, start: float = 0, end: float = seconds - 2
    ) -> str:
        within = [delay.seconds for each in delays for delay in each if start <= delay.said_at < end]
        return f"{np.percentile(within, percent):.2f}"

    figures = [
        percentile(heard, 50),
        percentile(heard, 95),
        percentile(heard, 50, end=seconds / 3),
        percentile(heard, 50, start=2 * seconds / 3),
        percentile(translated, 50),
        str(sum(any(isinstance(event, Behind) for _, event in each) for each in timelines)),
    ]
    return " | ".join(figures)


async def speak_all(
    url: str, to: str, sound: NDArray[np.int16], crowd: int, seconds: float
) -> list[Timeline]:
    async def speak(number: int) -> Timeline:
        await asyncio.sleep(number / crowd)
        own = np.resize(np.roll(sound, -number * len(sound) // crowd), round(seconds * SAMPLE_RATE))
        async with client.stream(to, audio="pcm16") as stream:

            async def send() -> None:
                for start in range(0, len(own), _FRAME):  # A frame is sent once all of it has been said.
                    await asyncio.sleep(started + (start + _FRAME) / SAMPLE_RATE - perf_counter())
                    await stream.send_audio(own[start : start + _FRAME].tobytes())
                await stream.end()

            started, sending = perf_counter(), asyncio.create_task(send())
            timeline = [(perf_counter() - started, event) async for event in stream]
            await sending
            return timeline

    async with AsyncClient(url, resume_seconds=0) as client:
        return await asyncio.gather(*map(speak, range(crowd)))


if __name__ == "__main__":
    typer.run(main)
