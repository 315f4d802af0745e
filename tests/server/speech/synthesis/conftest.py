from concurrent.futures import Future
from contextlib import closing

import pytest

from abreast.engine import Engine
from abreast.registry.model import load_model
from abreast.registry.settings import CatalogueSettings
from abreast.speech.synthesis.synthesizer import Synthesizer
from tests.support.remote import Shouter
from tests.support.running import serving_here
from tests.support.voices import fake_voices


@pytest.fixture(scope="module")
def engine(tiny_bundle, tmp_path_factory):
    """It translates into capitals, and has fake voices for English and German."""
    settings = CatalogueSettings(fetch=False, voices=fake_voices(tmp_path_factory.mktemp("voices")))
    backends = [lambda pair, _: Shouter(pair) if pair.source != pair.target else None]
    with closing(
        Engine([load_model(tiny_bundle)], threads=2, settings=settings, backends=backends)
    ) as engine:
        yield engine


@pytest.fixture(scope="module")
def url(engine):
    with serving_here(engine) as server:
        yield server.url


@pytest.fixture
def said(monkeypatch):
    """The texts that are given to any voice. Their sound waits for `said.gate`, which is open at first."""

    class Said(list):
        gate = Future()

    def say(self, text, speed):
        texts.append(text)
        texts.gate.result()
        return original(self, text, speed)

    texts, original = Said(), Synthesizer._say
    texts.gate.set_result(None)
    monkeypatch.setattr(Synthesizer, "_say", say)
    yield texts
    if not texts.gate.done():
        texts.gate.set_result(None)


@pytest.fixture
def _unhurried(monkeypatch):
    """However slow the machine is, nothing is skipped."""
    monkeypatch.setattr("abreast.speech.synthesis.script.MOST_BEHIND", 3600)
    monkeypatch.setattr("abreast.api.channels.broadcast.MOST_LATE", 3600)
