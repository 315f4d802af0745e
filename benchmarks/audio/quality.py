"""BLEU and lag of speech that is recognized and translated, beside the same text typed."""

import csv
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from pathlib import Path
from statistics import median
from typing import Annotated, NamedTuple

import numpy as np
import soundfile
import soxr
import typer

from abreast import LocalStream, Segment, Translator
from abreast.evaluation.scoring import bleu_for
from abreast.pipeline.events import joined_text
from abreast.pipeline.lag import Lag
from abreast_models import DEFAULT_MODEL
from abreast_models.families.whisper.features import SAMPLE_RATE
from benchmarks.audio.timing import Timeline, heard_delays, translation_delays

FRAME = SAMPLE_RATE // 25


class Clip(NamedTuple):
    samples: np.ndarray
    text: str
    reference: str


class Talk(NamedTuple):
    """Clips that are played to one stream, and scored as one text."""

    language: str
    clips: list[Clip]


class Result(NamedTuple):
    timeline: Timeline
    word_ends: list[float]

    @property
    def segments(self) -> list[Segment]:
        return [event for _, event in self.timeline if isinstance(event, Segment)]


def main(
    table: Annotated[
        Path,
        typer.Argument(help="Tab-separated, with columns `file`, `language`, `talk`?, and each language."),
    ],
    source: Annotated[list[str], typer.Option("--from")] = ["en"],  # noqa: B006
    to: str = "de",
    k: Annotated[str, typer.Option(help="A number, or `full`.")] = "5",
    model: str = DEFAULT_MODEL,
    recognizer: str = "base",
) -> None:
    """Lag is in seconds of sound, so it leaves out the time to compute. Prints a Markdown table."""
    talks = list(read_talks(table, source, to))
    clips = [clip for talk in talks for clip in talk.clips]
    print(f"{len(clips)} clips, {sum(len(clip.samples) for clip in clips) / SAMPLE_RATE:.0f} s\n")
    print(
        "| Input | BLEU | LAAL, words | From a word's end to its translation, median s |\n"
        + "| --- " * 4
        + "|"
    )
    references = [" ".join(clip.reference for clip in talk.clips) for talk in talks]
    with Translator(model, recognizer=recognizer) as translator:
        for name, play, audio in (("typed", type_in, None), ("spoken", speak, "pcm16")):
            results = []
            for talk in talks:
                options = {"source": talk.language, "k": k, "audio": audio, "idle_flush_ms": 0}
                with translator.stream(to, **options) as stream:  # type: ignore[arg-type]
                    results.append(play(stream, talk.clips))
            bleu = bleu_for(to).corpus_score([joined_text(each.segments) for each in results], [references])
            laal = Lag.mean([segment.latency for each in results for segment in each.segments]).laal
            seconds = median(delay.seconds for each in results for delay in translation_delays(*each))
            print(f"| {name} | {bleu.score:.1f} | {laal:.1f} | {seconds:.1f} |", flush=True)


def read_talks(table: Path, languages: Sequence[str], target: str) -> Iterator[Talk]:
    with table.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file, dialect=Table) if row["language"] in languages]
    for (_, language), run in groupby(rows, lambda row: (row.get("talk", row["file"]), row["language"])):
        yield Talk(language, [Clip(_read(table.parent / x["file"]), x[language], x[target]) for x in run])


class Table(csv.excel_tab):
    quoting, quotechar = csv.QUOTE_NONE, None


def speak(stream: LocalStream, clips: Sequence[Clip]) -> Result:
    sound, timeline = np.concatenate([clip.samples for clip in clips]), list[tuple[float, object]]()
    for start in range(0, len(sound), FRAME):
        stream.send_audio(sound[start : start + FRAME].tobytes())
        timeline += [((start + FRAME) / SAMPLE_RATE, event) for event in stream.drain()]
    stream.end()
    timeline += [(len(sound) / SAMPLE_RATE, event) for event in stream]
    return Result(timeline, [delay.said_at for delay in heard_delays(timeline)])


def type_in(stream: LocalStream, clips: Sequence[Clip]) -> Result:
    """A clip's words are spread over its length, as if each were typed at the moment that it ends."""
    timeline, ends, start = list[tuple[float, object]](), list[float](), 0.0
    for clip in clips:
        words, seconds = clip.text.split(), len(clip.samples) / SAMPLE_RATE
        lengths = list(accumulate(map(len, words)))
        for word, length in zip(words, lengths, strict=True):
            ends.append(start + seconds * length / lengths[-1])
            stream.send_words([word])
            timeline += [(ends[-1], event) for event in stream.drain()]
        start += seconds
    stream.end()
    return Result(timeline + [(start, event) for event in stream], ends)


def _read(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="int16")
    return np.asarray(soxr.resample(samples, rate, SAMPLE_RATE))


if __name__ == "__main__":
    typer.run(main)
