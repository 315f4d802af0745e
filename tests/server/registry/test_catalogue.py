"""Models that are fetched on demand, from stand-ins for Firefox's registry and for the hub."""

import json
import shutil
from contextlib import closing
from functools import partial

import httpx
import psutil
import pytest

from abreast import InputError, Translator
from abreast.engine import Engine
from abreast.errors import BusyError
from abreast.options import Options
from abreast.registry.model import memory_needed
from abreast.registry.pool import MEGABYTE
from abreast.registry.settings import CatalogueSettings
from abreast.registry.waiting import block_on
from abreast_client import AbreastError, Client
from tests.support import tiny
from tests.support.running import eventually, metric, route_of, run, server_process
from tests.support.sockets import open_socket, receive, receive_until, refusal, send, until_closed
from tests.support.sources import stand_in_sources

TEXT = "Das Haus ist klein, und der Garten ist sehr alt."
"""The stand-in registry's models copy their source."""
OPUS = "Helsinki-NLP/opus-mt-de-en"


@pytest.fixture
def sources(tmp_path, default_bundle, tiny_bundle):
    with stand_in_sources(tmp_path, default_bundle) as sources:
        sources.serving = partial(sources.serving, tiny_bundle)
        yield sources


@pytest.fixture(scope="module")
def filled(tmp_path_factory, default_bundle):
    """The folder that `abreast models fetch` leaves, and what the command prints."""
    with stand_in_sources(tmp_path_factory.mktemp("filled"), default_bundle) as sources:
        result = run("models", "fetch", "de-es", "firefox/it-en")
    assert result.returncode == 0, result.stderr
    return sources.cache / "catalogue", result.stdout


@pytest.fixture
def cached(sources, filled):
    shutil.copytree(filled[0], sources.cache / "catalogue")
    return sources


def children():
    return [each for each in psutil.Process().children() if "abreast_models.fetch_process" in each.cmdline()]


def test_one_download_serves_bosnian_croatian_and_serbian(sources):
    sources.firefox.add("hbs-en")
    with sources.serving() as client:
        for source in ("hr", "bs", "sr-Latn", "sr"):
            assert client.translate("Ovo je grad.", "en", source=source) == "Ovo je grad."
    assert sources.downloads == ["hbs-en"]


def test_a_pair_is_fetched_once_while_its_clients_are_told_and_others_are_served(sources):
    sources.firefox.gate.clear()
    with sources.serving() as client, open_socket(client.url, "source=de&target=en") as waiting:
        loading = receive(waiting)
        assert (loading["type"], loading["model"], loading["downloaded"]) == ("loading", "firefox/de-en", 0)
        with open_socket(client.url, "source=de-CH&target=en") as leaving:
            assert receive(leaving)["type"] == "loading"
        send(waiting, "text", text=TEXT, final=True)
        eventually(lambda: sources.downloads or len(sources.firefox.requests) > 2)
        assert [child.nice() for child in children()] == [10]
        assert client.translate("Why?", "de")
        with client.stream("en", source="de", on_loading=lambda _: sources.firefox.gate.set()) as stream:
            assert stream.ready.model == "firefox/de-en"
        assert receive_until(waiting, "segment")[-1]["text"] == TEXT
        assert sources.downloads == ["de-en"]
        assert metric(client.url, "abreast_model_fetches_total", outcome="fetched") == 1
        states = {entry["name"]: (entry["state"], entry["licence"]) for entry in client.catalogue()}
        assert states["firefox/de-en"] == ("loaded", "MPL-2.0")
        assert states[OPUS] == ("remote", "CC-BY-4.0")
    assert [path.name for path in (sources.cache / "catalogue").iterdir() if path.is_dir()] == [
        "firefox-de-en.int8"
    ]
    assert sources.hub.asked == []


def test_a_fetch_ends_with_its_engine(sources):
    sources.firefox.gate.clear()
    with sources.serving() as client, open_socket(client.url, "source=de&target=en"):
        (child,) = eventually(children)
    eventually(lambda: not child.is_running())


