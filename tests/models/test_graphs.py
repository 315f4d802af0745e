"""The exported graphs compute T5, on a cache, whatever else is in the batch."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers.models.t5.modeling_t5 import T5Attention

from abreast_models import DEFAULT_BASE, export_model, load_bundle, load_checkpoint
from abreast_models.export import export_bundle
from abreast_models.export.dense import quantize_weights
from abreast_models.positions import position_buckets
from abreast_models.runtime import Choices, Decode, Device, Encode, Guess, Network, State
from abreast_models.shortlists import EXTRA_PIECES
from tests.support import builds, tiny
from tests.support.graphs import assert_same_logits, logits_of, predictions, random_pieces
from tests.support.reference import RecomputedT5
from tests.support.text import GERMAN, SENTENCES


@pytest.fixture(scope="module")
def example(bundles):
    encode = bundles["float32"].tokenizer.encode
    return [*encode(f"{tiny.PREFIX} {SENTENCES[1]}"), 1], [0, *encode(GERMAN[1])]


@pytest.fixture(params=["auto", "off"])
def device(request):
    """With our own kernels, and without."""
    return builds.device_with(request.param)


def test_float32_logits_equal_transformers(bundles, t5_small, example):
    network = Network(bundles["float32"], "forward", Device())
    assert_same_logits(predictions(network, *example), logits_of(t5_small, *example))


def test_the_mirror_computes_the_same_from_reversed_pieces(bundles, t5_small, example):
    source, target = example
    network = Network(bundles["float32"], "backward", Device())
    assert_same_logits(predictions(network, source[::-1], target), logits_of(t5_small, source, target))


def test_int8_stays_close_to_float32(device, bundles, t5_small, example):
    exact = logits_of(t5_small, *example).softmax(-1).numpy()
    rounded = predictions(Network(bundles["int8"], "forward", device), *example)
    divergence = (exact * np.log(exact / rounded.clip(1e-30))).sum(axis=1).mean()
    assert 0 < divergence < 0.004  # Without balanced channels it is over 0.01.


def test_float16_stays_close_to_float32_in_smaller_files(bundles, t5_small, example, tmp_path):
    halved, exact = export_model(DEFAULT_BASE, tmp_path, precision="float16"), logits_of(t5_small, *example)
    found = predictions(Network(halved, "forward", Device()), *example)
    np.testing.assert_allclose(found, exact.softmax(-1).numpy(), atol=0.01)
    small, large = ((each.folder / "weights.bin").stat().st_size for each in (halved, bundles["float32"]))
    assert small < 0.65 * large


def test_nothing_that_could_overflow_is_in_float16(tiny_t5, tmp_path):
    model = load_checkpoint(tiny_t5)
    grown = {
        n: w * np.float32(1e6)
        for n, w in model.weights.items()
        if n.endswith(("down.weight", "output.weight"))
    }
    model = replace(model, weights=model.weights | grown)
    halved, exact = (
        predictions(
            Network(export_bundle(model, tmp_path / each, precision=each), "forward", Device()),
            [5, 6, 1],
            [0, 7],
        )
        for each in ("float16", "float32")
    )
    np.testing.assert_allclose(halved, exact, atol=0.01)


@pytest.mark.parametrize("settings", [{}, {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}])
def test_both_kinds_of_t5_match_past_the_longest_bucket(tmp_path, settings):
    model = tiny.save_t5(tmp_path / "t5", **settings)
    network = Network(
        export_model(tmp_path / "t5", tmp_path / "out", precision="float32"), "forward", Device()
    )
    source, target = random_pieces(random.Random(0), 150), random_pieces(random.Random(1), 140)
    assert_same_logits(predictions(network, source, target), logits_of(model, source, target))


@pytest.mark.parametrize("two_sided", [True, False])
@pytest.mark.parametrize(("count", "reach"), [(32, 128), (16, 64), (64, 256)])
def test_position_buckets_equal_transformers(count, reach, two_sided):
    expected = T5Attention._relative_position_bucket(torch.arange(-reach, reach + 1), two_sided, count, reach)
    assert position_buckets(count, reach, two_sided).tolist() == expected.tolist()


@pytest.mark.parametrize("window", [0, 3, 20])
def test_cached_equals_recomputed(tmp_path, window):
    reference = RecomputedT5(tiny.save_t5(tmp_path / "t5"))
    network = Network(
        export_model(tmp_path / "t5", tmp_path / "out", precision="float32"), "forward", Device()
    )
    rng, state, source, target = random.Random(window), State(network), [], [0]
    for _ in range(25):
        start = max(0, len(source) - window)
        source += random_pieces(rng, rng.randint(1, 3))
        network.encode([Encode(state, start, source[start:])])
        reference.encode(source, start)
        for new in ([], *([piece] for piece in random_pieces(rng, 2))):  # The first step replaces an entry.
            target += new
            (prediction,) = network.decode([Decode(state, len(target) - 1, target[-1:])])
            assert_same_logits(prediction.probabilities, reference.decode(target, len(target) - 1))


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize(("precision", "build"), [("int8", "auto"), ("int8", "off"), ("float32", "off")])
def test_a_row_is_the_same_to_the_bit_in_any_batch(bundles, precision, build, direction):
    network, rng = Network(bundles[precision], direction, builds.device_with(build)), random.Random(0)
    sources = [random_pieces(rng, length) for length in (1, 2, 7, 16, 17, 33, 90, *range(3, 29))]
    targets = [random_pieces(rng, rng.choice([1, 1, 2, 18])) for _ in sources]

    def run(rows):
        states = {row: State(network) for row in rows}
        network.encode([Encode(states[row], 0, sources[row]) for row in rows])
        found = network.decode([Decode(states[row], 0, targets[row]) for row in rows])
        for state in states.values():
            state.clear()  # The next run then gets pages with this one's leftovers in them.
        return {row: each.probabilities for row, each in zip(rows, found, strict=True)}

    together = run(range(len(sources)))
    for rows in ([0], [1], [4], [6], [6, 0], [5, 3, 2], list(range(32, 10, -1))):
        for row, probabilities in run(rows).items():
            np.testing.assert_array_equal(probabilities, together[row])


def test_the_backward_decoder_is_the_same_to_the_bit_however_it_catches_up(device, bundles, example):
    source, target = example
    network = Network(bundles["int8"], "backward", device)
    state = State(network)
    network.encode([Encode(state, 0, source)])
    network.decode([Decode(state, 0, target[:3])])
    (at_once,) = network.decode([Decode(state, 3, target[3:])])
    np.testing.assert_array_equal(at_once.probabilities, predictions(network, source, target)[-1])


def test_a_mask_renormalizes_over_the_allowed_pieces(device, tiny_t5, tmp_path):
    allowed = np.arange(96) % 3 == 0
    network = Network(export_model(tiny_t5, tmp_path), "forward", device, np.stack([allowed | True, allowed]))
    state = State(network)
    network.encode([Encode(state, 0, [5, 6, 1])])
    free, held = (network.decode([Decode(state, 0, [0], mask)])[0] for mask in (0, 1))
    expected = free.probabilities * allowed / (free.probabilities * allowed).sum()
    np.testing.assert_allclose(held.probabilities, expected, atol=1e-6)
    assert (held.best, held.runner_up) == (expected.argmax(), np.sort(held.probabilities)[-2])


def test_pools_grow_under_running_threads_and_lose_nothing(tiny_t5, tmp_path):
    network = Network(export_model(tiny_t5, tmp_path), "forward", Device())
    sources = [random_pieces(random.Random(seed), 100) for seed in range(200)]
    expected = [predictions(network, source, [0])[0] for source in sources]
    states = [State(network) for _ in sources]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda state, source: network.encode([Encode(state, 0, source)]), states, sources))
    found = network.decode([Decode(state, 0, [0]) for state in states])
    np.testing.assert_array_equal([each.probabilities for each in found], expected)
    assert network.pages_in_use > 2000
    for state in states:
        state.clear()
    assert network.pages_in_use == 0


def test_a_fork_goes_its_own_way(device, tiny_t5, tmp_path):
    network, rng = Network(export_model(tiny_t5, tmp_path), "forward", device), random.Random(0)
    source, shared = random_pieces(rng, 9), random_pieces(rng, 20)
    parent = State(network)
    network.encode([Encode(parent, 0, source)])
    network.decode([Decode(parent, 0, shared)])
    branches = {5: parent, 6: parent.fork()}
    network.decode([Decode(state, 20, [piece]) for piece, state in branches.items()])
    for piece, state in branches.items():
        (found,) = network.decode([Decode(state, 21, [7])])
        np.testing.assert_array_equal(
            found.probabilities, predictions(network, source, [*shared, piece, 7])[-1]
        )


def test_no_two_neighbouring_weights_overflow_a_processor_without_vnni():
    matrix = np.random.default_rng(0).normal(size=(50, 31)).astype(np.float32)
    weights, scales = quantize_weights(matrix)
    assert np.abs(weights[:, :30].astype(int).reshape(50, 15, 2).sum(axis=2)).max() * 255 < 2**15
    assert (np.abs(weights * scales[:, None] - matrix) <= 0.501 * scales[:, None]).all()
    assert np.abs(weights.astype(int)).max(axis=1).mean() > 90  # Plain 7-bit weights would stop at 63.


@pytest.mark.parametrize("language", ["de", "fr", "ro"])
def test_a_shortlist_renormalizes_over_its_pieces_and_the_extras(device, bundles, example, language):
    network, listed = Network(bundles["int8"], "forward", device), bundles["int8"].shortlists[language]
    unlisted = np.setdiff1d(np.arange(32000), listed)
    state = State(network)
    network.encode([Encode(state, 0, example[0])])
    (whole,) = network.decode([Decode(state, 0, [0])])
    extras = sorted(unlisted[np.argsort(-whole.probabilities[unlisted])[:5]].tolist())
    short, crowded = (
        network.decode([Decode(state, 0, [0], choices=Choices(language, each))])[0]
        for each in (extras, unlisted[: EXTRA_PIECES + 1].tolist())
    )
    allowed = np.isin(np.arange(32128), [*listed, *extras])
    expected = whole.probabilities * allowed / (whole.probabilities * allowed).sum()
    np.testing.assert_allclose(short.probabilities[listed], expected[listed], rtol=0.02, atol=1e-12)
    np.testing.assert_allclose(short.probabilities[extras], expected[extras], rtol=0.3)  # Rounded less.
    assert (short.best, short.lead) == (expected.argmax(), short.probabilities.max())
    assert not short.probabilities[~allowed].any()
    np.testing.assert_array_equal(crowded.probabilities, whole.probabilities)


def test_languages_and_guesses_in_a_batch_change_no_bit(device, bundles, example):
    network = Network(bundles["int8"], "forward", device)
    source, target = example[0], (example[1] * 3)[:17]  # The guess is the first piece of a new page.

    def run(*rows):
        states = [State(network) for _ in rows]
        network.encode([Encode(state, 0, source) for state in states])
        return network.decode([Decode(state, 0, *row) for state, row in zip(states, rows, strict=True)])

    german, french = Choices("de", [31999]), Choices("fr", ())
    (first,), (second,) = run((target[:16], 0, german)), run((target, 0, german))
    _, guessed, _ = run(([0], 0, french), (target[:16], 0, german, [Guess(target[16], 0)]), ([0], 0, None))
    np.testing.assert_array_equal(guessed.probabilities, first.probabilities)
    np.testing.assert_array_equal(guessed.following[0].probabilities, second.probabilities)


def test_only_int8_with_the_shipped_tokenizer_gets_shortlists(bundles, tiny_bundle):
    assert sorted(bundles["int8"].shortlists) == ["de", "fr", "ro"]
    assert bundles["float32"].shortlists == load_bundle(tiny_bundle).shortlists == {}
