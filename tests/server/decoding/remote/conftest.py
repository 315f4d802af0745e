import pytest

from abreast.decoding.remote import model
from tests.support.llm import fake_server, interpreting


@pytest.fixture(autouse=True)
def _probes_soon(monkeypatch):
    monkeypatch.setattr(model, "PAUSE_SECONDS", 0.05)


@pytest.fixture
def llm():
    with fake_server() as server:
        yield server


@pytest.fixture
def interpreter(llm, tiny_bundle):
    with interpreting(llm, tiny_bundle) as translator:
        yield translator
