"""The wheel stands on its own, and each package imports only what it may."""

import ast
import sys
from pathlib import Path

import pytest

from abreast_client import Client
from tests.support.running import run, serving

ROOT = Path(__file__).parent.parent
GUARDED = {
    "abreast",
    "abreast_client",
    "abreast_models",
    "abreast_training",
    "fastapi",
    "prometheus_client",
    "torch",
    "transformers",
}


def imports_under(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [
        ("models", {"abreast_models"}),
        ("training", {"abreast_models", "abreast_training", "torch"}),
        ("clients", {"abreast_client"}),
        ("server", {"abreast", "abreast_models", "fastapi", "prometheus_client"}),
        ("server/abreast/engine", {"abreast", "abreast_models"}),
    ],
)
def test_imports_go_one_way(folder, allowed):
    assert {name.partition(".")[0] for name in imports_under(folder)} & GUARDED == allowed


def test_the_wheel_exports_and_serves_without_pytorch(tiny_t5, tmp_path):
    def succeed(*command):
        result = run(*command, command=[])
        assert result.returncode == 0, result.stderr
        return result.stdout

    pip = [sys.executable, "-m", "pip"]
    succeed(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    succeed(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    (wheel,) = tmp_path.glob("*.whl")
    succeed(*pip, "--python", tmp_path / "venv", "install", "--no-compile", wheel)
    assert "torch" not in succeed(*pip, "--python", tmp_path / "venv", "list")

    abreast = [tmp_path / "venv/bin/abreast"]
    succeed(*abreast, "export", tiny_t5, "--out", tmp_path / "bundle")
    with serving("bundle", command=abreast, cwd=tmp_path) as url, Client(url) as client:
        assert client.translate("The house is small.", "de")

    recipe = ROOT / "training/recipes/multi30k-small.toml"
    assert (
        "install the extra"
        in run(recipe, "--out", tmp_path / "run", command=[tmp_path / "venv/bin/abreast-train"]).stderr
    )
