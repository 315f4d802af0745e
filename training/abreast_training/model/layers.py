"""The Transformer's layers, for both families. Their names are the checkpoint format's."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from abreast_models.config import Architecture

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "swish": functional.silu,
    "gated-gelu": partial(functional.gelu, approximate="tanh"),
}


def make_norm(architecture: Architecture) -> nn.Module:
    kind = nn.RMSNorm if architecture.family == "t5" else nn.LayerNorm
    return kind(architecture.width, eps=architecture.norm_epsilon)


def make_linear(architecture: Architecture, inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    linear = nn.Linear(inputs, outputs, bias=architecture.family == "classic")
    nn.init.xavier_uniform_(linear.weight, gain)
    if linear.bias is not None:
        nn.init.zeros_(linear.bias)
    return linear


def working_type(rows: Tensor) -> Tensor:
    """Autocast would convert them again for each product that they enter."""
    device = rows.device.type
    return rows.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else rows


def dropout(rows: Tensor, share: float, training: bool) -> Tensor:
    if not (training and share and rows.is_cpu):
        return functional.dropout(rows, share, training)
    # PyTorch draws a number for each element, which takes a tenth of a CPU's update. Here one serves four.
    draws = torch.empty(-(-rows.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = draws[: rows.numel()].view(rows.shape) >= round((share - 0.5) * 2**16)
    return rows * kept.to(rows.dtype) / (1 - share)


class Block(nn.Module):
    """A residual block, whose norm comes before its work or after the sum."""

    def __init__(self, architecture: Architecture, dropout: float) -> None:
        super().__init__()
        self.norm = make_norm(architecture)
        self._norm_first, self._dropout = architecture.norm_first, dropout

    def residual(self, hidden: Tensor, work: Callable[[Tensor], Tensor]) -> Tensor:
        update = work(working_type(self.norm(hidden) if self._norm_first else hidden))
        # A CPU sums two types several times as slowly as it converts one.
        hidden = hidden + dropout(update, self._dropout, self.training).to(hidden.dtype)
        return hidden if self._norm_first else self.norm(hidden)


class Attention(Block):
    def __init__(self, architecture: Architecture, dropout: float) -> None:
        super().__init__(architecture, dropout)
        width, inner = architecture.width, architecture.heads * architecture.head_width
        self._heads, self._scale = architecture.heads, architecture.attention_scale
        # T5 does not scale its scores, so its queries start small instead.
        self.query = make_linear(
            architecture, width, inner, (2 * architecture.head_width) ** -0.5 / self._scale
        )
        self.key = make_linear(architecture, width, inner, 2**-0.5)
        self.value = make_linear(architecture, width, inner, 2**-0.5)
        self.output = make_linear(architecture, inner, width)

    def forward(self, hidden: Tensor, bias: Tensor, memory: Tensor | None = None) -> Tensor:
        """`hidden` [batch, queries, width] attends to itself or to `memory`, with `bias` on the scores."""

        def attend(rows: Tensor) -> Tensor:
            seen = rows if memory is None else memory
            query, key, value = (
                each.unflatten(-1, (self._heads, -1)).transpose(1, 2)
                for each in (self.query(rows), self.key(seen), self.value(seen))
            )
            attended = _attention(query, key, value, bias, self._scale)
            output: Tensor = self.output(attended.transpose(1, 2).flatten(2))
            return output

        return self.residual(hidden, attend)


def _attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, scale: float) -> Tensor:
    if not query.is_cpu:
        return functional.scaled_dot_product_attention(query, key, value, bias, scale=scale)
    with torch.autocast("cpu", enabled=False):  # In 16 bits, a CPU takes five times as long for the gradient.
        return functional.scaled_dot_product_attention(
            query.float(), key.float(), value.float(), bias.float(), scale=scale
        )


class FeedForward(Block):
    def __init__(self, architecture: Architecture, dropout: float) -> None:
        super().__init__(architecture, dropout)
        width, hidden = architecture.width, architecture.feed_forward_width
        self._activation = _ACTIVATIONS[architecture.activation]
        self.gate = (
            make_linear(architecture, width, hidden) if architecture.activation == "gated-gelu" else None
        )
        self.up = make_linear(architecture, width, hidden)
        self.down = make_linear(architecture, hidden, width)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.residual(hidden, self._transform)

    def _transform(self, rows: Tensor) -> Tensor:
        up = self.up(rows)
        output: Tensor = self.down(
            self._activation(self.gate(rows)) * up if self.gate else self._activation(up)
        )
        return output


class Layer(nn.Module):
    def __init__(self, architecture: Architecture, dropout: float, in_decoder: bool) -> None:
        super().__init__()
        self.self_attention = Attention(architecture, dropout)
        self.cross_attention = Attention(architecture, dropout) if in_decoder else None
        self.feed_forward = FeedForward(architecture, dropout)

    def forward(
        self, hidden: Tensor, bias: Tensor, memory: Tensor | None, memory_bias: Tensor | None
    ) -> Tensor:
        hidden = self.self_attention(hidden, bias)
        if self.cross_attention:
            hidden = self.cross_attention(hidden, memory_bias, memory)
        output: Tensor = self.feed_forward(hidden)
        return output


class SourceEnhancer(nn.Module):
    """The agreement paper's equation 6: a feed-forward layer with tanh, as wide inside as outside."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, states: Tensor) -> Tensor:
        mapped: Tensor = self.down(torch.tanh(self.up(states)))
        return mapped


class DoubtHead(nn.Module):
    """The logit of the share of a step's uncertainty that is due to source yet to come."""

    def __init__(self, width: int, narrow: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, narrow), nn.Linear(narrow, 1)

    def forward(self, states: Tensor) -> Tensor:
        logits: Tensor = self.down(functional.relu(self.up(states)))
        return logits[..., 0]
