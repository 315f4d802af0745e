"""`abreast serve`"""

import logging
import os
from contextlib import closing
from typing import Annotated

import typer

from abreast.cli.parameters import MODEL_HELP, Device, DeviceChoice, MaxSegmentWords, Threads
from abreast.engine import Engine, load_model
from abreast.text.segmenter import DEFAULT_MAX_WORDS
from abreast_models import DEFAULT_MODEL

logger = logging.getLogger(__name__)


def serve(
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MODEL",
            help=f"{MODEL_HELP} By default, ABREAST_MODEL (with commas between several) or {DEFAULT_MODEL}.",
        ),
    ] = None,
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

    # Typer would split the variable at spaces, which a path may hold.
    names = models or (os.environ.get("ABREAST_MODEL") or DEFAULT_MODEL).split(",")
    loaded = [load_model(name.strip(), device.value) for name in names]
    engine = Engine(loaded, threads=threads, max_segment_words=max_segment_words)
    with closing(engine), listen(host, port) as listener:
        for model in loaded:
            pairs = ", ".join(f"{pair.source}-{pair.target}" for pair in model.manifest.task.pairs)
            logger.info(
                "Loaded %s (%s) in %s on %s", model.name, pairs, model.manifest.precision, model.device
            )
        address = f"[{host}]" if ":" in host else host
        logger.info(
            "Serving at http://%s:%d with %d threads", address, listener.getsockname()[1], engine.threads
        )
        create_server(engine).run([listener])
