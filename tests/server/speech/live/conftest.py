import pytest

from abreast import Translator
from tests.support.running import serving_here
from tests.support.speech import tiny_recognizer


@pytest.fixture(scope="package")
def listener(default_bundle):
    """The default model, behind whisper-tiny."""
    tiny_recognizer()
    with Translator(threads=2, recognizer="tiny") as translator:
        yield translator


@pytest.fixture(scope="package")
def url(listener):
    with serving_here(listener.engine) as server:
        yield server.url
