"""A backward T5 keeps its states between the steps at which it is asked."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from abreast.decoding.local.backend import LocalBackend
from abreast.options import Options
from abreast.registry.model import load_model
from abreast.registry.vocabulary import Allowed
from abreast_models import ModelError, load_bundle, load_checkpoint, mirror
from abreast_models.export import export_bundle
from tests.support import tiny
from tests.support.reference import RecomputedT5
from tests.support.text import TALK

WORDS = TALK.split()[:40]


@pytest.fixture(scope="module")
def paired(tiny_t5, tmp_path_factory):
    """A back end, and its partner in `transformers`."""
    folder = tmp_path_factory.mktemp("paired")
    partner = tiny.save_t5(folder / "partner", seed=1)
    backward = mirror(load_checkpoint(folder / "partner"))
    export_bundle(
        load_checkpoint(tiny_t5), folder / "bundle", backward=backward, precision="float32", backward_window=4
    )
    model = load_model(folder / "bundle")
    return LocalBackend.of(model, model.manifest.task.pairs[0], Options(target="de", k=3)), partner


def ask(predictor, target):
    """The allowed pieces' probabilities, and how many pieces the graphs were given for them."""
    steps = (predictor.catch_up(), predictor.predict(target, Allowed.ANY))
    cost = 0
    for calls in steps:
        answer = None
        try:
            while call := calls.send(answer):
                answer, cost = (call.runner([call.request]) or [None])[0], cost + len(call.request.pieces)
        except StopIteration as end:
            prediction = end.value
    return prediction.probabilities, cost


def assert_alike(found, logits):
    odds = np.exp(logits - logits.max()) * (found > 0)
    np.testing.assert_allclose(found, odds / odds.sum(), atol=1e-5)


def test_it_reads_what_is_new_and_a_window_before_it(paired):
    (backend, partner), rng = paired, random.Random(0)
    source, reference = backend.new_source(), RecomputedT5(partner)
    predictor, target = backend.predictor(backend.model.partner, source), [0]
    starts, read, decoded, costs = [], 0, 0, []
    for count, word in enumerate(WORDS, 1):
        starts.append(len(source.pieces) if starts else 0)
        source.add_word(word, is_last=False)
        target += [rng.randrange(3, 90) for _ in range(2)]
        if count % 3 == 0:
            found, cost = ask(predictor, target)
            reference.encode(source.pieces, starts[max(0, read - 4)])
            assert_alike(found, reference.decode(target, min(decoded, max(0, len(target) - 9))))
            read, decoded = count, len(target)
            costs.append(cost)
    assert max(costs) < (len(source.pieces) + len(target)) / 3
    predictor.state.clear()


def test_a_word_that_was_dropped_leaves_no_trace(paired):
    backend, partner = paired
    source, reference = backend.new_source(), RecomputedT5(partner)
    for word in WORDS[:5]:
        source.add_word(word, is_last=False)
    predictor = backend.predictor(backend.model.partner, source)
    ask(predictor, [0, 5, 6, 7, 8])
    reference.encode(source.pieces, 0)
    assert_alike(ask(predictor, target := [0, 5, 9, 10, 11, 12])[0], reference.decode(target, 0))
    predictor.state.clear()


def test_the_default_partner_has_a_window_and_a_mirror_has_none(tiny_t5):
    assert load_bundle().manifest.networks["backward"].window == 4
    assert load_bundle(tiny_t5).manifest.networks["backward"].window is None


def test_a_window_is_refused_for_a_model_whose_positions_are_absolute(tmp_path):
    forward = load_checkpoint(Path(__file__).parents[2] / "models/marian/shared")
    backward = replace(forward, config=forward.config.model_copy(update={"direction": "backward"}))
    with pytest.raises(ModelError, match="needs a T5"):
        export_bundle(forward, tmp_path, backward=backward, backward_window=4)
