"""A channel's events as JSON."""

from weakref import WeakKeyDictionary

from pydantic_core import to_json

from abreast.channels.events import CaughtUp, ChannelEvent, ChannelStatus

_ENCODED: WeakKeyDictionary[ChannelEvent, str] = WeakKeyDictionary()
"""An event is encoded once for the whole audience."""
_ALWAYS_IN_A_STATUS = ("live", "source", "languages")


def encode(event: ChannelEvent) -> str:
    if isinstance(event, CaughtUp):
        return '{"type":"pong"}'
    if not (text := _ENCODED.get(event)):
        required = _ALWAYS_IN_A_STATUS if isinstance(event, ChannelStatus) else ()
        fields = {
            "talk" if name == "stream" else name: value
            for name, value in vars(event).items()
            if name in required or (value not in (None, ()) and value is not False)
        }
        text = _ENCODED[event] = to_json({"type": event.type} | fields).decode()
    return text
