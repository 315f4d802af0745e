"""The bundle cache survives interruptions and races. The hub here is a local stand-in."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch

from abreast_client import Client
from abreast_models import load_bundle
from tests.support import tiny
from tests.support.running import PATIENCE, run, serving

LOAD = "import logging, sys, abreast_models as m; logging.basicConfig(level='INFO'); "
PRINT = "print(m.load_bundle(sys.argv[1]).fingerprint)"
PYTHON = [sys.executable, "-c"]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ABREAST_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def fingerprint(tiny_bundle):
    return load_bundle(tiny_bundle).fingerprint


def folders(cache):
    return sorted(path.name for path in cache.iterdir() if path.is_dir())


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        name = self.path.rpartition("/")[2]
        found = self.path.startswith("/lab/tiny/") and (self.server.folder / name).exists()
        content = (self.server.folder / name).read_bytes() if found else b""
        self.send_response(200 if found else 404)
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        if self.path.endswith(".safetensors") and self.server.stall:
            self.wfile.write(content[: len(content) // 2])
            self.server.stalled.set()
            self.rfile.read(1)  # Until the client is gone.
        else:
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tiny_t5, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.folder, hub.requests, hub.stall, hub.stalled = tiny_t5, 0, False, threading.Event()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.shutdown()


def test_a_killed_download_is_repeated_and_then_needs_no_hub(hub, cache, fingerprint):
    hub.stall = True
    with subprocess.Popen([*PYTHON, LOAD + PRINT, "lab/tiny"]) as first:
        assert hub.stalled.wait(PATIENCE)
        first.kill()
    hub.stall = False
    assert run(LOAD + PRINT, "lab/tiny", command=PYTHON).stdout.strip() == fingerprint

    hub.requests = 0
    assert run(LOAD + PRINT, "lab/tiny", command=PYTHON).stdout.strip() == fingerprint
    assert hub.requests == 0


def test_a_name_that_the_hub_lacks_is_named(hub, cache):
    assert (
        "lab/other is not a folder, and the hub did not give"
        in run(LOAD + PRINT, "lab/other", command=PYTHON).stderr
    )
    assert folders(cache) == []


def test_a_killed_export_leaves_nothing_behind(tiny_t5, cache, fingerprint):
    die_midway = "import os, abreast_models.tokenizer as t; t.Tokenizer.save = lambda *_: os._exit(9); "
    assert run(LOAD + die_midway + PRINT, tiny_t5, command=PYTHON).returncode == 9
    assert [name.endswith(".draft") for name in folders(cache)] == [True]
    bundle = load_bundle(tiny_t5)
    assert bundle.fingerprint == fingerprint
    assert folders(cache) == [bundle.folder.name]


def test_three_at_once_export_once(hub, cache, fingerprint):
    command = [*PYTHON, LOAD + PRINT, "lab/tiny"]
    racers = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(3)
    ]
    outputs = [racer.communicate(timeout=PATIENCE) for racer in racers]
    assert [out.strip() for out, _ in outputs] == [fingerprint] * 3
    assert sum("Preparing" in log for _, log in outputs) == 1
    assert len(folders(cache)) == 1


def test_a_damaged_cached_bundle_is_replaced(tiny_t5, cache, fingerprint):
    graph = load_bundle(tiny_t5).folder / "forward_encoder.onnx"
    size = graph.stat().st_size
    os.truncate(graph, 10)
    assert load_bundle(tiny_t5).fingerprint == fingerprint
    assert graph.stat().st_size == size


def test_a_changed_folder_is_exported_again(cache, tmp_path):
    tiny.save_t5(tmp_path / "t5", seed=1)
    before = load_bundle(tmp_path / "t5").fingerprint
    tiny.save_t5(tmp_path / "t5", seed=2)
    assert load_bundle(tmp_path / "t5").fingerprint != before


def test_opus_mt_is_served_by_name_from_its_pytorch_file(hub, cache, tmp_path):
    hub.folder = tmp_path / "marian"
    torch.save(tiny.save_marian(hub.folder).state_dict(), hub.folder / "pytorch_model.bin")
    (hub.folder / "model.safetensors").unlink()
    with serving("lab/tiny") as url, Client(url) as client:
        assert client.models()[0]["pairs"] == [{"source": "en", "target": "nl"}]
        assert client.translate("The house is small.", "nl", k=2)
