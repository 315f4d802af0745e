"""Firefox's family, against files that Marian wrote and what it computed from them (`marian/record.py`)."""

import gzip
import json
import math
import random
import shutil
import struct
from pathlib import Path

import fxtranslate
import numpy as np
import pytest

from abreast import Translator
from abreast_models import Checkpoint, ModelError, export_model, load_checkpoint
from abreast_models.checkpoint import weight_shapes
from abreast_models.export import export_bundle
from abreast_models.families.firefox.binary import read_items
from abreast_models.families.firefox.importer import SETTINGS_ITEM
from abreast_models.runtime import Decode, Encode, Guess, Network, State
from abreast_models.tokenizer import Tokenizer
from benchmarks.firefox import copier
from benchmarks.firefox.files import pack
from tests.support import builds
from tests.support.graphs import predictions

RECORDED = Path(__file__).with_name("marian")
WEIGHTS = (RECORDED / "shared/model.ende.bin").read_bytes()


@pytest.fixture(
    scope="module", params=[("float32", "off"), ("float16", "off"), ("int8", "off"), ("int8", "auto")]
)
def network(request, tmp_path_factory):
    precision, build = request.param
    bundle = export_model(RECORDED / "shared", tmp_path_factory.mktemp("bundle"), precision=precision)
    network = Network(bundle, "forward", builds.device_with(build))
    assert network.is_native == (build == "auto")
    return network


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RECORDED / "shared", tmp_path / "ende")


def reading(network, source=(5, 6, 7, 0)):
    state = State(network)
    network.encode([Encode(state, 0, source)])
    return state


def pieces(rng, count):
    return [rng.randrange(2, 72) for _ in range(count)]


@pytest.mark.parametrize("kind", ["shared", "separate"])
@pytest.mark.parametrize(("precision", "build"), [("float32", "off"), ("int8", "off"), ("int8", "auto")])
def test_logits_equal_marians(kind, precision, build, tmp_path):
    recorded = json.loads((RECORDED / f"{kind}.json").read_text())
    load_checkpoint(RECORDED / kind).save(tmp_path / "checkpoint")
    bundle = export_bundle(Checkpoint.load(tmp_path / "checkpoint"), tmp_path / "bundle", precision=precision)
    task, expected = bundle.manifest.task, np.array(recorded["log_probabilities"])
    found = predictions(
        Network(bundle, "forward", builds.device_with(build)),
        [
            *(piece for word in recorded["source"].split() for piece in bundle.tokenizer.encode(word)),
            task.end_piece,
        ],
        [task.start_piece, *recorded["target"]],
    )
    if precision == "float32":
        np.testing.assert_allclose(np.log(found), expected, atol=5e-5)
    else:
        assert 0 < (np.exp(expected) * (expected - np.log(found))).sum(axis=1).mean() < 0.001


def test_mozillas_wider_shape_runs_alike_on_every_kind_of_graph(tmp_path):
    """Its `base-memory` models are 384 wide, with heads of 48: no multiple of the kernels' widest vectors."""
    shape = copier.TOY.model_copy(
        update={"width": 384, "heads": 8, "head_width": 48, "feed_forward_width": 1536}
    )
    (folder := tmp_path / "ende").mkdir()
    (folder / "model.ende.bin").write_bytes(copier.copier(shape))
    (folder / "vocab.ende.spm").write_bytes(vocabulary := copier.vocabulary(500))
    text = "the old town and the small river"
    assert fxtranslate.Translator(copier.copier(shape), vocabulary, vocabulary).translate(text) == text
    with Translator(folder) as translator:
        assert translator.translate(text, "de") == translator.translate(text, "de", k=2) == text

    # The copier's weights are too faint to show a wrong sum, so these are random.
    checkpoint, rng = load_checkpoint(folder), np.random.default_rng(0)
    for name, weight in checkpoint.weights.items():
        noise = rng.normal(0, weight.shape[-1] ** -0.5, weight.shape)
        checkpoint.weights[name] = (noise + name.endswith("norm.weight")).astype(np.float32)
    source, target = pieces(random.Random(0), 37), pieces(random.Random(1), 19)
    exact, rounded = (
        export_bundle(checkpoint, tmp_path / each, precision=each) for each in ("float32", "int8")
    )
    expected = predictions(Network(exact, "forward", builds.device_with("off")), source, target)
    for build in ("off", *builds.compiled()):
        network = Network(rounded, "forward", builds.device_with(build))
        assert network.is_native == (build != "off")
        found = predictions(network, source, target)
        assert (expected * np.log(expected / found)).sum(axis=1).max() < 0.001


