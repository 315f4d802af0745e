"""What pivots, fetching, eviction and detection cost. No public registry is contacted."""

import asyncio
import os
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import fmean, median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Annotated, Literal
from unittest.mock import patch

import typer
from sacrebleu.metrics.bleu import BLEU

from abreast.pipeline.detection import Detector
from abreast.pipeline.route import character_splitter
from abreast.pipeline.stages.detect import DetectStage
from abreast.pipeline.stages.segment import StreamRead
from abreast.registry.entries import OPUS_MT
from abreast.registry.pool import MEGABYTE
from abreast.text.formats.files import read_lines
from abreast.text.segmenting.segmenter import Read
from abreast.text.words import join_words
from abreast_client import AsyncClient, Client, Delta, Segment, Stream
from abreast_models import DEFAULT_MODEL, load_bundle
from benchmarks.firefox.copier import TINY
from benchmarks.firefox.stand_in import StandInRegistry
from benchmarks.server import Server
from benchmarks.workload import Source, Workload

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_LANGUAGES = "af bg ca cs da de el es et fi fr hu id it lt nl pl pt sk sv".split()
_STREAMS = 32
_WORD_INTERVAL = 0.1


@app.command()
def pivot(
    stem: Annotated[str, typer.Argument(help="The test set: STEM.de and STEM.fr, line by line.")],
    source: Annotated[str, typer.Option("--from")] = "de",
    to: str = "fr",
    first: Annotated[str, typer.Option(help="The model into English.")] = "google/flan-t5-base",
    second: str = DEFAULT_MODEL,
    k: int = 5,
    every: Annotated[int, typer.Option(help="Scores every so many lines.")] = 4,
    outputs: Annotated[Path | None, typer.Option(exists=True, help="A folder for the translations.")] = None,
) -> None:
    """A live pivot's BLEU and lag, beside those of the same pivot on whole sentences."""
    lines, references = (read_lines(Path(f"{stem}.{language}"))[::every] for language in (source, to))
    # The first model that has a pair serves it, and flan-t5-base has English to French too.
    with closing(Server(second, options=[first])) as server:
        print("| k, for each hop | BLEU | Share of whole | AL | LAAL |\n| --- | --- | --- | --- | --- |")
        whole = 0.0
        lags: list[int | Literal["full"]] = ["full", k]
        for each in lags:
            found = asyncio.run(_speak_lines(server, lines, source, to, each))
            texts = [" ".join(segment.text for segment in line) for line in found]
            bleu = BLEU(trg_lang=to).corpus_score(texts, [references]).score
            whole = whole or bleu
            latencies = [segment.latency for line in found for segment in line]
            al, laal = fmean(lag.al for lag in latencies), fmean(lag.laal for lag in latencies)
            print(f"| {each} | {bleu:.2f} | {bleu / whole:.1%} | {al:.1f} | {laal:.1f} |", flush=True)
            if outputs:
                (outputs / f"{source}-{to}.{each}").write_text("\n".join(texts) + "\n", encoding="utf-8")


@app.command()
def fetching(
    source: Source,
    model: Annotated[
        str | None, typer.Option(help="A hub model of the catalogue's to fetch, in place of the stand-ins.")
    ] = None,
    pairs: Annotated[int, typer.Option(min=1, max=20, help="How many stand-ins are fetched in turn.")] = 8,
) -> None:
    """One live stream's word latency while other pairs are fetched, exported and loaded, and without that."""
    words = [word for sentence in Workload.read(source, "de", 5).sentences for word in sentence]
    languages = [] if model else _LANGUAGES[:pairs]
    with _catalogue_server(languages) as server, Client(server.url) as client:
        waits: list[float] = []

        def fetch() -> None:
            for language in languages or ["de"]:
                started = perf_counter()
                client.translate("Hallo", "en", source=language, model=model or f"firefox/{language}-en")
                waits.append(perf_counter() - started)

        _latencies(client, words[:30])  # To warm up.
        fetcher = threading.Thread(target=fetch)
        fetcher.start()
        busy = _latencies(client, words, only_while=fetcher)
        fetcher.join()
        quiet = _latencies(client, words[: max(busy) + 1])
    if len(waits) < max(1, len(languages)):
        raise SystemExit("a fetch failed")
    print("| Word latency, ms | Median | p95 | Longest |\n| --- | --- | --- | --- |")
    p95 = []
    for name, found in (("Quiet", quiet), ("While fetching", busy)):
        times = [1000 * found[place] for place in busy.keys() & quiet.keys()]
        p95.append(quantiles(times, n=20)[-1])
        print(f"| {name} | {median(times):.1f} | {p95[-1]:.1f} | {max(times):.0f} |")
    print(f"\np95 grew {p95[1] / p95[0]:.2f} times, over {len(times)} deltas of the same words.")
    print(f"{len(waits)} models were fetched, in a median of {median(waits):.1f} s.")


