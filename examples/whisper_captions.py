"""Live translation of a sound file: Whisper listens, and an Abreast server translates.

    pip install torch transformers soundfile soxr
    python examples/whisper_captions.py talk.wav --to de

Each second, Whisper transcribes the utterance so far, which goes out as a `partial`. The server commits the
words that stay the same. At a pause, Whisper's last word on the utterance goes out as final text.
"""

import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
import typer
from numpy.typing import NDArray
from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor

from abreast_client import Client, Delta, Error, Segment, Stream

Sound = NDArray[np.float32]

RATE = 16_000
TICK = RATE // 10
TICKS_PER_PARTIAL = 10
TICKS_IN_A_PAUSE = 4
MOST_TICKS = 250  # Whisper hears at most 30 seconds.


def utterances(sound: Sound) -> Iterator[tuple[Sound, bool]]:
    """The utterance so far, as a microphone would deliver it, and whether it is over."""
    ticks = [sound[start : start + TICK] for start in range(0, len(sound), TICK)]
    silence = 0.05 * max(tick.std() for tick in ticks)
    heard: list[Sound] = []
    quiet = 0
    for count, tick in enumerate(ticks, 1):
        quiet = quiet + 1 if tick.std() <= silence else 0
        if heard or not quiet:
            heard.append(tick)
            over = quiet >= TICKS_IN_A_PAUSE or len(heard) >= MOST_TICKS or count == len(ticks)
            if over or len(heard) % TICKS_PER_PARTIAL == 0:
                yield np.concatenate(heard), over
            heard = [] if over else heard


def load_whisper(name: str) -> Callable[[Sound], str]:
    processor, model = AutoProcessor.from_pretrained(name), AutoModelForSpeechSeq2Seq.from_pretrained(name)

    def transcribe(sound: Sound) -> str:
        features = processor(sound, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True)
        return str(
            processor.batch_decode(model.generate(**features, language="en"), skip_special_tokens=True)[0]
        )

    return transcribe


def show(stream: Stream) -> None:
    for event in stream:
        match event:
            case Delta(text=text):
                print(text, end="", flush=True)
            case Segment(source=source):
                print(f"    [{source}]")
            case Error(message=message):
                print(f"refused: {message}")


def main(
    file: Path, to: str = "de", url: str = "http://127.0.0.1:8000", whisper: str = "openai/whisper-base"
) -> None:
    channels, rate = soundfile.read(file, dtype="float32", always_2d=True)
    sound, transcribe = soxr.resample(channels.mean(axis=1), rate, RATE), load_whisper(whisper)
    # The recognizer finds the pauses, and may be slower than the speech, so the idle flush is off.
    with Client(url) as client, client.stream(to, k=3, stable_partials=2, idle_flush_ms=0) as stream:
        viewer = threading.Thread(target=show, args=(stream,), daemon=True)
        viewer.start()
        for utterance, is_over in utterances(sound):
            if is_over:
                stream.send_text(transcribe(utterance), final=True)
            else:
                stream.send_partial(
                    transcribe(utterance).rstrip(".?!…")
                )  # Whisper ends even half a sentence.
        stream.end()
        viewer.join()


if __name__ == "__main__":
    typer.run(main)
