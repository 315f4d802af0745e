"""What must hold of every translation, shown on the real model."""

import json
import os
import random
import re
import shutil
from collections import Counter
from contextlib import ExitStack

import numpy as np
import pytest
import torch

from abreast import Translator
from abreast.decoding.local.decoder import LocalDecoder
from abreast.evaluation.research import EvaluationOptions, submit
from abreast.scheduling.scheduler import Scheduler
from abreast_models.config import WHOLE_PREFIX
from tests.support.reference import RecomputedT5
from tests.support.running import deltas, eventually, segments, stream_events
from tests.support.shortcuts import fuse_at_every_step, ignore_guesses, read_afresh
from tests.support.text import SENTENCES, TALK
from tests.support.tiny import PREFIX


def plain_wait_k(model, tokenizer, words, k, weight, revise=2, closes=False):
    """The method as the docs state it, on `transformers`: no caches or batches, and no laziness."""
    # The sentences have no digits, so the translation may have none.
    spellings = [
        text if text != "<unk>" and not re.search("[0-9]", text or "") else None
        for text in tokenizer.spellings
    ]
    starts = [piece for piece, text in enumerate(spellings) if text and text.startswith("▁")]
    inner = [piece for piece, text in enumerate(spellings) if text and not text.startswith("▁")]
    forward, whole = (
        RecomputedT5(model),
        RecomputedT5(model),
    )  # The mirror equals the model on the whole prefix.
    source, word_starts, target, written = tokenizer.encode(PREFIX), [], [0], []
    redone = 0

    def choose(allowed):
        nonlocal redone
        fused, start, redone = 0, max(len(target) - 1 - redone, 0), 0
        for share, logits in (
            (1, forward.decode(target, start)),
            (weight, whole.decode(target, 0)),
        ):
            odds = np.exp(logits[allowed] - logits[allowed].max())
            fused = fused + share * odds / odds.sum()
        return allowed[fused.argmax()]

    for read, word in enumerate(words, 1):
        finished = read == len(words)
        word_starts.append(len(source) if word_starts else 0)
        source += tokenizer.encode(word) + [1] * finished
        forward.encode(source + [1] * (closes and not finished), word_starts[max(0, read - 1 - revise)])
        redone = 2 * revise * closes
        whole.encode(source, 0)
        piece = None
        while (finished or read >= k + len(written)) and (
            piece := piece or choose(starts + [1] * bool(written))
        ) != 1:
            first = len(target)
            while len(target) == first or piece in inner:
                target.append(piece)
                piece = choose(inner if spellings[piece] == "▁" else [*inner, *starts, 1])
            written.append(("".join(spellings[each] for each in target[first:])[1:], read))
    return written


@pytest.fixture(scope="module")
def exact(bundles):
    with Translator(bundles["float32"].folder) as translator:
        yield translator


@pytest.mark.parametrize(("sentence", "k", "weight"), [(1, 1, 0.1), (7, 3, 2.0), (6, 5, 0)])
def test_the_engine_equals_the_plain_method(exact, bundles, t5_small, sentence, k, weight):
    words = SENTENCES[sentence].split()
    (segment,) = segments(
        stream_events(exact, [SENTENCES[sentence]], final=True, k=k, backward_weight=weight)
    )
    expected = plain_wait_k(t5_small, bundles["float32"].tokenizer, words, k, weight)
    assert list(zip(segment.text.split(), segment.delays, strict=True)) == expected


