"""Tells a silent client from a frozen one, and a closed connection from a broken one."""

from time import monotonic

from fastapi import WebSocket
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.http11 import Request
from websockets.protocol import State

from abreast.channels.sitting import Departure

_EXTENSION = "abreast.probe"
_FROZEN_SECONDS = 12


class ProbedProtocol(WebSocketsSansIOProtocol):
    """ASGI gives an application no way to ping, and uvicorn's own timeout would close a fast sender."""

    def data_received(self, data: bytes) -> None:
        self._heard_at = monotonic()
        super().data_received(data)

    def handle_connect(self, event: Request) -> None:
        super().handle_connect(event)
        if hasattr(self, "scope"):  # A refused handshake has none.
            self.scope["extensions"][_EXTENSION] = {"quiet_seconds": self._probe, "state": self.conn}

    def _probe(self) -> float:
        if self.conn.state is State.OPEN and not self.transport.is_closing():
            self.conn.send_ping(b"")
            self.transport.write(b"".join(self.conn.data_to_send()))
        return monotonic() - self._heard_at


def seems_frozen(socket: WebSocket) -> bool:
    """Ask every few seconds: each call sends the ping whose answer the next looks for."""
    extension = socket.scope.get("extensions", {}).get(_EXTENSION)
    return bool(extension and extension["quiet_seconds"]() > _FROZEN_SECONDS)


def departure_of(socket: WebSocket, code: int | None) -> Departure:
    """uvicorn gives 1005 both for a broken connection and for a browser's `close()` without a code."""
    extension = socket.scope.get("extensions", {}).get(_EXTENSION)
    if code == 1000 or (code == 1005 and extension and extension["state"].close_rcvd):
        return Departure.CLOSED
    return Departure.PAGE_GONE if code == 1001 else Departure.DROPPED
