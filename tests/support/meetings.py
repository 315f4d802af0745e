"""A stand-in on loopback for the caption URLs of Zoom, Teams and YouTube."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tests.support.running import PATIENCE

HANG_UP, STALL = "hang up", "stall"
PATHS = {
    "zoom": "/closedcaption?id=200610693&ns=GZHkEA==&expire=86400&sparams=id%2Cns%2Cexpire&signature=s3cret",
    "teams": "/cartcaption?meetingid=%7b%22mId%22%3a%220%22%7d&token=s3cret",
    "youtube": "/closedcaption?cid=s3cret",
}


class Post(NamedTuple):
    target: str
    query: dict[str, str]
    kind: str
    body: str


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(
            200 if urlsplit(self.path).path == "/closedcaption/seq" else 405, self.server.last_number
        )

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"])).decode()
        query, answer = dict(parse_qsl(urlsplit(self.path).query)), next(server.answers, 200)
        server.posts.append(Post(self.path, query, self.headers["content-type"], body))
        if answer == 200:
            server.last_number = query.get("seq")
        if answer == STALL:
            server.is_closing.wait(PATIENCE)
        elif answer != HANG_UP:
            self._answer(answer, server.clock)

    def _answer(self, status, body):
        with suppress(OSError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(str(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def meeting(platform, answers=(), last_number=0, clock=""):
    """It gives those `answers` in turn, and then 200. It has a `url`, and the `posts` that came."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}{PATHS[platform]}"
        server.posts, server.answers, server.is_closing = [], iter(answers), threading.Event()
        server.last_number, server.clock = last_number, clock
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.is_closing.set()
            server.shutdown()