def test_the_next_source_serves_when_one_is_down(sources, tmp_path, caplog, monkeypatch):
    tiny.save_marian(folder := tmp_path / "opus")
    sources.hub.folders[OPUS] = folder
    with sources.serving() as client:
        client.catalogue()
        sources.firefox.failing = True
        with client.stream("en", source="de") as stream:
            assert stream.ready.model == OPUS
        assert "firefox/de-en is unavailable" in caplog.text
        assert not list((tmp_path / "hub").rglob("*.safetensors")) + list(
            sources.cache.rglob("*.safetensors")
        )

        # When it is time to try again, nobody waits for that.
        monkeypatch.setattr("abreast.registry.fetcher.FAILURE_SECONDS", 0)
        sources.firefox.failing = False
        sources.firefox.gate.clear()
        with open_socket(client.url, "source=de&target=en") as socket:
            assert receive(socket)["model"] == OPUS
        sources.firefox.gate.set()
        eventually(lambda: route_of(client.engine, source="de", target="en").model_names == "firefox/de-en")


def test_with_no_source_in_reach_a_pair_is_unavailable_and_that_is_remembered(sources):
    sources.firefox.failing = True
    with sources.serving() as client:
        assert client.translate("Why?", "de")
        with open_socket(client.url, "source=en&target=vi") as socket:
            (*_, error), close_code = until_closed(socket)
        assert (error["code"], close_code) == ("model_unavailable", 1013)
        assert "opus-mt-en-vi could not be loaded: the hub did not give it" in error["message"]
        assert 1 < error["retry_after"] <= 60
        answer = httpx.post(f"{client.url}/v1/translate", json={"text": ["a"], "target": "vi"})
        assert (answer.status_code, answer.json()["error"]["code"]) == (503, "model_unavailable")

        # A talk whose language is detected goes on without the model.
        with open_socket(client.url, "source=auto&target=de") as socket:
            send(socket, "text", text="Ngôi nhà này rất nhỏ và khu vườn rất đẹp.", final=True)
            *before, segment = receive_until(socket, "segment")
        assert [each["type"] for each in before[:2]] == ["ready", "loading"]
        assert (segment["text"], segment["warnings"]) == ("", ["untranslated"])
    assert sources.hub.asked == ["Helsinki-NLP/opus-mt-en-vi", "Helsinki-NLP/opus-mt-vi-en"]


def test_clients_can_fetch_only_what_is_listed_and_fits_on_the_disk(cached, tiny_bundle):
    with cached.serving(max_model_disk_mb=100) as client:
        for name in ("someone/else", str(tiny_bundle), "firefox/xx-en", "../firefox/de-en"):
            assert refusal(open_socket(client.url, f"source=de&target=en&model={name}")) == (
                "unknown_model",
                1008,
            )
        assert (
            refusal(open_socket(client.url, "target=vi&channel=a&languages=xx"))[0] == "unsupported_language"
        )
        assert refusal(open_socket(client.url, "target=vi&beam=2"))[0] == "invalid_option"
        with pytest.raises(AbreastError, match="disk budget of 100 MB has no room for 900 MB more"):
            client.translate(TEXT, "en", source="de", model=OPUS)
    assert (cached.hub.asked, cached.downloads) == ([], [])


def test_the_listings_have_all_that_can_be_had(sources):
    with sources.serving() as client:
        languages = {each["code"]: each["targets"] for each in client.languages()}
        assert {"en", "es", "vi", "zh"} <= set(languages["it"]) - {"it"}
        assert httpx.get(f"{client.url}/languages").json() == client.languages()
        targets = httpx.get(f"{client.url}/v2/languages?type=target").json()
        assert {each["language"].lower() for each in targets} == (
            {"en-gb", "en-us", "pt-br", "pt-pt", "zh-hans", *languages["en"]} - {"pt"}
        )


