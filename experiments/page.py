"""Measures everything on the finished models, and fills in the page's template."""

from pathlib import Path

import torch
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from abreast_models import Checkpoint
from abreast_training.data.corpus import Corpus
from abreast_training.loop.cluster import join_cluster
from benchmarks.bootstrap import Estimate
from benchmarks.machine import processor
from experiments import agreement, languages, oracle, papers, partners, speed, systems, variants
from experiments.comparison import Comparison, Judge, Verdict
from experiments.evaluator import Evaluator
from experiments.plot import plot_curves
from experiments.runs import Runs
from experiments.similarity import measure_similarity
from experiments.study import Choices, Elsewhere

PAGE_FILE = "experiments.md"
PLOT_FILE = "experiments-bleu-lag.png"


def write_page(
    runs: Runs,
    evaluator: Evaluator,
    choices: Choices,
    elsewhere: Elsewhere | None,
    *,
    command: str,
    turns: int,
) -> None:
    judge = Judge(evaluator.bootstrap, lambda system, k: evaluator.score(system, k).translations)
    template = _environment().get_template(f"{PAGE_FILE}.jinja")
    page = template.render(
        command=command,
        recipe=runs.recipe("baseline"),
        choices=choices,
        elsewhere=elsewhere,
        pairs=len(Corpus(runs.folder / "baseline/corpus", "train")),
        evaluator=evaluator,
        judge=judge,
        plot=PLOT_FILE,
        **_measure_agreement_models(runs, evaluator, turns),
    )
    plot_curves(evaluator, judge, runs.folder / PLOT_FILE)
    (runs.folder / PAGE_FILE).write_text(page, encoding="utf-8")


def _measure_agreement_models(runs: Runs, evaluator: Evaluator, turns: int) -> dict[str, object]:
    parameters, similarity = {}, {}
    for system in systems.AGREEMENT:
        (name,) = system.runs
        checkpoint = Checkpoint.load(runs.checkpoint(name))
        parameters[system] = sum(weight.size for weight in checkpoint.weights.values())
        similarity[system] = measure_similarity(checkpoint, runs.recipe(name), evaluator.held_out)
    with join_cluster("auto") as cluster:
        return {
            "parameters": parameters,
            "similarity": similarity,
            "turns": turns,
            "training": speed.training_speeds(runs, systems.AGREEMENT, cluster, turns),
            "decoding": speed.decoding_speeds(evaluator, systems.AGREEMENT, turns),
            "processor": processor(),
            "gpu": torch.cuda.get_device_name() if cluster.device.type == "cuda" else None,
        }


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    modules = (agreement, languages, oracle, papers, partners, speed, systems, variants)
    environment.globals |= {each.__name__.rpartition(".")[2]: each for each in modules}
    environment.filters |= {"to": format, "interval": _interval, "judged": _judged}
    return environment


def _interval(estimate: Estimate, style: str = "+.2f") -> str:
    return f"{estimate.value:{style}} [{estimate.low:{style}}, {estimate.high:{style}}]"


def _judged(comparison: Comparison) -> str:
    text = _interval(comparison.difference)
    return f"**{text}**" if comparison.verdict in (Verdict.GAIN, Verdict.LOSS) else text
