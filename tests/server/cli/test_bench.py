"""`abreast bench`, and the search that it makes."""

import asyncio
import json
import math

import pytest

from abreast.cli.bench import next_load
from abreast.cli.load import Crowd, Load
from abreast_client import AsyncClient
from tests.support.running import run, serving_here


def test_it_reports_latencies_and_refusals(tiny_translator, tmp_path):
    with serving_here(tiny_translator.engine, max_speakers=2) as server:
        options = ["--seconds", 1, "--wpm", 1200, "--k", 1, "--p95-ms", 1e6, "--plot", tmp_path / "load.png"]
        result = run("bench", server.url, "--speakers", 3, 1, "--json", *options)
    report = json.loads(result.stdout)
    assert [(load["speakers"], load["refused"]) for load in report["loads"]] == [(1, 0), (3, 1)]
    assert all(0 < load["p50_ms"] <= load["p95_ms"] <= load["p99_ms"] for load in report["loads"])
    assert report["carried"] == 1
    assert (tmp_path / "load.png").read_bytes().startswith(b"\x89PNG")


def test_words_that_are_never_answered_count_as_infinitely_late(tiny_translator, monkeypatch):
    monkeypatch.setattr("abreast.cli.load.PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr("abreast.pipeline.stream.Stream.send_words", lambda *_, **stamp: None)

    async def speak(url):
        async with AsyncClient(url) as client:
            return await Crowd([["Why?"]], "de", {}, seconds=0.2, words_a_minute=1200).speak(client, 1)

    with serving_here(tiny_translator.engine) as server:
        assert asyncio.run(speak(server.url)).milliseconds(95) == math.inf


@pytest.mark.parametrize("capacity", [0, 3, 10, 137, 10**6])
def test_the_search_ends_within_a_tenth_of_the_capacity(capacity):
    loads = []
    while count := next_load(loads, 250):
        loads.append(Load(count, latencies=[0.1 if count <= capacity else 1]))
    found = max((load.speakers for load in loads if load.is_carried(250)), default=0)
    assert min(capacity, 5120) / 1.1 <= found <= capacity
    assert len(loads) <= 10


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["--to", "xx"], "supported: de"), (["--k", "0"], "k: must be")]
)
def test_a_mistake_is_named(server, arguments, cause):
    result = run("bench", server, "--speakers", 1, "--seconds", 0.1, *arguments)
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (1, True, False)
