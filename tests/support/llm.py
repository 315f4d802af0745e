"""A stand-in for a language model's server. It translates word by word, and a test can make it misbehave."""

import json
import re
import select
import threading
from contextlib import contextmanager, suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from abreast import Translator
from tests.support.running import PATIENCE, eventually

ENGLISH = "the house is small and garden big we like it very much one two three four where you are not ready"
WORDS = {
    language: dict(zip(ENGLISH.split(), words.split(), strict=True))
    for language, words in {
        "German": "das Haus ist klein und Garten groß wir mögen es wirklich sehr eins zwei drei vier wo ihr "
        "seid nicht bereit",
        "Dutch": "het huis is klein en tuin groot we waarderen het heel erg een twee drie vier waar jullie "
        "zijn niet klaar",
        "Chinese": "这个 房子 就是 很小 而且 花园 很大 我们 喜欢 它们 非常 十分 "
        "一个 两个 三个 四个 哪里 你们 就是 没有 准备",
    }.items()
}
WORDS["English"] = {word.lower(): english for english, word in WORDS["German"].items()}
SENTENCE = "The house is small and the garden is big."
GERMAN = "Das Haus ist klein und das Garten ist groß."
DUTCH = "Het huis is klein en het tuin is groot."


class Request(NamedTuple):
    body: dict
    headers: Message
    left: threading.Event
    """Set if the client hangs up while the request is held."""

    @property
    def prefill(self):
        last = self.body["messages"][-1]
        return last["content"] if last["role"] == "assistant" else None

    @property
    def asked(self):
        return [each["content"] for each in self.body["messages"] if each["role"] == "user"][-1]

    @property
    def source(self):
        return re.search(r"Translate into .*\n[^:]+: (.*)", self.asked)[1]

    @property
    def is_probe(self):
        return self.source.startswith("one, two")

    @property
    def translation(self):
        language = re.search(r"Translate into (\w+)[^\n]*\.\n", self.asked)[1]
        text = re.sub(r"\w+", lambda word: WORDS[language].get(word[0].lower(), word[0]), self.source)
        return text.replace(" ", "") if language == "Chinese" else text[0].upper() + text[1:]


class Status(NamedTuple):
    code: int
    headers: dict = {}  # noqa: RUF012
    body: bytes = b"{}"


HOLD, HANG_UP, TRICKLE = object(), object(), object()


class FakeServer(ThreadingHTTPServer):
    """`misbehave` and `answer_probe` may give a text, a `Status`, or one of the three above."""

    request_queue_size = 100

    def __init__(self, prefills=True, echoes=False, logprob=None, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.prefills, self.echoes, self.logprob = prefills, echoes, logprob
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.received = []
        self.misbehave = self.answer_probe = lambda request: None
        self.is_closed = False

    @property
    def requests(self):
        return [each for each in self.received if not each.is_probe]

    def fail(self, how):
        self.misbehave = self.answer_probe = lambda request: how

    def proper_answer(self, request):
        begun = (request.prefill or "").partition(":")[2]
        if not (self.prefills and request.prefill):
            return request.translation
        text, count = request.translation, len(begun.split())
        return f" {text}"[len(begun) :] if " " not in text else "".join(f" {x}" for x in text.split()[count:])

    def handle_error(self, request, client_address):
        """A client may leave at any time."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.received.append(request := Request(body, self.headers, threading.Event()))
        answer = (server.answer_probe if request.is_probe else server.misbehave)(request)
        if isinstance(answer, Status):
            self._begin(answer.code, answer.headers)
            self.wfile.write(answer.body)
        elif answer in (HOLD, TRICKLE):
            self._stall(request, answer is TRICKLE)
        elif answer is not HANG_UP:
            self._stream(request, server.proper_answer(request) if answer is None else answer)

    def _stall(self, request, trickles):
        with suppress(OSError):
            if trickles:
                self._begin(200, {})
            while not (self.server.is_closed or select.select([self.connection], [], [], 0.1)[0]):
                if trickles:
                    self._send({"delta": {"reasoning_content": "hm"}})
        request.left.set()

    def _stream(self, request, text):
        tokens, most = re.findall(r"\s*\S{1,4}|\s+", text), request.body["max_tokens"]
        self._begin(200, {"Content-Type": "text/event-stream"})
        if self.server.echoes and request.prefill:
            self._send({"delta": {"content": request.prefill}})
        for token in tokens[:most]:
            logprob = self.server.logprob if request.body.get("logprobs") else None
            logprobs = logprob and {"content": [{"token": token, "logprob": logprob(token.strip())}]}
            self._send({"delta": {"content": token}, "logprobs": logprobs})
        self._send({"delta": {}, "finish_reason": "length" if len(tokens) > most else "stop"})
        self.wfile.write(b"data: [DONE]\n\n")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, choice):
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def fake_server(**abilities):
    with FakeServer(**abilities) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.is_closed = True
            server.shutdown()


@contextmanager
def interpreting(server, bundle, is_up=True, **settings):
    """A translator with that server's model. It notes the reason for each fallback in `fallbacks`."""
    settings = {"llm_url": server.url, "llm_model": "fake", "llm_timeout_seconds": PATIENCE} | settings
    with Translator(bundle, threads=1, **settings) as translator:
        translator.model, translator.fallbacks = translator.engine.language_model, []
        translator.model.fallback_observers.append(translator.fallbacks.append)
        eventually(lambda: translator.model.is_up or not is_up)
        yield translator


def speak(translator, text, before_word=lambda number: None, **options):
    """A stream's events, when each word is dealt with before the next is sent."""
    events = []
    with translator.stream(**{"target": "de", "k": 3, "idle_flush_ms": 0} | options) as stream:
        for number, word in enumerate(text.split()):
            before_word(number)
            stream.send_words([word])
            events += stream.drain()
        stream.end()
        return events + list(stream)
