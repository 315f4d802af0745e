"""Pipes text through a stream, and shows its words as they come."""

import threading
from collections.abc import Iterable
from queue import SimpleQueue
from typing import TextIO

from abreast.engine import Delta, Done, Engine, Event, Failed, Flushed, Stream
from abreast.engine.events import segment_separator
from abreast.options import StreamOptions

_MOST_QUEUED = 1000


def translate_live(engine: Engine, chunks: Iterable[str], options: StreamOptions, out: TextIO) -> None:
    events: SimpleQueue[Event] = SimpleQueue()
    stream, shown = engine.open_stream(options, events.put), threading.Event()
    failures: list[Exception] = []

    def feed() -> None:
        """Bad input ends the stream, once what came before it is translated."""
        try:
            for chunk in chunks:
                _send(stream, chunk)
                while stream.backlog + events.qsize() > _MOST_QUEUED:  # A file is read no faster than this.
                    shown.wait()
                    shown.clear()
            stream.send_text("", final=True)
        except Exception as error:
            failures.append(error)
        stream.end()

    threading.Thread(target=feed, daemon=True).start()
    last_shown = ""
    while not isinstance(event := events.get(), Done):
        match event:
            case Delta(text=text):
                last_shown = (segment_separator(last_shown) if event.is_first else "") + text
                print(last_shown, end="", file=out, flush=True)
            case Flushed():
                print(file=out, flush=True)
                last_shown = ""
            case Failed(error):
                raise error
        shown.set()
    if last_shown:
        print(file=out)
    if failures:
        raise failures[0]


def _send(stream: Stream, chunk: str) -> None:
    """Each line's end is a flush."""
    *lines, rest = chunk.split("\n")
    for line in lines:
        stream.send_text(line, final=True)
        stream.flush()
    stream.send_text(rest)
