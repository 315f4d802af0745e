"""What `abreast stream` writes of sound, as its events come."""

import io
import os
from contextlib import closing

import pysubs2
import pytest

from abreast.cli.speech_output import SpeechOutput
from abreast.text.formats.transcripts import TranscriptFormat
from abreast_client import Correction, Delta, Heard, HeardWord, Segment


def sentence(number):
    start, end = 10 * number, 10 * number + 2
    return Segment(number, 0, "source", f"Sätzchen {number}.", "idle", None, start=start, end=end)


def texts(written):
    return [cue.plaintext for cue in pysubs2.SSAFile.from_string(written)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.vtt"


@pytest.fixture
def output(path):
    with path.open("w+", encoding="utf-8") as out:
        yield SpeechOutput(out, TranscriptFormat.VTT, "the feed", is_live=True)


def test_a_file_is_whole_after_each_sentence_and_takes_late_corrections(output, path):
    expected = []
    for number in range(90):
        output.take(sentence(number))
        expected.append(f"Sätzchen {number}.")
        if number >= 64:
            expected[number - 64] = "Neu."
            output.take(Correction(number - 64, "source", "Neu."))
        assert texts(path.read_text("utf-8")) == expected


def test_an_open_sentence_is_kept(output, path):
    output.take(Heard("The house", 1, 2, (HeardWord("The", 1, 1.5), HeardWord(" house", 1.5, 2))))
    output.take(Delta(0, "Das Haus", 2, 0))
    output.close()
    assert path.read_text() == "WEBVTT\n\n1\n00:00:01.000 --> 00:00:02.000\nDas Haus\n\n"


def test_a_file_catches_up_after_a_full_disk(output, path, monkeypatch, caplog):
    output.take(sentence(0))
    with monkeypatch.context() as full, open("/dev/full", "wb") as device:  # noqa: PTH123
        full.setattr(os, "fdopen", lambda *_, closefd: open(device.fileno(), "wb", closefd=closefd))  # noqa: SIM115
        for number in range(1, 100):
            output.take(sentence(number))
    output.take(sentence(100))
    assert texts(path.read_text("utf-8")) == [f"Sätzchen {number}." for number in range(101)]
    assert caplog.messages == ["The output file cannot be written for now: No space left on device"]


@pytest.mark.parametrize(("is_live", "early", "first"), [(True, 2, "Sätzchen 0."), (False, 0, "Neu.")])
def test_a_pipe_gets_live_cues_at_once_and_a_recordings_with_corrections(is_live, early, first, monkeypatch):
    monkeypatch.setattr("sys.stdout", out := io.StringIO())
    with closing(SpeechOutput(out, TranscriptFormat.SRT, "the feed", is_live=is_live)) as output:
        for event in (*map(sentence, range(3)), Correction(0, "source", "Neu.")):
            output.take(event)
        assert out.getvalue().count("-->") == early
    assert texts(out.getvalue()) == [first, "Sätzchen 1.", "Sätzchen 2."]
