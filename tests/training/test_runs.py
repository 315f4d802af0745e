"""Whole runs of the toy recipe."""

import errno
import logging
import subprocess
import sys
from itertools import count

import numpy as np
import pytest
import torch
from filelock import FileLock
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from abreast import Translator
from abreast_client import Client, Segment
from abreast_models import Checkpoint, ModelError, load_checkpoint
from abreast_training import progress
from abreast_training.errors import TrainingError
from abreast_training.loop import trainer
from abreast_training.loop.state import Store
from tests.support import toy
from tests.support.running import eventually, run, serving
from tests.support.text import SENTENCES

TRAIN = [sys.executable, "-m", "abreast_training"]
FORWARD_ONLY = "backward.enabled=false"


def weights(out, direction="forward"):
    return Checkpoint.load(out / "checkpoints" / direction).weights


def as_arguments(overrides):
    return [argument for override in overrides for argument in ("--set", override)]


def logged(out, tag):
    return {
        event.step: event.value
        for event in EventAccumulator(str(out / "tensorboard/forward")).Reload().Scalars(tag)
    }


def pretrained_recipe(recipe_file, model, target='train_target = "train.de"'):
    head, _, tail = toy.RECIPE.partition("[vocabulary]")
    tail = tail[tail.index("[forward]") :].replace('"enhanced"', '"loss"')
    recipe_file.write_text(
        head.replace('train_target = "train.de"', target) + f"[model]\npretrained = '{model}'\n{tail}"
    )


def test_a_toy_task_is_learnt_exported_and_served(tmp_path):
    recipe_file = toy.write_task(tmp_path, pairs=4000)
    overrides = [
        "training.updates=700",
        "training.warmup=50",
        "training.validate_every=50",
        "training.schedule=linear",
        "training.dropout=0",
        "training.batch_tokens=400",
    ]
    result = run(recipe_file, "--out", tmp_path / "out", *as_arguments(overrides), command=TRAIN)
    assert result.returncode == 0, result.stderr
    lines = toy.sentences(40, seed=99)
    with serving(tmp_path / "out/bundle") as url, Client(url) as client, client.stream("de", k=2) as stream:
        assert (stream.ready.model, stream.ready.options["backward_weight"]) == ("toy", 0.1)
        for line in lines:
            stream.send_text(line, final=True)
        stream.end()
        found = [event for event in stream if isinstance(event, Segment)]
    right = [each for each in found if each.text == toy.translated(each.source)]
    assert len(right) >= 38
    assert {each.latency.al for each in right} == {2}


def test_a_killed_run_resumes_to_the_same_weights(train, recipe_file, tmp_path):
    overrides = [
        "training.updates=100",
        "training.validate_every=25",
        "training.accumulate=2",
        "training.save_seconds=0",
    ]
    out = tmp_path / "killed"
    for direction, update in (("forward", 5), ("forward", 27), ("backward", 1)):
        store = Store(out / direction)
        with subprocess.Popen([*TRAIN, recipe_file, "--out", out, *as_arguments(overrides)]) as process:
            eventually(lambda store=store, update=update: store.progress().updates >= update)
            process.kill()
        assert store.progress().updates < 100
    resumed, whole = train(*overrides, out="killed"), train(*overrides, out="whole")
    for direction in ("forward", "backward"):
        np.testing.assert_equal(weights(resumed, direction), weights(whole, direction))
    assert logged(resumed, "valid/translation_loss")[100] == logged(whole, "valid/translation_loss")[100]


