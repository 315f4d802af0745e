"""Two hours of coded words through `abreast stream --feed`, with ten breaks and a server that is killed.

The feed runs as fast as it is captioned, but in real time around each break, whose length is the point.
"""

import re
import socket
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import av
import psutil
import pysubs2

from abreast.speech.media.samples import SAMPLE_RATE
from abreast_client import Client
from benchmarks.feed.coded import SENTENCE_WORDS, WORD_SAMPLES, WORD_SECONDS, samples_of, text_of
from benchmarks.server import Server

_MOST_AHEAD = 300
"""In words."""
_PATIENCE_SECONDS, _LIVE_WORDS, _REPEATED_WORDS = 300, 10, 25
_CODED = "benchmarks.feed.coded"
_OUTAGE_WORDS = 1500
"""Ten minutes, which is more than the client keeps for resuming."""


class Break(NamedTuple):
    seconds: float
    connection: str
    """`kept`, `closed` or `stalled`."""
    restarts_clock: bool = False
    repeats: bool = False
    """The new connection begins with the last ten seconds, as Icecast's do."""


BREAKS = [
    Break(1.2, "kept"),
    Break(4, "closed"),
    Break(14, "stalled"),
    Break(6, "closed", restarts_clock=True),
    Break(8, "kept"),
    Break(2, "closed", restarts_clock=True, repeats=True),
    Break(3.2, "kept", restarts_clock=True),
    Break(12, "stalled", restarts_clock=True),
    Break(30, "closed", restarts_clock=True),
    Break(20, "closed"),
]
_SERVER_DIES_AFTER = 4


class Figures(NamedTuple):
    sent: list[str]
    written: list[str]
    recorded: list[str]
    worst_error: float
    """In seconds, of any cue's start."""
    command_bytes: list[int]
    """Before each break, and at the end. So is the next."""
    server_bytes: list[int]
    status: int | None


class Sender:
    """Serves the words over TCP, as PCM with timestamps in FFmpeg's NUT container."""

    def __init__(self, port: int) -> None:
        self._port, self.next, self.sent = port, 0, set[int]()
        self._zero, self._due = 0, 0.0
        self._connection = ExitStack()
        self._accept()
        self._due = time.monotonic()

    def send(self, words: int, *, is_live: bool) -> None:
        for _ in range(words):
            self._due = self._due + WORD_SECONDS if is_live else time.monotonic()
            time.sleep(max(self._due - time.monotonic(), 0))
            self._write(self.next)
            self.next += 1

    def suffer(self, fault: Break) -> None:
        """The talk goes on meanwhile, and its words are lost."""
        self.send(_LIVE_WORDS, is_live=True)
        if fault.connection == "closed":
            self.close()
        time.sleep(fault.seconds)
        if fault.connection != "kept":
            self._accept()
        missed = int((time.monotonic() - self._due) / WORD_SECONDS)
        self.next, self._due = self.next + missed, self._due + missed * WORD_SECONDS
        first = self.next - _REPEATED_WORDS * fault.repeats
        if fault.restarts_clock:  # Within a connection, NUT lets it leap only forwards.
            self._zero = self._zero - 10_000 if fault.connection == "kept" else first
        for number in range(first, self.next):
            self._write(number)
        self.send(_LIVE_WORDS, is_live=True)

    def close(self) -> None:
        with suppress(OSError, av.FFmpegError):  # The reader has left a stalled one.
            self._connection.close()

    def _accept(self) -> None:
        self.close()
        with socket.create_server(("127.0.0.1", self._port)) as listener:
            listener.settimeout(_PATIENCE_SECONDS)
            connection = self._connection.enter_context(listener.accept()[0])
        file = self._connection.enter_context(connection.makefile("wb", buffering=0))
        self._container = self._connection.enter_context(av.open(file, "w", "nut", {"flush_packets": "1"}))
        self._track = self._container.add_stream("pcm_s16le", rate=SAMPLE_RATE, layout="mono")

    def _write(self, number: int) -> None:
        packet = av.Packet(samples_of(number).tobytes())
        packet.stream, packet.time_base = self._track, Fraction(1, SAMPLE_RATE)
        packet.pts = packet.dts = (number - self._zero) * WORD_SAMPLES
        self._container.mux(packet)
        self.sent.add(number)


