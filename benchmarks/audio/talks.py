"""Quality and lag in seconds of whole talks, from sound to translation. OmniSTEval does the scoring."""

import csv
import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from abreast import Correction, LocalStream, Translator
from abreast.evaluation.scoring import bleu_for
from abreast.text.words import is_unspaced
from abreast_models import DEFAULT_MODEL
from abreast_models.families.whisper.features import SAMPLE_RATE
from benchmarks.audio.quality import FRAME, Clip, Result, Talk, read_talks, speak
from benchmarks.audio.timing import Timeline, corrected_texts, written_words

_QUIET = 100
"""A sample below this, about -50 dB, is no part of a sentence."""
_COLUMNS = ("Run", "BLEU", "chrF", "LongYAAL, s", "LongLAAL, s")


def main(
    table: Annotated[Path, typer.Argument(help="The `clips.tsv` that `benchmarks.audio.synthesize` writes.")],
    out: Annotated[Path, typer.Argument(help="A folder for OmniSTEval's input and its reports.")],
    to: str = "de",
    talks: Annotated[int | None, typer.Option(min=1, help="How many to play. By default, all.")] = None,
    k: Annotated[str, typer.Option(help="A number, or `full`.")] = "5",
    policy: str = "wait-k",
    model: str = DEFAULT_MODEL,
    recognizer: str = "base",
    second_look: Annotated[bool, typer.Option(help="Also score the text after its corrections.")] = False,
    real_time: Annotated[
        bool, typer.Option(help="Also play the talks at their own pace. That needs a quiet machine.")
    ] = False,
    threads: int | None = None,
) -> None:
    """In simulated time, the sound stands still while the engine computes. Prints a Markdown table."""
    chosen = list(islice(read_talks(table, ["en"], to), talks))
    if not chosen:
        raise SystemExit(f"{table} has no English clips")
    # An idle flush goes by the wall clock. A speaker's pause still ends a segment.
    options: dict[str, Any] = {"source": "en", "k": k, "policy": policy, "audio": "pcm16", "idle_flush_ms": 0}
    options |= {"second_look": True} if second_look else {}
    plays = [("simulated time", speak, "delays"), *[("real time", speak_in_real_time, "elapsed")] * real_time]
    seconds = sum(len(clip.samples) for talk in chosen for clip in talk.clips) / SAMPLE_RATE
    print(f"{model} at k={k} ({policy}), with the recognizer {recognizer}")
    print(f"Talks: {len(chosen)}, with {sum(len(each.clips) for each in chosen)} lines in {seconds:.0f} s\n")
    print(f"| {' | '.join(_COLUMNS)} |\n{'| --- ' * len(_COLUMNS)}|")
    with Translator(model, recognizer=recognizer, threads=threads) as translator:
        for name, play, time_key in plays:
            results = []
            for talk in chosen:
                with translator.stream(to, **options) as stream:
                    results.append(play(stream, talk.clips))
            live = [as_committed(each.timeline, time_key, is_unspaced(to)) for each in results]
            print(f"| {name} | {score(chosen, live, to, out / name.replace(' ', '-'))} |", flush=True)
            if second_look and play is speak:
                corrected = [as_corrected(each.timeline, is_unspaced(to)) for each in results]
                count = sum(isinstance(event, Correction) for each in results for _, event in each.timeline)
                label = f"after {count} corrections in {sum(len(each.segments) for each in results)} segments"
                print(f"| {label} | {score(chosen, corrected, to, out / 'corrected')} |", flush=True)


def speak_in_real_time(stream: LocalStream, clips: Sequence[Clip]) -> Result:
    sound, started = np.concatenate([clip.samples for clip in clips]), time.perf_counter()

    def send() -> None:
        for start in range(0, len(sound), FRAME):  # A frame is sent once all of it has been said.
            time.sleep(max(0, started + (start + FRAME) / SAMPLE_RATE - time.perf_counter()))
            stream.send_audio(sound[start : start + FRAME].tobytes())
        stream.end()

    threading.Thread(target=send, daemon=True).start()
    return Result([(time.perf_counter() - started, event) for event in stream], [])


def as_committed(timeline: Timeline, time_key: str, by_character: bool) -> dict[str, object]:
    """In SimulEval's format, which has a time in milliseconds for each word."""
    words = list(written_words(timeline, by_character))
    text = ("" if by_character else " ").join(word for word, _ in words)
    return {"prediction": text, time_key: [round(1000 * at) for _, at in words]}


def as_corrected(timeline: Timeline, by_character: bool) -> dict[str, object]:
    """It has no times, since a correction runs behind live work and comes when there is room for it."""
    return {"prediction": ("" if by_character else " ").join(" ".join(corrected_texts(timeline)).split())}


def sentence_times(talk: Talk) -> Iterator[tuple[float, float]]:
    """Each clip's start and duration in seconds, without the silence at its ends, which would hide lag."""
    start = 0
    for clip in talk.clips:
        loud = np.flatnonzero(np.abs(clip.samples.astype(int)) >= _QUIET).tolist() or [0]
        yield (start + loud[0]) / SAMPLE_RATE, (loud[-1] + 1 - loud[0]) / SAMPLE_RATE
        start += len(clip.samples)


def score(talks: Sequence[Talk], outputs: Sequence[dict[str, object]], language: str, folder: Path) -> str:
    """The cells of a row. `folder` gets the full report, and each line's translation beside its reference."""
    sentences = [
        {"wav": f"talk{number}.wav", "offset": start, "duration": duration}
        for number, talk in enumerate(talks)
        for start, duration in sentence_times(talk)
    ]
    logged = (json.dumps({"source": f"talk{number}.wav", **each}) for number, each in enumerate(outputs))
    references = (clip.reference for talk in talks for clip in talk.clips)
    inputs = {
        "--speech_segmentation": ("sentences.json", [json.dumps(sentences)]),
        "--ref_sentences_file": ("references.txt", references),
        "--hypothesis_file": ("outputs.jsonl", logged),
    }
    folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "omnisteval.cli", "longform", "--output_folder", str(folder)]
    for flag, (name, lines) in inputs.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        command += [flag, str(folder / name)]
    command += ["--bleu_tokenizer", bleu_for(language).tokenizer_signature]
    command += ["--char_level"] if is_unspaced(language) else ["--word_level", "--lang", language]
    if (ran := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        raise SystemExit(f"OmniSTEval failed. It needs the `bench` extra, and Perl.\n{ran.stderr}")
    _, *rows = csv.reader((folder / "scores.tsv").read_text().splitlines(), csv.excel_tab)
    scores = {name.removesuffix(" (CU)").removesuffix(" (CA)"): float(value) for name, value in rows}
    lags = [f"{scores[name] / 1000:.2f}" if name in scores else "" for name in ("LongYAAL", "LongLAAL")]
    return " | ".join([f"{scores['BLEU']:.2f}", f"{scores['chrF']:.2f}", *lags])


if __name__ == "__main__":
    typer.run(main)
