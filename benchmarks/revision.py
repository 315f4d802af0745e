"""What a revision window loses and saves, beside encoding the whole prefix again at each word."""

from pathlib import Path
from time import process_time
from typing import Annotated

import typer
from sacrebleu.metrics.bleu import BLEU

from abreast import Translator
from abreast.evaluation import Score, evaluate
from abreast.evaluation.research import EvaluationOptions
from abreast.text.formats.files import read_lines
from abreast_models import DEFAULT_MODEL
from abreast_models.config import WHOLE_PREFIX
from benchmarks.bootstrap import PairedBootstrap
from benchmarks.quality import signed


def main(
    stem: Annotated[str, typer.Argument(help="The test set: STEM.de, STEM.en and so on, line by line.")],
    source: Annotated[str, typer.Option("--from")] = "en",
    to: str = "de",
    model: str = DEFAULT_MODEL,
    k: int = 5,
    revise: Annotated[list[int], typer.Option(help="May be repeated.")] = [0, 2, 4, 8],  # noqa: B006
    every: Annotated[int, typer.Option(help="Scores every so many lines.")] = 1,
) -> None:
    """Print a Markdown table, for the forward model alone."""
    lines, references = (read_lines(Path(f"{stem}.{language}"))[::every] for language in (source, to))
    bootstrap = PairedBootstrap(BLEU(trg_lang=to), references)
    with Translator(model, threads=1) as translator:

        def run(window: int) -> tuple[Score, float]:
            options = EvaluationOptions(source=source, target=to, k=k, revise=window, backward_weight=0)
            started = process_time()
            return evaluate(translator.engine, lines, references, options), process_time() - started

        translator.engine.warm_up()
        whole, whole_seconds = run(WHOLE_PREFIX)
        print("| Words revised | BLEU | Difference (95%) | CPU time |\n| --- | --- | --- | --- |")
        print(f"| all | {whole.bleu:.2f} | | {whole_seconds:.1f} s |", flush=True)
        for window in revise:
            score, seconds = run(window)
            change = signed(bootstrap.difference(score.translations, whole.translations))
            print(
                f"| {window} | {score.bleu:.2f} | {change} | {seconds / whole_seconds:.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
