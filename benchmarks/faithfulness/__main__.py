"""Translates the sentences through live streams, and prints what the judges find."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from abreast import Segment, Translator
from abreast.pipeline.events import joined_text
from abreast_models import DEFAULT_MODEL
from benchmarks.faithfulness.data import Language, Sentence, Split, read_sentences
from benchmarks.faithfulness.invention import (
    addresses_listener,
    invention_fault,
    is_informal,
    missing_concepts,
)
from benchmarks.faithfulness.reversal import LANGUAGES, read_claims
from benchmarks.faithfulness.values import value_fault

_STREAMS_AT_ONCE = 64
_COLUMNS = (
    "English or invented",
    "Values kept",
    "Misses a concept",
    "Informal",
    "Faults warned of",
    "Negation lost",
)


class Show(StrEnum):
    FAILURES = "failures"
    ALL = "all"


@dataclass(frozen=True)
class Run:
    translator: Translator
    language: Language
    k: int | Literal["full"]
    policy: str

    def translate(self, texts: Sequence[str]) -> Iterator[list[Segment]]:
        """Each text's segments. Each has its own stream, because only streams give warnings."""
        for start in range(0, len(texts), _STREAMS_AT_ONCE):
            streams = []
            for text in texts[start : start + _STREAMS_AT_ONCE]:
                stream = self.translator.stream(self.language, k=self.k, policy=self.policy, idle_flush_ms=0)
                stream.send_text(text, final=True)
                stream.end()
                streams.append(stream)
            for stream in streams:
                yield [event for event in stream if isinstance(event, Segment)]


@dataclass(frozen=True)
class Verdict:
    sentence: Sentence
    output: str
    fault: str | None
    missing: list[str]
    warnings: Sequence[str]


def main(
    model: Annotated[str, typer.Option(help="A hub name, a checkpoint or a bundle.")] = DEFAULT_MODEL,
    to: list[Language] = list(Language),  # noqa: B006
    split: Annotated[Split, typer.Option(help="Tune on dev, and only report test.")] = Split.TEST,
    k: Annotated[int, typer.Option(min=1, help="The lag that is run beside whole sentences.")] = 3,
    policy: Annotated[str, typer.Option(help="The policy at that lag.")] = "wait-k",
    threads: int | None = None,
    show: Annotated[Show | None, typer.Option(help="Print these outputs before the table.")] = None,
    warnings_on: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Only count the warnings on this file's lines."),
    ] = None,
) -> None:
    """Count invented translations, changed values and lost negations, and print a Markdown table."""
    with Translator(model, threads=threads) as translator:
        runs = [
            run
            for language in to
            for run in (Run(translator, language, "full", "wait-k"), Run(translator, language, k, policy))
        ]
        if warnings_on:
            lines = [line for line in warnings_on.read_text(encoding="utf-8").split("\n") if line.strip()]
            columns, rows = ["Segments with a warning"], [_count_warnings(run, lines, show) for run in runs]
        else:
            columns, rows = list(_COLUMNS), [_score(run, split, show) for run in runs]
    table = [[run.language, str(run.k), *row] for run, row in zip(runs, rows, strict=True)]
    for cells in (["To", "k", *columns], ["---"] * (2 + len(columns)), *table):
        print(f"| {' | '.join(cells)} |")


def _score(run: Run, split: Split, show: Show | None) -> list[str]:
    everyday, values = (_judge(run, read_sentences(name, split)) for name in ("everyday", "values"))
    for verdict in everyday + values:
        if show is Show.ALL or (show and verdict.fault):
            notes = [
                verdict.fault or "ok",
                *(f"misses {each}" for each in verdict.missing),
                *verdict.warnings,
            ]
            _print_output(run, verdict.sentence.text, verdict.output, notes)
    addressed = [each for each in everyday if addresses_listener(each.sentence) and not each.fault]
    return [
        _share([bool(each.fault) for each in everyday]),
        _share([not each.fault for each in values]),
        _share([bool(each.missing) for each in everyday]),
        _share([is_informal(each.sentence, each.output, run.language) for each in addressed]),
        _share([bool(each.warnings) for each in everyday if each.fault]),
        _share(_find_reversals(run, split, show)),
    ]


def _find_reversals(run: Run, split: Split, show: Show | None) -> list[bool]:
    claims, lost = read_claims(split) if run.language in LANGUAGES else [], []
    for claim, segments in zip(claims, run.translate([each.text for each in claims]), strict=True):
        lost.append(not claim.is_kept(output := joined_text(segments), run.language))
        if show is Show.ALL or (show and lost[-1]):
            _print_output(run, claim.text, output, ["negation lost" if lost[-1] else "ok"])
    return lost


def _judge(run: Run, sentences: list[Sentence]) -> list[Verdict]:
    verdicts = []
    for sentence, segments in zip(sentences, run.translate([each.text for each in sentences]), strict=True):
        output = joined_text(segments)
        fault = (value_fault if sentence.values else invention_fault)(sentence, output, run.language)
        missing = missing_concepts(sentence, output, run.language)
        warnings = [warning for segment in segments for warning in segment.warnings]
        verdicts.append(Verdict(sentence, output, fault, missing, warnings))
    return verdicts


def _count_warnings(run: Run, lines: list[str], show: Show | None) -> list[str]:
    segments = [segment for segments in run.translate(lines) for segment in segments]
    for segment in segments:
        if show is Show.ALL or (show and segment.warnings):
            _print_output(run, segment.source, segment.text, segment.warnings or ["ok"])
    return [_share([bool(segment.warnings) for segment in segments])]


def _print_output(run: Run, source: str, output: str, notes: Sequence[str]) -> None:
    print(run.language, f"k={run.k}", ", ".join(notes), source, output, sep="\t")


def _share(flags: list[bool]) -> str:
    return f"{sum(flags) / len(flags):.1%} ({sum(flags)}/{len(flags)})" if flags else "-"


if __name__ == "__main__":
    typer.run(main)
