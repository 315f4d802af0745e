"""`abreast translate` on files. The model is tiny, so only what is kept can be checked."""

import re
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from abreast import InputError
from abreast.cli import app
from abreast.cli.destinations import destinations
from abreast.text.formats.kinds import Format, format_by_beginning, format_by_name
from tests.support.running import ABREAST, run

SUBTITLES = b"\xef\xbb\xbf1\r\n00:00:01,000 --> 00:00:02,000\r\n<i>Hello</i>\r\n"


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.fixture
def translate(tiny_bundle, tmp_path, monkeypatch):
    """Runs the command in this process and in `tmp_path`, on the files given as bytes."""
    monkeypatch.chdir(tmp_path)

    def translate(arguments, files):
        for name, content in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(content)
        command = ["translate", "--to", "de", "--model", str(tiny_bundle), *arguments.split()]
        return CliRunner().invoke(app, command, catch_exceptions=False)

    return translate


def test_several_files_go_into_a_folder_each_in_its_format(translate):
    files = {
        "a/film.SRT": SUBTITLES,
        "a/index.md": b"- Hello\n\n```\nkeep me\n```",
        "b/index.md": b"",
        "b/page": b"<!doctype html><p id=a>Hello</p>",
    }
    translate(f"{' '.join(files)} -o de", files)
    written = {name: Path("de", name).read_bytes() for name in files}
    for name, source in files.items():
        assert re.fullmatch(re.escape(source).replace(b"Hello", b"[^\r\n]+"), written[name]), name


def test_one_bad_file_does_not_stop_the_others(translate):
    files = {"a.txt": b"caf\xe9", "b.txt": b"1\n", "c.srt": b"Hello"}
    with pytest.raises(
        InputError, match=r"2 of 3 files.*\n  a.txt is not UTF-8.*\n  c.srt holds no subtitle"
    ):
        translate("a.txt b.txt c.srt -o de", files)
    assert names_in("de") == ["b.txt"]


def test_a_refused_name_stops_all_before_any_work(translate):
    with pytest.raises(InputError, match=r"b\.po is in the gettext format"):
        translate("a.txt b.po -o de", {"a.txt": b"Hello", "b.po": b""})
    assert not Path("de").exists()
    translate("b.po --format text -o b.de.po", {"b.po": b"  12\n"})
    assert Path("b.de.po").read_bytes() == b"  12\n"


def test_plain_text_keeps_its_spaces_and_line_ends(translate, tiny_translator):
    source = "One\r\n\t  Two  \r\n \r\n\u00a0Three\r    Four"
    translate("a.txt -o b.txt", {"a.txt": source.encode()})
    expected = re.sub(r"\w+", lambda word: tiny_translator.translate(word[0], "de"), source)
    assert Path("b.txt").read_bytes().decode() == tiny_translator.translate(source, "de") == expected


def test_live_text_keeps_its_indentation(translate):
    translate("a.txt --k 2 -o b.txt", {"a.txt": b"1\r\n\t 2\r\n\r\n    3"})
    assert Path("b.txt").read_text() == "1\n\t 2\n\n    3\n"


def test_a_pipe_gets_no_byte_order_mark(tiny_bundle):
    result = run("translate", "--to", "de", "--model", tiny_bundle, text=SUBTITLES.decode())
    assert result.stdout.startswith("1\n00:00:01,000 --> 00:00:02,000\n<i>"), result.stderr


def test_a_failure_leaves_nothing_behind_and_success_keeps_the_permissions(translate):
    Path("b.txt").touch(0o600)
    with pytest.raises(InputError, match="not UTF-8"):
        translate("a.txt -o b.txt", {"a.txt": b"1\n" * 9000 + b"\xff", "b.txt": b"precious"})
    assert (names_in("."), Path("b.txt").read_text()) == (["a.txt", "b.txt"], "precious")
    translate("a.txt -o b.txt", {"a.txt": b"1\n"})
    assert (names_in("."), Path("b.txt").stat().st_mode & 0o777) == (["a.txt", "b.txt"], 0o600)


def test_a_killed_run_leaves_nothing_behind(tiny_bundle, tmp_path):
    command = [*ABREAST, "translate", "--to", "de", "--model", tiny_bundle, "-o", tmp_path / "b.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b" " * 1000 + b"\n" * 70_000)  # More than a pipe holds, so the work has begun.
        process.kill()
    assert list(tmp_path.iterdir()) == []


def test_a_translation_never_replaces_an_input_in_a_folder(tmp_path):
    film, german = tmp_path / "film.srt", tmp_path / "film.de.srt"
    assert destinations([film], str(tmp_path), "de") == {film: german}
    with pytest.raises(InputError, match="would replace the input"):
        destinations([film, german], str(tmp_path), "de")
    with pytest.raises(InputError, match="give a folder"):
        destinations([film, german], None, "de")


@pytest.mark.parametrize(
    ("name", "kind"), [("a.JSON", "JSON"), ("a.xlf", "XLIFF"), ("a.docx", "Word"), ("a.ods", "OpenDocument")]
)
def test_other_formats_are_refused_by_name(name, kind):
    with pytest.raises(InputError, match=f"{name} is in the {kind} format.*--format text"):
        format_by_name(name)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('\n[\n  {"title": "Hello"', "JSON"),
        ('["One", "Two"]', "JSON"),
        ('# German\n#, fuzzy\nmsgid ""', "gettext"),
        ('<?xml version="1.0"?>\n<xliff>', "XLIFF"),
        ("{\\rtf1 Hello}", "RTF"),
    ],
)
def test_other_formats_are_refused_by_their_beginning(text, kind):
    with pytest.raises(InputError, match=f"is in the {kind} format.*--format text"):
        format_by_beginning(text, "standard input")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("[Script Info]\r\n", Format.SUBTITLES),
        ("1\r\n00:00:01 --> 00:00:02", Format.SUBTITLES),
        ("<!-- a\nb --><HTML>", Format.HTML),
        *((text, Format.TEXT) for text in ("[Music] Hello", "{name} is here", "1 --> 2", "<b>Hi</b>", "")),
    ],
)
def test_a_format_is_known_by_its_beginning(text, kind):
    assert format_by_beginning(text, "standard input") is kind