@app.command()
def budget(source: Source, room_for: int = 5, rounds: int = 3) -> None:
    """Twenty models of Firefox tiny's shape, used in turn, while one stream stays open on the first."""
    sentences = Workload.read(source, "en", 5).sample(8).sentences
    with _catalogue_server(_LANGUAGES[:1]) as server, Client(server.url) as client:
        client.translate("Hallo", "en", source=_LANGUAGES[0])
        megabytes = -int(-room_for * server.metric("model_memory_bytes") // MEGABYTE)
    with (
        _catalogue_server(_LANGUAGES, "--max-model-memory-mb", str(megabytes)) as server,
        Client(server.url) as client,
    ):
        client.translate([" ".join(each) for each in sentences], "de")
        before, most_loaded, streams = server.resident_bytes, 0.0, 0
        with server.watching_memory(), client.stream("en", source=_LANGUAGES[0], idle_flush_ms=0) as lasting:
            for language in _LANGUAGES * rounds:
                lasting.send_words(["word"])
                with client.stream("en", source=language, segment="manual") as stream:
                    for sentence in sentences:
                        stream.send_words(sentence, final=True)
                    _require_whole(stream, sum(map(len, sentences)))
                streams, most_loaded = streams + 1, max(most_loaded, server.metric("models_loaded") - 1)
            _require_whole(lasting, streams)
        peak = (max(server.memory_samples)[0] - before) / MEGABYTE
        fetches = server.metric("model_fetches_total")
    print(f"{streams + 1} whole streams on {fetches:.0f} models, at most {most_loaded:.0f} loaded at once.")
    print(
        f"Resident memory grew by up to {peak:.0f} MB, {peak / megabytes:.0%} of the {megabytes} MB budget."
    )


@app.command()
def detection(
    stem: Annotated[str, typer.Argument(help="The test set: STEM.de, STEM.en and so on.")],
    languages: str = "en de es fr it pt ro vi zh",
    every: int = 8,
) -> None:
    """How often `source=auto` is right among OPUS-MT's languages, where it expects English."""
    detector = Detector({pair.source for entry in OPUS_MT for pair in entry.pairs}, "en")
    print(
        "| Language | Line | First two words | Live, first line | Words held | Live, in a talk | Words held |"
    )
    print("| --- " * 7 + "|")
    for language in languages.split():
        lines = read_lines(Path(f"{stem}.{language}"))[::every]
        split = [character_splitter().split(line) for line in lines]
        cells = [
            f"{fmean(detector.guess(text).language == language for text in texts):.1%}"
            for texts in (lines, [join_words(words[:2]) for words in split])
        ]
        for previous in ("", language):
            found = [_detect_live(DetectStage(detector, previous), words) for words in split]
            cells.append(f"{fmean(each == language for each, _ in found):.1%}")
            cells.append(f"{fmean(held for _, held in found):.1f}")
        print(f"| {language} | {' | '.join(cells)} |")


def _detect_live(stage: DetectStage, words: Sequence[str]) -> tuple[str, int]:
    for count, word in enumerate(words, 1):
        if list(stage.take(StreamRead(Read(word, "client" if count == len(words) else None), 0, 0, 0))):
            break
    return stage.language, count


@contextmanager
def _catalogue_server(languages: Sequence[str], *options: str) -> Iterator[Server]:
    """Its cache has the default model alone, and its registry a model into English for each language."""
    default = load_bundle().folder
    with ExitStack() as held:
        cache = held.enter_context(TemporaryDirectory())
        shutil.copytree(default, Path(cache) / default.name)
        mirror = held.enter_context(StandInRegistry([f"{each}-en" for each in languages], shape=TINY))
        variables = {
            "ABREAST_CACHE": cache,
            "ABREAST_FIREFOX_REGISTRY": mirror.address,
            "ABREAST_FETCH": "true",
            "ABREAST_CHECK_MODELS": "false",  # The stand-ins only copy their source.
            "ABREAST_PREFER_DEFAULT": "true",
        }
        held.enter_context(patch.dict(os.environ, variables | {"ABREAST_MODEL": ""}))
        yield held.enter_context(closing(Server(None, options=options, limited=True)))


async def _speak_lines(
    server: Server, lines: Sequence[str], source: str, to: str, k: int | Literal["full"]
) -> list[list[Segment]]:
    found: list[list[Segment]] = [[] for _ in lines]
    waiting = iter(enumerate(lines))

    async def speak() -> None:
        for place, line in waiting:
            async with client.stream(to, source=source, k=k, segment="manual") as stream:
                for count, word in enumerate(words := line.split(), 1):
                    await stream.send_words([word], final=count == len(words))
                await stream.end()
                found[place] = [event async for event in stream if isinstance(event, Segment)]

    async with AsyncClient(server.url) as client:
        await asyncio.gather(*(speak() for _ in range(_STREAMS)))
    return found


def _latencies(
    client: Client, words: Sequence[str], only_while: threading.Thread | None = None
) -> dict[int, float]:
    """For each word's place, the seconds from sending it to receiving the text that it allowed."""
    sent_at: list[float] = []
    found: dict[int, float] = {}
    offset = 0

    def speak() -> None:
        for word in words:
            time.sleep(_WORD_INTERVAL)
            if only_while and not only_while.is_alive():
                break
            sent_at.append(perf_counter())
            stream.send_words([word])
        stream.end()

    with client.stream("de", idle_flush_ms=0) as stream:
        threading.Thread(target=speak).start()
        for event in stream:
            if isinstance(event, Delta):
                found.setdefault(place := offset + event.read - 1, perf_counter() - sent_at[place])
            elif isinstance(event, Segment):
                offset += len(event.source.split())
    return found


def _require_whole(stream: Stream, words: int) -> None:
    stream.end()
    segments = [event for event in stream if isinstance(event, Segment)]
    if stream.resumes or sum(len(each.source.split()) for each in segments if each.text) != words:
        raise SystemExit("a stream broke")


if __name__ == "__main__":
    app()
