"""A model's BLEU beside the stock model's, with paired bootstrap intervals: the model card's tables."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from sacrebleu.metrics.bleu import BLEU

from abreast import Translator
from abreast.cli.evaluate import DEFAULT_KS
from abreast.evaluation import evaluate
from abreast.evaluation.talks import by_talk
from abreast.options import Options
from abreast.pipeline.events import joined_text
from abreast.pipeline.lag import Lag
from abreast.text.formats.files import read_lines
from abreast_models import DEFAULT_BASE, DEFAULT_MODEL
from benchmarks.bootstrap import Estimate, PairedBootstrap
from benchmarks.workload import Source

_PUNCTUATION = re.compile(r"[^\w\s']|(?<!\w)'|'(?!\w)")


class Run(NamedTuple):
    translations: Sequence[str]
    laal: float


class Table:
    """Prints a row for each comparison."""

    def __init__(self, references: Sequence[str], language: str) -> None:
        self._bootstrap = PairedBootstrap(BLEU(trg_lang=language), references)
        print("\n| System | BLEU | LAAL | Beside | BLEU | LAAL | Difference (95%) |")
        print("| --- | --- | --- | --- | --- | --- | --- |")

    def add(self, name: str, run: Run, baseline_name: str, baseline: Run) -> None:
        difference = self._bootstrap.difference(run.translations, baseline.translations)
        cells = (name, self._figures(run), baseline_name, self._figures(baseline), signed(difference))
        print(f"| {' | '.join(cells)} |", flush=True)

    def _figures(self, run: Run) -> str:
        return f"{self._bootstrap.score(run.translations).value:.2f} | {run.laal:.2f}"


def main(
    source: Source,
    reference: Annotated[Path, typer.Option(exists=True, dir_okay=False)],
    to: str = "de",
    model: str = DEFAULT_MODEL,
    k: Annotated[list[str], typer.Option(help="A number or `full`. May be repeated.")] = DEFAULT_KS,
    fusion: Annotated[bool, typer.Option(help="Also compare with the forward model alone.")] = False,
    talks: Annotated[
        Path | None, typer.Option(exists=True, help="Each line's talk: also score unpunctuated talks at k=5.")
    ] = None,
) -> None:
    """Print Markdown tables."""
    sources, references = read_lines(source), read_lines(reference)

    def by_line(translator: Translator, **options: object) -> Run:
        score = evaluate(translator.engine, sources, references, Options.parse({"target": to, **options}))
        return Run(score.translations, score.lag.laal)

    with Translator(model) as ours, Translator(DEFAULT_BASE) as stock:
        table = Table(references, to)
        for each in k:
            run, baseline = by_line(ours, k=each), by_line(stock, k=each)
            table.add(f"k={each}", run, "stock", baseline)
            if each != "full":
                table.add(f"k={each}, adaptive", by_line(ours, k=each, policy="adaptive"), "stock", baseline)
            if each != "full" and fusion:
                table.add(f"k={each}", run, "forward alone", by_line(ours, k=each, backward_weight=0))
        if talks:
            names = read_lines(talks)
            _compare_talks(ours, stock, by_talk(sources, names), by_talk(references, names), to)


def _compare_talks(
    ours: Translator, stock: Translator, talks: list[str], references: list[str], to: str
) -> None:
    """The bootstrap draws whole talks."""

    def run(translator: Translator, texts: list[str], policy: str = "wait-k") -> Run:
        found = translator.engine.submit(texts, Options(target=to, k=5, policy=policy)).result()
        lag = Lag.mean([segment.latency for segments in found for segment in segments])
        return Run(list(map(joined_text, found)), lag.laal)

    bare = [_PUNCTUATION.sub(" ", talk.lower().replace("’", "'")) for talk in talks]
    table, unpunctuated = Table(references, to), run(ours, bare)
    table.add("Unpunctuated talks", unpunctuated, "stock", run(stock, bare))
    table.add("Unpunctuated talks", unpunctuated, "clean talks", run(ours, talks))
    table.add("Unpunctuated talks, adaptive", run(ours, bare, "adaptive"), "wait-k", unpunctuated)


def signed(difference: Estimate) -> str:
    return f"{difference.value:+.2f} ({difference.low:+.2f} to {difference.high:+.2f})"


if __name__ == "__main__":
    typer.run(main)
