"""The default model's pairs go to a better model where one can be had, and stay with it where not."""

import logging
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from abreast import InputError, Translator
from abreast.engine import Engine
from abreast.registry import entries
from abreast.registry.fetcher import Fetcher
from abreast.registry.settings import CatalogueSettings
from abreast_models import DEFAULT_BASE, DEFAULT_MODEL, ModelError
from tests.support.running import PATIENCE, eventually, route_of, run, server_process
from tests.support.sockets import open_socket, receive, receive_until, send
from tests.support.sources import stand_in_sources

TEXT = "The house is small."
"""The stand-in registry's models copy their source."""
FIREFOX, OPUS = "firefox/en-de", "Helsinki-NLP/opus-mt-en-de"


@pytest.fixture
def sources(tmp_path, default_bundle, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "abreast.registry")
    monkeypatch.setattr("abreast.registry.catalogue.LIST_PATIENCE_SECONDS", PATIENCE)
    with stand_in_sources(tmp_path, default_bundle) as sources:
        yield sources


@pytest.fixture
def refused(monkeypatch):
    """Each fetch fails, without a process, once the `gate` is open. `names` lists them."""
    fetches = SimpleNamespace(names=[], gate=threading.Event())

    def refuse(_, entry, *__):
        fetches.names.append(entry.name)
        fetches.gate.wait(PATIENCE)
        raise ModelError("the answer was 403")

    monkeypatch.setattr(Fetcher, "_run_child", refuse)
    fetches.gate.set()
    yield fetches
    fetches.gate.set()


def chosen(target="de", **settings):
    """What a new command gets."""
    engine = Engine([], threads=1, catalogue=True, settings=CatalogueSettings.from_environment(**settings))
    with closing(engine):
        return route_of(engine, target=target).model_names


def logged(caplog):
    return [(each.levelname, each.getMessage()) for each in caplog.records if "abreast" in each.name]


def test_the_best_model_serves_from_the_first_request_unless_the_default_is_wanted(sources, monkeypatch):
    sources.firefox.add("en-de")
    with Translator(threads=1) as translator:
        assert translator.translate(TEXT, "de") == TEXT
        for options in ({"model": DEFAULT_MODEL}, {"backward_weight": 0.3}):
            assert route_of(translator.engine, target="de", **options).model_names == DEFAULT_MODEL
        with pytest.raises(InputError, match=f"{FIREFOX} has no backward model"):
            translator.translate(TEXT, "de", model=FIREFOX, backward_weight=0.3)
        assert route_of(translator.engine, target="de").model_names == FIREFOX
    assert chosen(fetch=False) == FIREFOX
    assert chosen(prefer_default=True) == DEFAULT_MODEL
    monkeypatch.setenv("ABREAST_MAX_MODEL_MEMORY_MB", "1")
    with Translator(threads=1) as translator:
        assert route_of(translator.engine, target="de").model_names == DEFAULT_MODEL
    assert (sources.downloads, sources.hub.asked) == (["en-de"], [])


def test_a_command_does_not_wait_again_for_what_failed_and_says_so_once(
    sources, refused, caplog, monkeypatch
):
    sources.firefox.add("en-de")
    assert [chosen(), chosen()] == [DEFAULT_MODEL] * 2
    assert refused.names == [FIREFOX, OPUS]
    monkeypatch.setattr("abreast.registry.fetcher._COMMANDS_PAUSE", 0)
    assert chosen() == DEFAULT_MODEL
    assert refused.names == [FIREFOX, OPUS] * 2
    assert logged(caplog) == [("INFO", f"{x} is unavailable: the answer was 403") for x in (FIREFOX, OPUS)]


def test_a_list_that_never_comes_is_waited_for_once(sources, refused, monkeypatch):
    never = threading.Event()
    monkeypatch.setattr("abreast.registry.catalogue.firefox.fetch_list", lambda _: never.wait() and [])
    for seconds in (0, 10 * PATIENCE):
        monkeypatch.setattr("abreast.registry.catalogue.LIST_PATIENCE_SECONDS", seconds)
        assert chosen() == DEFAULT_MODEL


