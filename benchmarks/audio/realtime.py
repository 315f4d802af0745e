"""What OpenAI's realtime route adds to the latency of Abreast's own.

One recording is played to each route in turn, at its own pace and with the same options. Both give the same
words, so each piece of text is timed on one against the other.
"""

import asyncio
import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from time import perf_counter
from typing import Annotated, NamedTuple

import numpy as np
import soundfile
import soxr
import typer
from websockets.asyncio.client import connect

from benchmarks.machine import processor
from benchmarks.server import Server

_RATE, _FRAME_SECONDS, _TARGET_MS = 24_000, 0.2, 50

Times = dict[str, list[tuple[str, float]]]
"""For each kind of event, its texts and the seconds at which they came."""


class Dialect(NamedTuple):
    path: str
    opening: list[object]
    ready: str
    frame: Callable[[bytes], str | bytes]
    end: str
    kinds: dict[str, str]


def _dialects(to: str, voice: bool) -> tuple[Dialect, Dialect]:
    own = f"/v1/stream?source=auto&target={to}&audio=pcm16&sample_rate={_RATE}" + "&voice=auto" * voice
    audio = {"input": {"transcription": {"model": "gpt-realtime-whisper"}}, "output": {"language": to}}
    return (
        Dialect(own, [], "ready", bytes, "end", {"heard": "heard", "delta": "translated", "voice": "voice"}),
        Dialect(
            f"/v1/realtime/translations?voice={'auto' if voice else 'off'}",
            [{"type": "session.update", "session": {"audio": audio}}],
            "session.updated",
            lambda pcm: json.dumps(
                {"type": "session.input_audio_buffer.append", "audio": b64encode(pcm).decode()}
            ),
            "session.close",
            {
                "session.input_transcript.delta": "heard",
                "session.output_transcript.delta": "translated",
                "session.output_audio.delta": "voice",
            },
        ),
    )


async def _play(url: str, dialect: Dialect, sound: bytes) -> Times:
    times: Times = defaultdict(list)
    async with connect(f"ws{url.removeprefix('http')}{dialect.path}", max_size=None) as socket:
        for message in dialect.opening:
            await socket.send(json.dumps(message))
        while (event := json.loads(await socket.recv()))["type"] != dialect.ready:
            if event["type"] == "error":
                raise SystemExit(str(event))
        started, size = perf_counter(), 2 * round(_RATE * _FRAME_SECONDS)

        async def speak() -> None:
            for count, start in enumerate(range(0, len(sound), size), 1):
                await asyncio.sleep(started + count * _FRAME_SECONDS - perf_counter())
                await socket.send(dialect.frame(sound[start : start + size]))
            await socket.send(json.dumps({"type": dialect.end}))

        speaking = asyncio.create_task(speak())
        async for message in socket:
            event = json.loads(message)
            if kind := dialect.kinds.get(event["type"]):
                text = "" if kind == "voice" else event.get("text", event.get("delta")).strip()
                times[kind].append((text, perf_counter() - started))
        await speaking
    times["voice"] = times["voice"][:1]  # Later clauses come at the voice's pace, and are cut by timing.
    return times


def main(
    recording: Annotated[Path, typer.Argument(help="Speech, in a WAV or FLAC file.")],
    seconds: float = 30,
    rounds: int = 3,
    to: str = "de",
    voice: bool = False,
    recognizer: str = "base",
) -> None:
    samples, rate = soundfile.read(recording, dtype="int16", always_2d=True)
    sound = soxr.resample(samples[: round(seconds * rate), 0], rate, _RATE).tobytes()
    own, theirs = _dialects(to, voice)
    added: dict[str, list[float]] = defaultdict(list)
    with closing(Server(None, options=["--recognizer", recognizer, "--prefer-default"])) as server:
        asyncio.run(_play(server.url, own, sound[: 6 * _RATE]))  # It loads the models.
        for number in range(rounds):
            order = (own, theirs) if number % 2 else (theirs, own)
            found = {each.path: asyncio.run(_play(server.url, each, sound)) for each in order}
            for kind, before in found[own.path].items():
                after = found[theirs.path][kind]
                if [text for text, _ in before] != [text for text, _ in after]:
                    raise SystemExit(f"the routes' {kind} events differ, as when the server falls behind")
                added[kind] += [
                    1000 * (late - early) for (_, early), (_, late) in zip(before, after, strict=True)
                ]
    print(f"Milliseconds added, on {processor()}")
    medians = {kind: np.median(each) for kind, each in added.items() if each}
    for kind, median in medians.items():
        mean, late = np.mean(each := added[kind]), np.percentile(each, 95)
        print(f"{kind}: median {median:.1f}, mean {mean:.1f}, p95 {late:.1f}, of {len(each)}")
    if not medians or max(medians.values()) >= _TARGET_MS:
        raise SystemExit(f"the target is a median under {_TARGET_MS} ms")


if __name__ == "__main__":
    typer.run(main)
