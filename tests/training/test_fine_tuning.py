"""Going on from a model that has a doubt head, a backward model and a finder of sentence ends."""

import json
from pathlib import Path

import numpy as np
import pytest

from abreast import Translator
from abreast_models import DEFAULT_MODEL, Adapter, ModelError, load_bundle, load_checkpoint
from abreast_models.shipped import FIRST_EDITION, LATEST_EDITION
from abreast_training.errors import TrainingError
from abreast_training.recipe.file import load_recipe
from abreast_training.recipe.record import as_begun, claim_folder

RECIPE = Path(__file__).parents[2] / "training/recipes/fine-tune.toml"
BRIEFLY = ("training.updates=2", "backward.updates=1", "training.batch_tokens=40")
TO_CHECKPOINTS = "encode forward backward sentence-ends average"


@pytest.fixture
def recipe_file(recipe_file):
    recipe_file.write_text(RECIPE.read_text())
    return recipe_file


def test_a_fine_tune_of_the_default_keeps_its_parts(train, default_bundle):
    out = train(*BRIEFLY)
    edition = f"{DEFAULT_MODEL}@{LATEST_EDITION}"
    bases = [Adapter.load(out / "adapters" / each).config.base for each in ("forward", "backward")]
    assert bases == [edition, f"{edition}/backward"]
    ours, default = (
        load_checkpoint(out / "checkpoints/forward").weights,
        load_checkpoint(DEFAULT_MODEL).weights,
    )
    assert ours.keys() == default.keys()
    for name in (name for name in default if name.startswith(("sentence_ends.", "doubt."))):
        np.testing.assert_allclose(ours[name], default[name], atol=0.01)

    manifests = [bundle.manifest for bundle in (load_bundle(out / "bundle"), default_bundle)]
    assert len({(each.backward_weight, each.whole_sentence_fusion, each.mirrored) for each in manifests}) == 1
    assert [each.networks["backward"].window for each in manifests] == [4, 4]
    with Translator(out / "bundle") as translator:
        assert translator.engine.models[0].sentence_ends
        assert "Haus" in translator.translate("The house is small.", "de", k=2, policy="adaptive")


@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize("keep", [True, False])
def test_a_runs_own_parts_are_kept_unless_it_is_told_not_to(train, tiny_t5, rank, keep):
    parts = ("forward.doubt_width=8", "sentence_ends.width=8", "sentence_ends.updates=1")
    first = train(*BRIEFLY, *parts, f"model.pretrained={tiny_t5}", out="first", stages=TO_CHECKPOINTS)
    start = first / "checkpoints/forward"
    model = (f"model.pretrained={start}", f"model.lora_rank={rank}", f"model.keep_parts={str(keep).lower()}")
    plain = (
        "backward.continues_forward=false",
        "training.relative_rates=false",
        "training.learning_rate=1e-7",
    )
    second = train(*BRIEFLY, *model, *plain, "training.soft_targets=true", stages=TO_CHECKPOINTS)

    architecture = load_checkpoint(second / "checkpoints/forward").config.architecture
    assert (architecture.doubt_width, architecture.sentence_end_width) == ((8, 8) if keep else (0, 0))
    before, after = (load_checkpoint(each / "checkpoints/backward").weights for each in (first, second))
    name = "decoder.layers.0.feed_forward.up.weight"
    assert np.allclose(before[name], after[name], atol=1e-6) == keep


def test_a_released_adapter_on_the_default_rests_on_its_first_edition(tmp_path):
    first = load_checkpoint(FIRST_EDITION)
    Adapter.of(DEFAULT_MODEL, first, first.config, {}).save(tmp_path / "adapter")
    name = "decoder.layers.0.feed_forward.up.weight"
    np.testing.assert_equal(load_checkpoint(tmp_path / "adapter").weights[name], first.weights[name])
    with pytest.raises(ModelError, match=f"has the editions 1 to {LATEST_EDITION}"):
        load_checkpoint(f"{DEFAULT_MODEL}@99")


def test_a_released_run_resumes_as_it_began(recipe_file, tmp_path):
    recipe, record = load_recipe(recipe_file), tmp_path / "out/run.json"
    claim_folder(record.parent, recipe)
    assert as_begun(record.parent, recipe).model.keep_parts
    stored = json.loads(record.read_text())
    assert stored["settings"]["model.pretrained"] == f"{DEFAULT_MODEL}@{LATEST_EDITION}"

    del stored["settings"]["model.keep_parts"]
    stored["settings"]["model.pretrained"] = DEFAULT_MODEL
    record.write_text(json.dumps(stored))
    claim_folder(record.parent, recipe)
    model = as_begun(record.parent, recipe).model
    assert (model.pretrained, model.keep_parts) == (FIRST_EDITION, False)
    with pytest.raises(TrainingError, match=r"begun with another model\.keep_parts"):
        claim_folder(record.parent, load_recipe(recipe_file, overrides=["model.keep_parts=true"]))