def test_two_processes_equal_one_that_accumulates(train, recipe_file, tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    arguments = [recipe_file, "--out", tmp_path / "two", "--device=cpu", "--set", "training.accumulate=2"]
    result = run("-m", "abreast_training", *arguments, command=torchrun)
    assert result.returncode == 0, result.stderr
    two, one = tmp_path / "two", train("training.accumulate=4")
    for tag in ("train/translation_loss", "train/gradient_norm", "valid/translation_loss"):
        assert logged(two, tag) == pytest.approx(logged(one, tag), rel=1e-4)
    np.testing.assert_allclose(
        weights(two, "backward")["embedding.weight"], weights(one, "backward")["embedding.weight"], atol=1e-4
    )


def test_each_stage_runs_alone_and_the_seed_decides(train):
    with pytest.raises(TrainingError, match="run the encode stage first"):
        train(stages="forward")
    for stage in ("vocabulary", "encode", "backward", "forward", "average", "export"):
        out = train(stages=stage)
    manifests = [
        (each / "bundle/manifest.json").read_text()
        for each in (out, train(out="same"), train("seed=2", out="other"))
    ]
    assert manifests[0] == manifests[1] != manifests[2]


def test_the_best_snapshots_are_averaged_and_training_stops_early(train, monkeypatch):
    losses = iter([5.0, 2.0, 3.0, 4.0, 6.0, 1.0])
    monkeypatch.setattr(trainer.Trainer, "_validate", lambda *_: {"translation_loss": next(losses)})
    out = train(FORWARD_ONLY, "training.updates=100", "training.patience=3")
    assert Store(out / "forward").progress().updates == 10
    assert sorted(path.name for path in (out / "forward").glob("snap*")) == [
        "snapshot-4.safetensors",
        "snapshot-6.safetensors",
    ]
    first, second = map(load_file, (out / "forward").glob("snap*"))
    for name, weight in weights(out).items():
        np.testing.assert_allclose(weight, (first[name] + second[name]) / 2, atol=1e-7)


def test_a_loss_that_is_not_finite_spoils_nothing(train, monkeypatch):
    out = train(FORWARD_ONLY)
    files = [path for folder in ("forward", "checkpoints", "bundle") for path in (out / folder).rglob("*.*")]
    before, real = [path.read_bytes() for path in files], trainer.compute_losses
    factors = iter([torch.nan] * 21 + [torch.inf])

    def spoilt(*arguments, **keywords):
        losses = real(*arguments, **keywords)
        return losses._replace(total=losses.total * next(factors, 1))

    monkeypatch.setattr(trainer, "compute_losses", spoilt)
    monkeypatch.setattr(trainer.Trainer, "_report_balance", lambda *_: None)  # It would use up a factor.
    with pytest.raises(TrainingError, match="not finite after update 6"):
        train(FORWARD_ONLY, "training.updates=10", "training.save_seconds=0")
    assert [path.read_bytes() for path in files] == before

    progress = Store(train(FORWARD_ONLY, "training.updates=10") / "forward").progress()
    assert (progress.updates, progress.batches) == (10, 11)  # One bad batch alone is skipped.


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_follows_float32(train, precision):
    exact = logged(train(FORWARD_ONLY, out="exact"), "valid/translation_loss")
    mixed = logged(train(FORWARD_ONLY, f"training.precision={precision}"), "valid/translation_loss")
    assert mixed != exact
    assert mixed == pytest.approx(exact, rel=0.1)


def test_a_folder_belongs_to_one_run(train, tmp_path):
    out = train(stages="vocabulary encode")
    with (
        FileLock(out / ".forward.lock"),
        pytest.raises(TrainingError, match="another process is running the forward"),
    ):
        train()
    with pytest.raises(TrainingError, match=r"begun with another model\.width"):
        train("model.width=16")
    (tmp_path / "train.de").write_text("rot\n" * 300)
    with pytest.raises(TrainingError, match=r"begun with another data\.train_target"):
        train()
    with pytest.raises(TrainingError, match="not empty and holds no training run"):
        train(out=".")


@pytest.mark.parametrize("rank", [0, 2])
def test_fine_tuning_whole_or_by_lora(train, recipe_file, tiny_t5, rank):
    pretrained_recipe(recipe_file, tiny_t5)
    out, base = train(f"model.lora_rank={rank}", "training.updates=12"), load_checkpoint(tiny_t5).weights
    changes = {name: weight - base[name] for name, weight in weights(out).items()}
    assert changes["encoder.layers.0.feed_forward.up.weight"].any()
    assert changes["embedding.weight"].any() == (rank == 0)
    losses = logged(out, "valid/translation_loss")
    assert losses[12] < losses[2]
    with Translator(out / "bundle") as translator:
        assert translator.translate("red blue", "de", k=1)


def test_distillation_needs_only_source_text_and_resumes(train, recipe_file, tmp_path, tiny_t5, translator):
    pretrained_recipe(recipe_file, tiny_t5, target='distill_from = "google-t5/t5-small"')
    lines = [*SENTENCES[:4], "", *SENTENCES[4:]]
    (tmp_path / "train.en").write_text("\n".join(lines))
    distilled = train(stages="vocabulary") / "distilled.txt"
    distilled.write_text("Schon fertig.\nEin halber Sa")
    assert (train(FORWARD_ONLY, "training.updates=2") / "bundle").exists()
    expected = ["Schon fertig.", *translator.translate(lines[1:], "de", model="google-t5/t5-small")]
    assert distilled.read_text(encoding="utf-8").splitlines() == expected


@pytest.mark.parametrize(
    "writer", ["abreast_models.checkpoint.save_file", "abreast_models.export.graph.Graph.save"]
)
def test_a_result_that_cannot_be_written_leaves_the_last_one(train, monkeypatch, writer):
    out = train(FORWARD_ONLY)

    def stored():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = stored()
    monkeypatch.setattr(writer, fill_the_disk)
    with pytest.raises(ModelError, match="No space left"):
        train(FORWARD_ONLY, stages="average export")
    assert stored() == before


def test_the_time_left_shows_within_seconds_and_then_each_minute(monkeypatch, caplog):
    monkeypatch.setattr(progress, "monotonic", count().__next__)  # Each update takes a second.
    with caplog.at_level(logging.INFO), progress.show_progress("forward", "updates", 400, 100) as shown:
        for _ in range(200):
            shown.advance("loss 1.50")
    assert caplog.messages[:2] == [
        "forward: 300 of 400 updates to go",
        "forward: 102 of 400 updates, loss 1.50, 0:04:58 left",
    ]
    assert [int(line.split()[1]) - 100 for line in caplog.messages[2:]] == [4, 8, 16, 32, 64, 124, 184]


def test_the_command_names_a_mistake_in_one_line(recipe_file, tmp_path):
    result = run(recipe_file, "--out", tmp_path / "out", "--set", "model.depth=3", command=TRAIN)
    assert (result.returncode, result.stderr) == (1, "abreast-train: error: --set: unknown key model.depth\n")
