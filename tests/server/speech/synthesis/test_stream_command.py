"""`abreast stream --voice`"""

import io
import subprocess
import wave
from pathlib import Path

import av
import miniaudio
import numpy as np
import pytest
from typer.testing import CliRunner

from abreast import InputError
from abreast.cli import app, voice_output
from tests.support.running import ABREAST, PATIENCE
from tests.support.voices import PITCHES, pitch_of

pytestmark = pytest.mark.usefixtures("_unhurried")


@pytest.fixture
def stream(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("Good morning.\nThank you.\n")
    command = ["stream", url, "notes.txt", "--from", "en"]
    return lambda arguments: CliRunner().invoke(app, [*command, *arguments.split()], catch_exceptions=False)


def test_the_sound_is_written_to_a_file_or_a_pipe_and_the_text_stays_out_of_it(stream, url):
    assert stream("--to de --voice-output voice.wav").stdout == "GOOD MORNING.\nTHANK YOU.\n"
    with wave.open("voice.wav") as file:
        sound = file.readframes(file.getnframes())
        assert len(sound) == Path("voice.wav").stat().st_size - 44
        assert pitch_of(sound, file.getframerate()) == PITCHES["de_DE"]
    command = [*ABREAST, "stream", url, "--from", "en", "--to", "de", "--voice-output", "-"]
    piped = subprocess.run(command, input=b"Hello.\n", capture_output=True, timeout=PATIENCE)
    assert piped.stderr == b"HELLO.\n"
    with av.open(io.BytesIO(piped.stdout)) as file:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in file.decode()])
    assert pitch_of(samples, voice_output.RATE) == PITCHES["de_DE"]


def test_a_refused_voice_leaves_an_earlier_file(stream):
    Path("voice.wav").write_bytes(b"earlier")
    with pytest.raises(Exception, match="French cannot be spoken"):
        stream("--to fr --voice-output voice.wav")
    assert Path("voice.wav").read_bytes() == b"earlier"
    with pytest.raises(InputError, match=r"ends in \.wav"):
        stream("--to de --voice-output voice.mp3")
    with pytest.raises(InputError, match="would replace"):
        stream("--to de --voice-output voice.wav -o voice.wav")


def test_all_the_sound_is_played_before_the_command_ends(stream, monkeypatch):
    def note(sound):
        played.append(bytes(sound))
        return sound

    played = []
    monkeypatch.setattr(voice_output, "_real", lambda backends: [backends.NULL])
    monkeypatch.setattr(miniaudio, "_bytes_from_generator_samples", note)
    stream("--to de --voice auto")
    samples = np.frombuffer(b"".join(played), "<i2")
    assert pitch_of(samples, voice_output.RATE) == PITCHES["de_DE"]
    assert np.count_nonzero(samples) / voice_output.RATE > 0.35
    assert not samples[-1000:].any()
