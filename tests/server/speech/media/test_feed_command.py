"""`abreast stream` left alone: with a feed, through failures, and stopped by a signal."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pysubs2
import pytest

from abreast.cli import app, feeding
from abreast.cli.growing import open_growing
from abreast.cli.stopping import Stop
from abreast_client import AbreastError, Client
from benchmarks.feed.coded import CodedListener, sound_of, text_of
from tests.support.cable import Cable
from tests.support.feeds import HOST, connect, free_port
from tests.support.recordings import FIRST, RATE, SECOND, encoded, silence, spoken
from tests.support.running import ABREAST, PATIENCE, eventually, metric, serving_here
from tests.support.speech import bare

CAPTIONS = ["--from", "en", "--to", "en"]
RAW = ["--feed-format", "s16le", "--feed-option", f"sample_rate={RATE}"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _coded(monkeypatch):
    """Whisper's words would depend on the length of a gap, and so on timing."""
    monkeypatch.setattr("abreast.speech.live.input.Listener", CodedListener)


def numbered(end, start=0):
    return bare(" ".join(map(text_of, range(start, end))))


def said(text):
    return np.concatenate([silence(1), spoken(text), silence(3)]).tobytes()


def cues(name="out.srt"):
    text = ""
    with suppress(FileNotFoundError):
        text = Path(name).read_text()
    return list(pysubs2.SSAFile.from_string(text)) if "-->" in text else []


def words(name="out.srt"):
    return bare(" ".join(cue.plaintext for cue in cues(name)))


