"""`abreast translate`"""

import io
import sys
import threading
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from typing import Annotated

import typer

from abreast.cli.parameters import (
    BackwardWeight,
    Beam,
    Device,
    DeviceChoice,
    MaxSegmentWords,
    ModelName,
    SourceLanguage,
    Target,
    Threads,
)
from abreast.engine import Delta, Done, Engine, Event, Failed, Flushed, Stream, load_model
from abreast.engine.events import joined_text
from abreast.options import Options, StreamOptions
from abreast.text.files import batches_of_lines, read_chunks
from abreast.text.segmenter import DEFAULT_MAX_WORDS
from abreast_models import DEFAULT_MODEL


def translate(
    target: Target,
    file: Annotated[
        Path,
        typer.Argument(exists=True, dir_okay=False, allow_dash=True, help="UTF-8 text; - is standard input."),
    ] = Path("-"),
    source: SourceLanguage = None,
    model: ModelName = DEFAULT_MODEL,
    k: Annotated[
        str | None, typer.Option(help="Translate live, this many words behind, showing words as they come.")
    ] = None,
    beam: Beam = 1,
    backward_weight: BackwardWeight = None,
    device: Device = DeviceChoice.CPU,
    threads: Threads = None,
    max_segment_words: MaxSegmentWords = DEFAULT_MAX_WORDS,
) -> None:
    """Translate text, a line out for each line in, with no server."""
    values = {"target": target, "source": source, "beam": beam, "backward_weight": backward_weight}
    options = Options.parse(values) if k is None else StreamOptions.parse(values | {"k": k})
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    engine = Engine([load_model(model, device.value)], threads=threads, max_segment_words=max_segment_words)
    with closing(engine):
        engine.plan(options)  # Refuse a wrong language before waiting for input.
        chunks = _read(file)
        if isinstance(options, StreamOptions):
            _translate_live(engine, chunks, options)
        else:
            for lines in batches_of_lines(chunks):
                print(*map(joined_text, engine.submit(lines, options).future.result()), sep="\n", flush=True)


def _read(file: Path) -> Iterable[str]:
    piped = str(file) == "-"
    # Unbuffered, since a thread that waits in a buffered read would hold its lock at exit.
    with io.FileIO(sys.stdin.fileno() if piped else file, closefd=not piped) as stream:
        yield from read_chunks(stream, "standard input" if piped else str(file))


def _translate_live(engine: Engine, chunks: Iterable[str], options: StreamOptions) -> None:
    events: SimpleQueue[Event] = SimpleQueue()
    stream = engine.open_stream(options, events.put)
    failures: list[Exception] = []
    threading.Thread(target=_feed, args=(stream, chunks, failures), daemon=True).start()
    line_is_open = False
    while not isinstance(event := events.get(), Done):
        match event:
            case Delta(text=text):
                print(" " * line_is_open + text.lstrip(), end="", flush=True)
                line_is_open = True
            case Flushed():
                print(flush=True)
                line_is_open = False
            case Failed(error):
                raise error
    if line_is_open:
        print()
    if failures:
        raise failures[0]


def _feed(stream: Stream, chunks: Iterable[str], failures: list[Exception]) -> None:
    """Each line's end is a flush. Bad input ends the stream, once what came before it is translated."""
    try:
        for chunk in chunks:
            *lines, rest = chunk.split("\n")
            for line in lines:
                stream.send_text(line, final=True)
                stream.flush()
            stream.send_text(rest)
        stream.send_text("", final=True)
    except Exception as error:
        failures.append(error)
    stream.end()
