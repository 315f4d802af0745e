"""Pipes text through a stream, and shows its words as they come."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import TextIO, TypeVar

import typer

import abreast_client
from abreast.cli.doubts import has_news, report_doubt, stand_in
from abreast.cli.live_output import LiveOutput
from abreast.engine import Engine
from abreast.options import StreamOptions
from abreast.pipeline.events import Delta, Done, Event, Failed, Flushed, Refused, Segment
from abreast.pipeline.stream import Stream
from abreast.text.formats.lines import indentation
from abreast.text.words import segment_separator

_MOST_QUEUED = 1000

AnyEvent = Event | abreast_client.Event
AnyStream = Stream | abreast_client.Stream
Received = TypeVar("Received", bound=AnyEvent)


def translate_live(
    engine: Engine, chunks: Iterable[str], name: str, options: StreamOptions, out: TextIO
) -> None:
    events: SimpleQueue[Event] = SimpleQueue()
    stream, shown = engine.open_stream(options, events.put), threading.Event()

    def paced() -> Iterable[str]:
        for chunk in chunks:
            yield chunk
            while stream.backlog + events.qsize() > _MOST_QUEUED:  # A file is read no faster than this.
                shown.wait()
                shown.clear()

    def received() -> Iterable[Event]:
        while not isinstance(event := events.get(), Done):
            yield event
            shown.set()

    pipe(paced(), name, stream, received(), out)


def exchange(feed: Callable[[], None], stream: AnyStream, events: Iterable[Received]) -> Iterator[Received]:
    """The stream's output while a thread feeds it. Bad input ends it, once what came before is translated."""
    failures: list[Exception] = []

    def feed_and_end() -> None:
        try:
            feed()
        except Exception as error:
            failures.append(error)
        with suppress(abreast_client.AbreastError):  # Iteration raises it too.
            stream.end()

    threading.Thread(target=feed_and_end, daemon=True).start()
    for event in events:
        match event:
            case Failed(error):
                raise error
            case Refused(error):
                typer.echo(f"Warning: {error}", err=True)
            case abreast_client.Error(code, message):
                if event.segment is None and not code.startswith("recording_"):
                    raise abreast_client.AbreastError(code, message)
                typer.echo(f"Warning: {message}", err=True)
            case _:
                yield event
    if failures:
        raise failures[0]


def pipe(
    chunks: Iterable[str], name: str, stream: AnyStream, events: Iterable[AnyEvent], out: TextIO
) -> None:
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
        for chunk in chunks:
            *lines, rest = chunk.split("\n")
            for line in lines:
                send(line, final=True)
                stream.flush()
            send(rest)
        stream.send_text("", final=True)

    _show(exchange(feed, stream, events), name, indents, out)


def _show(events: Iterable[AnyEvent], name: str, indents: deque[str], out: TextIO) -> None:
    last_shown, last_segment, line, output = "", -1, 1, LiveOutput(out)

    def write(segment: int, text: str) -> None:
        nonlocal last_shown, last_segment
        if segment != last_segment:
            output.space(segment_separator(last_shown) if last_shown else indents[0])
        last_shown, last_segment = text, segment
        output.write(segment, text)

    try:
        for event in events:
            match event:
                case Delta(segment, text) | abreast_client.Delta(segment, text):
                    write(segment, text)
                case Segment() | abreast_client.Segment() if has_news(event):
                    if text := stand_in(event):
                        write(event.segment, text)
                    typer.echo(err=True, nl=out.isatty())  # On a terminal, the translation's line is open.
                    report_doubt(event, f"{name}, line {line}")
                case abreast_client.Correction(segment, _, text):
                    output.correct(segment, text)
                case Flushed() | abreast_client.Flushed():
                    output.space("\n")
                    indents.popleft()
                    last_shown, line = "", line + 1
    finally:
        if last_shown:
            print(file=out)