@contextmanager
def command(*arguments, **settings):
    with (
        Path("log").open("w") as log,
        subprocess.Popen([*ABREAST, "stream", *arguments], stderr=log, **settings) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def in_a_thread(monkeypatch, *arguments):
    """The command, which is asked to finish at the end."""
    finishes = []
    monkeypatch.setattr(Stop, "finish_with", lambda _, finish: finishes.append(finish))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(app, ["stream", *arguments], standalone_mode=False)
        try:
            yield
        finally:
            eventually(lambda: finishes)[0]()
        running.result(PATIENCE)


@pytest.mark.usefixtures("_coded")
def test_a_feed_outlasts_its_server_and_keeps_everything_at_sigterm(listener):
    port, log = free_port(), Path("log").read_text
    with Cable("http://127.0.0.1:0") as cable:
        feed = ["--feed", f"tcp://{HOST}:{port}?listen=1", *RAW, "--channel", "hall", "-o", "out.srt"]
        with command(cable.url.replace("//", "//me:s3cret@"), *CAPTIONS, *feed) as process:
            with connect(port) as sender:
                sender.sendall(sound_of(range(10)))
            eventually(lambda: "Waiting for the server" in log())
            with serving_here(listener.engine) as server:
                cable.upstream = server.url
                eventually(lambda: words() == numbered(10))
                cable.upstream = "http://127.0.0.1:0"
            eventually(lambda: log().count("Waiting for the server") > 1)
            with connect(port) as sender:
                sender.sendall(sound_of(range(10, 17)))  # Its sentence is left open.
            eventually(lambda: log().count("it has ended") == 2)
            with serving_here(listener.engine) as server:
                cable.upstream = server.url
                eventually(lambda: log().count("The server is there") >= 2)
                process.terminate()
                assert process.wait(PATIENCE) == 0
    assert words() == numbered(17)
    assert cues()[0].start == 0
    assert "s3cret" not in log()
    assert "Traceback" not in log()


def test_a_restart_goes_on_in_the_file_and_a_later_talk_gets_a_new_one(url):
    def caption(text):
        Path("in.raw").write_bytes(said(text))
        app(["stream", url, *CAPTIONS, "--feed", "in.raw", *RAW, "-o", "out.vtt"], standalone_mode=False)

    caption(FIRST)
    before, began = Path("out.vtt").read_text(), time.time()
    os.utime("out.vtt", (began - 60,) * 2)
    caption(SECOND)
    first, second = cues("out.vtt")
    assert Path("out.vtt").read_text().removeprefix(before).startswith("2\n")
    assert 60.5 < (second.start - first.end) / 1000 < 61.5 + time.time() - began

    both = Path("out.vtt").read_text()
    os.utime("out.vtt", (began - 3600,) * 2)
    caption(FIRST)
    assert Path("out.vtt").read_text() == before
    assert [path.read_text() for path in Path().glob("out.*.vtt")] == [both]


@pytest.mark.usefixtures("_coded")
def test_a_long_gap_ends_the_talk_and_the_next_has_its_own_file(listener, tmp_path, monkeypatch):
    monkeypatch.setattr(feeding, "TALK_GAP_SECONDS", 1)
    port = free_port()
    feed = ["--feed", f"tcp://{HOST}:{port}?listen=1", *RAW, "--record", "-o", "out.srt"]
    with (
        serving_here(listener.engine, database=f"sqlite:///{tmp_path}/talks.sqlite") as server,
        Client(server.url) as client,
        in_a_thread(monkeypatch, server.url, *CAPTIONS, *feed),
    ):
        for start in (0, 10):
            with connect(port) as sender:
                sender.sendall(sound_of(range(start, start + 10)))
            eventually(lambda last=f"w{start + 9}": last in words())
            eventually(lambda: not metric(server.url, "abreast_open_streams"))
        assert [talk["segments"] for talk in client.talks() if talk["segments"]] == [1, 1]
    assert words() == numbered(20, 10)
    assert cues()[0].start == 0
    assert list(map(words, Path().glob("out.*.srt"))) == [numbered(10)]


@pytest.mark.usefixtures("_coded")
def test_a_stream_that_cannot_resume_is_followed_by_another(listener, tmp_path, monkeypatch):
    """Somebody else has used the channel on the new server."""
    port = free_port()
    feed = ["--feed", f"tcp://{HOST}:{port}?listen=1", *RAW, "--channel", "hall", "--record", "-o", "out.srt"]
    serving = partial(serving_here, listener.engine, database=f"sqlite:///{tmp_path}/talks.sqlite")
    with serving() as old, serving() as new, Cable(old.url) as cable:
        with Client(new.url) as client, client.stream("de", channel="hall") as other:
            other.end()
            list(other)
        with in_a_thread(monkeypatch, cable.url, *CAPTIONS, *feed):
            with connect(port) as sender:
                sender.sendall(sound_of(range(10)))
            eventually(lambda: words() == numbered(10))
            cable.upstream = new.url
            cable.cut()
            with connect(port) as sender:
                sender.sendall(sound_of(range(10, 20)))
            eventually(lambda: "w19" in words())
        with Client(new.url) as client:
            (talk,) = client.talks()
            assert [word for word in bare(client.export_talk(talk["id"])) if word[1:].isdigit()] == numbered(
                20
            )
    assert words() == numbered(20)
    assert cues()[-1].start >= 4000


def test_a_wrong_option_is_not_waited_out(url):
    with pytest.raises(AbreastError, match="xx"):
        app(["stream", url, "--to", "xx", "--feed", f"tcp://{HOST}:{free_port()}"], standalone_mode=False)


@pytest.mark.usefixtures("_coded")
def test_ctrl_c_keeps_a_recordings_subtitles_so_far_and_the_old_file(url):
    Path("out.srt").write_text("old")
    Path("long.flac").write_bytes(
        encoded(np.frombuffer(sound_of(range(7, 10)) + bytes(1200 * RATE), "<i2"), "flac", "flac", rate=RATE)
    )
    with command(url, *CAPTIONS, "long.flac", "--live", "-o", "out.srt") as process:
        eventually(lambda: list(Path().glob("out.*.srt")) and words() == numbered(10, 7))
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) != 0
    assert words() == numbered(10, 7)
    assert [path.read_text() for path in Path().glob("out.*.srt")] == ["old"]


@pytest.mark.parametrize(
    ("written", "fails", "left"),
    [("new", False, ["new"]), ("new", True, ["new", "old"]), ("", True, ["old"])],
)
def test_only_a_complete_file_replaces_an_old_one(written, fails, left):
    (path := Path("out.txt")).write_text("old")
    path.chmod(0o600)
    with suppress(OSError), open_growing(path) as out:
        out.write(written)
        if fails:
            raise OSError
    assert path.read_text() == left[0]
    assert sorted((x.read_text(), x.stat().st_mode & 0o777) for x in Path().iterdir()) == [
        (x, 0o600) for x in left
    ]
