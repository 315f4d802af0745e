"""The `python -m experiments` command."""

import logging
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from abreast.errors import EngineError, InputError
from abreast_models import ModelError
from abreast_training.errors import TrainingError
from experiments.evaluator import Evaluator, HeldOut
from experiments.page import PAGE_FILE, write_page
from experiments.runs import Runs
from experiments.study import Elsewhere, choose

ROOT = Path(__file__).resolve().parent.parent
SMALL_RECIPE = ROOT / "training/recipes/multi30k-small.toml"
MULTI30K_TEST = "test_2016_flickr"

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
logger = logging.getLogger("experiments")


@app.command(no_args_is_help=True)
def run(
    data: Annotated[Path, typer.Option(exists=True, file_okay=False, help="The corpus and the test set.")],
    out: Annotated[
        Path,
        typer.Option(file_okay=False, help="Gets the models and the report. What is there is reused."),
    ],
    overrides: Annotated[
        list[str] | None, typer.Option("--set", help="Override a key for every model: training.updates=500.")
    ] = None,
    recipe: Annotated[
        Path, typer.Option(help="By default, the small Multi30k recipe.", show_default=False)
    ] = SMALL_RECIPE,
    test: Annotated[str, typer.Option(help="The test files' name, without the language.")] = MULTI30K_TEST,
    tokenized: Annotated[
        bool, typer.Option("--tokenized", help="The files are tokenized: BLEU splits at spaces alone.")
    ] = False,
    corpora: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="Further corpora: also study IWSLT14 and the default model."
        ),
    ] = None,
    side_by_side: Annotated[int, typer.Option(min=1, help="How many models train at once.")] = 2,
    turns: Annotated[int, typer.Option(min=1, help="How often each model's speed is measured.")] = 5,
) -> None:
    """Train the models that are missing, evaluate them, and write the page of results."""
    runs = Runs(recipe, data, out, overrides or ())
    settings = runs.recipe("baseline")
    held_out = HeldOut.read(data / test, settings.data, tokenized, settings.training.unit)
    elsewhere = Elsewhere.read(corpora, runs) if corpora else None
    choices = choose(runs, tokenized, side_by_side)
    if elsewhere:
        elsewhere.train(choices, side_by_side)
    command = _portable_command(runs, held_out) + " --corpora corpora" * bool(corpora)
    write_page(runs, Evaluator(runs, held_out), choices, elsewhere, command=command, turns=turns)
    logger.info("Wrote %s", runs.folder / PAGE_FILE)


def _portable_command(runs: Runs, held_out: HeldOut) -> str:
    """What the page tells its readers to run, without this machine's paths."""
    words = ["python", "-m", "experiments", "--data", runs.data.resolve().name, "--out", "runs"]
    if (recipe := runs.recipe_file.resolve()) != SMALL_RECIPE:
        words += ["--recipe", recipe.relative_to(ROOT).as_posix() if ROOT in recipe.parents else recipe.name]
    if held_out.name != MULTI30K_TEST:
        words += ["--test", held_out.name]
    if held_out.tokenized:
        words.append("--tokenized")
    for key, _, value in (override.partition("=") for override in runs.overrides):
        words += ["--set", f"{key}={Path(value).name if Path(value).is_absolute() else value}"]
    return shlex.join(words)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logger.setLevel(logging.INFO)
    try:
        app()
    except (TrainingError, ModelError, InputError, EngineError, OSError) as error:
        sys.exit(f"experiments: error: {error}")


if __name__ == "__main__":
    main()
