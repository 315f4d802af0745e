"""A protocol is only a codec: its streams get admission, channels and errors from the connection."""

from abreast.api.live.commands import EndStream, Ready, SendText
from abreast.api.live.routes import CODECS
from abreast.errors import InputError
from abreast.pipeline.events import Segment
from tests.support.running import PATIENCE, serving_here
from tests.support.sockets import open_socket, receive_until


class LineCodec:
    def options(self, query):
        return {"target": query["to"], "channel": "hall"}

    def decode(self, frame):
        return [SendText(text=frame, final=True), EndStream()]

    def encode(self, notice):
        match notice:
            case Ready():
                return ["OK"]
            case Segment():
                return [notice.text.encode()]
            case InputError():
                return [f"NO {notice.code}"]
        return []


def test_another_protocol_needs_only_a_codec(translator, monkeypatch):
    monkeypatch.setitem(CODECS, "/lines", LineCodec)
    with (
        serving_here(translator.engine) as server,
        open_socket(server.url, "", "/v1/channels/hall") as viewer,
        open_socket(server.url, "to=de", "/lines") as speaker,
    ):
        assert speaker.recv(PATIENCE) == "OK"
        with open_socket(server.url, "to=de", "/lines") as second:
            assert second.recv(PATIENCE) == "NO channel_busy"
        speaker.send("The house is small.")
        assert list(speaker) == [b"Das Haus ist klein."]
        assert receive_until(viewer, "segment")[-1]["text"] == "Das Haus ist klein."
