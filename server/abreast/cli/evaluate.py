"""`abreast evaluate`"""

import json
from contextlib import closing
from dataclasses import asdict
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Column, Table
from typer.core import TyperCommand

from abreast.cli.parameters import (
    BackwardWeight,
    Device,
    DeviceChoice,
    MaxSegmentWords,
    ModelName,
    PrecisionChoice,
    SourceLanguage,
    Target,
    Threads,
)
from abreast.engine import Engine, Model
from abreast.errors import InputError
from abreast.options import EvaluationOptions
from abreast.text.files import read_lines
from abreast.text.segmenter import DEFAULT_MAX_WORDS
from abreast_models import DEFAULT_MODEL, load_bundle
from abreast_models.config import Precision
from abreast_models.runtime import Device as Processor

if TYPE_CHECKING:
    from abreast.evaluation import Score

DEFAULT_KS = ["3", "5", "7", "full"]


class UnitChoice(StrEnum):
    WORD = "word"
    PIECE = "piece"


class EvaluateCommand(TyperCommand):
    """Reads `--k 3 5 full` as `--k 3 --k 5 --k full`, which is all that Typer knows."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        expanded: list[str] = []
        for argument in args:
            if expanded[-2:-1] == ["--k"] and not argument.startswith("--"):
                expanded.append("--k")
            expanded.append(argument)
        return super().parse_args(ctx, expanded)


def evaluate(
    target: Target,
    source: Annotated[
        Path, typer.Option(exists=True, dir_okay=False, help="The test set, one segment a line.")
    ],
    reference: Annotated[Path, typer.Option(exists=True, dir_okay=False, help="Its reference translation.")],
    source_language: SourceLanguage = None,
    model: ModelName = DEFAULT_MODEL,
    k: Annotated[list[str], typer.Option(help="One or more lags, each a number or `full`.")] = DEFAULT_KS,
    beam: Annotated[int, typer.Option(help="The width of beam search, for `full`.")] = 1,
    unit: Annotated[UnitChoice, typer.Option(help="What k and lag count.")] = UnitChoice.WORD,
    tokenized: Annotated[
        bool, typer.Option("--tokenized", help="The files are tokenized: BLEU splits at spaces alone.")
    ] = False,
    fuse_with: Annotated[
        str | None, typer.Option(help="Any second checkpoint, in place of the model's own backward one.")
    ] = None,
    precision: Annotated[
        PrecisionChoice | None,
        typer.Option(help="For a model that is not yet a bundle. By default, the device's best."),
    ] = None,
    backward_weight: BackwardWeight = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")] = False,
    plot: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Plot BLEU against lag to this image.")
    ] = None,
    device: Device = DeviceChoice.CPU,
    threads: Threads = None,
    max_segment_words: MaxSegmentWords = DEFAULT_MAX_WORDS,
) -> None:
    """Score quality (BLEU, chrF) and lag (AL, LAAL, AP, DAL) on a test set."""
    from abreast import evaluation  # The other commands start faster without sacreBLEU and Matplotlib.
    from abreast.evaluation.plot import check_plot_path, plot_scores

    values = {
        "target": target,
        "source": source_language,
        "backward_weight": backward_weight,
        "unit": unit.value,
    }
    runs = [
        EvaluationOptions.parse(
            values | {"k": each, "beam": beam if each == "full" or "full" not in k else 1}
        )
        for each in k
    ]
    sources, references = read_lines(source), read_lines(reference)
    if plot:
        check_plot_path(plot)

    scores = []
    loaded = _load(model, fuse_with, Processor(device.value), precision.value if precision else None)
    engine = Engine([loaded], threads=threads, max_segment_words=max_segment_words)
    console = Console(stderr=True)
    with (
        closing(engine),
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        for options in runs:
            bar = partial(_move_bar, progress, progress.add_task(f"k={options.k}", total=1))
            scores.append(
                evaluation.evaluate(
                    engine, sources, references, options, tokenized=tokenized, on_progress=bar
                )
            )
            bar(1)

    plan = engine.plan(runs[0])
    pair = plan.pair
    title = f"{loaded.name}, {loaded.manifest.precision}, {pair.source}-{pair.target}, {source.name}"
    if plan.sees_future:
        title += " (sees the future, so its lag is the whole sentence)"
    if as_json:
        about = {
            "model": loaded.name,
            "fingerprint": loaded.fingerprint,
            "sees_future": plan.sees_future,
            "lines": len(sources),
        }
        languages = {"source": pair.source, "target": pair.target}
        print(json.dumps(about | languages | {"results": [_as_json(score) for score in scores]}, indent=2))
    else:
        _print_table(scores, title)
    if plot:
        plot_scores(scores, title, plot)


def _load(model: str, fuse_with: str | None, device: Processor, precision: Precision | None) -> Model:
    bundles = [
        load_bundle(name, precision or device.best_precision) for name in filter(None, (model, fuse_with))
    ]
    for bundle in bundles:
        if precision not in (None, bundle.manifest.precision):
            raise InputError(
                "invalid_option",
                f"{bundle.folder} is {bundle.manifest.precision}: give its checkpoints instead",
            )
    return Model(bundles[0], device, *bundles[1:])


def _move_bar(progress: Progress, bar: TaskID, share: float) -> None:
    progress.update(bar, completed=share)


def _as_json(score: "Score") -> dict[str, object]:
    fields = asdict(score)
    del fields["translations"]
    lag = fields.pop("lag")
    return {**fields, **lag}


def _print_table(scores: list["Score"], title: str) -> None:
    headers = ("k", "BLEU", "chrF", "AL", "LAAL", "AP", "DAL", "words/s")
    table = Table(*(Column(header, justify="right") for header in headers), box=None)
    for score in scores:
        figures = (score.bleu, score.chrf, score.lag.al, score.lag.laal, score.lag.ap, score.lag.dal)
        table.add_row(str(score.k), *(f"{figure:.2f}" for figure in figures), f"{score.words_per_second:.0f}")
    print(f"{title}; k and lag in {scores[0].unit}s")
    Console().print(table)
    print(f"BLEU: {scores[0].signatures['bleu']}\nchrF: {scores[0].signatures['chrf']}")