def run(model: str, hours: float = 2) -> Figures:
    words, command_bytes, server_bytes = round(hours * 3600 / WORD_SECONDS), list[int](), list[int]()
    with ExitStack() as running, socket.create_server(("127.0.0.1", 0)) as probe:
        port, folder = probe.getsockname()[1], Path(running.enter_context(TemporaryDirectory()))
        probe.close()
        options = ["--recognizer", "tiny", "--database", f"sqlite:///{folder}/talks.sqlite"]
        server = Server(model, 1, options, module=_CODED)
        running.callback(lambda: server.close())
        subtitles = folder / "talk.srt"
        arguments = f"{server.url} --from en --to en --channel hall --record --feed tcp://127.0.0.1:{port}"
        errors = running.enter_context((folder / "errors").open("w"))
        running.callback(_show_messages, folder / "errors")
        program = [sys.executable, "-m", "abreast", "stream"]
        command = psutil.Popen([*program, *arguments.split(), "-o", subtitles], stderr=errors)
        running.callback(lambda: command.kill() if command.poll() is None else None)
        sender = running.enter_context(closing(Sender(port)))

        def keep_on(until: Callable[[], bool]) -> None:
            """In real time, since a sender that fell silent would be one more break."""
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while not until():
                if time.monotonic() > deadline:
                    raise RuntimeError("the captions have stopped")
                sender.send(1, is_live=True)

        def behind() -> int:
            return sender.next - _last_word(subtitles)

        for count, fault in enumerate([*BREAKS, None]):
            if count == _SERVER_DIES_AFTER:
                sender.send(_MOST_AHEAD, is_live=False)
                server.close(kill=True)
                sender.send(_OUTAGE_WORDS, is_live=False)
                with ThreadPoolExecutor() as pool:
                    restart = pool.submit(Server, model, 1, options, server.port, module=_CODED)
                    keep_on(restart.done)
                server = restart.result()
            while (left := words * (count + 1) // (len(BREAKS) + 1) - sender.next) > 0:
                keep_on(lambda: behind() < _MOST_AHEAD)
                sender.send(min(left, _MOST_AHEAD), is_live=False)
            keep_on(lambda: behind() < 2 * SENTENCE_WORDS)
            command_bytes.append(command.memory_info().rss)
            server_bytes.append(server.resident_bytes)
            if fault:
                sender.suffer(fault)
        sender.close()
        time.sleep(2)  # Sound that the command has not read yet has not arrived.
        command.terminate()
        status, cues = command.wait(_PATIENCE_SECONDS), pysubs2.load(str(subtitles))
        with Client(server.url) as client:
            recorded = "".join(client.export_talk(talk["id"]) for talk in client.talks()).split()
    starts = [(cue.start / 1000, int(found[1])) for cue in cues if (found := re.match(r"w(\d+)", cue.text))]
    return Figures(
        [text_of(number) for number in sorted(sender.sent)],
        [word for cue in cues for word in cue.plaintext.split()],
        recorded,
        max(abs(start - number * WORD_SECONDS) for start, number in starts),
        command_bytes,
        server_bytes,
        status,
    )


def _show_messages(errors: Path) -> None:
    """Without the warning that each sentence of coded words gets, which is that it is not English."""
    sys.stderr.writelines(x for x in errors.read_text().splitlines(True) if "another language" not in x)


def _last_word(subtitles: Path) -> int:
    with suppress(FileNotFoundError), subtitles.open("rb") as file:
        file.seek(max(subtitles.stat().st_size - 300, 0))
        return max(map(int, re.findall(rb"w(\d+)", file.read())), default=0)
    return 0
