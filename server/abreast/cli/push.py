"""`abreast push`, and the `--push` of `abreast stream`."""

import json
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Annotated, Any, NoReturn
from urllib.parse import quote, urlencode

import typer
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from abreast.cli import parameters
from abreast.cli.opening import without_passwords
from abreast.cli.stopping import Stop
from abreast.pushing.platforms import platform_for
from abreast.pushing.pusher import Pusher
from abreast.text.warnings import as_caption
from abreast_client import AbreastError, Delta, Event, Ready, Segment, protocol

_RETRY_SECONDS, _MOST_SPEAKERS = 1, 1000

logger = logging.getLogger(__name__)


def push(
    url: parameters.ServerUrl,
    channel: Annotated[str, typer.Option(help="The channel to follow.")],
    addresses: parameters.Push,
    language: Annotated[str | None, typer.Option(help="By default, the speaker's target.")] = None,
    api_key: parameters.ApiKey = None,
) -> None:
    """Send a channel's live captions to Zoom, Teams or YouTube, until interrupted."""
    query = urlencode(protocol.query_of(language=language))
    endpoint = protocol.Endpoint(protocol.http_url(url), 0, api_key, 0)
    with suppress(KeyboardInterrupt), Stop().on_signals(), open_pushers(addresses or ()) as pushers:
        follow(endpoint, f"/v1/channels/{quote(channel, safe='')}?{query}", ChannelRelay(pushers))


@contextmanager
def open_pushers(addresses: Sequence[str]) -> Iterator[list[Pusher]]:
    platforms = list(map(platform_for, addresses))
    with ExitStack() as held:
        yield [held.enter_context(closing(Pusher(platform))) for platform in platforms]


class StreamRelay:
    """Hands a stream's own translation to the pushers."""

    def __init__(self, pushers: Sequence[Pusher], target: str) -> None:
        self._pushers, self._target, self._streams = pushers, target, 0

    def take(self, event: Event) -> None:
        match event:
            case Ready():
                self._streams += 1
            case Delta():
                self._add(event, event.text)
            case Segment():
                self._add(event, as_caption(event.text, event.source, event.warnings))

    def _add(self, event: Delta | Segment, text: str) -> None:
        key, language = (self._streams, event.segment), event.language or self._target
        for pusher in self._pushers:
            pusher.add(key, language, None, text, is_whole=isinstance(event, Segment))


class ChannelRelay:
    """Hands a viewer's messages to the pushers: each once, and none from before it first connected."""

    def __init__(self, pushers: Sequence[Pusher]) -> None:
        self._pushers, self._is_live = pushers, False
        self._reached: dict[str, tuple[int, float]] = {}
        """For each speaker, the last segment and delta."""

    def take(self, message: dict[str, Any]) -> None:
        match message["type"]:
            case "pong":  # It follows the history.
                self._is_live = True
            case "delta" if self._is_new(message, message["index"]):
                self._add(message, message["text"], is_whole=False)
            case "segment" if self._is_new(message, float("inf")) and self._is_live:
                self._add(
                    message, as_caption(message["text"], message["source"], message.get("warnings", ()))
                )
            case "clear" if self._is_new(message | {"segment": message["before"]}, -1):
                for pusher in self._pushers:
                    pusher.clear()

    def _is_new(self, message: dict[str, Any], index: float) -> bool:
        place, last = (message["segment"], index), self._reached.pop(message["talk"], (-1, 0))
        self._reached[message["talk"]] = max(place, last)
        if len(self._reached) > _MOST_SPEAKERS:
            del self._reached[next(iter(self._reached))]
        return place > last

    def _add(self, message: dict[str, Any], text: str, is_whole: bool = True) -> None:
        key = (message["talk"], message["segment"])
        for pusher in self._pushers:
            pusher.add(key, message["language"], message.get("speaker"), text, is_whole=is_whole)


def follow(endpoint: protocol.Endpoint, path: str, relay: ChannelRelay) -> NoReturn:
    """As a viewer, who waits for the server and connects again."""
    address, trouble = f"ws{endpoint.url.removeprefix('http')}{path}", ""
    while True:
        try:
            with (
                protocol.reaching(endpoint.url),
                connect(address, additional_headers=endpoint.headers) as socket,
            ):
                with suppress(ConnectionClosed):  # It has refused us already, and `recv` says why.
                    socket.send(protocol.PING)
                while (message := json.loads(socket.recv()))["type"] != "error":
                    relay.take(message)
                    if message["type"] == "pong":
                        trouble = ""
                        logger.info("Following the channel")
            raise AbreastError(message["code"], message["message"], message.get("retry_after"))
        except AbreastError as error:
            if error.retry_after is None and not error.code.startswith("connection_"):
                raise
            if not trouble:
                logger.warning("Waiting for the server: %s", trouble := without_passwords(str(error)))
            time.sleep(error.retry_after or _RETRY_SECONDS)
