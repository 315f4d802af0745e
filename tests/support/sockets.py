"""The WebSocket protocol by hand, with no client library in the way."""

import json

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.running import PATIENCE


def open_socket(url, query="target=de", path="/v1/stream", key=None, **settings):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    address = f"ws{url.removeprefix('http')}{path}?{query}"
    return connect(address, **{"additional_headers": headers, "max_queue": None} | settings)


def send(socket, kind, **fields):
    socket.send(json.dumps({"type": kind, **fields}))


def receive(socket):
    return json.loads(socket.recv(PATIENCE))


def receive_until(socket, kind):
    messages = [receive(socket)]
    while messages[-1]["type"] != kind:
        messages.append(receive(socket))
    return messages


def until_closed(socket):
    messages = []
    try:
        while True:
            messages.append(receive(socket))
    except ConnectionClosed as closed:
        return messages, closed.rcvd.code


def refusal(socket):
    """The last message's error code, and the close code."""
    with socket as opened:
        messages, close_code = until_closed(opened)
    return messages[-1]["code"], close_code
