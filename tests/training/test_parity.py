"""What training computes in one pass, the server computes a read at a time."""

from contextlib import closing

import numpy as np
import pytest
import torch

from abreast.decoding.local.predictors import Predictor
from abreast.engine import Engine
from abreast.evaluation.research import EvaluationOptions, submit
from abreast.registry.model import Model
from abreast.registry.vocabulary import Allowed
from abreast_models import Checkpoint, load_checkpoint
from abreast_models.export import export_bundle
from abreast_models.runtime import Device, Network
from abreast_models.tokenizer import Tokenizer
from abreast_training.data.views import Viewer
from abreast_training.model.lora import merged_weights
from abreast_training.model.trainee import make_trainee
from tests.support import tiny, toy
from tests.support.graphs import assert_same_logits, logits_of
from tests.support.text import SENTENCES

TOKENIZER = Tokenizer(tiny.tokenizer_bytes())
SOURCE, TARGET = (
    "When I was a child, my grandmother told me stories.",
    "The rivers are getting warmer, and we know",
)
FAMILIES = {
    "t5": {"family": "t5"},
    "classic": {"family": "classic"},
    "marian-like": {"family": "classic", "norm_first": False, "activation": "swish"},
}


def shaken(recipe, direction, tokenizer=TOKENIZER, base=None):
    """A trainee with no weight left at a tidy initial value."""
    trainee = make_trainee(recipe, direction, tokenizer, base)
    with torch.no_grad():
        for weight in trainee.network.eval().parameters():
            weight += 0.1 * torch.randn_like(weight) * weight.requires_grad
    return trainee


def small(family="classic", **tables):
    shape = {"width": 16, "feed_forward_width": 24, "heads": 2, "encoder_layers": 2, "decoder_layers": 2}
    return toy.recipe(model=shape | FAMILIES[family], **tables)


def training_logits(trainee, k, unit="word", seed=0):
    """The example's scored logits, from a batch that pads it on both sides."""
    encode = trainee.tokenizer.encode
    sources, targets = (
        [np.array(encode(text)) for text in (first, SENTENCES[4], "Why")] for first in (SOURCE, TARGET)
    )
    view = Viewer(trainee.config, trainee.tokenizer, unit).view(
        sources, targets, k, np.random.default_rng(seed)
    )
    with torch.no_grad():
        return trainee.network(view).logits[: view.scored[0].sum()]


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The engine's last prediction at each position, unmasked, as it is made to write the example."""

    def serve(trainee, k, unit="word"):
        checkpoint = Checkpoint(trainee.config, merged_weights(trainee.network), trainee.tokenizer)
        bundle = export_bundle(checkpoint, tmp_path / "bundle", precision="float32")
        labels, found, predict = (
            [*trainee.tokenizer.encode(TARGET), trainee.config.task.end_piece],
            {},
            Predictor.predict,
        )

        def forced(reader, target, *rest):
            prediction = yield from predict(reader, target, *rest)
            found[len(target) - 1] = prediction.probabilities
            prediction.best = labels[len(target) - 1]
            return prediction

        monkeypatch.setattr(Predictor, "predict", forced)
        monkeypatch.setattr(
            "abreast.registry.model.Network", lambda *arguments: Network(*arguments[:3], unmasked)
        )
        unmasked = np.ones((2 * len(Allowed), bundle.manifest.vocabulary_size), np.bool_)
        with closing(Engine([Model(bundle, Device())])) as engine:
            submit(engine, [SOURCE], EvaluationOptions(target="de", k=k, unit=unit), "manual").future.result()
        return np.array([found[position] for position in range(len(labels))])

    return serve


@pytest.mark.parametrize("agreement", ["off", "loss", "enhanced"])
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("k", "revise"), [(2, 0), (1, 2), ("full", 2)])
def test_forward(served, family, agreement, k, revise):
    trainee = shaken(
        small(family, forward={"k": k, "revise": revise}, agreement={"mode": agreement}), "forward"
    )
    assert_same_logits(served(trainee, k), training_logits(trainee, k))


@pytest.mark.parametrize("agreement", ["off", "loss", "enhanced"])
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("reads", ["prefix", "suffix"])
def test_backward(served, family, agreement, reads):
    """Each draw of a prefix scores the target up to the word that the server would write with it."""
    trainee = shaken(small(family, backward={"reads": reads}, agreement={"mode": agreement}), "backward")
    expected, draws = served(trainee, 2), [training_logits(trainee, 2, seed=seed) for seed in range(8)]
    assert len({len(logits) for logits in draws}) > 3
    for logits in draws:
        assert_same_logits(expected[len(logits) - 1], logits[-1])


@pytest.mark.parametrize("revise", [0, 1])
def test_counting_pieces(served, revise):
    trainee = shaken(small(forward={"k": 3, "revise": revise}), "forward")
    assert_same_logits(served(trainee, 3, "piece"), training_logits(trainee, 3, "piece"))


def test_a_unidirectional_model_on_a_whole_sentence(served):
    trainee = shaken(small(forward={"k": 3}), "forward")
    assert_same_logits(served(trainee, "full"), training_logits(trainee, 1000))


def test_merged_lora_with_a_task_prefix_and_a_window(served, tiny_t5):
    base = load_checkpoint(tiny_t5)
    trainee = shaken(
        toy.recipe(model={"pretrained": "tiny", "lora_rank": 2}), "forward", base.tokenizer, base
    )
    assert trainee.config.reading.revise == 2
    assert_same_logits(served(trainee, 2), training_logits(trainee, 2))


@pytest.mark.parametrize(
    ("save", "direction", "settings"),
    [
        (tiny.save_t5, "forward", {}),
        (tiny.save_t5, "backward", {}),
        (tiny.save_t5, "forward", {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
        (tiny.save_marian, "forward", {}),
    ],
)
def test_fine_tuning_starts_from_what_transformers_computes(tmp_path, save, direction, settings):
    model, base = save(tmp_path / "base", **settings), load_checkpoint(tmp_path / "base")
    trainee = make_trainee(
        toy.recipe(model={"pretrained": "base", "lora_rank": 2}), direction, base.tokenizer, base
    )
    trainee.network.eval()
    task, encode = base.config.task, base.tokenizer.encode
    source = [*encode(f"{task.pairs[0].prefix} {SOURCE}"), task.end_piece]
    expected = logits_of(model, source, [task.start_piece, *encode(TARGET)])
    torch.testing.assert_close(training_logits(trainee, "full"), expected, atol=1e-4, rtol=1e-4)
