"""Low-rank adaptation (Hu et al., 2021): train two thin matrices beside each frozen one."""

import torch
from torch import Tensor, nn

from abreast_models.checkpoint import Weights
from abreast_training.layers import Block
from abreast_training.network import Transformer


class LowRankLinear(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = frozen.weight, frozen.bias
        self.narrow = nn.Parameter(torch.randn(rank, frozen.in_features) * frozen.in_features**-0.5)
        self.widen = nn.Parameter(torch.zeros(frozen.out_features, rank))  # So that it starts as no change.

    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.linear(rows, self.weight, self.bias) + rows @ self.narrow.T @ self.widen.T


def adapt(network: Transformer, rank: int) -> None:
    """Freeze all but the source enhancer, which is new, and adapt every block's matrices."""
    network.requires_grad_(False)
    if network.enhancer:
        network.enhancer.requires_grad_(True)
    for block in [module for module in network.modules() if isinstance(module, Block)]:
        for name, child in list(block.named_children()):
            if isinstance(child, nn.Linear):
                setattr(block, name, LowRankLinear(child, rank))


@torch.no_grad()
def merged_weights(network: Transformer) -> Weights:
    """A checkpoint's weights, with any adapters folded in."""
    weights = dict(network.state_dict())
    for name, module in network.named_modules():
        if isinstance(module, LowRankLinear):
            weights[f"{name}.weight"] = module.weight + weights.pop(f"{name}.widen") @ weights.pop(
                f"{name}.narrow"
            )
    return {name: weight.cpu().numpy().copy() for name, weight in weights.items()}
