"""Compares a model's distributions with its teacher's."""

from typing import NamedTuple

import torch
from torch import Tensor

_CPU_ROWS = 4
"""So few stay in the processor's cache over all the passes."""


class Comparison(NamedTuple):
    divergence: Tensor
    """Kullback-Leibler, from the teacher, summed over the steps. It alone has a gradient."""
    leads: Tensor
    """[steps] the probability of the model's best piece."""
    regrets: Tensor
    """[steps] how much likelier the teacher finds its own best piece than the model's."""


def compare(logits: Tensor, teacher_logits: Tensor) -> Comparison:
    """Both are [steps, vocabulary]."""
    size, gradient = _CPU_ROWS if logits.is_cpu else len(logits), torch.empty_like(logits)
    with torch.no_grad():
        chunks = zip(*(torch.split(each, size) for each in (logits, teacher_logits, gradient)), strict=True)
        divergences, leads, regrets = map(torch.cat, zip(*(_compare(*each) for each in chunks), strict=True))
    # The gradient is known, so a term of value 0 hands it to autograd, which then keeps nothing else.
    carrier = (logits * gradient).sum()
    return Comparison(divergences.sum() + (carrier - carrier.detach()), leads, regrets)


def _compare(logits: Tensor, teacher_logits: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    our_logs, their_logs = logits.float().log_softmax(-1), teacher_logits.float().log_softmax(-1)
    ours, theirs = our_logs.exp(), their_logs.exp()
    gradient.copy_(ours - theirs)
    leads, best = ours.max(-1)
    regrets = theirs.amax(-1) - theirs.take_along_dim(best[:, None], dim=1)[:, 0]
    return (theirs * (their_logs - our_logs)).sum(-1), leads, regrets
