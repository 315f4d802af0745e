"""Each way of translating says on standard error which segments are doubtful, and where they are."""

import pytest
from typer.testing import CliRunner

from abreast import Segment
from abreast.cli import app, doubts
from abreast.cli.doubts import report_doubt, stand_in

ENGLISH, GERMAN = "The house is small.", "Ich habe den Film gestern Abend leider nicht gesehen."
WARNING = f"'{GERMAN}' seems to be in another language (see --from)"
CUES = "1\n00:00:01,000 --> 00:00:02,000\n{}\n\n2\n00:00:09,000 --> 00:00:12,000\n{}\n"


def warnings_of(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--to", "fr"], catch_exceptions=False)
    assert "maison" in result.stdout
    assert "Warning" not in result.stdout
    return [line for line in result.stderr.splitlines() if line.startswith("Warning")]


@pytest.mark.parametrize(
    ("name", "layout", "options", "place"),
    [
        ("a.txt", "{}\n\n{}\n", [], ", line 3"),
        ("a.txt", "{}\n\n{}\n", ["--k", "3"], ", line 3"),
        ("a.srt", CUES, [], ""),
        ("a.md", "# {}\n\n{}\n", [], ""),
        ("a.html", "<p>{}</p><p>{}</p>", [], ""),
    ],
)
def test_translate(default_bundle, tmp_path, name, layout, options, place):
    (file := tmp_path / name).write_text(layout.format(ENGLISH, GERMAN))
    (warning,) = warnings_of("translate", file, "--model", default_bundle.folder, *options)
    assert warning.startswith(f"Warning: {file}{place}: {WARNING}")


def test_stream(server, tmp_path):
    (file := tmp_path / "a.txt").write_text(f"{ENGLISH}\n{GERMAN}\n")
    (warning,) = warnings_of("stream", server, file)
    assert warning.startswith(f"Warning: {file}, line 2: {WARNING}")


def test_a_weak_model_is_mentioned_once(capsys, monkeypatch):
    monkeypatch.setattr(doubts, "_noted", set())
    for place, warnings in enumerate([("weak_model",), ("weak_model",), ("negation", "weak_model")]):
        report_doubt(Segment(0, 0, "Nein.", "Yes.", "client", (1,), 1, warnings=warnings), f"line {place}")
    first, second = capsys.readouterr().err.splitlines()
    assert "is weak" in first
    assert second == "Warning: line 2: 'Nein.' may have lost or gained a negation"


def test_a_segment_with_no_model_is_not_passed_off_as_a_translation():
    segment = Segment(0, 0, GERMAN, "", "client", (), 9, warnings=("untranslated",))
    assert stand_in(segment) == f"[not translated] {GERMAN}"