def test_a_full_disk_is_found_before_the_download(sources, refused, caplog, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    assert (chosen(), refused.names) == (DEFAULT_MODEL, [])
    assert logged(caplog) == [("INFO", f"{OPUS} is unavailable: it needs 900 MB of disk, and 0 MB are free")]


def test_a_speaker_does_not_wait_for_a_large_download(sources, refused):
    refused.gate.clear()
    with sources.serving(DEFAULT_MODEL) as client, open_socket(client.url) as socket:
        assert {"type": "ready", "model": DEFAULT_MODEL}.items() <= receive(socket).items()
        assert eventually(lambda: refused.names) == [OPUS]


def test_a_stream_keeps_its_model_when_a_better_one_arrives(sources, monkeypatch):
    sources.firefox.add("en-de")
    sources.firefox.gate.clear()
    monkeypatch.setattr("abreast.registry.fetcher.PATIENCE_SECONDS", 0)
    query = "source=en&target=en&channel=hall&languages=de"
    with sources.serving(DEFAULT_MODEL) as client:
        with open_socket(client.url) as socket, open_socket(client.url, query) as publisher:
            ready = receive_until(socket, "ready")[-1]
            assert ready["model"] == DEFAULT_MODEL
            assert receive_until(publisher, "ready")[-1]["resume"]["models"] == {"en-de": DEFAULT_MODEL}
            sources.firefox.gate.set()
            eventually(lambda: client.translate(TEXT, "de") == TEXT)
            send(socket, "text", text=TEXT, final=True)
            segment = receive_until(socket, "segment")[-1]
            send(socket, "correct", segment=0, source=TEXT)
            assert TEXT not in (segment["text"], receive_until(socket, "correction")[-1]["text"])
        with open_socket(client.url, "target=de&resume=true") as socket:
            send(socket, "resume", point=segment["resume"])
            assert receive(socket)["model"] == DEFAULT_MODEL
        with open_socket(client.url) as socket:
            assert receive(socket)["model"] == FIREFOX
    assert sources.hub.asked == []


def test_a_model_that_fails_its_check_is_reported_once_and_not_fetched_again(sources, caplog, monkeypatch):
    sources.firefox.add("en-de")
    monkeypatch.setenv("ABREAST_CHECK_MODELS", "true")
    monkeypatch.setattr(entries, "OPUS_MT", ())
    for pause in ("FAILURE_SECONDS", "_COMMANDS_PAUSE"):
        monkeypatch.setattr(f"abreast.registry.fetcher.{pause}", 0)
    assert [chosen(), chosen()] == [DEFAULT_MODEL] * 2
    with Translator(threads=1) as translator, pytest.raises(InputError, match="which is a copy"):
        translator.translate(TEXT, "de", model=FIREFOX)
    ((_, warning),) = [each for each in logged(caplog) if each[0] == "WARNING"]
    assert warning.startswith(f"{FIREFOX} is unavailable: it failed 5 of 5 checks for en-de")
    assert sources.downloads == ["en-de"]
    assert "which is a copy" in run("models", "--from", "en", "--to", "de").stdout
    assert run("models", "fetch", FIREFOX).returncode == 1
    assert sources.downloads == ["en-de"] * 2


def test_without_fusion_no_backward_model_is_loaded(default_bundle, bundles, monkeypatch):
    monkeypatch.setenv("ABREAST_FUSION", "false")
    with Translator(threads=1) as translator:
        for name in (None, DEFAULT_BASE):
            assert translator.translate(TEXT, "de", k=2, model=name)
            with pytest.raises(InputError, match="has no backward model to fuse"):
                translator.translate(TEXT, "de", model=name, backward_weight=0.3)
        assert [(len(each.networks), each.backward_weight) for each in translator.engine.models] == [
            (1, 0)
        ] * 2


def test_the_server_has_a_switch_for_fusion(tiny_bundle):
    with server_process(tiny_bundle, "--no-fusion") as server:
        with open_socket(server.url) as socket:
            assert receive(socket)["options"]["backward_weight"] == 0
        with open_socket(server.url, "target=de&backward_weight=0.3") as socket:
            assert "tiny has no backward model to fuse" in receive(socket)["message"]
