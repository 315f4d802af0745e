"""The adapters that ship, and the stock model beside them."""

import os
import re
import shutil
from pathlib import Path

import httpx
import pytest

import abreast_models
from abreast import Translator
from abreast.pipeline.detection import Detector
from abreast_client import Client
from abreast_models import DEFAULT_BASE, DEFAULT_MODEL, Adapter
from abreast_models.shipped import LATEST_EDITION
from abreast_training.data.speech import without_punctuation
from abreast_training.recipe.file import load_recipe
from tests.support.text import SENTENCES

SHIPPED = Path(abreast_models.__file__).with_name("adapters")
RECIPE = Path(__file__).parents[3] / f"training/recipes/{DEFAULT_MODEL}.toml"


def test_the_adapters_are_small_and_fit_their_recipe(default_bundle):
    for edition in (
        SHIPPED / DEFAULT_MODEL
    ).iterdir():  # Earlier ones stay, since users' adapters rest on them.
        assert sum(path.stat().st_size for path in edition.rglob("*.*")) <= 10.5e6
    recipe, manifest = load_recipe(RECIPE), default_bundle.manifest
    assert [pair.target for pair in manifest.task.pairs] == recipe.data.target_languages
    assert (manifest.name, manifest.mirrored) == (recipe.name, False)
    exported = manifest.model_dump() | {"backward_window": manifest.networks["backward"].window}
    assert recipe.export.model_dump().items() <= exported.items()
    for each in (recipe, load_recipe(RECIPE.with_stem(f"{DEFAULT_MODEL}-backward"))):
        (direction,) = each.directions
        adapter = Adapter.load(SHIPPED / DEFAULT_MODEL / str(LATEST_EDITION) / direction)
        assert (adapter.config.base, adapter.config.strength) == (
            each.model.pretrained,
            each.training.strength,
        )
        assert len(adapter.weights["encoder.layers.0.feed_forward.up.narrow"]) == each.model.lora_rank


def test_the_stock_model_answers_to_its_name_and_is_exported_only_then(default_bundle, tmp_path, monkeypatch):
    shutil.copytree(default_bundle.folder, tmp_path / default_bundle.folder.name, copy_function=os.link)
    monkeypatch.setenv("ABREAST_CACHE", str(tmp_path))
    with Translator() as default:
        assert len(list(tmp_path.glob("*/manifest.json"))) == 1
        by_name = default.translate(SENTENCES, "de", k=2, model=DEFAULT_BASE)
        assert len(list(tmp_path.glob("*/manifest.json"))) == 2
        with Translator(DEFAULT_BASE) as stock:
            assert by_name == stock.translate(SENTENCES, "de", k=2) != default.translate(SENTENCES, "de", k=2)


def test_a_server_lists_the_default_and_streams_from_the_stock_model_too(server, bundles):
    (listed,) = httpx.get(f"{server}/v1/models").json()["models"]
    assert listed["name"] == DEFAULT_MODEL
    with Client(server) as client, client.stream("de", model=DEFAULT_BASE) as stream:
        assert (stream.ready.model, stream.ready.fingerprint) == (DEFAULT_BASE, bundles["int8"].fingerprint)


@pytest.mark.parametrize("k", [5, "full"])
def test_it_fuses_unless_it_is_told_not_to(translator, monkeypatch, k):
    graphs = []
    monkeypatch.setattr(translator.engine.scheduler, "observers", [lambda batch: graphs.append(batch.graph)])
    translator.translate(SENTENCES, "de", k=k, backward_weight=0)
    assert "backward_decoder" not in graphs
    translator.translate(SENTENCES, "de", k=k)
    assert "backward_decoder" in graphs


@pytest.mark.parametrize("k", [3, 5, "full"])
@pytest.mark.parametrize(
    ("target", "text", "pattern"),
    [
        ("de", "I totally disagree with the manager's schedule.", "widerspreche|nicht"),
        ("de", "We strongly disagree with the city's budget.", "widersprechen|nicht"),
        ("de", "I totally agree with the manager's schedule.", "^Ich stimme(?!.*nicht)"),
        ("fr", "I can hardly lift this box.", "à peine|difficile|du mal"),
        ("de", "There isn't that much room.", "nicht so viel"),
        ("de", "His father is a nurse.", "Krankenpfleger"),
    ],
)
def test_it_keeps_negations_and_genders(translator, target, text, pattern, k):
    assert re.search(pattern, translator.translate(text, target, k=k))


@pytest.mark.parametrize("k", [3, "full"])
def test_it_greets_as_people_do(translator, k):
    greetings = ["Good morning.", "Good morning, ladies and gentlemen.", "Good evening, Mr. Miller."]
    assert translator.translate(greetings, "de", k=k) == [
        "Guten Morgen.",
        "Guten Morgen, meine Damen und Herren.",
        "Guten Abend, Herr Miller.",
    ]


def test_a_recognizers_text_gets_its_punctuation_back(translator):
    bare = [without_punctuation(each).lower() for each in SENTENCES]
    ours, stock = (translator.translate(bare, "de", model=name) for name in (DEFAULT_MODEL, DEFAULT_BASE))
    assert [text[-1] for text in ours] == ["?" if "?" in sentence else "." for sentence in SENTENCES]
    assert any(text[-1].isalnum() for text in stock)


@pytest.mark.parametrize("k", ["full", 5])
def test_it_copies_stand_ins_and_translates_the_words_around_them(translator, k):
    """What is in brackets must come through once, and before the sentence's end."""
    marked = [
        "[Bjørn] and [Łukasz] live in a small house.",
        "The word [Привет] is used every day.",
        "Write to [red.house@example.com] before you come.",
        "Hello [{{ user.name }}], you have [%d] new messages.",
        "Your order [ZK-99120B] and the [XA] model are ready.",
    ]
    texts = [re.sub(r"[][]", "", each) for each in marked]
    for each, found in zip(marked, translator.translate(texts, "de", k=k), strict=True):
        assert all(found.count(kept) == 1 for kept in re.findall(r"\[(.*?)\]", each)), found
        assert found.endswith((".", "!")), found
        assert not re.search(r"(?i)\b(and|the|is|are|you|your)\b", found), found


@pytest.mark.parametrize("model", [DEFAULT_MODEL, DEFAULT_BASE])
def test_german_does_not_slip_into_french(translator, model):
    texts = ["Open the door.", "Open the file with an editor.", "Open the file /etc/hosts now."]
    detector = Detector(["de", "fr"], expected="fr")
    found = translator.translate(texts, "de", model=model)
    assert [text for text in found if detector.guess(text).language != "de"] == []
