"""Speed and memory beside CTranslate2. Run it on a quiet machine."""

import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Annotated

import psutil
import typer
from sacrebleu.metrics.bleu import BLEU

from abreast.registry.model import load_model
from abreast.text.formats.files import read_lines
from abreast_models import DEFAULT_BASE, DEFAULT_MODEL
from benchmarks.machine import processor
from benchmarks.peer import Peer, Settings
from benchmarks.server import Server
from benchmarks.workload import Source, Workload

_LIGHT_FUSION = 0.05


def main(
    source: Source,
    reference: Annotated[
        Path | None, typer.Option(exists=True, help="Also report the peer's BLEU on all lines.")
    ] = None,
    to: str = "de",
    model: Annotated[str, typer.Option(help="A hub name or a transformers folder.")] = DEFAULT_MODEL,
    k: int = 5,
    streams: int = 64,
    lines: Annotated[int, typer.Option(help="How many evenly spaced lines are timed.")] = 360,
    rounds: Annotated[int, typer.Option(help="The systems take turns, and medians are reported.")] = 3,
    cores: int = psutil.cpu_count() or 1,
) -> None:
    """Measure Abreast's speed and memory beside CTranslate2's, and print a Markdown table."""
    everything = Workload([line.split() for line in read_lines(source)], to, k)
    workload = Workload.read(source, to, k).sample(lines)
    lone = workload.sample(min(10, lines))
    loaded = load_model(model)  # Start-up is timed with a cached bundle.
    other_weight = 0 if loaded.backward_weight or not loaded.partner else _LIGHT_FUSION

    with TemporaryDirectory() as folder:
        peer = Peer(DEFAULT_BASE if model == DEFAULT_MODEL else model, to, Path(folder) / "peer")
        for_whole, for_streams, for_lone = _tune(peer, workload, lone, streams, cores)
        figures: dict[str, list[float]] = defaultdict(list)
        for turn in range(rounds):
            print(f"round {turn + 1} of {rounds}", file=sys.stderr)
            with closing(Server(model, cores)) as server:
                figures["start"].append(server.start_seconds)
                figures["lone"].append(1000 * median(server.word_latencies(lone)))
                figures["peer lone"].append(1000 * median(peer.stream(lone, 1, for_lone)[1]))
                before = server.own_bytes
                figures["streams"].append(server.stream(workload, streams))
                figures["stream memory"].append(
                    (fmean(own for _, own in server.memory_samples) - before) / streams / 1e6
                )
                figures["peer whole"].append(peer.translate(workload, for_whole)[0])
                figures["other streams"].append(
                    server.stream(workload, streams, backward_weight=other_weight)
                )
                figures["memory"].append(max(server.memory_samples)[0] / 1e6)
                figures["whole"].append(server.translate(workload))
                figures["other whole"].append(server.translate(workload, other_weight))
                figures["idle"].append(server.idle_cpu_share())
                if model == DEFAULT_MODEL:
                    server.stream(lone, streams, model=DEFAULT_BASE)  # Its first request loads it.
                    figures["stock streams"].append(server.stream(workload, streams, model=DEFAULT_BASE))
                figures["peer streams"].append(
                    peer.stream(workload.sample(2 * streams), streams, for_streams)[0]
                )
        _report(figures, streams, k, other_weight)
        print(f"\n{model}, {len(workload.sentences)} lines and {workload.words} words of {source.name}.")
        print(f"Peer: whole sentences, {for_whole}; streams, {for_streams}; one stream, {for_lone}.")
        libraries = ", ".join(f"{name} {version(name)}" for name in ("onnxruntime", "ctranslate2"))
        print(f"{cores} threads on {processor()}; {libraries}.")
        if reference:
            bleu = BLEU().corpus_score(peer.translate(everything, for_whole)[1], [read_lines(reference)])
            print(f"The peer's whole-sentence BLEU on all lines: {bleu.score:.2f}.")


def _tune(peer: Peer, workload: Workload, lone: Workload, streams: int, cores: int) -> list[Settings]:
    """The peer's fastest settings for whole sentences, many streams and one stream."""

    def best(name: str, candidates: list[Settings], speed: Callable[[Settings], float]) -> Settings:
        speeds = {settings: speed(settings) for settings in dict.fromkeys(candidates)}
        for settings, words_per_second in speeds.items():
            print(f"peer, {name}, {settings}: {words_per_second:.0f} words/s", file=sys.stderr)
        return max(speeds, key=speeds.__getitem__)

    def grid(*batch_sizes: int) -> list[Settings]:
        return [*(Settings(cores, 1, size) for size in batch_sizes), Settings(1, cores, batch_sizes[-1])]

    # Re-translation is slow, so it is tuned on the first words of one sentence a stream.
    openings = Workload(
        [sentence[:12] for sentence in workload.sample(streams).sentences], workload.target, workload.k
    )
    return [
        best("whole", grid(16, 32, 96, 64), lambda each: peer.translate(workload, each)[0]),
        best("streams", grid(8, 16, 32), lambda each: peer.stream(openings, streams, each)[0]),
        best(
            "one stream",
            [Settings(1, 1, 1), Settings(1, cores, 1)],
            lambda each: peer.stream(lone.sample(3), 1, each)[0],
        ),
    ]


def _report(figures: dict[str, list[float]], streams: int, k: int, other_weight: float) -> None:
    many = f"{streams} streams at k={k}"
    rows = [
        (f"{many}, words/s", "streams", "re-translating", "peer streams"),
        (f"{many}, words/s", "streams", "whole sentences", "peer whole"),
        (
            f"{many}, backward_weight={other_weight}, words/s",
            "other streams",
            "whole sentences",
            "peer whole",
        ),
        ("One stream, median word latency, ms", "lone", "re-translating", "peer lone"),
        ("REST, whole sentences, words/s", "whole", "whole sentences", "peer whole"),
        (f"REST, backward_weight={other_weight}, words/s", "other whole", "whole sentences", "peer whole"),
    ]
    if "stock streams" in figures:
        rows.append((f"{many}, words/s", "streams", "Abreast with the stock model", "stock streams"))
    print("| Measure | Abreast | CTranslate2 | Ratio (range) |\n| --- | --- | --- | --- |")
    for measure, ours, mode, theirs in rows:
        ratios = [a / b for a, b in zip(figures[ours], figures[theirs], strict=True)]
        spread = f"{median(ratios):.3g} ({min(ratios):.3g} to {max(ratios):.3g})"
        print(
            f"| {measure} | {median(figures[ours]):.0f} | {median(figures[theirs]):.0f}, {mode} | {spread} |"
        )
    print(f"| Start with a cached bundle, s | {median(figures['start']):.1f} | | |")
    print(f"| Peak memory with {streams} streams, MB | {max(figures['memory']):.0f} | | |")
    print(f"| Mean memory a stream, MB | {median(figures['stream memory']):.1f} | | |")
    print(f"| CPU when idle | {median(figures['idle']):.1%} | | |")


if __name__ == "__main__":
    typer.run(main)
