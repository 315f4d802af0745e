"""The speed of Firefox's `tiny` shape: streams beside the default model, whole sentences beside fxtranslate.

The model is `copier`'s, with the default model's vocabulary. It does all the arithmetic of a trained one.
"""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Annotated, NamedTuple

import fxtranslate
import typer

from abreast_client import Client
from abreast_models import DEFAULT_BASE, DEFAULT_MODEL, export_model, load_bundle
from abreast_models.hub import HubModel
from benchmarks.firefox.copier import TINY, copier
from benchmarks.server import Server
from benchmarks.workload import Source, Workload


class Speed(NamedTuple):
    """In source words a second."""

    by_clock: float
    by_processor: float


def main(
    source: Source,
    k: int = 5,
    streams: int = 64,
    lines: Annotated[int, typer.Option(help="How many evenly spaced lines are timed.")] = 256,
    rounds: Annotated[int, typer.Option(help="The systems take turns, and medians are reported.")] = 3,
) -> None:
    """Print a Markdown table. Every system has one thread for its model."""
    workload = Workload.read(source, "de", k).sample(lines)
    texts = [" ".join(words) for words in workload.sentences]
    hub = HubModel.parse(DEFAULT_BASE)
    assert hub
    weights, vocabulary = copier(TINY), (hub.download() / "spiece.model").read_bytes()
    peer, tokenizer = fxtranslate.Translator(weights, vocabulary, vocabulary), load_bundle().tokenizer

    def served(server: Server, run: Callable[[], float]) -> Speed:
        before = server.cpu_seconds
        return Speed(run(), workload.words / (server.cpu_seconds - before))

    def by_peer() -> Speed:
        clock, processor = perf_counter(), process_time()
        for text in texts:
            peer.translate(text)
        return Speed(workload.words / (perf_counter() - clock), workload.words / (process_time() - processor))

    with ExitStack() as running:
        folder = Path(running.enter_context(TemporaryDirectory()))
        (folder / "model.ende.bin").write_bytes(weights)
        (folder / "vocab.spm").write_bytes(vocabulary)
        # The shortlists that ship fit its vocabulary, and have the size that one made for it would have.
        bundles = [export_model(folder, folder / f"{each}", shortlists=each).folder for each in (False, True)]
        tiny, listed, default = (
            running.enter_context(closing(Server(str(name), threads=1))) for name in (*bundles, DEFAULT_MODEL)
        )
        written = {"fxtranslate": list(map(peer.translate, texts[::8]))}
        for name, server in (("tiny", tiny), ("default", default)):
            with Client(server.url) as client:
                written[name] = client.translate(texts[::8], "de")
        systems: dict[str, Callable[[], Speed]] = {
            "streams": lambda: served(tiny, lambda: tiny.stream(workload, streams)),
            "default": lambda: served(default, lambda: default.stream(workload, streams)),
            "with a shortlist": lambda: served(listed, lambda: listed.stream(workload, streams)),
            "unfused": lambda: served(default, lambda: default.stream(workload, streams, backward_weight=0)),
            "whole": lambda: served(tiny, lambda: tiny.translate(workload)),
            "fxtranslate": by_peer,
        }
        turns = [{name: run() for name, run in systems.items()} for _ in range(rounds)]

    print(
        "| Measure | Tiny's shape | Beside | Ratio (range) | By the clock |\n| --- | --- | --- | --- | --- |"
    )
    for ours, theirs in (
        ("streams", "default"),
        ("streams", "unfused"),
        ("with a shortlist", "default"),
        ("whole", "fxtranslate"),
    ):
        ratios = [turn[ours].by_processor / turn[theirs].by_processor for turn in turns]
        by_clock = median(turn[ours].by_clock / turn[theirs].by_clock for turn in turns)
        mine, other = (median(turn[name].by_processor for turn in turns) for name in (ours, theirs))
        spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        print(
            f"| {ours}, words a CPU second | {mine:.0f} | {other:.0f}, {theirs} | {spread} | {by_clock:.2f} |"
        )
    words = sum(len(text.split()) for text in texts[::8])
    shares = (
        f"{name} {sum(len(tokenizer.encode(line)) for line in found) / words:.2f}"
        for name, found in written.items()
    )
    print(f"\nPieces written for each source word: {', '.join(shares)}.")


if __name__ == "__main__":
    typer.run(main)
