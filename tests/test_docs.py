"""The manual's examples run, and its tables are complete."""

import json
import re
import shlex
import sys
import tomllib
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import httpx
import pytest
import typer
from transformers import MT5ForConditionalGeneration

from abreast.api.live import routes, sinks
from abreast.api.schemas import SocketOptions
from abreast.cli import app
from abreast.engine import POLICIES, Engine
from abreast.pipeline import translation
from abreast.registry.model import load_model
from abreast_models import ModelError, export_model, load_checkpoint
from abreast_models.families import FAMILIES
from abreast_models.runtime import Device, Network
from abreast_training.recipe import Recipe
from tests.support import recordings, tiny
from tests.support.graphs import assert_same_logits, logits_of, predictions
from tests.support.javascript import node_command
from tests.support.running import (
    ABREAST,
    PATIENCE,
    deltas,
    run,
    segments,
    serving,
    serving_here,
    stream_events,
)
from tests.support.sockets import open_socket
from tests.support.speech import tiny_recognizer
from tests.support.text import SENTENCES

ROOT = Path(__file__).parent.parent
MANUALS_URL = "http://127.0.0.1:8000"
CONTRIBUTORS_PAGES = {"contributing.md", "how-it-works.md"}
USER_PAGES = ["README.md"] + [
    f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md")) if path.name not in CONTRIBUTORS_PAGES
]
"""What these pages show is promised to users, so all of their examples are run."""
COMMANDS = typer.main.get_command(app).commands


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def contribution(name):
    (example,) = [block for block in blocks("docs/contributing.md") if name in block]
    return example


def examples(language):
    return [
        pytest.param(code, id=f"{name}-{index}")
        for name in USER_PAGES
        for index, code in enumerate(blocks(name, language))
    ]


@pytest.fixture(scope="module")
def url(default_bundle):
    tiny_recognizer()
    with serving("--recognizer", "tiny", "--max-speakers", 100, "--drain-seconds", 0) as url:
        yield url


@pytest.fixture
def folder(tmp_path):
    """Where an example runs. It has the recordings that the examples name."""
    samples = recordings.spoken("Good morning.")
    (tmp_path / "talk.wav").write_bytes(recordings.encoded(samples))
    (tmp_path / "talk.mp3").write_bytes(recordings.encoded(samples, "mp3", "libmp3lame"))
    return tmp_path


def run_shell(line, url, folder):
    abreast = f'abreast() {{ {shlex.join(ABREAST)} "$@"; }}\n'
    line = line.replace(MANUALS_URL, url).replace(".venv/bin/abreast", "abreast")
    return run("-c", abreast + line, command=["sh"], cwd=folder)


def assert_prints(result, shown):
    assert result.returncode == 0, result.stderr
    assert [text for text in shown if text not in result.stdout] == [], result.stdout


@pytest.mark.parametrize("example", examples("python"))
def test_a_python_example_prints_what_its_comments_show(example, url, folder):
    result = run("-c", example.replace(MANUALS_URL, url), command=[sys.executable], cwd=folder)
    assert_prints(result, re.findall(r"print\(.*\)  # (.*)", example))


@pytest.mark.parametrize("example", examples("js"))
def test_a_javascript_example_prints_what_its_comments_show(example, url):
    code = example.replace(MANUALS_URL, url).replace(
        "abreast-client", (ROOT / "clients/js/abreast.js").as_uri()
    )
    result = run(code, command=node_command())
    assert_prints(result, re.findall(r"console\.log\(.*\); // (.*)", example))


@pytest.mark.parametrize("example", examples("console"))
def test_a_shell_example_prints_what_is_shown(example, url, folder):
    line, _, shown = example.removeprefix("$ ").partition("\n")
    result = run_shell(line, url, folder)
    assert result.stdout.strip() == shown.strip(), result.stderr


def test_the_readmes_command_makes_subtitles(url, folder):
    (line,) = re.findall(r"^\S*abreast stream .*", page("README.md"), re.MULTILINE)
    result = run_shell(line, url, folder)
    assert result.returncode == 0, result.stderr
    assert re.match(r"1\n\S+ --> \S+\n.*Morgen", (folder / "talk.de.srt").read_text(encoding="utf-8"))


def test_the_commands_that_are_too_slow_to_run_have_the_options_shown():
    shell = "".join(block for name in USER_PAGES for block in blocks(name, "sh"))
    lines = re.findall(
        r"\babreast (serve|translate|stream|push|evaluate|bench|export|models)\b([^#&\n]*)", shell
    )
    assert len(lines) > 20
    for name, arguments in lines:
        options = {option for each in COMMANDS[name].params for option in each.opts + each.secondary_opts}
        assert {word for word in arguments.split() if word.startswith("-")} <= options, (name, arguments)


def test_the_traced_sentence_comes_out_as_shown(stock_translator, capsys):
    exec(blocks("docs/how-it-works.md")[0], {})
    assert capsys.readouterr().out == blocks("docs/how-it-works.md", "text")[1]


