"""`abreast translate` and `abreast stream` on recordings."""

import time
from pathlib import Path

import numpy as np
import pysubs2
import pytest
from typer.testing import CliRunner

from abreast import InputError
from abreast.cli import app
from abreast.cli.destinations import destinations
from abreast.speech.media.file import MediaFile
from tests.support.recordings import FIRST, SECOND, encoded, silence, spoken
from tests.support.running import ABREAST, run
from tests.support.speech import bare, deafen


@pytest.fixture
def abreast(talk, default_bundle, tmp_path, monkeypatch):
    """Runs the command in this process, in a folder that has talk.mp3."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ABREAST_RECOGNIZER", "tiny")
    Path("talk.mp3").write_bytes(talk)
    return lambda arguments: CliRunner().invoke(app, arguments.split(), catch_exceptions=False).stdout


def cues(name):
    return [(round(cue.start / 1000), cue.plaintext.replace("\n", " ")) for cue in pysubs2.load(name)]


def test_subtitles_are_the_translated_sentences_at_their_times(abreast, listener, url):
    Path("terms.csv").write_text("house,Palast\n")
    heard = abreast("translate --to en talk.mp3").splitlines()
    assert list(map(bare, heard)) == [bare(FIRST), bare(SECOND)]
    first, second = (listener.translate(each, "de", glossary={"house": "Palast"}) for each in heard)
    assert "Palast" in first
    abreast("translate --to de --glossary terms.csv talk.mp3 -o talk.de.srt")
    abreast(f"stream {url} --to de --from en --glossary terms.csv talk.mp3 -o talk.de.vtt")
    assert cues("talk.de.srt") == cues("talk.de.vtt") == [(1, first), (8, second)]
    assert [pysubs2.load(name).format for name in ("talk.de.srt", "talk.de.vtt")] == ["srt", "vtt"]


def test_each_turn_is_translated_from_its_own_language(abreast, listener):
    german = spoken("Guten Morgen. Das Haus ist sehr klein und der Garten ist sehr groß.", "de")
    Path("two.wav").write_bytes(encoded(np.concatenate([spoken(SECOND), silence(1), german])))
    first, *rest = abreast("translate --from en,de --to de two.wav").splitlines()
    assert first == listener.translate(SECOND, "de")
    assert bare(" ".join(rest))[:2] == ["guten", "morgen"]


def test_speech_without_words_is_marked_and_named(abreast, monkeypatch, caplog):
    deafen(monkeypatch, 7, 11)
    abreast("translate --to de talk.mp3 -o talk.srt")
    assert cues("talk.srt")[1:] == [(8, "[…]")]
    assert "No words were recognized in the speech at 0:0" in caplog.text


def test_a_stream_prints_a_sentence_on_each_line(abreast, url):
    lines = abreast(f"stream {url} --to en talk.mp3").splitlines()
    assert list(map(bare, lines)) == [bare(FIRST), bare(SECOND)]


def test_a_live_stream_takes_as_long_as_its_recording(abreast, url):
    Path("short.flac").write_bytes(encoded(silence(1.5), "flac", "flac"))
    started = time.monotonic()
    assert abreast(f"stream {url} --to de short.flac --live") == ""
    assert time.monotonic() - started >= 1.5


def test_a_stream_takes_a_text_file_too(abreast, listener, url):
    Path("notes.txt").write_text(FIRST)
    abreast(f"stream {url} --to de --k full notes.txt -o notes.de.txt")
    assert Path("notes.de.txt").read_text() == listener.translate(FIRST, "de") + "\n"


def test_bad_files_are_named_and_do_not_stop_the_others(abreast, talk, caplog):
    files = {
        "cut.mp3": talk[: len(talk) // 2],
        "mute.mp4": encoded(silence(0), "mp4", None, video=1),
        "film.MKV": encoded(spoken(FIRST), "matroska", "libopus", start=2, video=5),
        "quiet.wav": encoded(silence(1)),
        "notes.txt": b"Hello",
    }
    for name, content in files.items():
        Path(name).write_bytes(content)
    with pytest.raises(InputError, match=r"(?s)2 of 5 .*cut.mp3 is cut off.*mute.mp4 has no audio track"):
        abreast(f"translate --from en --to en {' '.join(files)} -o out --output-format vtt")
    assert sorted(path.name for path in Path("out").iterdir()) == ["film.en.vtt", "notes.txt", "quiet.en.vtt"]
    assert [(start, bare(text)) for start, text in cues("out/film.en.vtt")] == [(2, bare(FIRST))]
    assert "No speech was heard in quiet.wav" in caplog.text


def test_a_fault_that_shows_late_still_fails_the_command(abreast, talk, monkeypatch):
    monkeypatch.setattr(MediaFile, "check", lambda recording: None)  # As for a pipe.
    Path("talk.mp3").write_bytes(talk[: len(talk) // 2])
    with pytest.raises(InputError, match="is cut off"):
        abreast("translate --to en talk.mp3 -o talk.txt")
    assert not Path("talk.txt").exists()


def test_a_piped_recording_that_breaks_off_leaves_no_file(abreast, url):
    Path("cut").write_bytes(encoded(silence(4), "flac", "flac", rate=8000)[:-100])
    command = f'cat cut | "$@" stream {url} --to de --format recording -o out.srt'
    result = run("-c", command, "sh", *ABREAST, command=["sh"])
    assert (result.returncode, Path("out.srt").exists()) == (1, False)
    assert result.stderr.startswith("abreast: error: standard input is cut off")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("translate --to de talk.mp3 -o talk.mp3 --output-format srt", "would replace the recording"),
        ("translate --to de talk.mp3 -o talk.ass", "end its name in .srt, .vtt or .txt"),
        ("translate --to de --output-format srt", "is for recordings"),
        ("translate --to de --from xx talk.mp3", "cannot hear 'xx'"),
        ("translate --to de --from sw talk.mp3", "talk.mp3 is in Swahili: "),
        ("stream {url} --to de --live", "are for recordings"),
        ("stream {url} --to de --format subtitles", "use abreast translate"),
    ],
)
def test_a_mistake_is_explained(abreast, url, talk, arguments, problem):
    with pytest.raises(InputError, match=problem):
        abreast(arguments.format(url=url))
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("talk.mp3", talk)]


@pytest.mark.parametrize("other", ["talk.mp4", "talk.srt"])
def test_two_files_are_never_written_to_one(tmp_path, monkeypatch, other):
    monkeypatch.chdir(tmp_path)
    files = [Path("talk.mp3"), Path(other)]
    with pytest.raises(InputError, match=r"would be written to talk\.de\.srt"):
        destinations(files, ".", "de", [file for file in files if file.suffix != ".srt"])
