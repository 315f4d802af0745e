"""The training objective: translation (equation 3 of the agreement paper) plus agreement (4 and 7)."""

from typing import NamedTuple

from torch import Tensor
from torch.nn import functional

from abreast_training.network import Output
from abreast_training.recipe import Recipe


class Losses(NamedTuple):
    """Sums over a batch. Dividing both by the same count keeps the paper's balance between them."""

    translation: Tensor
    agreement: Tensor
    total: Tensor


def translation_loss(logits: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    return functional.cross_entropy(logits.float(), labels, reduction="sum", label_smoothing=smoothing)


def agreement_loss(source_means: Tensor, target_means: Tensor, normalized: bool = False) -> Tensor:
    """The squared distance between each pair's [width] means, as they are or at unit length."""
    source_means, target_means = source_means.float(), target_means.float()
    if normalized:
        source_means, target_means = functional.normalize(source_means), functional.normalize(target_means)
    return (source_means - target_means).square().sum()


def compute_losses(output: Output, labels: Tensor, recipe: Recipe, smoothing: float) -> Losses:
    translation = translation_loss(output.logits, labels, smoothing)
    agreement = agreement_loss(output.source_means, output.target_means, recipe.normalized_agreement)
    total = (
        translation if recipe.agreement.mode == "off" else translation + recipe.agreement.weight * agreement
    )
    return Losses(translation, agreement, total)
