"""Recordings with their transcripts, and how a recognizer's words are scored against them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jiwer
import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from abreast_models.families.whisper import DEFAULT_RECOGNIZER
from abreast_models.families.whisper.features import SAMPLE_RATE
from abreast_models.storage import read_json


class Recording(NamedTuple):
    samples: NDArray[np.int16]
    text: str
    language: str = "en"

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


class Timed(NamedTuple):
    """A word with the space before it, and when it ended or was given out."""

    text: str
    time: float


def read_speakers(table: Path) -> list[Recording]:
    """Each line is a clip's path, a tab and its words. Clips named `SPEAKER-...` are joined by speaker."""
    clips = defaultdict(list)
    for line in table.read_text(encoding="utf-8").splitlines():
        file, text = line.split("\t")
        samples, rate = soundfile.read(table.parent / file, dtype="int16")
        clips[Path(file).name.split("-")[0]].append((soxr.resample(samples, rate, SAMPLE_RATE), text))
    return [
        Recording(np.concatenate([samples for samples, _ in each]), " ".join(text for _, text in each))
        for each in clips.values()
    ]


def read_folder(folder: Path) -> list[Recording]:
    """Each sound file is a recording whose words are not known."""
    files = sorted(each for each in folder.iterdir() if each.suffix in (".flac", ".ogg", ".wav"))
    sounds = (soundfile.read(file, dtype="int16") for file in files)
    return [Recording(soxr.resample(samples, rate, SAMPLE_RATE), "") for samples, rate in sounds]


def error_rate(recordings: Sequence[Recording], outputs: Sequence[Sequence[Timed]]) -> float:
    """WER in percent, after Whisper's own normalization."""
    from transformers.models.whisper.english_normalizer import BasicTextNormalizer, EnglishTextNormalizer

    spellings = read_json(Path(hf_hub_download(DEFAULT_RECOGNIZER, "normalizer.json")))
    is_english = recordings[0].language == "en"
    normalize = EnglishTextNormalizer(spellings) if is_english else BasicTextNormalizer()  # type: ignore[no-untyped-call]
    texts = [normalize("".join(word.text for word in words)) for words in outputs]
    return 100 * jiwer.wer([normalize(each.text) for each in recordings], texts)


def delays(ends: Sequence[Timed], given: Sequence[Timed]) -> list[float]:
    """For each word that the two transcripts share, how long after its end it was given out."""
    expected, found = [
        " ".join("".join(filter(str.isalnum, word.text)).lower() or "-" for word in words)
        for words in (ends, given)
    ]
    return [
        given[chunk.hyp_start_idx + place].time - ends[chunk.ref_start_idx + place].time
        for chunk in jiwer.process_words(expected, found).alignments[0]
        if chunk.type == "equal"
        for place in range(chunk.ref_end_idx - chunk.ref_start_idx)
    ]
