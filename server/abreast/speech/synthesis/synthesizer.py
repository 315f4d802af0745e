"""One loaded voice. It speaks a clause at a time, in a child process that is started again if it dies."""

import json
import logging
import subprocess
import sys
import threading
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

from abreast.errors import BusyError
from abreast.speech.synthesis.pronouncing import pronounceable

PATIENCE_SECONDS: float = 30
"""A process that takes longer to load, or to say a clause, is taken to hang."""
PAUSE_SECONDS = 10
"""After two deaths in a row, since each start takes a second of a core."""
_PROGRAM = Path(__file__).with_name("piper_process.py")

logger = logging.getLogger(__name__)


class VoiceError(BusyError):
    def __init__(self, message: str) -> None:
        super().__init__("model_unavailable", message, PAUSE_SECONDS)


class Synthesizer:
    def __init__(self, name: str, language: str, path: Path, threads: int) -> None:
        """It blocks while the voice loads."""
        self.name, self.language = name, language
        # -P, or a file beside the program could stand in for a library.
        self._command = [sys.executable, "-P", str(_PROGRAM), str(path), str(threads)]
        self._turns = ThreadPoolExecutor(1, "abreast-voice")
        self._paused_until = 0.0
        self._start()

    def say(self, text: str, speed: float = 1) -> Future[bytes]:
        """Little-endian 16-bit mono samples, or `VoiceError`."""
        try:
            return self._turns.submit(self._say, text, speed)
        except RuntimeError:
            raise VoiceError("the engine is closed") from None

    def close(self) -> None:
        self._paused_until = float("inf")
        self._turns.shutdown(wait=False)
        self.process.kill()
        self.process.wait()

    def _say(self, text: str, speed: float) -> bytes:
        if not (words := pronounceable(text, self.language)):
            return b""
        request = json.dumps({"text": words, "speed": speed}).encode() + b"\n"
        for is_retry in (False, True):
            if monotonic() < self._paused_until:
                break
            try:
                if not self._stop.alive:
                    self._start()
                header, sound = self._ask(request)
            except VoiceError:
                self._stop()
                if is_retry:
                    self._paused_until = max(self._paused_until, monotonic() + PAUSE_SECONDS)
                continue
            if "error" not in header:
                return sound
            logger.warning("The voice %s could not say a clause: %s", self.name, header["error"])
            break
        raise VoiceError(f"the voice {self.name} has failed")

    def _start(self) -> None:
        pipe = subprocess.PIPE
        try:  # Piper's warnings quote the text. And Ctrl-C is for the server, which may still have to speak.
            self.process = subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
            )
        except OSError as error:
            raise VoiceError(f"the voice {self.name} could not be started: {error.strerror}") from None
        self._stop = weakref.finalize(self, _end, self.process)
        header, _ = self._ask(b"")
        if "error" in header:
            logger.warning("The voice %s could not be loaded: %s", self.name, header["error"])
            raise VoiceError(f"the voice {self.name} could not be loaded: the log says why")
        self.sample_rate: int = header["sample_rate"]
        self.cost: float = header["cost"]
        """CPU seconds for a second of sound."""

    def _ask(self, request: bytes) -> tuple[dict[str, Any], bytes]:
        process: Any = self.process
        watchdog = threading.Timer(PATIENCE_SECONDS, process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            with suppress(OSError, ValueError):
                process.stdin.write(request)
                process.stdin.flush()
                header = json.loads(process.stdout.readline())
                if len(sound := process.stdout.read(header["size"])) == header["size"]:
                    return header, sound
        finally:
            watchdog.cancel()
        self._stop()
        logger.warning("The process of the voice %s ended with status %s", self.name, process.returncode)
        raise VoiceError(f"the voice {self.name} has failed")


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()
