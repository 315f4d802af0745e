"""The real HAProxy on loopback, with the configuration that we ship."""

import os
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx

CONFIG = Path(__file__).parent.parent / "deploy/haproxy.cfg"
MAX_REPLICAS = 4
"""As many as the configuration has `server` lines."""


@contextmanager
def haproxy(replicas: Sequence[str], log: Path = Path(os.devnull)) -> Iterator[str]:
    """Balance over `replicas`, each a URL or host:port, and yield the URL of the front.

    Replicas may come and go meanwhile. `log` gets a line for each request and each change in their health.
    """
    if not 1 <= len(replicas) <= MAX_REPLICAS:
        raise ValueError(f"{CONFIG.name} takes 1 to {MAX_REPLICAS} replicas, not {len(replicas)}")
    addresses = {
        f"ABREAST_REPLICA_{number}": replica.removeprefix("http://")
        for number, replica in enumerate(replicas, 1)
    }
    # HAProxy inherits the socket, so nothing else can take its port first.
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener, log.open("a") as output:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        process = subprocess.Popen(
            ["haproxy", "-db", "-f", CONFIG],
            env={"PATH": os.environ["PATH"], "ABREAST_BIND": f"fd@{listener.fileno()}"} | addresses,
            pass_fds=[listener.fileno()],
            stdout=output,
            stderr=output,
        )
    try:
        try:
            httpx.get(f"{url}/metrics", timeout=60)  # HAProxy refuses this by itself, with no replica up.
        except httpx.TransportError as error:
            raise RuntimeError(f"HAProxy did not start: `haproxy -c -f {CONFIG}` says why") from error
        yield url
    finally:
        process.terminate()
        process.wait()
