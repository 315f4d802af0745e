import json
from dataclasses import asdict

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from abreast import InputError, Translator
from abreast.decoding.local.decoder import LocalDecoder
from abreast.evaluation import evaluate, evaluate_talks
from abreast.evaluation.research import EvaluationOptions
from abreast.options import Options
from abreast.pipeline.lag import Lag
from tests.support import needs
from tests.support.running import segments, stream_events
from tests.support.text import SENTENCES

REFERENCES = [
    "Das Haus ist klein.",
    "Als ich ein Kind war, erzählte mir meine Großmutter jeden Abend Geschichten vom Meer.",
    "Warum denn\u00a0nur?",
]


@pytest.fixture(scope="module")
def simuleval():
    """Scores (delays, source length, reference or None) triples with SimulEval's own classes."""
    try:
        from simuleval.evaluator.instance import LogInstance
        from simuleval.evaluator.scorers.latency_scorer import LATENCY_SCORERS_DICT
    except ImportError as error:
        needs.unavailable(f"SimulEval is not installed: {error}")

    def score(rows):
        records = [
            dict(zip(("delays", "source_length", "reference"), row, strict=True), index=0) for row in rows
        ]
        instances = dict(enumerate(LogInstance(json.dumps(record)) for record in records))
        return {name.lower(): LATENCY_SCORERS_DICT[name]()(instances) for name in ("AL", "LAAL", "AP", "DAL")}

    return score


@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=40), st.integers(0, 5), st.none() | st.integers(1, 40)
)
def test_lag_equals_simuleval(simuleval, delays, unread, reference_length):
    delays, source_length = sorted(delays), max(delays) + unread
    reference = reference_length and " ".join(["word"] * reference_length)
    found = Lag.measure(delays, source_length, reference_length)
    assert asdict(found) == pytest.approx(simuleval([(delays, source_length, reference)]))


def test_what_is_scored_is_what_a_stream_gets(stock_translator, simuleval):
    sources = SENTENCES[:3]
    streamed = [
        segments(stream_events(stock_translator, [line], final=True, k=3, segment="manual"))[0]
        for line in sources
    ]
    texts = [segment.text for segment in streamed]
    score = evaluate(stock_translator.engine, sources, REFERENCES, Options(target="de", k=3))
    assert score.translations == texts
    assert score.bleu == sacrebleu.corpus_bleu(texts, [REFERENCES]).score > 20
    assert score.chrf == sacrebleu.corpus_chrf(texts, [REFERENCES]).score
    rows = [
        (s.delays, len(s.source.split()), reference)
        for s, reference in zip(streamed, REFERENCES, strict=True)
    ]
    assert asdict(score.lag) == pytest.approx(simuleval(rows))


def test_an_overlong_line_counts_lag_from_its_start_and_a_blank_one_has_none(tiny_bundle):
    with Translator(tiny_bundle, max_segment_words=2) as translator:
        first, second = segments(stream_events(translator, ["a b c"], final=True, k="full"))
        score = evaluate(translator.engine, ["a b c", ""], ["x y", ""], Options(target="de"))
    assert score.lag == Lag.measure([2] * len(first.delays) + [3] * len(second.delays), 3, 2)


@pytest.mark.parametrize(
    ("sources", "message"), [(["a", "b"], "2 lines but the reference has 1"), ([" "], "no words")]
)
def test_unusable_test_sets_are_refused(tiny_translator, sources, message):
    with pytest.raises(InputError, match=message):
        evaluate(tiny_translator.engine, sources, ["x"], Options(target="de"))


def test_whole_talks_are_scored_with_and_without_their_line_breaks(stock_translator):
    sources = ["We have seen the old", "house by the sea.", "Thank you very much."]
    running = [stock_translator.translate(text, "de", k=3) for text in (" ".join(sources[:2]), sources[2])]
    references = [running[0], "", running[1]]
    score = evaluate_talks(
        stock_translator.engine, sources, references, ["a", "a", "b"], Options(target="de", k=3)
    )
    lines = stock_translator.translate(sources, "de", k=3)
    by_sentence = sacrebleu.corpus_bleu([" ".join(lines[:2]), lines[2]], [running]).score
    assert (score.bleu, score.bleu_by_sentence, score.ratio) == pytest.approx(
        (100, by_sentence, 100 / by_sentence)
    )
    assert by_sentence < 99
    with pytest.raises(InputError, match="3 lines but the list of talks has 1"):
        evaluate_talks(stock_translator.engine, sources, references, ["a"], Options(target="de"))


def test_looks_that_regret_everything_score_whole_sentences_at_the_live_lag(stock_translator, monkeypatch):
    def regret():
        yield from ()
        return True

    monkeypatch.setattr(LocalDecoder, "review", lambda decoder: regret)
    engine = stock_translator.engine
    live, whole, looked = (
        evaluate(engine, SENTENCES[:3], REFERENCES, EvaluationOptions(target="de", **options))
        for options in ({"k": 1}, {"k": "full"}, {"k": 1, "second_look": True})
    )
    changed = sum(map(str.__ne__, live.translations, whole.translations))
    assert (looked.translations, looked.lag, looked.corrected) == (whole.translations, live.lag, changed / 3)
    assert changed
    assert live.corrected is None
