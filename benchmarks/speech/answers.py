"""How often a spoken turn of one word is heard in its own language, in a conversation."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import numpy as np
import soundfile
import soxr
import typer
from numpy.typing import NDArray

from abreast import Translator
from abreast.pipeline.events import Heard
from abreast_models.families.whisper.features import SAMPLE_RATE

_SECONDS = (0.28, 0.9)
_PAUSE = np.zeros(round(1.5 * SAMPLE_RATE), np.int16)

Samples = NDArray[np.int16]


def main(
    folder: Annotated[Path, typer.Argument(exists=True, help="Recordings named like `x-de-1.ogg`.")],
    between: str = "en,de",
    model: str = "base",
) -> None:
    """Print a Markdown table. The words are cut out of the recordings, where the recognizer finds them."""
    print("| Spoken | Words | Heard in it | Heard in the other | Not heard |\n" + "| --- " * 5 + "|")
    with closing(Translator(recognizer=model, threads=1)) as translator:
        for language in between.split(","):
            clips = map(_read, sorted(folder.glob(f"*-{language}-*")))
            found = [
                _hear(translator, word, between=between)[:1]
                for clip in clips
                for word in _words(translator, clip, language)
            ]
            own, lost = sum(x.source_language == language for each in found for x in each), found.count([])
            print(f"| {language} | {len(found)} | {own} | {len(found) - own - lost} | {lost} |", flush=True)


def _read(file: Path) -> Samples:
    samples, rate = soundfile.read(file, dtype="int16")
    return np.asarray(soxr.resample(samples, rate, SAMPLE_RATE))


def _hear(translator: Translator, samples: Samples, **options: str) -> list[Heard]:
    with translator.stream(audio="pcm16", idle_flush_ms=0, k="full", **options) as stream:  # type: ignore[arg-type]
        stream.send_audio(np.concatenate([_PAUSE, samples, _PAUSE]).tobytes())
        stream.end()
        return [event for event in stream if isinstance(event, Heard)]


def _words(translator: Translator, clip: Samples, language: str) -> list[Samples]:
    heard = _hear(translator, clip, source=language, target=language, pace="recording")
    words = [x for each in heard for x in each.words if _SECONDS[0] < x.end - x.start < _SECONDS[1]]
    padded = np.concatenate([_PAUSE, clip])
    return [padded[round(word.start * SAMPLE_RATE) : round(word.end * SAMPLE_RATE)] for word in words]


if __name__ == "__main__":
    typer.run(main)
