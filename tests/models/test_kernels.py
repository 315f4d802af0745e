"""Our own operators compute what the standard ones do, and stay within their tensors."""

import ctypes
import math
import random
import subprocess
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from abreast_models import DeviceError, ModelError, export_model, kernels, load_bundle, load_checkpoint
from abreast_models.checkpoint import weight_shapes
from abreast_models.export import export_bundle
from abreast_models.export.dense import quantize_weights, to_panels
from abreast_models.export.graph import Graph
from abreast_models.export.native import checks
from abreast_models.runtime import Device, Network
from tests.support import builds, emulators, tiny
from tests.support.graphs import predictions, random_pieces

HEADS, PAGE, HEAD_WIDTH = 3, 16, 8


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    return emulators.commands(tmp_path_factory.mktemp("emulated"))


def one_operator(folder, kind, arrays):
    graph, feed = Graph(None), {f"input_{place}": np.asarray(each) for place, each in enumerate(arrays)}
    for name, array in feed.items():
        graph.input(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
    dtype = np.dtype(np.float16 if kind == "Store" else np.float32)
    graph.output(graph.op(f"{kernels.DOMAIN}.{kind}", *feed), None, helper.np_dtype_to_tensor_dtype(dtype))
    graph.save(folder / "graph.onnx")
    return folder / "graph.onnx", feed


@pytest.fixture
def operate(tmp_path, emulated):
    """Runs one operator in each build that this processor can run or emulate, and requires the same bits."""

    def run(kind, *arrays):
        graph, feed = one_operator(tmp_path, kind, arrays)
        first, *others = (
            builds.device_with(build).open(graph).run(None, feed)[0] for build in builds.compiled()
        )
        for other in others:
            np.testing.assert_array_equal(other, first)
        for build, command in emulated.items():
            assert emulators.operate(command, kind, feed.values()) == first.tobytes(), build
        return first

    return run


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def softmax(scores):
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def product_inputs(matrix):
    weights, scales = quantize_weights(matrix)
    return to_panels(weights), scales, weights.sum(axis=1, dtype=np.int32)


@pytest.mark.parametrize("rectified", [False, True])
@pytest.mark.parametrize(("width", "outputs"), [(8, 1), (24, 33), (512, 96)])
def test_a_product_of_whole_numbers_is_exact_for_any_count_of_rows(operate, width, outputs, rectified):
    rng, largest = np.random.default_rng(0), 255 if rectified else 127
    weights = rng.integers(-63, 64, (outputs, width)).astype(np.int8)
    weights[0] = [127, 0] * (width // 2)  # With a row of the largest bytes, the most that 16 bits must hold.
    rows = rng.integers(-largest, largest + 1, (49, width))
    rows[:, 0] = rows[0] = largest
    expected = (rows.clip(0) if rectified else rows) @ weights.T.astype(int)
    inputs = to_panels(weights), np.ones(outputs, np.float32), weights.sum(axis=1, dtype=np.int32)
    for count in (*range(10), 16, 19, 49):
        found = operate("ProjectRectified" if rectified else "Project", rows[:count].astype("f4"), *inputs)
        np.testing.assert_array_equal(found, expected[:count])


def overflowing_product(rectified=False):
    """Rows 2, 3 and 7 overflow 16 bits: in one output, in two that cancel out, and in all."""
    rng, largest = np.random.default_rng(0), 255 if rectified else 127
    weights, rows = rng.integers(-20, 21, (70, 96)).astype(np.int8), rng.integers(0, 40, (9, 96))
    weights[5, :32] = weights[6, 32:64] = weights[:, 64:] = 63
    weights[40, 32:64] = -63
    rows[:, 64:], rows[:, 0] = 1, largest
    rows[2, :32] = rows[3, 32:64] = rows[7, 64:] = largest
    inputs = rows.astype("f4"), to_panels(weights), np.ones(70, "f4"), weights.sum(axis=1, dtype=np.int32)
    return (*inputs, np.zeros(70, "f4")), weights, rows @ weights.T.astype(int)


@pytest.mark.parametrize("kind", ["Project", "ProjectRectified"])
def test_rows_whose_short_sums_overflow_are_done_again(operate, kind):
    inputs, weights, expected = overflowing_product(kind == "ProjectRectified")
    for count in (4, 5, 6, 7, 9):
        found = operate(kind, inputs[0][:count], *inputs[1:], *checks(weights))
        np.testing.assert_array_equal(found, expected[:count])


def in_shorts(folder, inputs, *check_inputs):
    """Many runs' results, since a matrix that has overflowed sits out some calls."""
    if "avx2" not in builds.compiled():
        pytest.skip("only x86 sums in 16 bits")
    # The runtime would copy a strided array at each run, and the calls are counted by its address.
    graph, feed = one_operator(folder, "Project", map(np.ascontiguousarray, [*inputs, *check_inputs]))
    session = builds.device_with("avx2").open(graph)
    return [session.run(None, feed)[0] for _ in range(34)]


def test_the_checks_catch_every_overflow(tmp_path):
    inputs, weights, expected = overflowing_product()
    for found in in_shorts(tmp_path, inputs, *checks(weights)):
        np.testing.assert_array_equal(found, expected)


def test_only_rows_that_fail_are_done_again_and_their_matrix_then_sits_out(tmp_path):
    inputs, weights, expected = overflowing_product()
    weights[5] = 0  # The checks are made blind to this output, so its overflow shows which way a row went.
    factors, summed = checks(weights)
    factors[:, 5] = 0
    wrong = [
        np.argwhere(found != expected).tolist() for found in in_shorts(tmp_path, inputs, factors, summed)
    ]
    assert [each for each in wrong if each] == [[[2, 5]]] * 2


@pytest.mark.parametrize("share", [0, 0.01, 0.1])
@pytest.mark.parametrize(("width", "outputs"), [(128, 32), (2048, 96), (512, 40)])
def test_skipping_what_a_relu_zeroed_changes_no_bit(operate, width, outputs, share):
    inputs, rows = product_inputs(normal(outputs, width)), normal(12, width)
    rows = np.where(abs(rows) % 0.01 < 0.01 * share, abs(rows), -abs(rows))
    among_full_rows = operate("ProjectRectified", np.concatenate([rows, abs(normal(30, width))]), *inputs)
    for count in (1, 5, 12):
        np.testing.assert_array_equal(
            operate("ProjectRectified", rows[:count], *inputs), among_full_rows[:count]
        )


def test_each_row_of_a_product_has_its_own_scale(operate):
    sizes, matrix = np.array([[0], [1e-9], [1], [1e9]], np.float32), normal(40, 64)
    rows = normal(4, 64) * sizes
    assert (abs(operate("Project", rows, *product_inputs(matrix)) - rows @ matrix.T) <= 0.5 * sizes).all()


@pytest.mark.parametrize("kind", ["Project", "ProjectRectified"])
@pytest.mark.parametrize("outputs", [40, 64])
def test_a_product_adds_its_bias(operate, kind, outputs):
    inputs, bias = (normal(3, 64) - 2, *product_inputs(normal(outputs, 64))), normal(outputs)
    np.testing.assert_array_equal(operate(kind, *inputs, bias), operate(kind, *inputs) + bias)


def recurrence_inputs(pages=(1, -1, 3, 0), positions=(PAGE, PAGE + 1, 5, 0)):
    candidates, cache = normal(4, HEADS * HEAD_WIDTH), normal(8, HEADS, PAGE, HEAD_WIDTH).astype(np.float16)
    return candidates, 40 * candidates[::-1] ** 3, cache, pages, positions


def test_a_cell_goes_on_from_the_cache_the_row_before_it_or_nothing(operate):
    candidates, gates, cache, _, _ = inputs = recurrence_inputs()
    found, kept = operate("Recur", *inputs), (1 + np.tanh(gates / 2)) / 2
    earlier = np.array([cache[2, :, -1].ravel(), found[0], cache[6, :, 4].ravel(), 0 * found[0]])
    np.testing.assert_allclose(found, kept * earlier + (1 - kept) * candidates, rtol=1e-3, atol=1e-6)
    np.testing.assert_array_equal(found, found.astype(np.float16))


@pytest.mark.parametrize(
    "change",
    [
        {"pages": (-1, 0, 0, 0)},
        {"pages": (0, 4, 0, 0)},
        {"pages": (0, -2, 0, 0)},
        {"positions": (0, 0, 0, -1)},
    ],
)
def test_a_cell_outside_the_cache_is_refused(operate, change):
    with pytest.raises(InvalidArgument, match="outside the cache"):
        operate("Recur", *recurrence_inputs(**change))


@pytest.mark.parametrize("listed", [1, 7, 8, 9, 1000])
def test_the_softmax_honours_masks_and_extras(operate, listed):
    logits, extras = 30 * normal(3, listed), 30 * normal(3, 5)
    masks = np.zeros((2, listed), np.float32)
    masks[1, 1::2] = -np.inf
    expected = softmax(np.concatenate([logits + masks[[1, 0, 1]], extras], axis=1))
    found = operate("MaskedSoftmax", logits, masks, [1, 0, 1], extras)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-30)
    assert not found[0, 1:listed:2].any()


def attention_inputs(**changes):
    inputs = {
        "queries": normal(3, HEADS * HEAD_WIDTH),
        "cache": normal(8, HEADS, PAGE, HEAD_WIDTH).astype(np.float16),
        "table": [[3, 0, 2], [1, 0, 0]],
        "owners": [0, 1, 0],
        "visible": [41, 1, 16],
        "positions": [20, 0, 15],
        "biases": normal(HEADS, 11),
    }
    return (inputs | changes).values()


@pytest.mark.parametrize("width", [8, 32, 48, 64, 128])
def test_attention_follows_the_page_table(operate, width):
    inputs = attention_inputs(
        queries=normal(3, HEADS * width), cache=normal(8, HEADS, PAGE, width).astype("f2")
    )
    queries, cache, table, owners, visible, positions, biases = inputs
    for row, found in enumerate(operate("Attend", *inputs)):
        keys, values = (
            np.concatenate([cache[2 * page + half] for page in table[owners[row]]], axis=1)[:, : visible[row]]
            for half in (0, 1)
        )
        distances = (np.arange(visible[row]) - positions[row]).clip(-5, 5)
        scores = np.einsum("hd,hkd->hk", queries[row].reshape(HEADS, -1), keys) + biases[:, distances + 5]
        np.testing.assert_allclose(found, np.einsum("hk,hkd->hd", softmax(scores), values).ravel(), atol=2e-5)


@pytest.mark.parametrize("count", [3, 9, 30])
def test_queries_that_see_the_same_keys_attend_together_as_they_would_alone(operate, count):
    same = {"owners": [0] * count, "visible": [41] * count, "positions": [20] * count}
    inputs = attention_inputs(queries=normal(count, HEADS * HEAD_WIDTH), **same)
    np.testing.assert_allclose(operate("AttendTogether", *inputs), operate("Attend", *inputs), atol=2e-5)


def sound_inputs(queries, cache, visible):
    """Queries that all see the same keys, on pages that are out of order."""
    same = {"owners": 0, "visible": visible, "positions": visible // 2}
    table = [np.random.default_rng(0).permutation(len(cache) // 2)]
    changes = {name: [each] * len(queries) for name, each in same.items()}
    return attention_inputs(queries=queries.astype("f4"), cache=cache.astype("f2"), table=table, **changes)


@pytest.mark.parametrize(("count", "visible"), [(1, 17), (2, 131), (3, 64), (4, 1), (9, 64), (37, 150)])
def test_attention_with_rounded_factors_stays_close(operate, count, visible):
    cache = normal(20, HEADS, PAGE, 64) * np.geomspace(0.2, 1, 20)[:, None, None, None]
    inputs = sound_inputs(normal(count, HEADS * 64) / 4, cache, visible)
    found, expected = operate("AttendRounded", *inputs), operate("Attend", *inputs)
    assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("size", [0, 1e-4, 65504])
def test_rounded_factors_of_any_size_do_not_overflow(operate, size):
    inputs = sound_inputs(np.full((8, HEADS * 64), size), np.full((20, HEADS, PAGE, 64), -size), 160)
    np.testing.assert_allclose(operate("AttendRounded", *inputs), float(np.float16(-size)), rtol=1e-5)


def test_gelu_is_that_of_the_error_function(operate):
    rows = np.concatenate([np.linspace(-8, 8, 1598), [-1e30, 1e30]]).astype("f4").reshape(-1, 8)
    expected = rows * np.vectorize(math.erfc)(-rows / math.sqrt(2)) / 2
    np.testing.assert_allclose(operate("Gelu", rows), expected, rtol=0, atol=2e-6)


def test_rows_are_normalized_and_chosen_outputs_projected(operate):
    rows, gain, matrix = normal(3, 24), normal(24), normal(5, 24)
    expected = rows / np.sqrt(np.mean(rows**2, axis=1, keepdims=True) + 0.5) * gain
    np.testing.assert_allclose(operate("Normalize", rows, gain, np.float32(0.5)), expected, rtol=1e-5)
    found = operate("ProjectChosen", rows, *quantize_weights(matrix), [[4, -1]] * 3)
    np.testing.assert_allclose(found, np.stack([rows @ matrix[4], np.zeros(3)], axis=1), atol=0.1)


def test_a_matrix_unit_that_miscounts_is_not_used(emulated, monkeypatch):
    if "amx" not in emulated:
        pytest.skip("AMX is for Linux on x86-64")
    monkeypatch.setenv("AMX_IS_FAULTY", "1")
    assert subprocess.run([*emulated["amx"], "Project", "0"], check=False).returncode == emulators.UNUSABLE


def test_what_is_stored_stays_finite_and_touches_nothing_else(operate):
    cache, row = np.zeros((4, HEADS, PAGE, HEAD_WIDTH), np.float16), 1e5 * normal(1, 2 * HEADS * HEAD_WIDTH)
    found = operate("Store", cache, row, [1], [PAGE + 5])
    cache[2:, :, 5] = row.clip(-65504, 65504).reshape(2, HEADS, HEAD_WIDTH)
    np.testing.assert_array_equal(found, cache)


CACHE, PLACED = normal(4, HEADS, PAGE, HEAD_WIDTH).astype(np.float16), normal(1, 2 * HEADS * HEAD_WIDTH)


@pytest.mark.parametrize(
    ("kind", "inputs", "message"),
    [
        ("Attend", attention_inputs(table=[[4, 0, 2], [1, 0, 0]]), "outside the cache"),
        ("Attend", attention_inputs(owners=[0, 2, 0]), "outside the cache"),
        ("Attend", attention_inputs(visible=[49, 1, 16]), "outside the cache"),
        ("Attend", attention_inputs(visible=[0, 1, 16]), "outside the cache"),
        ("Attend", attention_inputs(positions=[0, 1]), "shapes disagree"),
        ("Attend", attention_inputs(biases=normal(HEADS, 10)), "do not fit"),
        ("AttendRounded", attention_inputs(visible=[49, 1, 16]), "outside the cache"),
        ("Gelu", (normal(1, 12),), "width does not fit"),
        ("Store", (CACHE, PLACED, [2], [0]), "outside the cache"),
        ("Store", (CACHE, PLACED, [0], [-1]), "outside the cache"),
        ("Store", (CACHE, normal(1, 8), [0], [0]), "do not fit"),
        ("Project", (normal(1, 16), *product_inputs(normal(5, 8))), "not in panels"),
        ("Project", (normal(8), *product_inputs(normal(5, 8))), "number of axes"),
        ("ProjectChosen", (normal(1, 8), *quantize_weights(normal(5, 8)), [[5]]), "outside the vocabulary"),
        ("MaskedSoftmax", (normal(1, 8), normal(2, 8), [2]), "no such mask"),
        ("Normalize", (normal(1, 12), normal(12), np.float32(0)), "width does not fit"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(operate, kind, inputs, message):
    with pytest.raises(InvalidArgument, match=message):
        operate(kind, *inputs)


def with_enhanced_source(checkpoint):
    architecture = checkpoint.config.architecture.model_copy(update={"enhanced_source": True})
    weights = {name: 0.3 * normal(*shape) for name, shape in weight_shapes(architecture).items()}
    config = checkpoint.config.model_copy(update={"architecture": architecture})
    return replace(checkpoint, config=config, weights=weights | checkpoint.weights)


@pytest.mark.parametrize("family", ["t5", "gated", "marian", "enhanced"])
def test_both_kinds_of_graph_stay_close_to_float32(tmp_path, family):
    if family in ("marian", "enhanced"):
        tiny.save_marian(tmp_path / "model")
    else:
        tiny.save_t5(tmp_path / "model", feed_forward_proj="gated-gelu" if family == "gated" else "relu")
    model = load_checkpoint(tmp_path / "model")
    model = with_enhanced_source(model) if family == "enhanced" else model
    example = random_pieces(random.Random(0), 150), random_pieces(random.Random(1), 40)
    exact, rounded = (export_bundle(model, tmp_path / each, precision=each) for each in ("float32", "int8"))
    expected = predictions(Network(exact, "forward", Device()), *example)
    for build in ("off", *builds.compiled()):
        network = Network(rounded, "forward", builds.device_with(build))
        assert network.is_native == (build != "off")
        assert (network.kernels or "off") == build
        assert 0 < (expected * np.log(expected / predictions(network, *example))).sum(axis=1).mean() < 0.004


def test_a_width_that_the_kernels_cannot_take_runs_without_them(tmp_path):
    tiny.save_marian(tmp_path / "model", encoder_ffn_dim=50, decoder_ffn_dim=50)
    network = Network(
        export_model(tmp_path / "model", tmp_path / "out"), "forward", builds.device_with("auto")
    )
    assert network.kernels is None
    np.testing.assert_allclose(predictions(network, [5, 6], [7]).sum(), 1, rtol=1e-5)


def test_both_kinds_of_graph_share_their_weights(bundles):
    # Two networks, each with 44 MB of layers, and embeddings and output layers that are the same in both.
    assert (bundles["int8"].folder / "weights.bin").stat().st_size < 165e6


def test_a_build_that_cannot_run_is_refused_with_the_choices(monkeypatch):
    monkeypatch.setenv(kernels.SWITCH, "sse")
    with pytest.raises(
        DeviceError, match="ABREAST_KERNELS is 'sse', but on this machine it can be auto or off"
    ):
        Device()


def test_a_runtime_without_our_version_of_its_function_table_is_not_called():
    asked = []
    no_table = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_uint32)(asked.append)
    register = ctypes.CDLL(str(kernels.library(builds.compiled()[0]))).RegisterCustomOps
    register.restype = ctypes.c_void_p
    assert (register(None, ctypes.byref(no_table)), asked) == (None, [16])


def test_operators_that_were_not_registered_are_refused_with_the_remedy(tiny_bundle, monkeypatch):
    device = builds.device_with(builds.compiled()[0])
    monkeypatch.setattr(onnxruntime.SessionOptions, "register_custom_ops_library", lambda *_: None)
    with pytest.raises(ModelError, match="ABREAST_KERNELS=off"):
        Network(load_bundle(tiny_bundle), "forward", device)


def test_another_major_version_of_the_runtime_gets_standard_operators(monkeypatch):
    builds.compiled()
    monkeypatch.setattr(onnxruntime, "__version__", "2.0.0")
    monkeypatch.setattr(kernels, "usable_builds", kernels.usable_builds.__wrapped__)
    assert Device().kernels is None
