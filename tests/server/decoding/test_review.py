"""The local back end's second look."""

import numpy as np
import pytest
import torch

from abreast import Correction, Translator
from abreast.decoding.local import review
from abreast.decoding.local.backend import LocalBackend
from abreast.options import Options
from abreast.registry.vocabulary import Allowed
from benchmarks.context import run_calls
from tests.support.running import eventually, segments, stream_events
from tests.support.text import TALK
from tests.support.tiny import PREFIX


@pytest.mark.parametrize("direction", [0, 1], ids=["forward", "backward"])
def test_regrets_equal_those_of_transformers(bundles, t5_small, direction):
    with Translator(bundles["float32"].folder) as exact:
        (model,) = exact.engine.models
        backend = LocalBackend.of(model, model.manifest.task.pairs[0], Options(target="de"))
        vocabulary, source = model.vocabulary, "I have never seen the old house."
        target = [vocabulary.start, *vocabulary.tokenizer.encode("Ich habe das neue Haus")]
        judge = backend.predictor(model.networks[direction], backend.new_source())
        found = run_calls(review.regrets(judge, source.split(), target))
        assert exact.engine.pages_in_use == 0
    pieces = [*vocabulary.tokenizer.encode(f"{PREFIX} {source}"), vocabulary.end]
    with torch.no_grad():
        logits = (
            t5_small(torch.tensor([pieces]), decoder_input_ids=torch.tensor([target[:-1]])).logits[0].numpy()
        )
    expected = (
        logits[:, vocabulary.masks[Allowed.ANY]].max(axis=1) - logits[np.arange(len(logits)), target[1:]]
    )
    assert found == pytest.approx(expected, abs=0.01)
    assert np.argmax(found) == 3


def corrections(translator, **options):
    events = stream_events(translator, [TALK], second_look=True, **options)
    return {each.segment: each.text for each in events if isinstance(each, Correction)}, segments(events)


def test_it_corrects_some_hasty_segments_to_their_whole_translations(translator):
    corrected, live = corrections(translator, k=2)
    assert 0 < len(corrected) < len(live)
    whole = segments(stream_events(translator, [TALK], k="full"))
    assert corrected == {number: whole[number].text for number in corrected}
    eventually(lambda: translator.engine.pages_in_use == 0)


def test_whole_sentences_need_none(translator):
    assert corrections(translator, k="full")[0] == {}
