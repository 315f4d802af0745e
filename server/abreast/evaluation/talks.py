"""Whole talks: what it costs to let the engine find the sentence ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from abreast.engine import Engine
from abreast.errors import InputError
from abreast.evaluation.fallbacks import Fallbacks
from abreast.evaluation.research import submit
from abreast.evaluation.scoring import bleu_for, composed, evaluate, share_corrected
from abreast.options import Options
from abreast.pipeline.events import joined_text
from abreast.pipeline.lag import Lag


@dataclass(frozen=True)
class TalkScore:
    k: int | Literal["full"]
    bleu: float
    """Each talk given as running text, with `segment=auto`."""
    bleu_by_sentence: float
    """The same talks given a line at a time. Both are scored with a talk as one segment."""
    ratio: float
    laal: float
    """The mean over the running text's segments, by their own length as in a live stream."""
    signature: str
    corrected: float | None = None
    """With a second look, the share of the running text's segments that it changed."""
    fell_back: float | None = None
    """With a language model, the share of them that went without it."""


def evaluate_talks(
    engine: Engine,
    sources: Sequence[str],
    references: Sequence[str],
    talks: Sequence[str],
    options: Options,
    *,
    tokenized: bool = False,
    on_progress: Callable[[float], None] = lambda share: None,
) -> TalkScore:
    """`talks` names each line's talk."""
    sources, references, talks = map(composed, (sources, references, talks))
    running_texts = by_talk(sources, talks)
    by_sentence = evaluate(
        engine, sources, references, options, on_progress=lambda share: on_progress(share / 2)
    )
    fallbacks = Fallbacks(engine, options)
    job = submit(engine, running_texts, options, segment="auto")
    streamed = fallbacks.watch(job, lambda share: on_progress((1 + share) / 2))
    metric = bleu_for(job.route.pair.target, tokenized)
    bleu, baseline = (
        metric.corpus_score(texts, [by_talk(references, talks)]).score
        for texts in (list(map(joined_text, streamed)), by_talk(by_sentence.translations, talks))
    )
    laal = Lag.mean([segment.latency for talk in streamed for segment in talk]).laal
    ratio, signature = bleu / baseline if baseline else 0, str(metric.get_signature())
    return TalkScore(
        options.k, bleu, baseline, ratio, laal, signature, share_corrected(job), fallbacks.share_of(job)
    )


def by_talk(lines: Sequence[str], talks: Sequence[str]) -> list[str]:
    """Each talk's lines as one text."""
    if len(talks) != len(lines):
        raise InputError(
            "invalid_text", f"the source has {len(lines)} lines but the list of talks has {len(talks)}"
        )
    runs = groupby(zip(talks, lines, strict=True), key=lambda pair: pair[0])
    return [" ".join(line for _, line in run) for _, run in runs]
