"""Voices come from the hub as models do. And the real default voice can be understood."""

import json
import shutil
from contextlib import closing

import pytest

from abreast import InputError, Translator, Unspoken, Voice
from abreast.registry.registry import Registry
from abreast.registry.settings import CatalogueSettings
from abreast.registry.waiting import block_on
from abreast.speech.synthesis.voices import Voices
from abreast_models import ModelError
from abreast_models.hub import VOICES
from abreast_models.voices import download_voice
from tests.support import needs
from tests.support.audio import heard, play
from tests.support.hub import stand_in_hub
from tests.support.running import run, segments, stream_events
from tests.support.speech import bare, tiny_recognizer
from tests.support.voices import PITCHES, fake_voices, pitch_of

DEFAULT = "de_DE-thorsten-medium"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """It has only the default German voice."""
    folder = fake_voices(tmp_path / "hub", ["de_DE"])
    for suffix in (".onnx", ".onnx.json"):
        shutil.copy(folder / f"de_DE-fake-low{suffix}", folder / f"{DEFAULT}{suffix}")
    (folder / "MODEL_CARD").write_text("## Dataset\n\n* URL: https://example.org\n* License: CC0\n")
    monkeypatch.setenv("ABREAST_CACHE", str(tmp_path / "cache"))
    with stand_in_hub(tmp_path / "home") as hub:
        hub.folders[VOICES] = folder
        yield hub


def test_a_voice_is_fetched_at_first_use_and_listed_with_its_licence(hub, tiny_bundle, monkeypatch):
    with closing(Registry(settings=CatalogueSettings(fetch=False))) as registry:
        with pytest.raises(InputError, match="fetching is off"):
            block_on(Voices(registry, 1).lease("auto", "de"))
        assert not hub.asked
    monkeypatch.setenv("ABREAST_FETCH", "true")
    with Translator(tiny_bundle) as translator:
        events = stream_events(translator, ["Hallo."], source="de", target="de", voice="auto")
        assert [pitch_of(each.audio) for each in events if isinstance(each, Voice)] == [PITCHES["de_DE"]]
        events = stream_events(translator, ["Salut."], source="fr", target="fr", voice="auto")
        (unspoken,) = [each for each in events if isinstance(each, Unspoken)]
        assert (unspoken.text, unspoken.reason) == ("Salut.", "failed")
        assert "fr_FR-siwis-medium could not be loaded" in unspoken.message
    listed = json.loads(run("models", "--voices", "--to", "de", "--json").stdout)
    assert [each["name"] for each in listed if each["on_disk"]] == [listed[0]["name"]] == [DEFAULT]
    assert {(each["pairs"], each["licence"]) for each in listed} == {("voice: de-DE", "CC0")}
    with closing(Registry(catalogue=True, settings=CatalogueSettings(fetch=False))) as registry:
        assert [each.name for each in Voices(registry, 1).offered()] == [DEFAULT]
        assert DEFAULT not in registry.offers.entries


def test_a_damaged_voice_is_tried_once_and_the_captions_go_on(tiny_bundle, tmp_path, monkeypatch, caplog):
    (fake_voices(tmp_path, ["de_DE"]) / "de_DE-fake-low.onnx").write_bytes(b"damaged")
    monkeypatch.setenv("ABREAST_VOICES", str(tmp_path))
    monkeypatch.setattr("abreast.speech.synthesis.voices.FAILURE_SECONDS", 3600)
    with Translator(tiny_bundle) as translator:
        events = stream_events(translator, ["Hallo. Guten Tag."], source="de", target="de", voice="auto")
    assert [each.text for each in segments(events)] == ["Hallo.", "Guten Tag."]
    assert "".join(each.text for each in events if isinstance(each, Unspoken)) == "Hallo.Guten Tag."
    assert caplog.text.count("de_DE-fake-low could not be loaded") == 1


def test_a_recognizer_understands_the_real_voice(tiny_bundle, tmp_path, monkeypatch):
    tiny_recognizer()
    try:  # Not into the shared cache, where it would give other tests a voice.
        monkeypatch.setenv("ABREAST_VOICES", str(download_voice("en_US-ljspeech-medium", tmp_path / "voice")))
    except ModelError as error:
        needs.unavailable(str(error))
    text = "The house is very small, and the garden is very large."
    with Translator(tiny_bundle, recognizer="tiny") as translator:
        events = stream_events(translator, [text], source="en", target="en", voice="auto")
        voices = [each for each in events if isinstance(each, Voice)]
        sound = b"".join(each.audio for each in voices)
        said = heard(play(translator, [sound], "en", sample_rate=voices[0].sample_rate, pace="recording"))
    # The voice never says a thing twice in the same way, so the test allows for many errors.
    assert len(set(bare(said)) & set(bare(text))) >= 4, said
