"""Feeds from FFmpeg, nginx and Icecast. A sender plays one tone, by which its sound is known."""

import logging
import socket
import threading
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from abreast import InputError
from abreast.speech.feeds import buffer, source
from abreast.speech.feeds.buffer import Sound, SoundBuffer
from abreast.speech.feeds.reader import FeedReader
from abreast.speech.feeds.source import FeedSource, origin_of
from tests.support import needs
from tests.support.feeds import HOST, connect, ffmpeg, free_port, icecast, nginx_rtmp
from tests.support.recordings import RATE, encoded
from tests.support.running import PATIENCE, eventually


@contextmanager
def reading(address, kind=None, options=()):
    with closing(FeedReader(FeedSource.parse(str(address), kind, options, None))) as reader:
        reader.start()
        yield reader


def sounds(reader):
    """All, up to the feed's end."""
    sample = 0
    while sound := reader.buffer.after(sample, PATIENCE):
        yield sound
        sample = sound.end


def hear(heard, pitch):
    for sound in heard:
        if len(samples := np.frombuffer(sound.pcm, "<i2")) == RATE // 10 and (
            10 * np.abs(np.fft.rfft(samples)).argmax() == pitch
        ):
            return
    pytest.fail(f"the feed ended without {pitch} Hz")


def tone(pitch, rate, output):
    return ffmpeg(f"-re -f lavfi -i sine={pitch}:sample_rate={rate} -flush_packets 1 {output}")


