"""The whole command, on a toy corpus."""

import json
import logging
import re
from pathlib import Path

import pytest
import sacrebleu
import torch
from typer.testing import CliRunner

from abreast_models import Checkpoint
from abreast_training.errors import TrainingError
from abreast_training.loop.cluster import Cluster
from abreast_training.loop.state import Store
from abreast_training.pipeline import Pipeline
from abreast_training.recipe import Stage
from experiments import languages, systems
from experiments.__main__ import app
from experiments.evaluator import Evaluator, HeldOut
from experiments.oracle import consult
from experiments.runs import Runs
from experiments.variants import FORMS, seeded
from tests.support import toy

UPDATES = 60
OVERRIDES = [f"training.updates={UPDATES}", "training.validate_every=30", "training.average=1"]
OVERRIDES += ["training.dropout=0", "training.warmup=10"]
SOURCES = [line for line in toy.sentences(20, seed=5) if line.count(" ") >= 4]


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    (tmp_path / "test.en").write_text("\n".join(SOURCES), encoding="utf-8")
    (tmp_path / "test.de").write_text("\n".join(map(toy.translated, SOURCES)), encoding="utf-8")
    yield Runs(toy.write_task(tmp_path), tmp_path, tmp_path / "out", OVERRIDES)
    torch.set_num_threads(threads)


def train_here(runs, name, updates=UPDATES):
    """As the command would, without the seconds that a new process takes to import PyTorch."""
    recipe = runs.recipe(name)
    recipe = recipe.model_copy(update={"training": recipe.training.model_copy(update={"updates": updates})})
    stages = [Stage.VOCABULARY, Stage.ENCODE, *recipe.directions, Stage.AVERAGE]
    Pipeline(recipe, runs.folder / name, Cluster(torch.device("cpu"))).run(stages)


def command(runs, *more):
    arguments = ["--data", runs.data, "--out", runs.folder, "--recipe", runs.recipe_file, "--test", "test"]
    arguments += ["--turns", 1, *(f"--set={each}" for each in OVERRIDES), *more]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return (runs.folder / "experiments.md").read_text(encoding="utf-8")


def work_done(caplog):
    done = re.findall(r"(?:Training [\w-]+|Evaluated .+)", "\n".join(caplog.messages))
    caplog.clear()
    return done


def test_it_trains_what_is_missing_writes_the_page_and_resumes(runs, caplog, monkeypatch):
    def mostly_here(runs, name, threads):
        if name in ("k7", "suffix"):
            train(runs, name, threads)
        else:
            train_here(runs, name)

    caplog.set_level(logging.INFO, "experiments")
    for name in FORMS.keys() - {"loss", "enhanced", "anticipating"}:
        monkeypatch.delitem(FORMS, name)
    train = Runs._train
    monkeypatch.setattr(Runs, "_train", mostly_here)
    train_here(runs, "suffix", updates=30)

    page = command(runs, "--side-by-side", 1)
    done = work_done(caplog)
    assert [each for each in done if each.startswith("Training")] == ["Training suffix", "Training k7"]
    for run in filter(Path.is_dir, set(runs.folder.iterdir()) - {runs.folder / "evaluations"}):
        assert Store(run / runs.checkpoint(run.name).name).progress().updates == UPDATES
    first, second = (Checkpoint.load(runs.checkpoint(name)) for name in ("baseline", "baseline+seed2"))
    assert first.tokenizer == second.tokenizer
    assert (first.weights["embedding.weight"] != second.weights["embedding.weight"]).any()

    # The dev set chooses the form, and only that form's further seeds are trained and tested.
    dev_scores = {
        name: float(re.search(rf"\| {form.label}(?: \(the paper's\))? \| ([\d.]+) \|", page)[1])
        for name, form in FORMS.items()
    }
    (winner,) = {each.name.partition("+")[0] for each in runs.folder.glob("*+seed3")} - {"baseline"}
    assert dev_scores[winner] == max(dev_scores.values())
    gains = [
        bleu(runs, own, 5) - bleu(runs, other, 5)
        for own, other in zip(seeded(winner), seeded("baseline"), strict=True)
    ]
    assert f"The mean of 3 seeds, at k=5. | {sum(gains) / 3:+.2f} [" in page

    scores = {system: bleu(runs, "&".join(system.runs), 3) for system in systems.FUSION}
    assert len(set(scores.values())) > 2
    for system, score in scores.items():
        assert f"| {system.label} | {score:.2f} (" in page
    whole_sentence = sum(len(line.split()) for line in SOURCES) / len(SOURCES)
    assert re.search(
        rf"\| Fused, suffix \| [\d.]+ \({whole_sentence:.2f}\) \|.*\| 23.59, 26.34, 27.39 \|", page
    )
    assert f"| Baseline | {sum(weight.size for weight in first.weights.values()):,} |" in page
    assert str(runs.data.parent) not in page
    assert str(Path.cwd()) not in page
    for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE):
        assert len({row.count("|") for row in table.splitlines()}) == 1, table
    assert (runs.folder / re.search(r"!\[.+\]\((.+)\)", page)[1]).read_bytes().startswith(b"\x89PNG")

    (cached,) = runs.folder.glob("evaluations/k7-k=3-*")
    cached.write_bytes(cached.read_bytes()[:50])
    assert command(runs).partition("*Similarity*")[0] == page.partition("*Similarity*")[0]
    assert work_done(caplog) == ["Evaluated k7 on test: k=3"]


