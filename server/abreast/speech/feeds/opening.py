"""Opens one connection to a feed: with PyAV, or through the `ffmpeg` program where PyAV's FFmpeg cannot."""

import logging
import shutil
import socket
import struct
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile
from typing import IO

import av
import certifi
from av.container import InputContainer

from abreast.errors import InputError
from abreast.speech.feeds.source import FeedSource

DEVICES = ("alsa", "pulse", "jack", "oss", "sndio", "avfoundation", "dshow")
"""PyAV's wheel lacks most of these, and its ALSA looks for its configuration where it was built."""
_RELAYED_SCHEMES = ("srt://", "rist://", "udp://", "rtp://")
"""The wheel lacks the first two. On the others a new sender may bring new tracks, and PyAV would hang."""
_PROBING = {"analyzeduration": "1000000"}
"""In microseconds. FFmpeg would wait for up to 90 seconds for a track that may never come."""
_REGROUPING = ["-af", "asetnsamples=1024"]
"""A sound card may give a few samples at a time, and each packet costs us as much as a long one."""
_ONE_SECOND = struct.pack("ll", 1, 0)
_RISING_STAMPS = "if(N,PREV_OUTPTS+if(gt(PTS,PREV_INPTS),PTS-PREV_INPTS,3600/TB),0)"
"""No container takes a step back in time, so one becomes a leap that is just as hard to believe."""
_RELAY_OUTPUT = f"-map 0:a -c:a pcm_f32le -bsf:a setts='{_RISING_STAMPS}' -flush_packets 1 -f nut -".split()

# FFmpeg's messages quote addresses whole.
logging.getLogger("libav").propagate = False
logging.getLogger("libav").addHandler(logging.NullHandler())


class FeedOpener:
    def __init__(self, source: FeedSource) -> None:
        self._source = source
        self._is_relayed = source.format in DEVICES or source.address.lower().startswith(_RELAYED_SCHEMES)
        self._relay: subprocess.Popen[bytes] | None = None
        if self._is_relayed and not shutil.which("ffmpeg"):
            problem = "SRT, RIST, UDP, RTP and sound devices need the ffmpeg program, which is not installed"
            raise InputError("invalid_option", problem)
        if source.format and not self._is_relayed and source.format not in av.formats_available:
            raise InputError("invalid_option", f"--feed-format: FFmpeg has no format {source.format!r}")

    @contextmanager
    def open(self) -> Iterator[InputContainer]:
        """Opening and reading raise `FFmpegError` or `OSError` if the feed is not there, or stalls."""
        with self._relayed() if self._is_relayed else self._direct() as container:
            yield container

    def close(self) -> None:
        """Any thread may call it."""
        if relay := self._relay:
            relay.kill()
            relay.wait()

    def _direct(self) -> InputContainer:
        source, patience = self._source, self._source.stall_seconds
        options = _PROBING | {
            "rw_timeout": str(round(patience * 1e6)),
            "tls_verify": "1",
            "ca_file": certifi.where(),
            "merge_pmt_versions": "1",  # An encoder that restarts may number its tracks anew.
        }
        try:
            return av.open(
                "pipe:0" if source.is_standard_input else source.address,
                "r",
                format=source.format,
                container_options=options | source.options,
                metadata_errors="ignore",
                timeout=None
                if source.is_standard_input
                else (None if source.listens else patience, patience),
            )
        except av.error.ProtocolNotFoundError:
            raise InputError(
                "invalid_option", f"FFmpeg does not know the protocol of {source.name}"
            ) from None

    @contextmanager
    def _relayed(self) -> Iterator[InputContainer]:
        source = self._source
        command = ["ffmpeg", "-nostdin", "-loglevel", "error", "-copyts"]
        for name, value in (
            _PROBING | source.options | ({"f": source.format} if source.format else {})
        ).items():
            command += [f"-{name}", value]
        with ExitStack() as held:
            near, far = map(held.enter_context, socket.socketpair())  # Unlike a pipe, it can time out.
            errors = held.enter_context(TemporaryFile(buffering=0))
            # In a session of its own, Ctrl-C does not reach it before we have stopped.
            self._relay = subprocess.Popen(
                [*command, "-i", source.address, *_REGROUPING * (source.format in DEVICES), *_RELAY_OUTPUT],
                stdout=far.fileno(),
                stderr=errors,
                start_new_session=True,
            )
            held.callback(self.close)
            far.close()
            near.settimeout(None if source.listens else source.stall_seconds)
            if not near.recv(1, socket.MSG_PEEK):
                raise ConnectionError(0, _last_words(errors))
            near.settimeout(None)
            near.setsockopt(
                socket.SOL_SOCKET, socket.SO_RCVTIMEO, _ONE_SECOND
            )  # FFmpeg then checks the time.
            yield held.enter_context(
                av.open(
                    f"pipe:{near.fileno()}",
                    "r",
                    "nut",
                    metadata_errors="ignore",
                    timeout=source.stall_seconds,
                )
            )


def _last_words(errors: IO[bytes]) -> str:
    """FFmpeg's last line is the address, a colon and the cause. Only a cause in plain words is passed on."""
    errors.seek(0)
    line = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
    cause = line.rpartition(": ")[2]
    is_plain = all(word.isalpha() for word in cause.replace("/", " ").rstrip(".").split(" "))
    return cause if is_plain else "ffmpeg could not open it"
