"""Pipes text through a stream, and shows its words as they come."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import SimpleQueue
from typing import TextIO

import typer

import abreast_client
from abreast.engine import Engine
from abreast.options import StreamOptions
from abreast.pipeline.events import Delta, Done, Event, Failed, Flushed, segment_separator
from abreast.pipeline.stream import Stream
from abreast.text.formats.lines import indentation
from abreast_client import AbreastError

_MOST_QUEUED = 1000


def translate_live(engine: Engine, chunks: Iterable[str], options: StreamOptions, out: TextIO) -> None:
    events: SimpleQueue[Event] = SimpleQueue()
    stream, shown = engine.open_stream(options, events.put), threading.Event()

    def keep_pace() -> None:
        while stream.backlog + events.qsize() > _MOST_QUEUED:  # A file is read no faster than this.
            shown.wait()
            shown.clear()

    def received() -> Iterable[Event]:
        while not isinstance(event := events.get(), Done):
            yield event
            shown.set()

    _pipe(chunks, stream, received(), out, keep_pace)


def translate_remotely(stream: abreast_client.Stream, chunks: Iterable[str], out: TextIO) -> None:
    _pipe(chunks, stream, stream, out, keep_pace=lambda: None)  # The server's back-pressure does that.


def _pipe(
    chunks: Iterable[str],
    stream: Stream | abreast_client.Stream,
    events: Iterable[Event | abreast_client.Event],
    out: TextIO,
    keep_pace: Callable[[], None],
) -> None:
    failures: list[Exception] = []
    indents = deque([""])  # One for each line that is sent and not yet all shown.
    has_words = False

    def send(text: str, final: bool = False) -> None:
        nonlocal has_words
        if not has_words:
            indents[-1] += indentation(text)
        has_words = not final and (has_words or bool(text.strip()))
        if final:
            indents.append("")
        stream.send_text(text, final=final)

    def feed() -> None:
        """Each line's end is a flush. Bad input ends the stream, once what came before it is translated."""
        try:
            for chunk in chunks:
                *lines, rest = chunk.split("\n")
                for line in lines:
                    send(line, final=True)
                    stream.flush()
                send(rest)
                keep_pace()
            stream.send_text("", final=True)
        except Exception as error:
            failures.append(error)
        with suppress(AbreastError):  # Iteration raises it too.
            stream.end()

    threading.Thread(target=feed, daemon=True).start()
    _show(events, indents, out)
    if failures:
        raise failures[0]


def _show(events: Iterable[Event | abreast_client.Event], indents: deque[str], out: TextIO) -> None:
    last_shown, last_segment = "", -1
    try:
        for event in events:
            match event:
                case Delta(segment, text) | abreast_client.Delta(segment, text):
                    separator = segment_separator(last_shown) if segment != last_segment else ""
                    last_shown = (separator if last_shown else indents[0]) + text
                    last_segment = segment
                    print(last_shown, end="", file=out, flush=True)
                case Flushed() | abreast_client.Flushed():
                    print(file=out, flush=True)
                    indents.popleft()
                    last_shown = ""
                case Failed(error):
                    raise error
                case abreast_client.Error(code, message) if code.startswith("recording_"):
                    typer.echo(f"Warning: {message}", err=True)
                case abreast_client.Error(code, message):
                    raise AbreastError(code, message)
    finally:
        if last_shown:
            print(file=out)
