"""CUDA never falls back to the CPU. These run without a GPU, on a runtime that only claims one."""

import sys

import numpy as np
import onnxruntime
import pytest

from abreast import Translator
from abreast.registry.waiting import block_on
from abreast_models import DeviceError, load_bundle
from abreast_models.families.whisper import load_whisper
from abreast_models.families.whisper.network import WhisperNetwork
from abreast_models.runtime import Device, Network
from tests.support.running import run
from tests.support.whisper import predict, save_whisper


@pytest.fixture
def claimed_cuda(monkeypatch):
    monkeypatch.setattr(
        onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"]
    )
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    return Device("cuda")


def test_the_cpu_package_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(DeviceError, match=r"pip uninstall .*onnxruntime-gpu"):
        Device("cuda")


def test_a_session_that_lands_on_the_cpu_is_refused(claimed_cuda, tiny_t5, monkeypatch):
    real = onnxruntime.InferenceSession
    monkeypatch.setattr(
        onnxruntime,
        "InferenceSession",
        lambda graph, *_, **__: real(graph, providers=["CPUExecutionProvider"]),
    )
    with pytest.raises(DeviceError, match="does not fall back"):
        Network(load_bundle(tiny_t5, claimed_cuda.best_precision), "forward", claimed_cuda)


@pytest.fixture
def pretended_cuda(claimed_cuda, monkeypatch):
    """Graphs run on the CPU. Gives the providers asked for, the calls made, and the graphs run with them."""
    asked, calls, graphs = [], [], set()

    class Session(onnxruntime.InferenceSession):
        def __init__(self, graph, options, providers, **_):
            asked.extend(providers)
            super().__init__(graph, options, ["CPUExecutionProvider"])
            self.graph = graph.stem

        def get_providers(self):
            return ["CUDAExecutionProvider", "CPUExecutionProvider"]

        def run_with_iobinding(self, binding):
            calls.append("run")
            graphs.add(self.graph)
            super().run_with_iobinding(binding)

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime.IOBinding, "synchronize_inputs", lambda _: calls.append("inputs"))
    monkeypatch.setattr(onnxruntime.IOBinding, "synchronize_outputs", lambda _: calls.append("outputs"))
    monkeypatch.setattr(Device, "place", lambda _, array: onnxruntime.OrtValue.ortvalue_from_numpy(array))
    return asked, calls, graphs


def test_cuda_is_asked_for_true_float32_and_every_run_waits_for_its_inputs(pretended_cuda, tiny_t5):
    asked, calls, graphs = pretended_cuda
    with Translator(tiny_t5, device="cuda") as translator:
        translator.translate("The house is small.", "de", beam=2)
    assert graphs >= {"forward_encoder", "forward_decoder", "copy_pages"}
    assert calls == ["inputs", "run", "outputs"] * calls.count("run")
    assert asked == [("CUDAExecutionProvider", {"use_tf32": "0"})] * len(asked)


def test_a_recognizer_follows_the_device(pretended_cuda, tiny_t5, tmp_path, monkeypatch):
    save_whisper(tmp_path)
    _, expected = predict(WhisperNetwork(load_whisper(tmp_path, "float32")), range(32))
    as_array = onnxruntime.OrtValue.numpy
    monkeypatch.setattr(onnxruntime.OrtValue, "numpy", lambda value: as_array(value).copy())  # As on a GPU.
    with Translator(tiny_t5, device="cuda", recognizer=str(tmp_path)) as translator:
        lease = block_on(translator.engine.recognizer())
        assert lease.model.network.device == "cuda"
        np.testing.assert_array_equal(predict(lease.model.network, range(32))[1].probabilities, expected[0])
        lease.release()
    assert pretended_cuda[2] >= {"encoder", "decoder"}


def test_int8_is_refused_on_cuda(claimed_cuda, tiny_bundle):
    with pytest.raises(DeviceError, match="--precision float32"):
        Network(load_bundle(tiny_bundle), "forward", claimed_cuda)


def test_the_runtime_is_imported_with_its_telemetry_off():
    spy = (
        "import os, sys; os.environ.pop('ORT_DISABLE_TELEMETRY', None); "
        "sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'onnxruntime' "
        "and print(os.environ.get('ORT_DISABLE_TELEMETRY'))); import abreast"
    )
    assert run("-c", spy, command=[sys.executable]).stdout.split() == ["1"]
