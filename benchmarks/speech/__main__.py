"""Speech recognition beside faster-whisper: errors, CPU time and lag, on one thread."""

import json
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from abreast import Translator
from abreast.speech.recognition import Recognizer, SpeechOptions
from abreast.speech.recognition.options import LIVE, RECORDING, Pace
from abreast.speech.recognition.utterance import Utterance
from benchmarks.speech.live import AgreeingUtterance, LiveAbreast
from benchmarks.speech.noises import noises
from benchmarks.speech.peer import LivePeer, load_peer
from benchmarks.speech.recordings import Recording, Timed, delays, error_rate, read_folder, read_speakers
from benchmarks.speech.runs import Run, System, label, run_live, run_offline
from benchmarks.speech.translation import translation_lags

_CHUNK_SECONDS = 0.04
_TIMEKEEPER = "peer-offline"
"""Its word times are the ends that every lag is measured from."""
_DEFAULT = ["live", "recording", "peer-live"]


def main(
    table: Annotated[
        Path,
        typer.Argument(
            exists=True,
            help="Lines of a clip's path, a tab and its words; or a folder of recordings.",
        ),
    ],
    system: Annotated[
        list[str] | None,
        typer.Option(help="live, recording and peer-live; or agreement, behind and peer-live-beam."),
    ] = None,
    model: str = "base",
    language: str = "en",
    reference: Annotated[
        str, typer.Option(help="The model whose offline words a folder is scored against.")
    ] = "openai/whisper-large-v3-turbo",
    to: Annotated[str | None, typer.Option(help="Also time the translation into this language.")] = None,
    k: int = 5,
    policy: str = "wait-k",
    keep: Annotated[
        Path | None, typer.Option(help="Save each run in this folder, and reuse those that are there.")
    ] = None,
    noise: Annotated[bool, typer.Option(help="Also play ten minutes without speech.")] = True,
) -> None:
    """Print a Markdown table. The systems take turns, one speaker at a time."""
    found = read_folder(table) if table.is_dir() else read_speakers(table)
    recordings, recognizer = [each._replace(language=language) for each in found], Recognizer.load(model)

    def ours(pace: Pace, utterance: type[Utterance] = Utterance) -> System:
        options = SpeechOptions(language=language, pace=pace)
        return lambda recording: run_live(
            LiveAbreast(recognizer, options, utterance), recording, _CHUNK_SECONDS
        )

    with TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        peer = cache(lambda name=model: load_peer(name, folder / f"{Path(name).name}.converted"))
        systems: dict[str, System] = {
            "live": ours(LIVE),
            "agreement": ours(LIVE, AgreeingUtterance),
            "behind": ours(LIVE._replace(step=3 * LIVE.step)),
            "recording": ours(RECORDING),
            "peer-live": lambda recording: run_live(LivePeer(peer(), 1, language), recording, 1),
            "peer-live-beam": lambda recording: run_live(LivePeer(peer(), 5, language), recording, 1),
            _TIMEKEEPER: lambda recording: run_offline(peer(), recording, beam_size=5),
        }
        if unknown := set(system or ()) - set(systems):
            raise typer.BadParameter(f"there is no system {unknown.pop()!r}")
        runs: dict[str, list[Run]] = {name: [] for name in [*(system or _DEFAULT), _TIMEKEEPER]}
        for number, recording in enumerate(recordings):
            if not recording.text:
                file = folder / f"{Path(reference).name}.label.{number}.json"
                labelled = _kept(file, lambda each: label(peer(reference), each), recording)
                recordings[number] = recording._replace(text="".join(word.text for word in labelled.words))
            for name, done in runs.items():
                print(f"speaker {number + 1} of {len(recordings)}: {name}", file=sys.stderr)
                file = folder / f"{Path(model).name}.{name}.{number}.json"
                done.append(_kept(file, systems[name], recording))
    _print_table(recordings, runs)
    if to:
        with Translator(recognizer=model, threads=1) as translator:
            lags = [
                x for each in recordings for x in translation_lags(translator, each, to, k=k, policy=policy)
            ]
        print(f"\nMedian from a word's end to its translation, {policy} at k={k}: {np.median(lags):.2f} s")
    if noise:
        _print_noises(systems["live"])


def _kept(file: Path, system: System, recording: Recording) -> Run:
    if not file.exists():
        file.write_text(json.dumps(system(recording)), encoding="utf-8")
    words, cpu_seconds = json.loads(file.read_text(encoding="utf-8"))
    return Run([Timed(*word) for word in words], cpu_seconds)


def _print_table(recordings: list[Recording], runs: dict[str, list[Run]]) -> None:
    print("| System | WER | CPU seconds a second | Median lag | 90th percentile |\n" + "| --- " * 5 + "|")
    for name, own in runs.items():
        errors = error_rate(recordings, [run.words for run in own])
        cpu = sum(run.cpu_seconds for run in own) / sum(recording.seconds for recording in recordings)
        pairs = zip(runs[_TIMEKEEPER], own, strict=True)
        lags = np.percentile([lag for ends, run in pairs for lag in delays(ends.words, run.words)], [50, 90])
        cells = ["", ""] if name in (_TIMEKEEPER, "recording") else [f"{lag:.2f} s" for lag in lags]
        print(f"| {name} | {errors:.1f} | {cpu:.3f} | {' | '.join(cells)} |", flush=True)


def _print_noises(system: System) -> None:
    print("\n| Sound | Words | CPU seconds a second |\n| --- | --- | --- |")
    for name, samples in noises().items():
        run = system(recording := Recording(samples, ""))
        print(f"| {name} | {len(run.words)} | {run.cpu_seconds / recording.seconds:.3f} |")


if __name__ == "__main__":
    typer.run(main)
