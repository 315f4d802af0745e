"""Translates a test set and scores the result."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Literal

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from abreast.decoding.interface import Backend
from abreast.decoding.remote.answers import words_of
from abreast.engine import Engine
from abreast.errors import InputError
from abreast.evaluation.fallbacks import Fallbacks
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
    fell_back: float | None = field(default=None, kw_only=True)
    """With a language model, the share of segments that went without it, since its answer was refused."""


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

    started, fallbacks = perf_counter(), Fallbacks(engine, options)
    backend = writing_backend(job := submit(engine, sources, options, segment="manual"))
    lines, seconds = fallbacks.watch(job, on_progress), perf_counter() - started

    translations = [joined_text(segments) for segments in lines]
    bleu, chrf = bleu_for(backend.pair.target, tokenized), CHRF()
    unit, beam = (backend.unit, backend.beam) if isinstance(backend, ResearchBackend) else ("word", 1)
    return Score(
        k=options.k,
        unit=unit,
        beam=beam,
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
        fell_back=fallbacks.share_of(job),
    )


def share_corrected(job: Job) -> float | None:
    return job.corrected / sum(map(len, job.result())) if job.second_look else None


def composed(lines: Sequence[str]) -> list[str]:
    """An accent may be saved apart from its letter, and the metrics would count that as another word."""
    return [unicodedata.normalize("NFC", line) for line in lines]


def writing_backend(job: Job) -> Backend:
    """The one that writes the target language. In a pivot, that is the second."""
    if not job.route.hops:
        job.future.cancel()
        raise InputError("invalid_option", f"no model translates {job.route.pair.source} into itself")
    return job.route.hops[-1].backend


def bleu_for(language: str, tokenized: bool = False) -> BLEU:
    """Japanese and Korean are scored by the character, since sacreBLEU's own choice needs MeCab."""
    if tokenized:
        return BLEU(tokenize="none", force=True)
    if base_language(language) in ("zh", "yue"):
        return BLEU(tokenize="zh")
    return BLEU(tokenize="char" if is_unspaced(language) or base_language(language) == "ko" else "13a")


def _length(reference: str, backend: Backend) -> int:
    local = backend if isinstance(backend, ResearchBackend) else None
    if local and local.unit == "piece":
        return len(local.model.vocabulary.tokenizer.encode_target(reference))
    if is_unspaced(backend.pair.target):
        split = WordSplitter(local.model.vocabulary.unspaced_words).split if local else words_of
        return len(split(reference))
    return len(reference.strip().split(" "))  # SimulEval splits at plain spaces alone.


def _line_lag(segments: Sequence[Segment], reference_length: int) -> Lag:
    """A line has several segments only if it is over the length limit."""
    delays: list[int] = []
    source_length = 0
    for segment in segments:
        delays += (source_length + delay for delay in segment.delays)
        source_length += segment.source_length
    return Lag.measure(delays, source_length, reference_length)
