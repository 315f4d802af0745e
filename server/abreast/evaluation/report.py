"""Scores as tables and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from rich.console import Console
from rich.table import Column, Table

from abreast.evaluation.scoring import Score
from abreast.evaluation.talks import TalkScore

_SHARES = ("corrected", "fell_back")


def as_json(score: Score | TalkScore) -> dict[str, object]:
    fields = asdict(score)
    fields.pop("translations", None)
    for name in _SHARES:
        if fields[name] is None:
            del fields[name]
    lag = fields.pop("lag", {})
    return {**fields, **lag}


def print_scores(scores: Sequence[Score], title: str) -> None:
    print(f"{title}; k and lag in {scores[0].unit}s")
    _print_with_shares(
        scores,
        ("k", "BLEU", "chrF", "AL", "LAAL", "AP", "DAL", "words/s"),
        [
            (s.k, s.bleu, s.chrf, s.lag.al, s.lag.laal, s.lag.ap, s.lag.dal, round(s.words_per_second))
            for s in scores
        ],
    )
    print(f"BLEU: {scores[0].signatures['bleu']}\nchrF: {scores[0].signatures['chrf']}")


def print_talk_scores(scores: Sequence[TalkScore], title: str) -> None:
    print(f"{title}; BLEU over whole talks")
    _print_with_shares(
        scores,
        ("k", "segment=auto", "by sentence", "ratio", "LAAL"),
        [(s.k, s.bleu, s.bleu_by_sentence, f"{s.ratio:.1%}", s.laal) for s in scores],
    )
    print(f"BLEU: {scores[0].signature}")


def _print_with_shares(
    scores: Sequence[Score | TalkScore], headers: Sequence[str], rows: Sequence[Sequence[object]]
) -> None:
    for name in _SHARES:
        if getattr(scores[0], name) is not None:
            headers = (*headers, name.replace("_", " "))
            rows = [(*row, f"{getattr(score, name):.1%}") for row, score in zip(rows, scores, strict=True)]
    print_table(headers, rows)


def print_table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(*(Column(header, justify="right") for header in headers), box=None)
    for row in rows:
        table.add_row(*(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    Console().print(table)
