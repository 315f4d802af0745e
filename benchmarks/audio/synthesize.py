"""Speaks English talks with a Piper voice, for `quality` and `talks` beside it. It needs `piper-tts`."""

import csv
import hashlib
from importlib import import_module
from itertools import groupby, islice
from pathlib import Path
from typing import Annotated

import numpy as np
import soundfile
import typer
from huggingface_hub import hf_hub_download

from benchmarks.audio.quality import Table

_VOICES, _VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_BREATH_SECONDS = 0.4


def main(
    corpus: Annotated[Path, typer.Argument(help="The name before `.en`, `.docid` and the target's suffix.")],
    out: Path,
    to: str = "de",
    talks: Annotated[int | None, typer.Option(min=1, help="How many to speak. By default, all.")] = None,
    lines: Annotated[
        int | None, typer.Option(min=1, help="Only so many from the start of each talk.")
    ] = None,
) -> None:
    """Writes `clips.tsv`, and a clip for each line that does not have one yet."""
    piper = import_module("piper")
    hf_hub_download(_VOICES, f"{_VOICE}.json")
    voice = piper.PiperVoice.load(hf_hub_download(_VOICES, _VOICE))
    steady = piper.SynthesisConfig(noise_scale=0, noise_w_scale=0)  # Or each run would sound different.
    rate, columns = voice.config.sample_rate, [Path(f"{corpus}.{each}") for each in ("docid", "en", to)]
    rows = zip(*(each.read_text(encoding="utf-8").splitlines() for each in columns), strict=True)
    chosen = [
        row for _, talk in islice(groupby(rows, lambda row: row[0]), talks) for row in islice(talk, lines)
    ]
    breath = np.zeros(round(_BREATH_SECONDS * rate), np.int16)
    out.mkdir(parents=True, exist_ok=True)
    with (out / "clips.tsv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, Table)
        table.writerow(["file", "language", "talk", "en", to])
        for talk, text, reference in chosen:
            clip = out / f"{hashlib.sha256(f'{_VOICE} {text}'.encode()).hexdigest()[:16]}.flac"
            if not clip.exists():
                sentences = (chunk.audio_int16_array for chunk in voice.synthesize(text, steady))
                sound = np.concatenate([part for sentence in sentences for part in (sentence, breath)])
                soundfile.write(draft := out / "draft.flac", sound, rate)
                draft.replace(clip)  # An interrupted run must not leave half a clip.
            table.writerow([clip.name, "en", talk, text, reference])


if __name__ == "__main__":
    typer.run(main)
