"""The real `simuleval` command, against `abreast evaluate`."""

import json
import sys
from importlib.util import find_spec

import pytest

from abreast.evaluation import evaluate
from abreast.options import Options
from tests.support import needs
from tests.support.running import run

AGENT = ["--agent-class", "abreast.evaluation.simuleval_agent.AbreastAgent"]
LINES = [
    ("The house is small.", "Das Haus ist klein."),
    ("Hello", "Hallo"),
    ("", ""),
    ("  We left early.\tIt was   raining, so we took the bus. ", "Wir gingen früh.  Es regnete, also Bus."),
    ("Write to <b>Søren</b> at søren@example.org 🙂 by 3 p.m.", "Schreib Søren bis 15\u00a0Uhr."),
    (">> ANNA: WHERE ARE YOU going today?", ">> ANNA: Wohin gehst du heute?"),
    ("...", "..."),
    (
        " ".join(["we saw the old house by the sea and"] * 12),
        "Wir sahen das alte Haus am Meer.",
    ),  # Over the length limit, so two segments.
]


def simuleval(folder, *arguments):
    if not find_spec("simuleval"):
        needs.unavailable("SimulEval is not installed")
    for name, lines in zip(("source", "target"), zip(*LINES, strict=True), strict=True):
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    files = [f"--{name}={folder / name}" for name in ("source", "target", "output")]
    return run(*AGENT, *files, *arguments, command=[sys.executable, "-m", "simuleval.cli"])


def test_simuleval_finds_what_evaluate_does(translator, tmp_path):
    result = simuleval(tmp_path, "--to", "de", "--k", 3, "--latency-metrics", "AL", "LAAL", "AP", "DAL")
    assert result.returncode == 0, result.stderr
    ours = evaluate(translator.engine, *zip(*LINES, strict=True), Options(target="de", k=3))
    instances = (tmp_path / "output/instances.log").read_text().splitlines()
    assert [json.loads(line)["prediction"] for line in instances] == ours.translations
    names, scores = map(str.split, (tmp_path / "output/scores.tsv").read_text().splitlines())
    expected = {
        "BLEU": ours.bleu,
        "AL": ours.lag.al,
        "LAAL": ours.lag.laal,
        "AP": ours.lag.ap,
        "DAL": ours.lag.dal,
    }
    assert dict(zip(names, map(float, scores), strict=True)) == pytest.approx(expected, abs=0.00051)
    assert ours.bleu > 1


def test_a_wrong_option_is_named(tiny_bundle, tmp_path):
    result = simuleval(tmp_path, "--model", tiny_bundle, "--to", "ja")
    assert result.returncode == 1
    assert "abreast: error: unsupported target language 'ja'" in result.stderr
    assert "Traceback" not in result.stderr
