import pytest

from abreast import Translator
from abreast_models import export_model
from tests.support import tiny
from tests.support.recordings import FIRST, RATE, SECOND, encoded, silence, spoken
from tests.support.running import serving_here
from tests.support.speech import tiny_recognizer


@pytest.fixture(scope="package")
def talk():
    """An MP3 with a sentence at 1 s and one at 8 s, which whisper-tiny hears without a mistake."""
    tiny_recognizer()
    samples = silence(11)
    for second, text in ((1, FIRST), (8, SECOND)):
        samples[second * RATE :][: len(spoken(text))] = spoken(text)
    return encoded(samples, "mp3", "mp3", rate=44_100, layout="stereo")


@pytest.fixture(scope="package")
def listener(default_bundle, tmp_path_factory):
    """whisper-tiny, the default model, and one that turns German into nonsense of its own."""
    tiny_recognizer()
    folder = tmp_path_factory.mktemp("recordings")
    tiny.save_marian(folder / "opus-mt-de-en")
    into_english = export_model(folder / "opus-mt-de-en", folder / "de-en")
    with Translator([default_bundle.folder, into_english.folder], threads=2, recognizer="tiny") as translator:
        yield translator


@pytest.fixture(scope="package")
def url(listener):
    with serving_here(listener.engine) as server:
        yield server.url
