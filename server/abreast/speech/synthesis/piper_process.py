"""The child process that runs one voice. Piper is under the GPL, so nothing else imports it.

It is run by its path, and imports nothing of Abreast. Each line of JSON that it reads is a request. An answer
is a line of JSON, and then `size` bytes of 16-bit samples. It ends when its input does.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any, BinaryIO

import onnxruntime
from piper import PiperConfig, PiperVoice, SynthesisConfig

_FIXED_SHARE = 0.26
"""Of a clause's length, `length_scale` does not change this much, since each phoneme's is rounded up."""
_VOLUME = 0.8
_STEADY: dict[str, Any] = {"noise_scale": 0.3, "noise_w_scale": 0.1}
"""With less chance in it than by default, a short phrase is easier to understand."""
_TRIAL = "1 2 3 4 5 6 7 8."


def load(path: Path, threads: int) -> PiperVoice:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    config = PiperConfig.from_dict(json.loads(Path(f"{path}.json").read_bytes()))
    session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    return PiperVoice(session, config, download_dir=path.parent)


def say(voice: PiperVoice, text: str, speed: float) -> bytes:
    scale = voice.config.length_scale * (1 / speed - _FIXED_SHARE) / (1 - _FIXED_SHARE)
    chunks = voice.synthesize(text, SynthesisConfig(length_scale=scale, volume=_VOLUME, **_STEADY))
    return b"".join(chunk.audio_int16_bytes for chunk in chunks)


def answer(output: BinaryIO, sound: bytes = b"", **fields: object) -> None:
    output.write(json.dumps({"size": len(sound), **fields}).encode() + b"\n" + sound)
    output.flush()


def serve(output: BinaryIO, path: Path, threads: int) -> None:
    try:
        voice = load(path, threads)
        say(voice, _TRIAL[-2:], 1)  # The first run is slower than any other.
        began = time.process_time()
        seconds = len(say(voice, _TRIAL, 1)) / 2 / voice.config.sample_rate
        cost = max(time.process_time() - began, 1e-3) / seconds  # Some systems' clocks are coarse.
        answer(output, sample_rate=voice.config.sample_rate, cost=cost)
    except Exception as error:
        answer(output, error=f"{type(error).__name__}: {error}")
        return
    for line in sys.stdin.buffer:
        try:
            answer(output, say(voice, **json.loads(line)))
        except Exception as error:  # Its message may hold users' text.
            answer(output, error=type(error).__name__)


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # What a library prints must not be taken for an answer.
        serve(answers, Path(sys.argv[1]), int(sys.argv[2]))
