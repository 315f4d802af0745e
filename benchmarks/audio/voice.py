"""The voice: how well it is understood, how far it lags behind a speaker, and what its listeners cost."""

import asyncio
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, closing
from itertools import cycle, groupby
from pathlib import Path
from statistics import median
from typing import Annotated, Any, NamedTuple

import httpx
import numpy as np
import soxr
import typer
import uvloop

import abreast
import abreast_client
from abreast import Translator
from abreast.registry.waiting import block_on
from abreast.speech.synthesis.script import Clause, Script
from abreast.speech.synthesis.synthesizer import Synthesizer
from abreast_client import AsyncClient, Client
from abreast_models.families.whisper.features import SAMPLE_RATE
from benchmarks.audio.quality import FRAME, Clip, read_talks, speak
from benchmarks.audio.timing import Delay, Timeline
from benchmarks.machine import processor
from benchmarks.server import Server
from benchmarks.speech.recordings import Recording, Timed, error_rate

Table = Annotated[Path, typer.Argument(help="Clips, as `benchmarks.audio.quality` takes them.")]
Lines = Annotated[Path, typer.Argument(help="English text, with a sentence on each line.")]
_NINE_MINUTES = 540
_LEAST_PAUSE = 0.5

app = typer.Typer(help=__doc__)


class Played(NamedTuple):
    """A clause, as a listener hears it. One that was left out takes no time."""

    segment: int
    text: str
    start: float
    seconds: float
    speed: float = 1
    sound: bytes = b""


@app.command()
def words(text: Lines, lines: int = 40, voice: str = "auto", recognizer: str = "base") -> None:
    """A recognizer's word errors in the live voice. The last row has whole clauses at the natural pace."""
    sentences = text.read_text(encoding="utf-8").splitlines()[:lines]
    print("| Words a minute | Mean speed | Words spoken | Word errors |\n| --- | --- | --- | --- |")
    with Translator(recognizer=recognizer) as translator:
        lease = block_on(translator.engine.voices.lease(voice, "en"))
        for pace in (150, 200, None):
            script = Script(is_live=bool(pace))
            played = [x for x in simulate(_typed(sentences, pace or 150), lease.model, script) if x.sound]
            said = " ".join(each.text for each in played)
            with translator.stream("en", source="en", audio="pcm16", pace="recording") as stream:
                stream.send_audio(_as_heard(played, lease.model.sample_rate).tobytes())
                stream.end()
                heard = [Timed(each.text, each.end) for each in stream if isinstance(each, abreast.Heard)]
            errors = error_rate([Recording(np.zeros(0, np.int16), said)], [heard])
            print(
                f"| {pace or 'not live'} | {_mean_speed(played):.2f} | {len(said.split())} | {errors:.1f}% |",
                flush=True,
            )