@pytest.mark.parametrize("has_time_to_guess", [False, True])
def test_a_closed_prefix_equals_the_plain_method(bundles, t5_small, tmp_path, has_time_to_guess):
    bundle, words = (
        bundles["float32"],
        "Nobody knows what the city will look like when our children are old.".split(),
    )
    folder = shutil.copytree(bundle.folder, tmp_path / "closing", copy_function=os.symlink)
    manifest = bundle.manifest.model_dump(mode="json")
    manifest["networks"]["forward"]["reading"]["closes_prefix"] = True
    (folder / "manifest.json").unlink()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with (
        Translator(folder) as closing,
        closing.stream("de", k=2, backward_weight=0, idle_flush_ms=0) as stream,
    ):
        for word in words:
            if has_time_to_guess:
                eventually(lambda: closing.engine.scheduler.is_idle)
            stream.send_words([word])
        stream.end()
        (segment,) = segments(list(stream))
    closed, unclosed = (
        plain_wait_k(t5_small, bundle.tokenizer, words, 2, 0, closes=x) for x in (True, False)
    )
    assert list(zip(segment.text.split(), segment.delays, strict=True)) == closed != unclosed


def test_whole_sentences_equal_greedy_search_in_transformers(exact, bundles, t5_small):
    tokenizer = bundles["float32"].tokenizer
    for sentence in SENTENCES[:4]:
        source = torch.tensor([[*tokenizer.encode(f"{PREFIX} {sentence}"), 1]])
        pieces = t5_small.generate(source, num_beams=1, max_new_tokens=99)[0, 1:-1].tolist()
        expected = "".join(tokenizer.spellings[piece] for piece in pieces).replace("▁", " ").strip()
        assert exact.translate(sentence, "de") == expected


@pytest.mark.parametrize("weight", [0.3, 0.9])
def test_lazy_fusion_equals_eager(translator, monkeypatch, weight):
    ignore_guesses(monkeypatch)  # A call for each step.
    read_afresh(monkeypatch, translator)
    calls = Counter()
    observers = [lambda batch: calls.update({batch.graph: len(batch.waits)})]
    monkeypatch.setattr(translator.engine.scheduler, "observers", observers)

    def translate(backward_weight):
        calls.clear()
        return [translator.translate(SENTENCES, "de", k=k, backward_weight=backward_weight) for k in (1, 2)]

    unfused = translate(0)
    assert calls["backward_decoder"] == 0
    lazy = translate(weight)
    assert 0 < calls["backward_decoder"] < 2 * weight * calls["forward_decoder"]
    fuse_at_every_step(monkeypatch)
    assert translate(weight) == lazy != unfused
    translate(weight)
    assert calls["backward_decoder"] == calls["forward_decoder"]


@pytest.mark.parametrize("k", [1, 4])
def test_no_future_word_changes_an_earlier_output(translator, k):
    words = SENTENCES[4].split()
    whole = deltas(stream_events(translator, [" ".join(words)], k=k))
    for cut in (4, 9, 14):
        other = deltas(stream_events(translator, [" ".join([*words[:cut], "bananas", "are", "blue."])], k=k))
        earlier = [delta for delta in whole if delta[1] <= cut]
        assert earlier
        assert [delta for delta in other if delta[1] <= cut] == earlier


@pytest.mark.parametrize("k", [1, 3, 8, 1000])
def test_a_word_waits_for_k_more(translator, k):
    events = stream_events(translator, [TALK], k=k)
    for segment in segments(events):
        length = len(segment.source.split())
        assert all(min(k + t, length) <= delay <= length for t, delay in enumerate(segment.delays))
        assert segment.delays[0] == min(k, length)
    assert "".join(text for text, _ in deltas(events)) == "".join(
        segment.text for segment in segments(events)
    )