def bleu(runs, name, k):
    """Of the test set's translations that were kept, at the paper's weight if there is a partner."""
    kept = (json.loads(each.read_bytes()) for each in runs.folder.glob(f"evaluations/{name}-k={k}-*"))
    (translations,) = (
        each["translations"]
        for each in kept
        if len(each["translations"]) == len(SOURCES) and each["backward_weight"] in (0, 0.1)
    )
    return sacrebleu.corpus_bleu(translations, [list(map(toy.translated, SOURCES))]).score


def test_a_model_rescues_nothing_from_itself_and_a_better_one_does(runs):
    train_here(runs, "baseline")
    train_here(runs, "k3", updates=2)
    dev = Evaluator(runs, HeldOut("dev", SOURCES, list(map(toy.translated, SOURCES)), tokenized=False))
    same, better = (consult(dev, systems.System("", ("k3", partner))) for partner in ("k3", "baseline"))
    tokenizer = Checkpoint.load(runs.checkpoint("k3")).tokenizer
    assert same.steps == sum(len(tokenizer.encode(toy.translated(line))) + 1 for line in SOURCES)
    assert (same.rescued, same.spoilt, same.close_gain) == (0, 0, 0)
    assert better.wrong == same.wrong >= better.rescued > 2 * better.spoilt


def test_the_chinese_recipe_trains_exports_and_streams(tmp_path, monkeypatch):
    characters = dict(zip(toy.COLOURS, "红橙黄绿青蓝紫黑白灰金银", strict=False))
    lines = [line.split() for line in toy.sentences(300) if set(line.split()) <= set(characters)]
    (tmp_path / "dev.zh").write_text(
        "\n".join("".join(map(characters.get, each * 3)) for each in lines), "utf-8"
    )
    (tmp_path / "dev.en").write_text("\n".join(" ".join(each * 3) for each in lines), "utf-8")
    monkeypatch.setattr(languages, "_SMALL", [*languages._SMALL, "training.updates=40"])
    streamed = languages.train_and_stream(tmp_path, tmp_path / "out", "zh", "en")
    assert streamed.deltas >= streamed.early_deltas > 0


def test_translations_are_reused_only_for_the_same_checkpoint_and_test_set(runs, caplog):
    def evaluations(lines):
        held_out = HeldOut("test", lines, list(map(toy.translated, lines)), tokenized=False)
        Evaluator(runs, held_out).score(systems.FORWARD, 3)
        return len(work_done(caplog))

    caplog.set_level(logging.INFO, "experiments")
    train_here(runs, "baseline", updates=2)
    assert [evaluations(SOURCES[:2]), evaluations(SOURCES[:2]), evaluations(SOURCES[2:4])] == [1, 0, 1]
    train_here(runs, "baseline", updates=4)
    assert evaluations(SOURCES[:2]) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--test", "absent"], r"cannot read .*absent\.en"),
        (["--set", "training.update=5"], "unknown key training.update"),
        (["--set", "training.updates=1"], "baseline has had 2 updates, and every model must have 1"),
        (["--set", "model.width=16"], "was begun with another model.width"),
    ],
)
def test_mistakes_are_named_before_any_training(runs, arguments, message):
    train_here(runs, "baseline", updates=2)
    with pytest.raises(TrainingError, match=message):
        command(runs, *arguments)
    assert [path.name for path in runs.folder.iterdir()] == ["baseline"]
