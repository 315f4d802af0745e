"""Imports go one way: each part of the code may use only the parts that are listed for it."""

import ast
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = [
    "models/abreast_models",
    "server/abreast",
    "training/abreast_training",
    "clients/python/abreast_client",
]

BASICS = "abreast.errors abreast.options abreast_models"
ENGINE = f"{BASICS} abreast.text abreast.scheduling abreast.registry abreast.decoding abreast.pipeline"
MAY_IMPORT = {
    "abreast_client": "",
    "abreast_models": "",
    "abreast_training": "abreast_models",
    "abreast.errors": "",
    "abreast.options": BASICS,
    "abreast.scheduling": "abreast.errors",
    "abreast.text": "abreast.errors abreast.options abreast_models.config abreast_models.tokenizer "
    "abreast_models.tags abreast_models.runtime.SentenceEndFinder",
    "abreast.registry": f"{BASICS} abreast.text.words abreast.text.repeats abreast.text.warnings",
    "abreast.decoding": f"{BASICS} abreast.registry abreast.scheduling.tasks abreast.text.words "
    "abreast.text.lexicon abreast.text.repeats abreast.text.warnings",
    "abreast.speech": ENGINE,
    "abreast.talks": "abreast.errors abreast.text abreast.pipeline.events abreast_models.tags "
    "abreast.pipeline.resume",
    "abreast.channels": "abreast.errors abreast.text.warnings abreast.pipeline.events abreast_models.tags "
    "abreast_models.config",
    "abreast.pushing": "abreast.errors abreast.text",
    "abreast.pipeline": ENGINE,
    "abreast.engine": f"{ENGINE} abreast.speech",
    "abreast.translator": f"{ENGINE} abreast.engine",
    "abreast.evaluation": f"{ENGINE} abreast.engine abreast.translator",
    "abreast.api": f"{BASICS} abreast.text abreast.registry abreast.pipeline abreast.engine "
    "abreast.speech abreast.talks abreast.channels abreast.scheduling",
    "abreast.ray_serve": f"{BASICS} abreast.text abreast.registry abreast.engine abreast.api",
    "abreast.cli": f"{BASICS} abreast.text abreast.pipeline abreast.engine abreast.evaluation abreast.api "
    "abreast.registry abreast.speech abreast.pushing abreast_client",
}
ONLY_IN = {
    "av": "abreast.speech.feeds.opening abreast.speech.feeds.reader "
    "abreast.speech.media.reading abreast.speech.media.damage abreast.speech.media.mp3 "
    "abreast.speech.media.writing abreast.speech.media.dubbing",
    "sqlalchemy": "abreast.talks.schema abreast.talks.database abreast.talks.store abreast.talks.writing",
    "openai": "abreast.decoding.remote.client",
    "torch": "abreast_training",
    "transformers": "",
    "fastapi": "abreast.api abreast.ray_serve",
    "starlette": "abreast.api",
    "prometheus_client": "abreast.api",
    "onnxruntime": "abreast_models abreast.speech.synthesis.piper_process",
    "piper": "abreast.speech.synthesis.piper_process",
}
ENTRY_POINTS = {"abreast.__init__", "abreast.__main__"}


def within(name, parts):
    return any(f"{name}.".startswith(f"{part}.") for part in parts.split())


def imported_names(path):
    """Those inside functions too. `from a import b` gives `a.b`."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_two_classes_of_the_server_share_a_name():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in (ROOT / "server").rglob("*.py"))
    names = Counter(node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert "Stream" in names
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("package", PACKAGES)
def test_imports_go_one_way(package):
    paths, wrong = sorted((ROOT / package).rglob("*.py")), []
    assert paths
    for path in paths:
        module = ".".join(path.relative_to((ROOT / package).parent).with_suffix("").parts)
        if module in ENTRY_POINTS:
            continue
        (part,) = [part for part in MAY_IMPORT if within(module, part)]
        for name in imported_names(path):
            library = name.partition(".")[0]
            if library.startswith("abreast") and not within(name, f"{part} {MAY_IMPORT[part]}"):
                wrong.append((module, name))
            if not within(module, ONLY_IN.get(library, module)):
                wrong.append((module, name))
    assert wrong == []