def test_models_are_dropped_for_others_but_never_while_they_are_held(cached):
    size = memory_needed(cached.cache / "catalogue" / "firefox-de-en.int8")
    with cached.serving(max_model_memory_mb=2 * size // MEGABYTE + 1) as client:
        loaded = client.engine.registry.pool.names
        with client.stream("en", source="de", idle_flush_ms=0) as stream:
            stream.send_text("Das Haus ")
            assert (
                client.translate(TEXT, "en", source="it") == TEXT == client.translate(TEXT, "es", source="de")
            )
            assert {name for name in loaded() if "/" in name} == {"firefox/de-en", "firefox/en-es"}
            with pytest.raises(AbreastError, match="no memory for firefox/en-es") as refused:
                client.translate(TEXT, "es", source="it")
            assert refused.value.code == "overloaded"
            stream.send_text("ist klein.")
            stream.end()
            assert [event.text for event in stream if hasattr(event, "source")] == ["Das Haus ist klein."]
        eventually(lambda: metric(client.url, "abreast_speakers") == 0)
        assert client.translate(TEXT, "es", source="it") == TEXT
        assert metric(client.url, "abreast_model_memory_bytes") <= 2 * size + MEGABYTE
    assert cached.downloads == []


def test_each_model_counts_by_its_own_cost(cached, monkeypatch):
    capacities = {"tiny": 12, "firefox/de-en": 4, "firefox/en-es": 2}
    monkeypatch.setattr(
        "abreast.api.operations.admission.speaker_capacity", lambda model, _: capacities[model.name]
    )
    with cached.serving() as client, client.stream("es", source="de"):
        assert metric(client.url, "abreast_speakers") == 3 + 6
        assert refusal(open_socket(client.url, "source=en&target=es")) == ("overloaded", 1013)
        with client.stream("en", source="de"):
            assert metric(client.url, "abreast_speakers") == 12


def test_a_damaged_model_is_fetched_again(cached, monkeypatch):
    monkeypatch.setattr("abreast.registry.fetcher.FAILURE_SECONDS", 0)
    (cached.cache / "catalogue" / "firefox-de-en.int8" / "weights.bin").write_bytes(b"")
    with cached.serving() as client:
        with pytest.raises(AbreastError, match="damaged"):
            client.translate(TEXT, "en", source="de", model="firefox/de-en")
        assert client.translate(TEXT, "en", source="de") == TEXT


def test_unpunctuated_english_is_cut_alike_whichever_model_translates(cached, translator):
    talk = "thank you very much for coming today i want to talk about cities they are growing very fast " * 2
    with closing(Engine([], catalogue=True)) as engine:
        cuts = [
            [segment.source for segment in each.submit([talk], Options(target=target)).result()[0]]
            for each, target in ((translator.engine, "de"), (engine, "es"))
        ]
    assert cuts[0] == cuts[1]
    assert len(cuts[0]) > 2


def test_named_models_are_served_alone(cached, tiny_bundle):
    with Translator(tiny_bundle) as translator, pytest.raises(InputError, match="supported: de"):
        translator.translate("a", "es")
    assert cached.firefox.requests == []


def test_a_preloaded_pair_outlasts_the_budget(cached):
    size = memory_needed(cached.cache / "catalogue" / "firefox-de-en.int8") // MEGABYTE + 1
    with closing(Engine([], catalogue=True, settings=CatalogueSettings(max_model_memory_mb=size))) as engine:
        with block_on(engine.route(Options(source="de", target="en"))), pytest.raises(BusyError):
            route_of(engine, source="it", target="en")
        assert route_of(engine, source="it", target="en")


def test_an_offline_venue_serves_what_was_fetched_for_it(cached, filled):
    assert [line.split()[:3] for line in filled[1].splitlines()[1:4]] == [
        [f"firefox/{pair}", pair, "MPL-2.0"] for pair in ("de-en", "en-es", "it-en")
    ]
    with server_process("--no-fetch", "--preload", "de-es,it-en") as server, Client(server.url) as client:
        assert metric(server.url, "abreast_models_loaded") == 4
        assert client.translate(TEXT, "es", source="auto") == TEXT
        assert [each["code"] for each in client.languages()] == ["de", "en", "es", "fr", "it", "ro"]
        with pytest.raises(AbreastError, match="unsupported target language 'vi'"):
            client.translate(TEXT, "vi")
    assert (cached.firefox.requests, cached.hub.asked) == ([], [])


def test_the_commands_list_score_and_remove(cached, tmp_path):
    listed = json.loads(run("models", "--from", "de", "--to", "en", "--json").stdout)
    assert [(each["name"], bool(each["on_disk"])) for each in listed] == [
        ("firefox/de-en", True),
        (OPUS, False),
        ("google/flan-t5-base", False),
    ]
    (file := tmp_path / "test.txt").write_text(f"{TEXT}\n")
    files = ["--source", file, "--reference", file]
    scored = json.loads(run("evaluate", "--from", "de", "--to", "es", *files, "--k", 3, "--json").stdout)
    assert [scored[name] for name in ("model", "source", "target")] == [
        "firefox/de-en, firefox/en-es",
        "de",
        "es",
    ]
    assert scored["results"][0]["bleu"] == pytest.approx(100)
    assert run("models", "remove", "firefox/it-en").returncode == 0
    assert not (cached.cache / "catalogue" / "firefox-it-en.int8").exists()