@contextmanager
def web_server(folder, port):
    with ThreadingHTTPServer((HOST, port), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield
        finally:
            server.shutdown()


PROTOCOLS = {
    "rtmp": (nginx_rtmp, "rtmp://{at}/live/s3cret", "-c:a aac -f flv rtmp://{at}/live/s3cret"),
    "icecast": (
        icecast,
        "http://me:s3cret@{at}/live",
        "-c:a mp3 -content_type audio/mpeg -f mp3 icecast://source:pw@{at}/live",
    ),
    "hls": (web_server, "http://{at}/a.m3u8?key=s3cret", "-c:a aac -hls_time 1 -f hls {folder}/a.m3u8"),
    "srt": (
        None,
        "srt://{at}?passphrase=s3cret-s3cret",
        "-map 0:a -c:a aac -f fifo -fifo_format mpegts -attempt_recovery 1 -recover_any_error 1 "
        "srt://{at}?mode=listener&passphrase=s3cret-s3cret",
    ),
    "udp": (None, "udp://{at}", "-f mpegts udp://{at}?pkt_size=1316"),
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_feed_is_waited_for_and_goes_on_after_its_sender_restarts(protocol, tmp_path, monkeypatch, caplog):
    for name in ("_STALL_SECONDS", "_HLS_STALL_SECONDS"):
        monkeypatch.setattr(source, name, 5)
    caplog.set_level(logging.INFO)
    needs.program("ffmpeg")
    port = free_port(socket.SOCK_STREAM if PROTOCOLS[protocol][0] else socket.SOCK_DGRAM)
    server, *places = PROTOCOLS[protocol]
    address, output = (each.format(at=f"{HOST}:{port}", folder=tmp_path) for each in places)
    with reading(address) as reader:
        heard = sounds(reader)
        eventually(
            lambda: f"Waiting for the feed at {address.split(':')[0]}://{HOST}:{port}: " in caplog.text
        )
        for pitch, rate in ((440, 48_000), (880, 22_050)):
            with ExitStack() as sending:
                if server:
                    sending.enter_context(server(tmp_path, port))
                sending.enter_context(tone(pitch, rate, output))
                hear(heard, pitch)
    assert "s3cret" not in caplog.text


def test_a_sound_device_is_read_through_the_ffmpeg_program(tmp_path, monkeypatch):
    """ALSA's `file` plugin stands in for the card."""
    needs.program("ffmpeg")
    wave = np.sin(2 * np.pi * 440 * np.arange(5 * 48_000) / 48_000) * 9000
    (tmp_path / "card.raw").write_bytes(wave.astype("<i2").repeat(2).tobytes())
    (tmp_path / ".asoundrc").write_text(
        f'pcm.desk {{ type file slave.pcm null file "/dev/null" infile "{tmp_path}/card.raw" }}'
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    with reading("desk", "alsa") as reader:
        hear(sounds(reader), 440)


def test_raw_pcm_arrives_sample_for_sample_across_a_stall(monkeypatch, caplog):
    monkeypatch.setattr(source, "_STALL_SECONDS", 5)
    port, random = free_port(), np.random.default_rng(1)
    first, second = (random.integers(-9000, 9000, 2 * RATE).astype("<i2").tobytes() for _ in range(2))
    with reading(f"tcp://{HOST}:{port}?listen=1", "s16le", [f"sample_rate={RATE}"]) as reader:
        with connect(port) as stalled:
            stalled.sendall(first)
            assert stalled.recv(1) == b""  # The reader has given it up.
        with connect(port) as again:
            again.sendall(second)
        got = b""
        for sound in sounds(reader):
            if len(got := got + sound.pcm) >= len(first + second):
                break
    assert got == first + second
    assert "Waiting for the feed at tcp://" in caplog.text


def test_lost_and_damaged_packets_cost_only_their_own_sound(tmp_path):
    samples = (np.sin(2 * np.pi * 440 * np.arange(12 * RATE) / RATE) * 9000).astype("<i2")
    samples[10 * RATE :] //= 4
    whole = bytearray(encoded(samples, "mpegts", "aac"))
    second = len(whole) // 12 // 188 * 188
    whole[6 * second : 6 * second + 1500] = np.random.default_rng(1).bytes(1500)
    (tmp_path / "lossy.ts").write_bytes(whole[: 3 * second] + whole[4 * second :])
    with reading(tmp_path / "lossy.ts") as reader:
        got = list(sounds(reader))
    assert reader.failure is None
    assert 10 < sum(len(each.pcm) for each in got) / 2 / RATE < 11.2
    last_loud = max(each.end for each in got if np.frombuffer(each.pcm, "<i2").std() > 4000)
    assert last_loud / RATE == pytest.approx(10, abs=0.15)


def test_a_full_buffer_loses_its_oldest_sound_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(buffer, "MOST_HELD_SECONDS", 3)
    held = SoundBuffer()
    held.began = 1.0  # Long ago, so the feed is not ahead of real time.
    for second in range(10):
        held.add(Sound(second * RATE, bytes(2 * RATE)))
    assert held.after(0).start == 7 * RATE
    assert caplog.text.count("sound is being lost") == 1


def test_a_feed_that_is_ahead_of_real_time_waits_for_room(monkeypatch):
    monkeypatch.setattr(buffer, "MOST_HELD_SECONDS", 1)
    held, hours = SoundBuffer(), [Sound(hour * 3600 * RATE, bytes(2 * RATE)) for hour in range(5)]
    threading.Thread(target=lambda: [held.add(each) for each in hours], daemon=True).start()
    for each in hours:
        assert held.after(0, PATIENCE) == each
        held.release(each.end)


@pytest.mark.parametrize(
    ("address", "named"),
    [
        ("rtmp://studio:1935/live/KEY", "rtmp://studio:1935"),
        ("srt://[::1]:9000?passphrase=KEY", "srt://[::1]:9000"),
        ("http://me:KEY@radio/live", "http://radio"),
        ("http://me:12/KEY@radio/live", "http://…"),
        ("rtmp://studio/live/a@KEY", "rtmp://…"),
        ("rtmp://studio playpath=KEY", "rtmp://…"),
        ("studio/live/KEY", None),
    ],
)
def test_messages_name_no_more_than_the_host(address, named):
    assert origin_of(address) == named


@pytest.mark.parametrize(
    ("address", "kind", "options", "problem"),
    [
        ("-", "s16le", [], "does not say its rate"),
        ("-", "s16le", ["48000"], "takes NAME=VALUE"),
        ("-", "pcm16", [], "has no format 'pcm16'"),
        ("srt://127.0.0.1:9", None, [], "need the ffmpeg program"),
    ],
)
def test_a_mistake_is_explained(address, kind, options, problem, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=problem):
        FeedReader(FeedSource.parse(address, kind, options, None))


def test_an_unknown_protocol_is_not_waited_for():
    with reading("rtpm://127.0.0.1/live/KEY") as reader:
        assert list(sounds(reader)) == []
    assert str(reader.failure) == "FFmpeg does not know the protocol of the feed at rtpm://127.0.0.1"
