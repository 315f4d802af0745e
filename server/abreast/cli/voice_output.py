"""Plays the voice of `abreast stream`, or writes it to a file or a pipe."""

import struct
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from threading import Condition
from typing import Any, BinaryIO

import numpy as np
import soxr
import typer

from abreast.cli.growing import open_growing
from abreast.errors import InputError
from abreast_client import Event, Unspoken, Voice

RATE = 24_000
"""Voices have different rates, and a file or a device has one."""
_UNKNOWN_SIZE = 0xFFFF_FFFF
_BUFFER_MS = 50
_SILENT_BUFFERS = 4
"""The device has played all that it was given, once it has asked for so many more."""


@contextmanager
def voice_output(path: Path | None, others: Iterable[Path | None]) -> Iterator[Callable[[Event], None]]:
    """Yields what takes the stream's events, and never waits. With no `path`, the sound is played.

    `others` are the command's other files.
    """
    told = set[str]()

    def take(event: Event) -> None:
        if isinstance(event, Voice) and event.audio:
            write(soxr.resample(np.frombuffer(event.audio, "<i2"), event.sample_rate, RATE).tobytes())
        elif isinstance(event, Unspoken) and (event.reason == "behind" or event.message not in told):
            told.add(event.message)
            typer.echo(f"Warning: {event.text.strip()!r} is not spoken: {event.message}", err=True)

    with ExitStack() as held:
        if path is None:
            write = held.enter_context(_loudspeaker())
        elif str(path) == "-":
            write = held.enter_context(_wav(sys.stdout.buffer, is_file=False))
            held.enter_context(redirect_stdout(sys.stderr))
        else:
            if path.suffix.lower() != ".wav" and (path.is_file() or not path.exists()):
                raise InputError("invalid_option", "--voice-output needs a name that ends in .wav, or -")
            if any(each and each.resolve() == path.resolve() for each in others):
                raise InputError("invalid_option", f"the voice would replace {path}")
            out = held.enter_context(open_growing(path)).buffer
            write = held.enter_context(_wav(out, is_file=out.seekable()))
        yield take


@contextmanager
def _wav(out: BinaryIO, is_file: bool) -> Iterator[Callable[[bytes], None]]:
    """A reader that is slow, as a player is, holds up only a thread."""
    size, last = 0, Future[None]()
    last.set_result(None)

    def put(sound: bytes) -> None:
        out.write(sound)
        out.flush()

    def write(sound: bytes) -> None:
        nonlocal size, last
        if last.done():
            last.result()  # The reader may have gone.
        last = writer.submit(put, sound if size else _header(_UNKNOWN_SIZE) + sound)
        size += len(sound)

    with ThreadPoolExecutor(1) as writer:
        try:
            yield write
            last.result()
        finally:
            writer.shutdown(cancel_futures=not is_file)
            if is_file and size:
                out.seek(0)
                put(_header(size))
    if not size:
        put(_header(0))


def _header(size: int) -> bytes:
    """The `wave` module cannot write to a pipe without knowing the length."""
    shape = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16)
    whole, data = (min(each, _UNKNOWN_SIZE).to_bytes(4, "little") for each in (size + 36, size))
    return b"RIFF" + whole + b"WAVE" + shape + b"data" + data


@contextmanager
def _loudspeaker() -> Iterator[Callable[[bytes], None]]:
    waiting, changed, silent = bytearray(), Condition(), 0

    def buffers() -> Generator[bytes, int, None]:
        nonlocal silent
        frames = yield b""
        while True:
            with changed:
                sound = bytes(waiting[: 2 * frames])
                del waiting[: 2 * frames]
                silent = 0 if sound else silent + 1
                changed.notify()
            frames = yield sound.ljust(2 * frames, b"\0")

    def write(sound: bytes) -> None:
        with changed:
            waiting.extend(sound)

    remedy = "to write the sound instead, give --voice-output"
    try:
        import miniaudio
    except ImportError:
        raise InputError("invalid_option", f'playing needs pip install "abreast[voice]": {remedy}') from None
    try:
        device = miniaudio.PlaybackDevice(
            nchannels=1, sample_rate=RATE, buffersize_msec=_BUFFER_MS, backends=_real(miniaudio.Backend)
        )
        next(source := buffers())
        device.start(source)
    except miniaudio.MiniaudioError:
        raise InputError("invalid_option", f"there is no device to play sound on: {remedy}") from None
    with device:
        yield write
        with changed:
            while device.running and (waiting or silent < _SILENT_BUFFERS):
                changed.wait(1)


def _real(backends: Iterable[Any]) -> list[Any]:
    """miniaudio would fall back on one that plays nothing."""
    return [each for each in backends if each.name not in ("NULL", "CUSTOM")]
