"""Runs exported graphs and compares them with PyTorch."""

import numpy as np
import torch

from abreast_models.runtime import Decode, Encode, State


def predictions(network, source, target):
    """[target, vocabulary] probabilities, a piece at a time."""
    state = State(network)
    network.encode([Encode(state, 0, source)])
    rows = [network.decode([Decode(state, at, [piece])])[0].probabilities for at, piece in enumerate(target)]
    state.clear()
    return np.array(rows)


def assert_same_logits(probabilities, logits):
    """The graphs give the softmax, which fixes the logits up to each row's constant."""
    np.testing.assert_allclose(np.log(probabilities), torch.as_tensor(logits).log_softmax(-1), atol=3e-4)


def logits_of(model, source, target):
    with torch.no_grad():
        return model(input_ids=torch.tensor([source]), decoder_input_ids=torch.tensor([target])).logits[0]


def random_pieces(rng, count):
    return [rng.randrange(3, 90) for _ in range(count)]