def test_any_chunking_gives_the_same_events(translator):
    expected, rng = stream_events(translator, [TALK], k=3), random.Random(0)
    assert len(segments(expected)) == 6
    cuts = sorted(rng.sample(range(len(TALK)), 12))
    for chunks in (list(TALK), [TALK[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]):
        assert stream_events(translator, chunks, k=3) == expected
    with translator.stream("de", k=3, idle_flush_ms=0) as stream:
        for word in TALK.split():
            stream.send_words([word])
        stream.end()
        assert list(stream) == expected


def test_a_stream_is_the_same_alone_and_among_32_others(translator, monkeypatch):
    alone, sizes = stream_events(translator, [TALK], k=3), []
    monkeypatch.setattr(
        translator.engine.scheduler, "observers", [lambda batch: sizes.append(len(batch.waits))]
    )
    with ExitStack() as stack:
        for index in range(32):
            other = stack.enter_context(
                translator.stream(["de", "fr", "ro"][index % 3], k=[1, 5, 9, "full"][index % 4])
            )
            other.send_text(" ".join(SENTENCES[index % 8 :] + SENTENCES))
        assert stream_events(translator, [TALK], k=3) == alone
    assert max(sizes) >= 16


@pytest.mark.parametrize("k", [2, "full"])
def test_a_finished_text_is_translated_as_a_stream_would(translator, k):
    streamed = segments(stream_events(translator, [TALK], final=True, k=k))
    assert translator.translate(TALK, "de", k=k) == " ".join(segment.text for segment in streamed)


def test_guessing_saves_calls_and_changes_nothing(stock_translator, monkeypatch):
    graphs = []
    monkeypatch.setattr(
        stock_translator.engine.scheduler, "observers", [lambda batch: graphs.append(batch.graph)]
    )
    guessed, calls = stream_events(stock_translator, [TALK], k=3), graphs.count("forward_decoder")
    ignore_guesses(monkeypatch)
    graphs.clear()
    assert stream_events(stock_translator, [TALK], k=3) == guessed
    assert calls < 0.85 * graphs.count("forward_decoder")


def test_guessing_ahead_between_words_saves_calls_and_changes_nothing(stock_translator, monkeypatch):
    graphs, words = [], SENTENCES[4].split()
    monkeypatch.setattr(
        stock_translator.engine.scheduler, "observers", [lambda batch: graphs.append(batch.graph)]
    )
    monkeypatch.setattr(Scheduler, "is_quiet", True)
    guess = LocalDecoder.guess

    def uncounted(decoder):
        before = len(graphs)
        goes_on = yield from guess(decoder)
        del graphs[before:]
        return goes_on

    monkeypatch.setattr(LocalDecoder, "guess", uncounted)
    expected = stream_events(stock_translator, [" ".join(words)], k=3)
    in_a_burst = graphs.count("forward_decoder")
    graphs.clear()
    with stock_translator.stream("de", k=3, idle_flush_ms=0) as stream:
        for word in words:
            eventually(lambda: stock_translator.engine.scheduler.is_idle)
            stream.send_words([word])
        stream.end()
        assert list(stream) == expected
    assert graphs.count("forward_decoder") < in_a_burst


def test_a_mirror_sits_whole_sentences_out_and_changes_nothing(exact, monkeypatch):
    graphs = []
    monkeypatch.setattr(exact.engine.scheduler, "observers", [lambda batch: graphs.append(batch.graph)])
    skipped = exact.translate(SENTENCES[:4], "de", backward_weight=0.9)
    assert "backward_decoder" not in graphs
    monkeypatch.setattr(exact.engine.models[0], "is_mirrored", False)
    assert exact.translate(SENTENCES[:4], "de", backward_weight=0.9) == skipped
    assert "backward_decoder" in graphs


@pytest.mark.parametrize("k", [3, "full"])
def test_a_name_from_outside_the_shortlist_is_copied(stock_translator, k):
    vocabulary = stock_translator.engine.models[0].vocabulary
    for name in ("Wisconsin", "Kentucky"):
        assert not vocabulary.shortlists["de"].issuperset(vocabulary.encode_word(name))
        assert name in stock_translator.translate(f"My sister lives in {name} now.", "de", k=k)


@pytest.mark.parametrize("revise", [0, WHOLE_PREFIX])
def test_an_evaluation_may_choose_its_revision_window(exact, bundles, t5_small, revise):
    options = EvaluationOptions(target="de", k=1, backward_weight=0, revise=revise)
    ((segment,),) = submit(exact.engine, [SENTENCES[1]], options).result()
    expected = plain_wait_k(t5_small, bundles["float32"].tokenizer, SENTENCES[1].split(), 1, 0, revise)
    assert segment.text.split() == [word for word, _ in expected]