@app.command()
def lag(
    table: Table,
    source: Annotated[str, typer.Option("--from")] = "de",
    minutes: float = 10,
    k: str = "5",
    policy: str = "wait-k",
    recognizer: str = "base",
    real_time: Annotated[bool, typer.Option(help="Through a server. That needs a quiet machine.")] = True,
) -> None:
    """From a spoken word's end to its English sound, in each minute of a talk.

    The clips are repeated, with such pauses that the tenth minute has the same words as the first.
    In simulated time, recognizing and translating take no time, but synthesizing does.
    """
    clips = [clip for talk in read_talks(table, [source], "en") for clip in talk.clips]
    sound = _talk(clips, minutes)
    options: dict[str, Any] = {"source": source, "k": k, "policy": policy, "audio": "pcm16"}
    print(f"{processor()}\n{source} to English at k={k} ({policy}), with the recognizer {recognizer}")
    if real_time:
        timeline = _through_a_server(sound, options | {"recognizer": recognizer, "voice": "auto"})
        played = list(_in_turn(timeline))
    else:
        with Translator(recognizer=recognizer) as translator:
            with translator.stream("en", idle_flush_ms=0, **options) as stream:
                timeline = speak(stream, [Clip(sound, "", "")]).timeline
            lease = block_on(translator.engine.voices.lease("auto", "en"))
            played = simulate(timeline, lease.model, Script())
    delays = [each for each in voice_delays(timeline, played) if each.said_at < 60 * minutes]
    print("\n| Minute | Words | Median, s | 90th percentile, s |\n| --- | --- | --- | --- |")
    by_minute = [(at + 1, list(each)) for at, each in groupby(delays, lambda delay: int(delay.said_at // 60))]
    for name, group in [*by_minute, ("all", delays)]:
        seconds = [each.seconds for each in group]
        print(f"| {name} | {len(seconds)} | {median(seconds):.2f} | {np.percentile(seconds, 90):.2f} |")
    left_out = sum(len(each.text.split()) for each in played if not each.seconds)
    print(f"\nMean speed {_mean_speed(played):.2f}; {left_out} words were not spoken")


@app.command()
def listeners(text: Lines, count: int = 200, seconds: float = 40) -> None:
    """The CPU that a channel's listeners take. The speaker sends English captions, which cost little."""
    sentences = text.read_text(encoding="utf-8").splitlines()
    print(
        f"{processor()}\n\n| Listeners | Server, cores | Voice, cores | Least sound received |\n"
        + "| --- " * 4
        + "|"
    )
    with closing(Server(None, options=["--preload", "en_US-ljspeech-medium"])) as server:
        uvloop.run(_with_listeners(server, sentences, 1, seconds / 2))  # The server is still warming up.
        for audience in (0, 1, count):
            own, voice, share = uvloop.run(_with_listeners(server, sentences, audience, seconds))
            print(f"| {audience} | {own:.3f} | {voice:.3f} | {share:.0%} |", flush=True)


def simulate(timeline: Timeline, voice: Synthesizer, script: Script) -> list[Played]:
    """The live voice's decisions, on the timeline's clock. A clause takes the voice's cost on one core."""
    played, now = list[Played](), 0.0
    for at, event in [*timeline, (float("inf"), None)]:
        while now < at:
            if not isinstance(clause := script.next(now), Clause):
                now = min(clause, at)
                continue
            sound = b"" if clause.is_skipped else voice.say(clause.text, clause.speed).result()
            now += (seconds := len(sound) / 2 / voice.sample_rate) * voice.cost
            script.settle(clause, seconds, now)
            start = script.plays_until - seconds
            played.append(Played(clause.line.key[1], clause.text, start, seconds, clause.speed, sound))
        if isinstance(event, abreast.Delta | abreast.Segment):
            write = script.add if isinstance(event, abreast.Delta) else script.finish
            write(("", event.segment), "en", event.text, at)
    return played


def voice_delays(timeline: Timeline, played: Sequence[Played]) -> Iterator[Delay]:
    """A word a third of the way through its segment has sounded once a third of the translation has."""
    heard = (event for _, event in timeline if isinstance(event, abreast.Heard | abreast_client.Heard))
    ends = (word.end for event in heard for word in event.words)
    for _, segment in timeline:
        if (
            isinstance(segment, abreast.Segment | abreast_client.Segment)
            and "unheard" not in segment.warnings
        ):
            clauses = [each for each in played if each.segment == segment.segment]
            count, lengths = len(segment.source.split()), np.cumsum([len(each.text) for each in clauses])
            for place, end in zip(range(1, count + 1), ends, strict=False):
                if clauses:
                    at = np.searchsorted(lengths, character := lengths[-1] * place / count)
                    share = 1 - (lengths[at] - character) / len(clauses[at].text)
                    yield Delay(end, clauses[at].start + share * clauses[at].seconds - end)


def _talk(clips: Sequence[Clip], minutes: float) -> np.ndarray:
    speech = sum(len(clip.samples) for clip in clips) / SAMPLE_RATE
    rounds = int(_NINE_MINUTES / (speech + _LEAST_PAUSE * len(clips)))
    pause = (_NINE_MINUTES / rounds - speech) / len(clips) if rounds else _LEAST_PAUSE
    silence = np.zeros(round(pause * SAMPLE_RATE), np.int16)
    one_round = np.concatenate([part for clip in clips for part in (clip.samples, silence)])
    # A little more, so that the last minute's words are not hurried out by the end of the stream.
    return np.resize(one_round, round(minutes * 60 + 10) * SAMPLE_RATE)


def _through_a_server(sound: np.ndarray, options: dict[str, Any]) -> Timeline:
    def send() -> None:
        for start in range(0, len(sound), FRAME):  # A frame is sent once all of it has been said.
            time.sleep(max(0, started + (start + FRAME) / SAMPLE_RATE - time.perf_counter()))
            stream.send_audio(sound[start : start + FRAME].tobytes())
        stream.end()

    with (
        closing(Server(None)) as server,
        Client(server.url) as client,
        client.stream("en", **options) as stream,
    ):
        started, before = time.perf_counter(), _cpu_seconds(server)
        threading.Thread(target=send, daemon=True).start()
        timeline = [(time.perf_counter() - started, event) for event in stream]
        own, voice = (_cpu_seconds(server) - before) / timeline[-1][0]
        print(f"{stream.ready.model}: the server took {own:.2f} cores, and the voice {voice:.2f}")
    return timeline


def _in_turn(timeline: Timeline) -> Iterator[Played]:
    ends = 0.0
    for at, event in timeline:
        if isinstance(event, abreast_client.Voice):
            start, seconds = max(at, ends), len(event.audio) / 2 / event.sample_rate
            yield Played(event.segment, event.text, start, seconds, event.speed)
            ends = start + seconds
        elif isinstance(event, abreast_client.Unspoken):
            yield Played(event.segment, event.text, max(at, ends), 0)


def _typed(sentences: Iterable[str], words_a_minute: float) -> Timeline:
    timeline, now = list[tuple[float, object]](), 0.0
    for number, sentence in enumerate(map(str.split, sentences)):
        for count, word in enumerate(sentence):
            now += 60 / words_a_minute
            timeline.append((now, abreast.Delta(number, f" {word}" if count else word, 0, 0, 0)))
        timeline.append((now, abreast.Segment(number, 0, "", " ".join(sentence), "client", (), 0)))
    return timeline


def _as_heard(played: Sequence[Played], rate: int) -> np.ndarray:
    """With the pauses that a listener would hear."""
    sound = np.zeros(round((played[-1].start + played[-1].seconds + 1) * rate), np.int16)
    for each in played:
        sound[round(each.start * rate) :][: len(each.sound) // 2] = np.frombuffer(each.sound, "<i2")
    return np.asarray(soxr.resample(sound, rate, SAMPLE_RATE))


def _mean_speed(played: Sequence[Played]) -> float:
    return float(np.average([each.speed for each in played], weights=[each.seconds for each in played]))


def _cpu_seconds(server: Server) -> np.ndarray:
    return np.array([server.cpu_seconds, server.voice_cpu_seconds])


async def _with_listeners(
    server: Server, sentences: Sequence[str], count: int, seconds: float
) -> tuple[float, float, float]:
    """The server's and the voice's cores, and the worst listener's share of 8000 bytes a second."""
    received, channel = [0] * count, f"hall-{count}"

    async def listen(number: int, response: httpx.Response) -> None:
        async for chunk in response.aiter_raw():
            received[number] += len(chunk)

    async with AsyncExitStack() as opened:
        client = await opened.enter_async_context(AsyncClient(server.url))
        stream = await opened.enter_async_context(client.stream("en", source="en", channel=channel))
        http = await opened.enter_async_context(httpx.AsyncClient(limits=httpx.Limits(), timeout=60))
        for number in range(count):
            request = http.stream("GET", f"{server.url}/v1/channels/{channel}/audio")
            opened.callback(
                asyncio.create_task(listen(number, await opened.enter_async_context(request))).cancel
            )
        received[:], started, before = [0] * count, time.perf_counter(), _cpu_seconds(server)
        for at, word in zip(np.arange(0.4, seconds, 0.4), cycle(" ".join(sentences).split()), strict=False):
            await asyncio.sleep(started + at - time.perf_counter())
            await stream.send_words([word])
        own, voice = (_cpu_seconds(server) - before) / (taken := time.perf_counter() - started)
        return own, voice, min(received, default=0) / 8000 / taken


if __name__ == "__main__":
    app()
