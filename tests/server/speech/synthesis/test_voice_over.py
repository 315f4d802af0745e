"""`abreast translate talk.mp4 -o talk.de.mp4`"""

import io
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
import pytest
from typer.testing import CliRunner

from abreast import InputError
from abreast.cli import app, voice_over
from abreast.registry.waiting import block_on
from abreast.speech.media.dub_formats import DUB_FORMATS
from abreast.speech.media.dubbing import RATE, Dubber
from abreast.speech.synthesis.script import MOST_SPEED
from abreast.speech.synthesis.voice_over import dubs_of, mixed
from abreast.text.formats.timed import Sentence
from abreast.text.warnings import NOT_TRANSLATED
from tests.support import recordings
from tests.support.recordings import FIRST, encoded, silence, spoken
from tests.support.speech import tiny_recognizer
from tests.support.voices import PITCHES, SECONDS_A_CHARACTER, fake_voices

ORIGINAL, VOICE = 1000, PITCHES["de_DE"]
TONE = (8000 * np.sin(2 * np.pi * ORIGINAL * np.arange(6 * recordings.RATE) / recordings.RATE)).astype("<i2")
SENTENCES = [Sentence("Ein Satz. " * 5, 2, 3), Sentence(f"{NOT_TRANSLATED} Hello.", 4.5, 5.5)]


@pytest.fixture
def abreast(tiny_bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ABREAST_VOICES", str(fake_voices(tmp_path / "voices", ["de_DE"])))
    command = ["translate", "--model", str(tiny_bundle), "--recognizer", "tiny"]
    return lambda arguments: CliRunner().invoke(app, [*command, *arguments.split()], catch_exceptions=False)


@pytest.fixture(scope="module")
def voice(engine):
    return block_on(engine.voices.lease("auto", "de")).model


def level(file, pitch, second):
    """Of that pitch, in the fifth of a second from there."""
    with av.open(file) as container:
        resampler = av.AudioResampler("flt", "mono", RATE)
        frames = [each for frame in container.decode(audio=0) for each in resampler.resample(frame)]
    part = np.concatenate([frame.to_ndarray()[0] for frame in frames])[round(second * RATE) :][: RATE // 5]
    return np.abs(np.fft.rfft(part))[pitch // 5] / len(part)


def pictures(file):
    with av.open(file) as container:
        packets = [each for each in container.demux(video=0) if each.size]
        return [(bytes(each), round(float(each.pts * each.time_base), 1)) for each in packets]


def test_the_video_is_copied_and_the_voice_comes_on_time_over_the_lowered_original(abreast, monkeypatch):
    monkeypatch.setattr(voice_over, "translate_recording", lambda *_, **__: SENTENCES)
    Path("talk.mp4").write_bytes(encoded(TONE, "mp4", "aac", video=7, start=0.5))
    assert abreast("talk.mp4 -o talk.de.mp4").exit_code == 0
    assert pictures("talk.de.mp4") == pictures("talk.mp4")
    times = (0.2, 1.4, 2.1, 2.7, 3.2, 5)
    full = level("talk.de.mp4", ORIGINAL, 1)
    gains = [level("talk.de.mp4", ORIGINAL, at) / full for at in times]
    assert gains == pytest.approx([0, 1, 0.15, 0.15, 0.15, 1], abs=0.05)
    assert [level("talk.de.mp4", VOICE, at) > 0.1 for at in times] == [False, False, True, True, False, False]
    with av.open("talk.de.mp4") as container:
        assert container.streams.audio[0].language == "deu"


@pytest.mark.parametrize("suffix", DUB_FORMATS)
def test_each_format_keeps_a_voice_that_outlasts_the_recording(suffix, voice, tmp_path):
    (source := tmp_path / "talk.wav").write_bytes(encoded(TONE[: recordings.RATE // 2], rate=8000))
    dubs = dubs_of([Sentence("a" * 60, 0.1, 0.4)], voice)
    dubber = Dubber(source, None, out := io.BytesIO(), DUB_FORMATS[suffix], "out")
    dubber.write(lambda original: mixed(original, dubs, RATE), "deu")
    assert level(io.BytesIO(out.getvalue()), VOICE, 0.75) > 0.1


def test_a_sentence_speeds_up_to_fit_and_none_overlap(voice, monkeypatch):
    monkeypatch.setattr("abreast.speech.synthesis.voice_over.CHARACTERS_A_SECOND", 1 / SECONDS_A_CHARACTER)
    starts = [0, 5, 6.9, 7.5, 20]
    dubs = list(dubs_of([Sentence("a" * 100, start, start + 3) for start in starts], voice))
    assert [2.04 / (each.end - each.start) for each in dubs] == pytest.approx(
        [1, 1.2, MOST_SPEED, 1, 1], abs=0.04
    )
    assert [each.lateness > 0.1 for each in dubs] == [False, False, False, True, False]
    assert all(first.end < second.start for first, second in pairwise(dubs))


def test_a_real_recording_is_dubbed_into_a_folder(abreast):
    tiny_recognizer()
    Path("talk.mp3").write_bytes(encoded(np.concatenate([silence(1), spoken(FIRST)]), "mp3", "mp3"))
    abreast("--from en --to de --voice auto talk.mp3 -o out/")
    assert level("out/talk.de.mp3", VOICE, 0.2) < 0.01 < level("out/talk.de.mp3", VOICE, 1.15)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("talk.mp4 -o talk.de.webm", "cannot hold the video"),
        ("--to de talk.mp4 -o talk.avi", "a name that ends in one of .mp4"),
        ("--to de talk.mp4 --voice auto", "a voice-over needs -o"),
        ("--to de talk.mp4 -o talk.mp4", "would replace the recording"),
        ("talk.mp4 -o talk.fr.mp3", "French cannot be spoken"),
        ("--from en talk.mp4 -o talk.de.mp3", "has no speech to put into German"),
    ],
)
def test_a_voice_over_that_cannot_be_made_leaves_nothing(abreast, arguments, problem, monkeypatch):
    monkeypatch.setattr(voice_over, "translate_recording", lambda *_, **__: [])
    Path("talk.mp4").write_bytes(encoded(silence(1), "mp4", "aac", video=1))
    with pytest.raises(InputError, match=problem):
        abreast(arguments)
    assert {each.name for each in Path().iterdir()} == {"talk.mp4", "voices"}
