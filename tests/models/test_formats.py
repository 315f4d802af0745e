"""Checkpoints and bundles: what is stored comes back, and damage is named."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from abreast_models import Bundle, Checkpoint, ModelError, export_model, load_bundle, load_checkpoint, mirror
from tests.support import tiny


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def copy(tiny_bundle, tmp_path):
    return shutil.copytree(tiny_bundle, tmp_path / "copy")


def test_a_checkpoint_comes_back_whole(tiny_t5, tmp_path):
    saved = load_checkpoint(tiny_t5)
    saved.save(tmp_path / "checkpoint")
    loaded = Checkpoint.load(tmp_path / "checkpoint")
    assert (loaded.config, loaded.tokenizer) == (saved.config, saved.tokenizer)
    np.testing.assert_equal(loaded.weights, saved.weights)


def test_bfloat16_weights_are_imported(tmp_path):
    model = tiny.save_t5(tmp_path).to(torch.bfloat16)
    model.save_pretrained(tmp_path)
    found = load_checkpoint(tmp_path).weights["embedding.weight"]
    np.testing.assert_array_equal(found, model.shared.weight.detach().float())


def test_flan_reads_each_prefix_as_a_sentence_without_its_mirror(tiny_t5, tmp_path):
    flan = shutil.copytree(tiny_t5, tmp_path / "flan-t5-tiny")
    manifests = [export_model(each, tmp_path / f"{each.name}.out").manifest for each in (flan, tiny_t5)]
    found = [(each.networks["forward"].reading.closes_prefix, each.backward_weight) for each in manifests]
    assert found == [(True, 0), (False, 0.1)]


def test_flan_also_translates_into_english(tiny_t5, tmp_path):
    pairs = load_checkpoint(shutil.copytree(tiny_t5, tmp_path / "flan-t5-tiny")).config.task.pairs
    assert [f"{pair.source}-{pair.target}" for pair in pairs] == ["en-de", "de-en", "fr-en", "es-en"]
    assert pairs[1].prefix == "translate German to English:"


def test_two_checkpoints_export_as_the_imported_model_does(tiny_t5, tiny_bundle, tmp_path):
    load_checkpoint(tiny_t5).save(tmp_path / "forward")
    mirror(load_checkpoint(tiny_t5)).save(tmp_path / "backward")
    fused = export_model(tmp_path / "forward", tmp_path / "fused", backward=tmp_path / "backward")
    alone = export_model(tmp_path / "forward", tmp_path / "alone")
    assert fused.fingerprint == Bundle.load(tiny_bundle).fingerprint != alone.fingerprint
    assert (fused.manifest.backward_weight, alone.manifest.backward_weight) == (0.1, 0)


def test_the_fingerprint_follows_the_weights(tiny_bundle, tmp_path):
    tiny.save_t5(tmp_path / "tiny", seed=1)
    assert (
        export_model(tmp_path / "tiny", tmp_path / "out").fingerprint != Bundle.load(tiny_bundle).fingerprint
    )


def test_models_that_cannot_be_fused_are_refused(tiny_t5, tmp_path):
    mirror(load_checkpoint(tiny_t5)).save(tmp_path / "mirror")
    with pytest.raises(ModelError, match="backward checkpoint, and cannot be the forward"):
        export_model(tmp_path / "mirror", tmp_path / "out", backward=tmp_path / "mirror")
    tiny.save_t5(tmp_path / "other", tokenizer_size=80)
    mirror(load_checkpoint(tmp_path / "other")).save(tmp_path / "backward")
    with pytest.raises(ModelError, match="differ in tokenizer"):
        export_model(tiny_t5, tmp_path / "out", backward=tmp_path / "backward")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights.pop("decoder.norm.weight"), "lacks the weight decoder.norm.weight"),
        (lambda weights: weights.update(extra=np.zeros(1)), "unknown weight extra"),
        (lambda weights: weights.update({"decoder.norm.weight": np.zeros(3)}), r"shape \(3,\), not \(32,\)"),
        (lambda weights: weights.update({"decoder.norm.weight": np.full(32, np.nan)}), "not finite"),
    ],
)
def test_wrong_weights_are_named(tiny_t5, change, message):
    checkpoint = load_checkpoint(tiny_t5)
    change(checkpoint.weights)
    with pytest.raises(ModelError, match=message):
        replace(checkpoint)


@pytest.mark.parametrize("name", ["weights.bin", "backward_decoder.onnx", "tokenizer.model"])
def test_a_damaged_or_missing_file_is_named(copy, name):
    content = bytearray((copy / name).read_bytes() or b"\0")
    content[len(content) // 2] ^= 1
    (copy / name).write_bytes(content)
    with pytest.raises(ModelError, match=f"damaged: {name} does not match"):
        load_bundle(copy)
    (copy / name).unlink()
    with pytest.raises(ModelError, match=f"damaged: {name} is missing"):
        load_bundle(copy)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "format version 99.*upgrade Abreast"),
        ({"precision": "int3"}, "damaged: precision"),
        ({"files": {"../outside": "0"}}, "damaged: files"),
    ],
)
def test_a_wrong_manifest_is_named(copy, changes, message):
    edit_json(copy / "manifest.json", **changes)
    with pytest.raises(ModelError, match=message):
        load_bundle(copy)


@pytest.mark.parametrize(("content", "message"), [(b'{"format', "not valid JSON"), (b"[]", "JSON object")])
def test_an_unreadable_manifest_is_named(copy, content, message):
    (copy / "manifest.json").write_bytes(content)
    with pytest.raises(ModelError, match=message):
        load_bundle(copy)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "bert"}, "type 'bert'"),
        ({"task_specific_params": None}, "no language pair"),
        ({"feed_forward_proj": "gated-silu"}, "not supported: activation"),
        ({"num_layers": 3}, "lacks the weight encoder.block.2"),
    ],
)
def test_an_unsupported_import_is_named(tiny_t5, tmp_path, changes, message):
    edit_json(shutil.copytree(tiny_t5, tmp_path / "t5") / "config.json", **changes)
    with pytest.raises(ModelError, match=message):
        load_checkpoint(tmp_path / "t5")


def test_a_wrong_path_is_named(tmp_path, tiny_bundle):
    for model, message in [
        (tmp_path / "nowhere", "nowhere does not exist"),
        ("./nowhere", "nowhere does not exist"),
        (tmp_path, "holds no model"),
        (tiny_bundle / "weights.bin", "is a file"),
    ]:
        with pytest.raises(ModelError, match=message):
            load_bundle(model)
    with pytest.raises(ModelError, match="already exported"):
        export_model(tiny_bundle, tmp_path / "out")


def test_an_export_overwrites_nothing(tiny_t5, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ModelError, match="not empty"):
        export_model(tiny_t5, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
