"""A short visit in stock Firefox, over bare WebDriver BiDi. `make firefox` runs the other tests in it."""

import json
import subprocess

import pytest
from websockets.sync.client import connect

from abreast_client import Client
from tests.support.firefox import PREFERENCES, firefox_program
from tests.support.running import PATIENCE, eventually

FINISHED = "document.querySelector('#rows li:not(.open) .target')?.textContent ?? ''"
OPENAI_SOCKET = """new Promise((resolve, reject) => {
  const offer = ["realtime", "openai-insecure-api-key.any"];
  const socket = new WebSocket(`ws://${location.host}/v1/realtime/translations`, offer);
  socket.onmessage = (message) => resolve(JSON.parse(message.data).type);
  socket.onerror = reject;
})"""
ENTER = "\ue007"


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._ask("session.new", capabilities={})
        self._id = self._ask("browsingContext.getTree")["contexts"][0]["context"]

    def open(self, url):
        self._ask("browsingContext.navigate", context=self._id, url=url, wait="complete")

    def evaluate(self, code):
        answer = self._ask(
            "script.evaluate", expression=code, target={"context": self._id}, awaitPromise=True
        )
        assert answer["type"] == "success", answer
        return answer["result"].get("value")

    def type(self, text):
        strokes = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": strokes}
        self._ask("input.performActions", context=self._id, actions=[keyboard])

    def _ask(self, method, **parameters):
        self._socket.send(json.dumps({"id": 0, "method": method, "params": parameters}))
        answer = json.loads(self._socket.recv(PATIENCE))
        assert answer["type"] == "success", answer
        return answer["result"]


@pytest.fixture
def tab(tmp_path):
    (profile := tmp_path / "profile").mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [
        firefox_program(),
        "--headless",
        "--remote-debugging-port=0",
        "--profile",
        profile,
        "about:blank",
    ]
    with subprocess.Popen(command) as browser:
        try:
            address = profile / "WebDriverBiDiServer.json"
            eventually(lambda: address.exists() and address.read_text().strip().endswith("}"))
            port = json.loads(address.read_text())["ws_port"]
            with connect(
                f"ws://127.0.0.1:{port}/session", open_timeout=PATIENCE, ping_interval=None
            ) as socket:
                yield Tab(socket)
        finally:
            browser.terminate()


def test_the_pages_show_a_translation_and_a_script_can_open_a_realtime_session(tab, url):
    tab.open(url)
    eventually(lambda: tab.evaluate("document.querySelector('[role=status]').textContent") == "Ready")
    tab.evaluate("""document.querySelector('[aria-label="Text to translate"]').focus()""")
    tab.type(f"The house is small.{ENTER}")
    assert "Haus" in eventually(lambda: tab.evaluate(FINISHED))
    with Client(url) as client, client.stream("de", channel="hall") as stream:
        stream.send_text("The house is small.", final=True)
        tab.open(f"{url}/watch/hall?language=de")
        assert "Haus" in eventually(lambda: tab.evaluate(FINISHED))
    assert tab.evaluate(OPENAI_SOCKET) == "session.created"