def test_marians_int8_is_read_as_the_floats_that_it_rounded():
    exact, content = read_items(WEIGHTS), (RECORDED / "intgemm8.bin").read_bytes()
    rounded = read_items(content)
    changed = [name for name in exact if not np.array_equal(exact[name], rounded[name])]
    assert "decoder_l2_rnn_Wf" in changed
    ours = read_items(pack(exact, {}))  # So the stand-in's files are like Marian's.
    for name in changed:
        assert np.abs(exact[name] - rounded[name]).max() <= np.abs(exact[name]).max() / 253
        np.testing.assert_array_equal(ours[name], rounded[name])


def test_a_step_that_is_taken_back_leaves_no_trace(network):
    rng, state, target = random.Random(0), reading(network), [0]
    for _ in range(40):
        start = rng.randint(max(0, len(target) - 3), len(target)) if state.decoder.length else 0
        target[max(start, 1) :] = pieces(rng, rng.choice([1, 1, 2, 7]))
        (found,) = network.decode([Decode(state, start, target[start:])])
    assert len(target) > 32
    np.testing.assert_array_equal(found.probabilities, predictions(network, [5, 6, 7, 0], target)[-1])
    state.clear()


def test_guesses_and_other_rows_change_no_bit(network):
    rng = random.Random(1)
    targets = [[0, *pieces(rng, count)] for count in (20, 5, 17)]
    states = [reading(network) for _ in targets]
    network.decode([Decode(state, 0, target[:-4]) for state, target in zip(states, targets, strict=True)])
    calls = [
        Decode(state, len(target) - 4, target[-4:-3], guesses=[Guess(piece, 0) for piece in target[-3:]])
        for state, target in zip(states, targets, strict=True)
    ]
    for target, first in zip(targets, network.decode(calls), strict=True):
        found = [each.probabilities for each in (first, *first.following)]
        np.testing.assert_array_equal(found, predictions(network, [5, 6, 7, 0], target)[-4:])


def test_a_forked_hypothesis_goes_its_own_way(network):
    state, shared = reading(network), [0, *pieces(random.Random(2), 15)]
    network.decode([Decode(state, 0, shared)])
    hypotheses = {8: state, 9: state.fork()}
    for length in (1, 2):
        found = network.decode([Decode(each, 15 + length, [piece]) for piece, each in hypotheses.items()])
        for piece, each in zip(hypotheses, found, strict=True):
            expected = predictions(network, [5, 6, 7, 0], shared + [piece] * length)[-1]
            np.testing.assert_array_equal(each.probabilities, expected)


def test_a_model_with_two_vocabularies_writes_only_the_targets_pieces():
    checkpoint = load_checkpoint(RECORDED / "separate")
    tokenizer, outputs = checkpoint.tokenizer, checkpoint.config.architecture.vocabulary_size
    assert outputs == 40 <= max(tokenizer.encode("yellow quickly"))
    assert tokenizer.decode(tokenizer.encode_target("Das Haus")) == "Das Haus"
    with Translator(RECORDED / "separate") as translator:
        for options in ({"k": 2}, {"beam": 3}):
            written = translator.translate("The house is small", "de", **options)
            assert written
            assert tokenizer.unknown not in tokenizer.encode_target(written)


