"""Translates a test set and scores the result."""

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from time import perf_counter
from typing import Literal

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from abreast.engine import Engine, Segment
from abreast.engine.events import joined_text
from abreast.engine.lag import Lag
from abreast.errors import InputError
from abreast.options import Options


@dataclass(frozen=True)
class Score:
    k: int | Literal["full"]
    backward_weight: float
    bleu: float
    chrf: float
    lag: Lag
    words_per_second: float
    signatures: dict[str, str]
    translations: list[str]


def evaluate(
    engine: Engine,
    sources: Sequence[str],
    references: Sequence[str],
    options: Options,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Score:
    """Each line is one segment whose end is read with its last word, as in SimulEval."""
    if len(sources) != len(references):
        raise InputError(
            "invalid_text", f"the source has {len(sources)} lines but the reference has {len(references)}"
        )
    source_words = sum(len(line.split()) for line in sources)
    if not source_words:
        raise InputError("invalid_text", "the source has no words")

    started = perf_counter()
    job = engine.submit(sources, options, segment="manual")
    while wait([job.future], timeout=0.25).not_done:
        on_progress(job.finished / job.segments)
    lines, seconds = job.future.result(), perf_counter() - started

    translations = [joined_text(segments) for segments in lines]
    bleu, chrf = BLEU(trg_lang=job.plan.pair.target), CHRF()
    return Score(
        k=options.k,
        backward_weight=job.plan.backward_weight,
        bleu=bleu.corpus_score(translations, [references]).score,
        chrf=chrf.corpus_score(translations, [references]).score,
        lag=Lag.mean(
            [_line_lag(line, reference) for line, reference in zip(lines, references, strict=True) if line]
        ),
        words_per_second=source_words / seconds,
        signatures={"bleu": str(bleu.get_signature()), "chrf": str(chrf.get_signature())},
        translations=translations,
    )


def _line_lag(segments: Sequence[Segment], reference: str) -> Lag:
    """A line has several segments only if it is over the length limit."""
    delays = [segment.offset + delay for segment in segments for delay in segment.delays]
    source_length = sum(len(segment.source.split()) for segment in segments)
    # SimulEval counts a reference's words at plain spaces alone.
    return Lag.measure(delays, source_length, len(reference.strip().split(" ")))