def test_the_contributors_protocol_output_and_back_end_work_together(tiny_bundle, capsys, monkeypatch):
    monkeypatch.setattr(sinks, "SINKS", sinks.SINKS.copy())
    monkeypatch.setattr(routes, "CODECS", routes.CODECS.copy())
    names = {}
    for name in ("LineCodec", "PrintSink", "CapitalsDecoder"):
        exec(contribution(name), names)
    with (
        closing(Engine([load_model(str(tiny_bundle), "cpu")], backends=[names["find_capitals"]])) as engine,
        serving_here(engine) as server,
        open_socket(server.url, "source=en&target=nl&model=capitals&speaker=Host", "/v1/lines") as socket,
    ):
        socket.send("Good morning.")
        assert socket.recv(PATIENCE) == "GOOD MORNING."
    assert capsys.readouterr().out == "Host nl GOOD MORNING.\nHost has left\n"


def test_the_files_that_contributors_are_sent_to_exist():
    named = re.findall(r"`((?:\w+/)+\w+\.py)`", page("docs/contributing.md"))
    roots = [ROOT, ROOT / "server/abreast", ROOT / "models/abreast_models"]
    assert len(named) > 15
    assert [name for name in named if not any((root / name).exists() for root in roots)] == []


def test_the_contributors_policy_waits_for_up_to_three_more_words(translator, capsys):
    with patch.dict(POLICIES):
        exec(contribution("Careful"), {"__name__": __name__})
        (segment,) = segments(stream_events(translator, [SENTENCES[4]], k=2, policy="careful"))
    assert capsys.readouterr().out == "Das Haus ist klein.\n"
    lags = [delay - place for place, delay in enumerate(segment.delays) if delay < segment.source_length]
    assert 2 <= min(lags) < max(lags) <= 5


def test_the_contributors_stage_changes_requests_and_streams(stock_translator, monkeypatch):
    exec(contribution("SwissStage"), names := {})
    make = translation.through_hop
    text = "The house is big."
    assert stock_translator.translate(text, "de") == "Das Haus ist groß."
    monkeypatch.setattr(translation, "through_hop", lambda *given: make(*given).then(names["SwissStage"]()))
    streamed = "".join(delta for delta, _ in deltas(stream_events(stock_translator, [text], k=2)))
    assert stock_translator.translate(text, "de") == streamed == "Das Haus ist gross."


def test_the_contributors_family_imports_mt5(tmp_path):
    model = tiny.save_t5(tmp_path, kind=MT5ForConditionalGeneration, tie_word_embeddings=False)
    with pytest.raises(ModelError, match="type 'mt5'"):
        load_checkpoint(tmp_path)
    with patch.dict(FAMILIES):
        exec(contribution("mt5"), {})
        network = Network(export_model(tmp_path, tmp_path / "out", precision="float32"), "forward", Device())
    assert_same_logits(predictions(network, [5, 6, 1], [0, 7]), logits_of(model, [5, 6, 1], [0, 7]))


def test_every_option_and_recipe_key_is_documented():
    assert [name for name in SocketOptions.model_fields if f"`{name}`" not in page("docs/protocol.md")] == []
    keys = [key for table in Recipe.model_json_schema()["$defs"].values() for key in table["properties"]]
    assert [key for key in keys if f"`{key}`" not in page("docs/training.md")] == []


def test_every_metric_is_documented(url):
    names = re.findall(r"# TYPE abreast_(?!process_)(\w+)(?<!_created) ", httpx.get(f"{url}/metrics").text)
    assert len(names) > 10
    assert [name for name in names if f"`{name}`" not in page("docs/deploying.md")] == []


def test_every_route_is_documented(url):
    manual = "".join(map(page, USER_PAGES))
    paths = httpx.get(f"{url}/openapi.json").json()["paths"]
    assert [path for path in paths if not re.search(re.sub(r"\{\w+\}", "[A-Z]+", path) + "`", manual)] == []


def test_every_error_code_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("server/abreast/**/*.py"))
    codes = set(re.findall(r'raise (?:Input|Busy)Error\(\s*"(\w+)"', source))
    codes.discard("client_left")  # Nobody is there to get it.
    assert len(codes) > 20
    assert [code for code in codes if f"`{code}`" not in page("docs/protocol.md")] == []


@pytest.mark.parametrize(
    ("command", "pages"),
    [
        ("serve", ["operating", "models"]),
        ("translate", ["files"]),
        ("stream", ["files", "broadcast"]),
        ("push", ["broadcast"]),
        ("evaluate", ["quality"]),
        ("bench", ["performance"]),
        ("export", ["models"]),
        ("models", ["models"]),
    ],
)
def test_every_option_of_a_command_is_documented(command, pages):
    shown = set(re.findall(r"(?<![\w-])--?[\w-]+", "".join(page(f"docs/{name}.md") for name in pages)))
    options = [
        each.opts + each.secondary_opts
        for each in COMMANDS[command].params
        if each.param_type_name == "option"
    ]
    assert [names for names in options if shown.isdisjoint(names)] == []


def test_the_changelog_and_both_packages_have_one_version():
    version = tomllib.loads(page("pyproject.toml"))["project"]["version"]
    assert json.loads(page("clients/js/package.json"))["version"] == version
    assert re.search(r"^## (.*)", page("CHANGELOG.md"), re.MULTILINE)[1] == version


def test_every_link_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
            target = path.parent / file if file else path
            assert target.exists(), (path.name, file)
            assert not anchor or anchor in anchors(target), (path.name, file, anchor)
