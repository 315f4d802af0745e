"""`abreast serve`"""

import logging
from contextlib import closing
from typing import Annotated

import typer

from abreast.cli.parameters import MODEL_HELP, Device, DeviceChoice, MaxSegmentWords, Threads
from abreast.engine import Engine
from abreast.text.segmenter import DEFAULT_MAX_WORDS
from abreast_models import DEFAULT_MODEL

logger = logging.getLogger(__name__)


def serve(
    model: Annotated[str, typer.Argument(envvar="ABREAST_MODEL", help=MODEL_HELP)] = DEFAULT_MODEL,
    host: Annotated[str, typer.Option(envvar="ABREAST_HOST", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="ABREAST_PORT", min=0, max=65535, help="0 picks a free port.")
    ] = 8000,
    device: Device = DeviceChoice.CPU,
    threads: Threads = None,
    max_segment_words: MaxSegmentWords = DEFAULT_MAX_WORDS,
) -> None:
    """Serve live and batch translation over WebSocket and HTTP."""
    from abreast.api.server import create_server, listen  # The other commands start faster without it.

    engine = Engine(model, device=device.value, threads=threads, max_segment_words=max_segment_words)
    with closing(engine), listen(host, port) as listener:
        server, manifest = create_server(engine), engine.model.manifest
        address = f"[{host}]" if ":" in host else host
        logger.info(
            "Serving %s (%s; %s on %s, %d threads) at http://%s:%d",
            manifest.name,
            ", ".join(f"{pair.source}-{pair.target}" for pair in manifest.task.pairs),
            manifest.precision,
            device.value,
            engine.threads,
            address,
            listener.getsockname()[1],
        )
        server.run([listener])
