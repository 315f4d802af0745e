import json
import os
import shutil
import subprocess

import httpx
import pytest

from abreast_models import Bundle
from abreast_models.config import WHOLE_PREFIX
from tests.support.running import ABREAST, PATIENCE, run, serving
from tests.support.text import SENTENCES

TEXT = "The house is small. Thank you.\n\nGood morning"


@pytest.mark.parametrize("k", [None, 2])
def test_translate_gives_a_line_for_each_line(translator, tmp_path, k):
    expected = translator.translate(TEXT, "de", k=k or "full") + "\n"
    options = ["--to", "de", *(["--k", k] if k else [])]
    (tmp_path / "talk.txt").write_text(TEXT + "\n", encoding="utf-8-sig", newline="\r\n")
    assert run("translate", *options, tmp_path / "talk.txt").stdout == expected
    assert run("translate", *options, text=TEXT + "\n").stdout == expected


def test_translate_shows_words_before_the_input_ends(default_bundle):
    command = [*ABREAST, "translate", "--to", "de", "--k", "2"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"The house ")
        assert process.stdout.read(3) == b"Das"
        assert process.communicate(b"is small.", PATIENCE)[0] == b" Haus ist klein.\n"


def test_evaluate_prints_scores_and_plots_them(default_bundle, translator, tmp_path):
    (tmp_path / "en").write_text("\n".join(SENTENCES[:4]))
    (tmp_path / "de").write_text("\n".join(translator.translate(SENTENCES[:4], "de")), encoding="utf-8")
    command = ["evaluate", "--to", "de", "--source", tmp_path / "en", "--reference", tmp_path / "de"]
    report = json.loads(
        run(*command, "--k", "1", "4", "full", "--json", "--plot", tmp_path / "plot.png").stdout
    )
    first, middle, whole = report["results"]
    assert [first["k"], middle["k"], whole["k"]] == [1, 4, "full"]
    assert first["bleu"] < whole["bleu"] == pytest.approx(100)
    assert all(first[lag] < middle[lag] < whole[lag] for lag in ("al", "laal", "ap", "dal"))
    assert whole["signatures"]["bleu"].startswith("nrefs:1|case:mixed|eff:no|tok:13a")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")

    table = run(*command, "--k", "4").stdout
    assert all(text in table for text in (f"{middle['bleu']:.2f}", *middle["signatures"].values()))


def test_evaluate_takes_a_revision_window(tiny_bundle, tmp_path):
    (tmp_path / "text").write_text(SENTENCES[0])
    command = ["evaluate", "--to", "de", "--model", tiny_bundle, "--k", "1", "--json"]
    command += ["--source", tmp_path / "text", "--reference", tmp_path / "text", "--revise"]
    assert json.loads(run(*command, "all").stdout)["revise"] == WHOLE_PREFIX
    assert "revise: Input should be" in run(*command, "some").stderr


def test_an_exported_bundle_is_served_with_options_from_the_environment(tiny_t5, tmp_path):
    assert run("export", tiny_t5, "--out", tmp_path / "bundle", "--precision", "float32").returncode == 0
    with serving(env=os.environ | {"ABREAST_MODEL": str(tmp_path / "bundle")}) as url:
        (model,) = httpx.get(f"{url}/v1/models").json()["models"]
        taken = run("serve", tmp_path / "bundle", "--port", url.rpartition(":")[2])
    assert (model["precision"], model["fingerprint"]) == (
        "float32",
        Bundle.load(tmp_path / "bundle").fingerprint,
    )
    assert "cannot listen on 127.0.0.1" in taken.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("serve ./nowhere", "./nowhere does not exist"),
        ("serve damaged", "forward_decoder.onnx is missing"),
        ("serve good --device cuda", "CUDA"),
        ("translate --model good --to xx", "supported: de"),
        ("translate --model good --to de --k 0", "k: must be"),
        ("translate --model good --to de latin", "latin is not UTF-8 text, at line 1"),
        ("translate --model good --to de --k 2 latin", "latin is not UTF-8 text, at line 1"),
        ("evaluate --model good --to de --source one --reference two", "1 lines but the reference has 2"),
        ("evaluate --model good --to de --source one --reference one --k 3 -1", "k: must be"),
        ("evaluate --model good --to de --source one --reference one --plot p.doc", "must end in .png"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(tiny_bundle, tmp_path, arguments, cause):
    shutil.copytree(tiny_bundle, tmp_path / "good")
    (shutil.copytree(tiny_bundle, tmp_path / "damaged") / "forward_decoder.onnx").unlink()
    for name, content in {"latin": "café noir".encode("cp1252"), "one": b"a\n", "two": b"a\nb\n"}.items():
        (tmp_path / name).write_bytes(content)
    result = run(*arguments.split(), cwd=tmp_path)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith("abreast: error: ")
    assert cause in line


def test_evaluate_scores_whole_talks(tiny_bundle, tmp_path):
    (tmp_path / "text").write_text("One. Two.\nThree.\n")
    files = [
        argument for name in ("--source", "--reference", "--talks") for argument in (name, tmp_path / "text")
    ]
    command = ["evaluate", "--to", "de", "--model", tiny_bundle, *files, "--k", "full"]
    assert json.loads(run(*command, "--json").stdout)["results"][0]["laal"] == 1
    assert "segment=auto" in run(*command).stdout
