"""Models come and go while the engine runs."""

import gc
import threading
import weakref
from contextlib import closing, contextmanager

import httpx
import pytest

from abreast import InputError
from abreast.engine import Engine
from abreast.registry.model import load_model
from abreast_client import Client
from abreast_models import export_model
from tests.support import tiny
from tests.support.running import PATIENCE, eventually, segments, serving_here
from tests.support.sockets import open_socket, receive, refusal


@contextmanager
def serving_with_base(bundle, name):
    model = load_model(bundle)
    model.base_name = name
    with closing(Engine([model], threads=2)) as engine, serving_here(engine) as server:
        yield server


def test_a_model_is_served_once_added_and_freed_once_removed_and_unused(tiny_translator, tmp_path):
    tiny.save_marian(tmp_path / "opus-mt-de-en")
    engine = tiny_translator.engine
    with serving_here(engine) as server, Client(server.url) as client:
        engine.registry.add(load_model(tmp_path / "opus-mt-de-en"))
        network = weakref.ref(engine.models[1].leader)
        expected = client.translate("Das Haus", "en", k=5)
        with tiny_translator.stream("en", idle_flush_ms=0) as stream:
            stream.send_text("Das ")
            engine.registry.remove("opus-mt-de-en")
            with pytest.raises(InputError, match="unsupported target language 'en'"):
                tiny_translator.stream("en")
            stream.send_text("Haus", final=True)
            stream.end()
            assert [segment.text for segment in segments(stream)] == [expected]
        del stream
        eventually(lambda: gc.collect() >= 0 and network() is None)


def test_other_requests_are_answered_while_a_model_loads(tiny_bundle, tmp_path, monkeypatch):
    tiny.save_t5(tmp_path / "base", seed=1)
    name = str(export_model(tmp_path / "base", tmp_path / "bundle").folder)
    loading, go_on = threading.Event(), threading.Event()

    def load_slowly(*arguments):
        loading.set()
        go_on.wait(PATIENCE)
        return load_model(*arguments)

    monkeypatch.setattr("abreast.registry.registry.load_model", load_slowly)
    with (
        serving_with_base(tiny_bundle, name) as server,
        Client(server.url) as client,
        open_socket(server.url, f"target=de&model={name}") as socket,
    ):
        assert loading.wait(PATIENCE)
        assert client.translate("Why?", "de")
        go_on.set()
        assert receive(socket)["model"] == "base"


def test_a_model_that_cannot_be_loaded_is_unavailable(tiny_bundle, tmp_path):
    with serving_with_base(tiny_bundle, name := str(tmp_path / "missing")) as server:
        answer = httpx.post(
            f"{server.url}/v1/translate", json={"text": ["Why?"], "target": "de", "model": name}
        )
        assert (answer.status_code, answer.json()["error"]["code"]) == (503, "model_unavailable")
        assert "does not exist" in answer.json()["error"]["message"]
        assert refusal(open_socket(server.url, f"target=de&model={name}")) == ("model_unavailable", 1013)