def test_text_without_spaces_is_encoded_in_bytes_where_pieces_are_lacking():
    tokenizer = Tokenizer(copier.vocabulary(500))
    assert [tokenizer.spellings[piece] for piece in tokenizer.encode_attached("猫")] == [
        "<0xE7>",
        "<0x8C>",
        "<0xAB>",
    ]


def test_the_tiny_shape_has_as_many_weights_as_mozillas_metadata_counts():
    shapes = weight_shapes(copier.TINY)

    def count(*prefixes):
        """Their files also have an input scale for each matrix."""
        return sum(math.prod(s) + (len(s) == 2) for name, s in shapes.items() if name.startswith(prefixes))

    assert (count("encoder"), count("decoder", "logit_bias")) == (6_314_532, 2_400_528)


def test_their_engine_reads_the_stand_ins_files():
    vocabulary = copier.vocabulary(500)
    assert fxtranslate.Translator(copier.copier(), vocabulary, vocabulary).translate("the town") == "the town"


def test_a_folder_may_be_as_mozilla_publishes_it(folder):
    expected = load_checkpoint(folder)
    assert [(pair.source, pair.target) for pair in expected.config.task.pairs] == [("en", "de")]
    for path in list(folder.iterdir()):
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    (folder / "metadata.json").write_text('{"sourceLanguage": "en", "targetLanguage": "zh_hant"}')
    found = load_checkpoint(folder)
    np.testing.assert_equal(found.weights, expected.weights)
    assert found.config.task.pairs[0].target == "zh-Hant"


def with_settings(old, new):
    items = read_items(WEIGHTS)
    settings = items[SETTINGS_ITEM].tobytes()
    assert old in settings
    return pack(items | {SETTINGS_ITEM: np.frombuffer(settings.replace(old, new), np.uint8)}, {})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "ends too early"),
        (WEIGHTS[:-300], "ends too early"),
        (struct.pack("<2Q", 1, 2**62), "ends too early"),
        (b"version https://git-lfs.github.com/spec/v1", "not a binary Marian model"),
        (WEIGHTS[:24] + struct.pack("<Q", 0x4102) + WEIGHTS[32:], "type 0x4102"),
        (pack({}, {}), "lacks 'special:model.yml'"),
        (with_settings(b"autoreg: rnn", b"autoreg: self-attention"), "autoreg is 'self-attention'"),
        (with_settings(b"postprocess: dan", b"postprocess: da"), "postprocess is 'da'"),
        (with_settings(b"embeddings-all: true", b"embeddings-all: false"), "not tied"),
        (with_settings(b"enc-depth: 1", b"enc-depth: 2"), "lacks 'encoder_l2_"),
        (with_settings(b"dim-emb: 32", b"dim-emb: 64"), "has shape"),
        (with_settings(b"dim-emb: 32", b"dim-emb: [32"), "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_weights_are_named(folder, content, message):
    (folder / "model.ende.bin").write_bytes(content)
    with pytest.raises(ModelError, match=message):
        load_checkpoint(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda folder: (folder / "vocab.ende.spm").unlink(), r"one vocab\*.spm, and it holds 0"),
        (lambda folder: (folder / "vocab.ende.spm").write_text("text"), "vocabulary of ende is damaged"),
        (lambda folder: (folder / "vocab.ende.spm").write_bytes(copier.vocabulary(500)), "72 embeddings for"),
        (lambda folder: (folder / "vocab.ende.spm").rename(folder / "vocab.spm.gz"), "gz is damaged"),
        (lambda folder: (folder / "model.ende.bin").rename(folder / "model.bin"), "names no language pair"),
    ],
)
def test_a_wrong_folder_is_named(folder, change, message):
    change(folder)
    with pytest.raises(ModelError, match=message):
        load_checkpoint(folder)
