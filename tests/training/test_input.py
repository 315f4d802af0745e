"""Recipes and corpora: mistakes are named before training, and harmless variations change nothing."""

import logging
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from abreast_models.tokenizer import Tokenizer
from abreast_training.data.batches import Batches, hold_out
from abreast_training.data.corpus import Corpus
from abreast_training.errors import TrainingError
from abreast_training.model.pretrained import Pretrained
from abreast_training.model.trainee import make_architecture
from abreast_training.recipe.file import load_recipe
from tests.support import toy

RECIPES = sorted((Path(__file__).parents[2] / "training/recipes").glob("*.toml"))
PREPARE = "vocabulary encode"


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


def replace_lines(path, lines):
    content = path.read_bytes().split(b"\n")
    for number, line in lines.items():
        content[number - 1] = line
    path.write_bytes(b"\n".join(content))


def stored_pairs(out):
    corpus, tokenizer = Corpus(out / "corpus", "train"), Tokenizer.load(out / "vocabulary")
    return [
        tuple(tokenizer.decode(side[row]) for side in (corpus.source, corpus.target))
        for row in range(len(corpus))
    ]


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.stem)
def test_the_shipped_recipes_load(path):
    recipe = load_recipe(path, Path("/corpora"))
    name = path.stem.removesuffix("-backward")
    assert (recipe.name, recipe.data.train_files[0].parts[:2]) == (name, ("/", "corpora"))
    assert make_architecture(recipe, recipe.vocabulary.size, None).width == recipe.model.width


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("heads = 2", "haeds = 2", "line 15: unknown key model.haeds"),
        ("train_source =", "train_sorce =", "line 6: unknown key data.train_sorce"),
        ("[agreement]", "[agrement]", "line 22: unknown key agrement"),
        ('name = "toy"', "backward.ks = 3", "line 1: unknown key backward.ks"),
        ('name = "toy"', "backward = { ks = 3 }", "line 1: unknown key backward.ks"),
        ("k = [1, 2, 3]", "k = [1, 0]", "line 20: forward.k: "),
        ("heads = 2", "heads = 5", "line 12: model: width must be a multiple of heads"),
        ("heads = 2", 'pretrained = "t5"', "line 12: model: .* a pretrained model has its own shape"),
        ('train_target = "train.de"', "", "line 3: data: give either train_target or distill_from"),
        ("warmup = 2", "warmup = = 2", "not valid TOML.*line 30"),
        ('name = "toy"', "format_version = 9", "format version 9.*upgrade"),
    ],
)
def test_a_wrong_recipe_is_named_with_its_line(recipe_file, old, new, message):
    edit(recipe_file, old, new)
    with pytest.raises(TrainingError, match=rf"toy\.toml.*{message}"):
        load_recipe(recipe_file)


def test_overrides(recipe_file):
    recipe = load_recipe(recipe_file, overrides=["seed=4", "forward.k=full", "backward.k=[2, 3]"])
    assert (recipe.seed, recipe.ks("forward"), recipe.ks("backward")) == (4, ("full",), (2, 3))
    for override, message in (
        ("model.depth=1", "--set: unknown key model.depth"),
        ("seed", "takes table.key=value"),
    ):
        with pytest.raises(TrainingError, match=message):
            load_recipe(recipe_file, overrides=[override])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda path: path.write_bytes(path.read_bytes() + b"extra\n"),
            r"train\.de, line 301: .*301 lines and .*train\.en has 300",
        ),
        (
            lambda path: replace_lines(path, {7: "fünf".encode("cp1252")}),
            r"train\.de, line 7: this is not UTF-8",
        ),
        (
            lambda path: path.write_text(path.read_text("utf-8"), "utf-16"),
            r"train\.de, line 1: this is not UTF-8",
        ),
        (lambda path: path.write_text("rot\n" * 300, "utf-16-le"), r"train\.de, line 1: this is not UTF-8"),
        (lambda path: path.unlink(), r"cannot read .*train\.de"),
    ],
)
def test_a_wrong_corpus_stops_the_run_before_it_writes(train, tmp_path, spoil, message):
    spoil(tmp_path / "train.de")
    with pytest.raises(TrainingError, match=message):
        train()
    assert not (tmp_path / "out").exists()


def test_a_byte_order_mark_crlf_and_odd_separators_change_nothing(train, tmp_path, recipe_file):
    clean = train(out="clean", stages=PREPARE)
    edit(tmp_path / "train.en", " ", "\u2028")
    edit(tmp_path / "train.de", " ", "\x85\r")
    for path in (tmp_path / "train.en", tmp_path / "train.de", recipe_file):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().rstrip(b"\n").replace(b"\n", b"\r\n"))
    varied = train(out="varied", stages=PREPARE)
    assert stored_pairs(varied) == [(line, toy.translated(line)) for line in toy.sentences(300)]
    assert Tokenizer.load(varied / "vocabulary") == Tokenizer.load(clean / "vocabulary")


def test_empty_and_overlong_pairs_are_skipped_and_counted(train, tmp_path, caplog):
    replace_lines(tmp_path / "train.en", {1: b"", 2: b"red " * 11})
    replace_lines(tmp_path / "train.de", {3: b" \t", 4: b"rot," * 200})
    with caplog.at_level(logging.INFO):
        out = train("data.max_words=10", stages=PREPARE)
    assert "296 pairs kept; 2 empty and 2 overlong ones skipped" in caplog.text
    assert stored_pairs(out) == [(line, toy.translated(line)) for line in toy.sentences(300)[4:]]


def test_a_corpus_with_nothing_to_use_is_refused(train):
    with pytest.raises(TrainingError, match="0 pairs kept; 0 empty and 300 overlong"):
        train("data.max_words=1")


def test_an_epoch_has_every_pair_once_within_the_token_budget(train):
    corpus = Corpus(train(stages=PREPARE) / "corpus", "train")
    rows, held = hold_out(len(corpus))
    assert (len(held), sorted([*rows, *held])) == (15, list(range(300)))
    batches = Batches(corpus, rows, tokens=40, seed=1)
    epochs = [
        [batches[epoch * batches.per_epoch + n].tolist() for n in range(batches.per_epoch)]
        for epoch in (0, 1, 0)
    ]
    assert epochs[0] == epochs[2] != epochs[1]
    assert sorted(row for batch in epochs[1] for row in batch) == rows.tolist()
    sizes = [
        len(batch) * (1 + max(corpus.source.lengths[batch].max(), corpus.target.lengths[batch].max()))
        for batch in epochs[1]
    ]
    assert max(sizes) <= 40
    assert np.mean(sizes) > 32


def test_a_large_corpus_is_not_held_as_python_objects(tmp_path):
    pairs = 500_000
    for side in ("source", "target"):
        np.full(pairs, 25, "<i4").tofile(tmp_path / f"train-{side}.lengths")
        with (tmp_path / f"train-{side}.pieces").open("wb") as file:
            file.truncate(4 * 25 * pairs)
    tracemalloc.start()
    batches = Batches(Corpus(tmp_path, "train"), np.arange(pairs), tokens=4096, seed=1)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(batches.corpus.source[batches[0][0]]) == 25
    assert held < 60 * pairs  # The pieces alone are 200 bytes a pair.


def test_a_model_with_a_recurrent_decoder_is_refused():
    with pytest.raises(TrainingError, match="recurrent decoder"):
        Pretrained(str(Path(__file__).parents[1] / "models/marian/shared"), keep_parts=False)
