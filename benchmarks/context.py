"""Scores the use of the sentence before, on the contrastive English to French sets of Bawden et al. (2018).

Each case has a right and a wrong translation, which differ only in what the sentence before decides.
The sets are balanced, so a model without context is right in half.
"""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import typer

from abreast.decoding.local.backend import LocalBackend
from abreast.decoding.local.context import OPENING_WORDS
from abreast.decoding.local.predictors import Calls
from abreast.options import Options
from abreast.registry.model import load_model
from abreast_models import DEFAULT_MODEL

Result = TypeVar("Result")


class Case(NamedTuple):
    earlier: tuple[str, str]
    source: str
    right: str
    wrong: str


def read_cases(file: Path) -> Iterator[Case]:
    """The anaphora set gives a block's source once, and the lexical one with each example."""
    for block in json.loads(file.read_text(encoding="utf-8")).values():
        for example in block.get("examples") or [{"src": block["src"], "trg": each} for each in block["trg"]]:
            source, targets = example["src"], example["trg"]
            right = targets.get("correct") or targets["semi-correct"]
            yield Case((source[0], right[0]), source[1], right[1], targets["incorrect"][1])


def log_probability(backend: LocalBackend, case: Case, translation: str, has_context: bool) -> float:
    source, vocabulary = backend.new_source(), backend.model.vocabulary
    if has_context:
        source.add_context(*case.earlier)
    target = [vocabulary.start, *vocabulary.tokenizer.encode_target(translation), vocabulary.end]
    judge = backend.predictor(backend.model.leader, source)
    steps = run_calls(judge.score(case.source.split(), target))
    return sum(
        math.log(step.probabilities[piece] + 1e-9) for step, piece in zip(steps, target[1:], strict=True)
    )


def run_calls(calls: Calls[Result]) -> Result:
    """One at a time, without a scheduler."""
    answer = None
    try:
        while True:
            call = calls.send(answer)
            (answer,) = call.runner([call.request]) or [None]
    except StopIteration as stop:
        result: Result = stop.value
        return result


def main(
    files: Annotated[list[Path], typer.Argument(exists=True, help="anaphora.json and lexical-choice.json.")],
    model: str = DEFAULT_MODEL,
) -> None:
    """Print the share of cases in which the model prefers the right translation."""
    loaded = load_model(model)
    pair = next(each for each in loaded.manifest.task.pairs if (each.source, each.target) == ("en", "fr"))
    backend = LocalBackend.of(loaded, pair, Options(target="fr"))
    for file in files:
        cases = list(read_cases(file))
        served = [backend.wants_context(case.source.split()[:OPENING_WORDS]) for case in cases]
        for name, shown in (("always", [True] * len(cases)), ("as served", served)):
            right = sum(
                log_probability(backend, case, case.right, has_context)
                > log_probability(backend, case, case.wrong, has_context)
                for case, has_context in zip(cases, shown, strict=True)
            )
            print(f"{file.stem}, context {name}: {right} of {len(cases)}")


if __name__ == "__main__":
    typer.run(main)
