"""Drives engines, servers and commands."""

import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx
from prometheus_client.parser import text_string_to_metric_families

from abreast import Delta, Segment
from abreast.api.operations.settings import Settings
from abreast.api.server import create_server, listen
from abreast.options import Options
from abreast.registry.waiting import block_on

ABREAST = [sys.executable, "-m", "abreast"]
PATIENCE = 300
"""Seconds after which a test that hangs fails. No test depends on being quick."""


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def run(*arguments, text="", command=ABREAST, **settings):
    return subprocess.run(
        [*command, *map(str, arguments)],
        input=text,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
        **settings,
    )


@contextmanager
def server_process(*arguments, command=ABREAST, port=0, **settings):
    """Run `abreast serve` on loopback, and yield its process, with a `url` and a `read_log`."""
    with NamedTemporaryFile("a+") as log:
        process = subprocess.Popen(
            [*command, "serve", *map(str, arguments), "--port", str(port)], stderr=log, **settings
        )
        process.read_log = Path(log.name).read_text

        def announced_url():
            output = process.read_log()
            assert process.poll() is None, output
            return re.search(r"http://127\.0\.0\.1:\d+", output)

        try:
            process.url = eventually(announced_url)[0]
            yield process
        finally:
            process.terminate()
            process.wait(PATIENCE)
        assert "Traceback" not in (output := process.read_log()), output


@contextmanager
def serving(*arguments, **settings):
    with server_process(*arguments, **settings) as process:
        yield process.url


@contextmanager
def serving_here(engine, **settings):
    """A server in this process, so that a test can reach into it. It has a `url`."""
    server = create_server(engine, Settings(**{"max_speakers": 1000, "drain_seconds": 0} | settings))
    with listen("127.0.0.1", 0) as listener:
        server.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started)
            yield server
        finally:
            server.should_exit = True
            thread.join(PATIENCE)


def metric(url, name, **labels):
    """The sum of a metric's samples that have these labels."""
    families = text_string_to_metric_families(httpx.get(f"{url}/metrics", timeout=PATIENCE).text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def stream_events(translator, chunks, final=False, **options):
    """Every event of a local stream that is sent `chunks` of text."""
    with translator.stream(**{"target": "de", "idle_flush_ms": 0} | options) as stream:
        for count, chunk in enumerate(chunks, 1):
            stream.send_text(chunk, final=final and count == len(chunks))
        stream.end()
        return list(stream)


def until(events, kind):
    found = []
    while not (found and isinstance(found[-1], kind)):
        found.append(events.get(timeout=PATIENCE))
    return found


def deltas(events):
    return [(event.text, event.read) for event in events if isinstance(event, Delta)]


def segments(events):
    return [event for event in events if isinstance(event, Segment)]


def route_of(engine, **options):
    with block_on(engine.route(Options(**options))) as routes:
        return routes[0]
