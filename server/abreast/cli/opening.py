"""Opens the streams of `abreast stream`, and tells the user of them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import typer

from abreast_client import Client, Event, Loading, Stream
from abreast_client.protocol import StreamOptions, http_url


@dataclass
class StreamOpener:
    """A feed needs a stream for each talk, and any other input only one."""

    client: Client
    url: str
    target: str | None
    options: StreamOptions
    listeners: list[Callable[[Event], None]] = field(default_factory=list)
    """Each gets every event, starting with `Ready`, before it is written. None of them may wait."""
    _fetching: set[str] = field(default_factory=set)
    _stream: Stream | None = None

    def is_connected(self) -> bool:
        return (stream := self._stream) is not None and stream.outage is None

    @contextmanager
    def open(self, talk: str | None = None) -> Iterator[tuple[Stream, Iterator[Event]]]:
        """It adds to that recorded `talk`."""
        options = self.options | {"talk": talk}
        with self.client.stream(self.target, on_loading=self._report_loading, **options) as stream:
            site = without_passwords(http_url(self.url))
            if about := stream.ready.channel:
                query = f"?token={about['viewer_token']}" if about["viewer_token"] else ""
                typer.echo(f"Viewers can follow at {site}/watch/{about['name']}{query}", err=True)
            if talk := stream.ready.talk:
                typer.echo(f"The talk is kept at {site}/v1/talks/{talk}", err=True)
            self._pass_on(stream.ready)
            self._stream = stream
            try:
                yield stream, map(self._pass_on, stream)
            finally:
                self._stream = None

    def _pass_on(self, event: Event) -> Event:
        for listener in self.listeners:
            listener(event)
        return event

    def _report_loading(self, loading: Loading) -> None:
        if loading.model not in self._fetching:
            self._fetching.add(loading.model)
            typer.echo(f"Waiting while the server fetches {loading.model}", err=True)


def without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
