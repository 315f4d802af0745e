"""Each numbered folder holds the files that were written beside that bundle format. None is ever remade."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from abreast import Translator
from abreast_models import Adapter, Checkpoint, export_model, load_bundle
from abreast_models.export import export_bundle
from abreast_models.runtime import Network
from abreast_training.recipe.file import load_recipe
from tests.support import builds
from tests.support.graphs import predictions

FINGERPRINTS = {
    "1": "ad9f5ead809a28ee",
    "2": "dcea5b192fc13247",
    "3": "58fe05b38056acc1",
    "4": "9257e5a52911b6c7",
    "6": "bd2c4b7b9d182989",
}


def versions_of(name):
    """A format that a version left as it was has no new copy."""
    folders = sorted(path.parent for path in Path(__file__).parent.glob(f"[0-9]*/{name}"))
    return pytest.mark.parametrize("folder", folders, ids=lambda path: path.name)


def counts_in_german(bundle):
    with Translator(bundle.folder) as translator:
        model = translator.engine.models[0]
        model.habits = replace(model.habits, miscounts=False)  # Or the count would never reach it.
        found = [
            translator.translate("two five one eight", "de", **options) for options in ({"k": 2}, {"beam": 2})
        ]
    return found == ["zwei fünf eins acht"] * 2


@versions_of("bundle")
@pytest.mark.parametrize("build", ["auto", "off"])
def test_a_bundle_still_translates(folder, build, monkeypatch):
    monkeypatch.setenv("ABREAST_KERNELS", build)
    bundle = load_bundle(folder / "bundle")
    assert counts_in_german(bundle)
    assert bundle.fingerprint == FINGERPRINTS[folder.name]


@versions_of("forward")
def test_checkpoints_still_export(folder, tmp_path):
    assert counts_in_german(export_model(folder / "forward", tmp_path, backward=folder / "backward"))


@versions_of("adapter")
def test_an_adapter_still_merges(folder, tmp_path):
    merged = Adapter.load(folder / "adapter").merge(Checkpoint.load(folder.with_name("1") / "forward"))
    np.testing.assert_equal(merged.weights, Checkpoint.load(folder.with_name("3") / "forward").weights)
    assert counts_in_german(export_bundle(merged, tmp_path))


@versions_of("firefox-bundle")
@pytest.mark.parametrize("build", ["auto", "off"])
def test_a_firefox_model_still_computes_what_marian_did(folder, build, tmp_path):
    recorded = json.loads((folder / "marian.json").read_text())
    expected = np.exp(recorded["log_probabilities"])
    for bundle in (
        load_bundle(folder / "firefox-bundle"),
        export_model(folder / "firefox-checkpoint", tmp_path),
    ):
        network = Network(bundle, "forward", builds.device_with(build))
        found = predictions(
            network, [*bundle.tokenizer.encode(recorded["source"]), 0], [0, *recorded["target"]]
        )
        np.testing.assert_allclose(found, expected, rtol=0.15)


@versions_of("recipe.toml")
def test_a_recipe_still_loads(folder):
    recipe = load_recipe(folder / "recipe.toml")
    assert (recipe.forward.k, recipe.agreement.mode, recipe.training.updates) == ((1, 2, 3), "enhanced", 700)
