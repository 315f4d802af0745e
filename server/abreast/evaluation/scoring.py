"""Translates a test set and scores the result."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Literal

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from abreast.engine import Engine
from abreast.errors import InputError
from abreast.evaluation.research import ResearchBackend, submit
from abreast.options import Options
from abreast.pipeline.events import Segment, joined_text
from abreast.pipeline.jobs import Job
from abreast.pipeline.lag import Lag
from abreast.text.words import WordSplitter, is_unspaced
from abreast_models.config import Unit
from abreast_models.tags import base_language


@dataclass(frozen=True)
class Score:
    k: int | Literal["full"]
    unit: Unit
    beam: int
    backward_weight: float
    bleu: float
    chrf: float
    lag: Lag
    words_per_second: float
    signatures: dict[str, str]
    translations: list[str]
    corrected: float | None = field(default=None, kw_only=True)
    """With a second look, the share of segments that it changed. The lag is still the live text's."""


def evaluate(
    engine: Engine,
    sources: Sequence[str],
    references: Sequence[str],
    options: Options,
    *,
    tokenized: bool = False,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Score:
    """Each line is one segment whose end is read with its last word, as in SimulEval."""
    if len(sources) != len(references):
        raise InputError(
            "invalid_text", f"the source has {len(sources)} lines but the reference has {len(references)}"
        )
    sources, references = composed(sources), composed(references)
    source_words = sum(len(line.split()) for line in sources)
    if not source_words:
        raise InputError("invalid_text", "the source has no words")

    started = perf_counter()
    backend = writing_backend(job := submit(engine, sources, options, segment="manual"))
    lines, seconds = job.result(on_progress), perf_counter() - started

    translations = [joined_text(segments) for segments in lines]
    bleu, chrf = bleu_for(backend.pair.target, tokenized), CHRF()
    return Score(
        k=options.k,
        unit=backend.unit,
        beam=backend.beam,
        backward_weight=backend.backward_weight,
        bleu=bleu.corpus_score(translations, [references]).score,
        chrf=chrf.corpus_score(translations, [references]).score,
        lag=Lag.mean(
            [
                _line_lag(line, _length(reference, backend))
                for line, reference in zip(lines, references, strict=True)
                if line
            ]
        ),
        words_per_second=source_words / seconds,
        signatures={"bleu": str(bleu.get_signature()), "chrf": str(chrf.get_signature())},
        translations=translations,
        corrected=share_corrected(job),
    )


def share_corrected(job: Job) -> float | None:
    return job.corrected / sum(map(len, job.result())) if job.second_look else None


def composed(lines: Sequence[str]) -> list[str]:
    """An accent may be saved apart from its letter, and the metrics would count that as another word."""
    return [unicodedata.normalize("NFC", line) for line in lines]


def writing_backend(job: Job) -> ResearchBackend:
    """The one that writes the target language. In a pivot, that is the second."""
    if not (job.route.hops and isinstance(backend := job.route.hops[-1].backend, ResearchBackend)):
        job.future.cancel()
        raise InputError("invalid_option", f"no model translates {job.route.pair.source} into itself")
    return backend


def bleu_for(language: str, tokenized: bool = False) -> BLEU:
    """Japanese and Korean are scored by the character, since sacreBLEU's own choice needs MeCab."""
    if tokenized:
        return BLEU(tokenize="none", force=True)
    if base_language(language) in ("zh", "yue"):
        return BLEU(tokenize="zh")
    return BLEU(tokenize="char" if is_unspaced(language) or base_language(language) == "ko" else "13a")


def _length(reference: str, backend: ResearchBackend) -> int:
    if backend.unit == "piece":
        return len(backend.model.vocabulary.tokenizer.encode_target(reference))
    if is_unspaced(backend.pair.target):
        return len(WordSplitter(backend.model.vocabulary.unspaced_words).split(reference))
    return len(reference.strip().split(" "))  # SimulEval splits at plain spaces alone.


def _line_lag(segments: Sequence[Segment], reference_length: int) -> Lag:
    """A line has several segments only if it is over the length limit."""
    delays: list[int] = []
    source_length = 0
    for segment in segments:
        delays += (source_length + delay for delay in segment.delays)
        source_length += segment.source_length
    return Lag.measure(delays, source_length, reference_length)
