"""Fetching Firefox's models, from a stand-in for their registry."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from abreast import Translator
from abreast_models import ModelError, load_bundle
from abreast_models.families.firefox import registry
from abreast_models.sources import bundle_folder
from benchmarks.firefox import copier
from benchmarks.firefox.stand_in import StandInRegistry
from tests.support.running import segments, stream_events

TEXT = "Das kleine Haus steht am Fluss"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    with StandInRegistry(["de-en"]) as mirror:
        monkeypatch.setenv("ABREAST_CACHE", str(tmp_path))
        monkeypatch.setenv(registry.ADDRESS_SETTING, mirror.address)
        yield mirror


def test_a_named_model_is_fetched_once_and_then_serves_without_the_registry(mirror):
    with ThreadPoolExecutor() as pool:
        assert {each.manifest.name for each in pool.map(load_bundle, ["firefox/de-en"] * 3)} == {
            "firefox/de-en"
        }
    assert sum("model.deen" in path for path in mirror.requests) == 1
    mirror.requests.clear()
    with Translator("firefox/de-en") as translator:
        assert translator.translate(TEXT, "en", beam=3) == TEXT
        (segment,) = segments(stream_events(translator, [TEXT], target="en", k=2))
    assert (segment.text, segment.delays[:3], mirror.requests) == (TEXT, (2, 3, 4), [])


def test_a_download_reports_its_progress_and_keeps_only_the_bundle(mirror, tmp_path):
    (model,), seen = registry.fetch_list(mirror.address), []
    assert not bundle_folder(model).exists()
    bundle = load_bundle(model, on_progress=lambda *counts: seen.append(counts))
    assert seen == sorted(seen)
    assert seen[-1] == (model.size, model.size)
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [bundle.folder] == [bundle_folder(model)]


def test_a_pair_may_have_two_vocabularies(mirror):
    mirror.add(
        "en-ja", target_vocabulary=copier.vocabulary(500) + b"\x12\x00"
    )  # Other bytes, the same pieces.
    with Translator("firefox/en-ja") as translator:
        assert translator.translate("The house", "ja") == "The house"
    assert [path.rpartition("/")[2][:3] for path in mirror.requests[1:]] == ["src", "trg", "mod"]


def test_the_best_released_entry_of_each_pair_is_chosen(mirror):
    def add(pair, architecture, status="Release"):
        return mirror.add(pair, b"weights", architecture=architecture, status=status)

    add("de-en", "base", "Release Desktop")
    add("de-en", "base-memory", "Nightly")
    add("en-de", "base-memory", None)
    add("zh_hant-en", "base", "Release Desktop")
    add("zh_hant-en", "base-memory", "Release Android")
    add("en-fr", "huge")
    add("en-it", "tiny")["files"].pop("vocab")
    add("en-es", "tiny")["files"]["model"].pop("uncompressedHash")
    add("en-nl", "tiny")["targetLanguage"] = "../nl"
    mirror.entries["odd"] = [None, 3, {"files": []}]
    assert registry.remembered_list(mirror.address) == []
    found = registry.fetch_list(mirror.address)
    assert {model.name: model.architecture for model in found} == {
        "firefox/de-en": "base",
        "firefox/en-fr": "huge",
        "firefox/zh-Hant-en": "base-memory",
    }
    assert registry.remembered_list(mirror.address) == found


def test_the_serbo_croatian_model_serves_each_of_its_languages(mirror):
    mirror.add("hbs-en", architecture="base-memory")
    mirror.add("bs-en", b"an older model", architecture="tiny")
    assert [model.name for model in registry.fetch_list(mirror.address)] == [
        "firefox/de-en",
        "firefox/hbs-en",
    ]
    with Translator("firefox/hbs-en") as translator:
        for source in ("hr", "bs", "sr-Latn", "sr", "hr-HR", "hbs"):
            assert translator.translate("Ovo je grad", "en", source=source) == "Ovo je grad"
    assert registry.look_up("firefox/sr-en").name == "firefox/hbs-en"


def test_new_weights_get_a_new_bundle(mirror):
    first = load_bundle(*registry.fetch_list(mirror.address))
    mirror.add("de-en", architecture="base")
    assert load_bundle(*registry.fetch_list(mirror.address)).fingerprint != first.fingerprint


def test_a_mirror_may_give_its_files_place_relatively(mirror):
    mirror.files["/db/copy.json"] = json.dumps({"baseUrl": "..", "models": mirror.entries}).encode()
    assert registry.fetch_list(f"{mirror.base_url}/db/copy.json") == registry.fetch_list(mirror.address)


@pytest.mark.parametrize(
    ("role", "change", "message"),
    [
        ("model", lambda packed: gzip.compress(gzip.decompress(packed)[:-1] + b"x"), "match its checksum"),
        ("model", lambda packed: gzip.compress(gzip.decompress(packed) + b"x"), "is larger than"),
        ("model", lambda packed: packed[:-20], "ends too early"),
        ("vocab", lambda packed: packed[:-8] + bytes(8), "is damaged"),
        ("vocab", lambda packed: b"<html>Sign in to this network</html>", "is damaged"),
    ],
)
def test_a_damaged_download_is_refused_and_leaves_nothing(mirror, role, change, message):
    path = "/" + mirror.entries["de-en"][0]["files"][role]["path"]
    whole, mirror.files[path] = mirror.files[path], change(mirror.files[path])
    with pytest.raises(ModelError, match=message):
        load_bundle("firefox/de-en")
    assert not bundle_folder("firefox/de-en").exists()
    mirror.files[path] = whole
    assert load_bundle("firefox/de-en").folder.exists()


def test_each_failure_to_find_a_model_names_its_cause(mirror, monkeypatch):
    with StandInRegistry() as gone:
        pass
    mirror.files["/page"] = b"<html>"
    for address, message in [
        (mirror.address, "has no firefox/xx-en; its pairs are: de-en"),
        (f"{mirror.base_url}/nowhere", "the answer was 404"),
        (f"{mirror.base_url}/page", "not a list of Firefox's models"),
        (gone.address, "cannot fetch"),
        ("models.json", "cannot fetch models.json"),
        ("off", "ABREAST_FIREFOX_REGISTRY is off"),
    ]:
        monkeypatch.setenv(registry.ADDRESS_SETTING, address)
        with pytest.raises(ModelError, match=message):
            load_bundle("firefox/xx-en")
