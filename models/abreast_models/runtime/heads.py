"""A decoder's output layers: one over the whole vocabulary, and one over each shortlist."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from abreast_models.runtime.binding import Binding, Tensor
from abreast_models.runtime.device import Device
from abreast_models.shortlists import EXTRA_PIECES, Pieces

Probabilities = NDArray[np.float32]
Wanted = tuple[int, int, Sequence[int]]
"""A prediction to make: its number in the batch, its mask and its extra pieces."""


class Prediction:
    """The next piece's distribution. Most callers need only its top, so the rest is laid out on demand."""

    doubt = 0.0
    """With a doubt head: how much likelier another piece is expected to be, given the whole source."""
    following: Sequence["Prediction"] = ()
    """The prediction after each of a `Decode`'s guesses, if they were run."""

    def __init__(
        self,
        head: "Head",
        row: Probabilities,
        extras: Sequence[int],
        best: int,
        lead: float,
        runner_up: float,
    ) -> None:
        """`lead` is the probability of the piece `best`, and `runner_up` the second highest."""
        self._head, self._row, self._extras = head, row, extras
        self.best, self.lead, self.runner_up = best, lead, runner_up

    @cached_property
    def probabilities(self) -> Probabilities:
        """[vocabulary]"""
        return self._head.spread(self._row, self._extras)

    def rivals(self, margin: float) -> list[int]:
        """The pieces within `margin` of the best, and that too. `margin` must be less than `lead`."""
        columns = np.flatnonzero(self._row >= self.lead - margin).tolist()
        return [self._head.piece(column, self._extras) for column in columns]

    def best_with(self, other: "Prediction", weight: float) -> int:
        """The piece with the highest sum of its probability here and `weight` times that in `other`."""
        if self._head.listed is not other._head.listed or self._extras != other._extras:
            return int((self.probabilities + weight * other.probabilities).argmax())
        return self._head.piece(int((self._row + weight * other._row).argmax()), self._extras)


class Head:
    """Predicts among all pieces."""

    listed: Pieces | None = None

    def __init__(
        self, masks: NDArray[np.bool_], device: Device, prefix: str = "", is_alone: bool = False
    ) -> None:
        """`prefix` is that of its tensors' names. A head that `is_alone` in its graph takes every row."""
        self._prefix, self._is_alone = prefix, is_alone
        self._biases = device.place(_as_biases(masks))
        self._width = masks.shape[1]

    def bind(self, binding: Binding, rows: Sequence[Wanted]) -> Probabilities:
        """Returns the [rows, width] array that the run will fill."""
        inputs, output = self._tensors(rows) if rows else self._unused
        binding.read_from(inputs)
        binding.write_to({f"{self._prefix}probabilities": output})
        return output

    def rank(self, output: Probabilities, rows: Sequence[Wanted]) -> dict[int, Prediction]:
        """By their numbers."""
        if not rows:
            return {}
        each, best = np.arange(len(output)), output.argmax(axis=1)
        highest = output[each, best]
        output[each, best] = 0
        runners_up = output.max(axis=1)
        output[each, best] = highest
        ranked = zip(rows, output, best.tolist(), highest.tolist(), runners_up.tolist(), strict=True)
        return {
            number: Prediction(self, _detached(row), extras, self.piece(column, extras), lead, runner_up)
            for (number, _, extras), row, column, lead, runner_up in ranked
        }

    @cached_property
    def _unused(self) -> tuple[dict[str, Tensor], Probabilities]:
        return self._tensors([])

    def _tensors(self, rows: Sequence[Wanted]) -> tuple[dict[str, Tensor], Probabilities]:
        inputs = {self._prefix + name: tensor for name, tensor in self._inputs(rows).items()}
        return inputs, np.empty((len(rows), self._width), np.float32)

    def _inputs(self, rows: Sequence[Wanted]) -> dict[str, Tensor]:
        inputs = {"masks": self._biases, "mask_choices": np.array([mask for _, mask, _ in rows], np.int64)}
        if not self._is_alone:
            inputs["rows"] = np.array([number for number, _, _ in rows], np.int64)
        return inputs

    def piece(self, column: int, extras: Sequence[int]) -> int:
        return column

    def spread(self, row: Probabilities, extras: Sequence[int]) -> Probabilities:
        return row


class ShortlistHead(Head):
    """Predicts among a language's pieces and each row's extras, which follow them in the output."""

    listed: Pieces

    def __init__(self, masks: NDArray[np.bool_], device: Device, language: str, pieces: Pieces) -> None:
        super().__init__(masks[:, pieces], device, f"{language}.")
        self.listed, self._vocabulary_size = pieces, masks.shape[1]
        self._width += EXTRA_PIECES
        self._extra_masks = np.pad(masks, [(0, 0), (0, 1)])  # The filler, -1, is never allowed.

    def _inputs(self, rows: Sequence[Wanted]) -> dict[str, Tensor]:
        inputs, padded = super()._inputs(rows), np.full((len(rows), EXTRA_PIECES), -1, np.int64)
        for number, (_, _, pieces) in enumerate(rows):
            if pieces:
                padded[number, : len(pieces)] = pieces
        allowed = self._extra_masks[inputs["mask_choices"][:, None], padded]
        return inputs | {"extras": padded, "extra_masks": _as_biases(allowed)}

    def piece(self, column: int, extras: Sequence[int]) -> int:
        beyond = column - len(self.listed)
        return self.listed.item(column) if beyond < 0 else extras[beyond]

    def spread(self, row: Probabilities, extras: Sequence[int]) -> Probabilities:
        probabilities, listed = np.zeros(self._vocabulary_size, np.float32), len(self.listed)
        probabilities[self.listed] = row[:listed]
        probabilities[list(extras)] = row[listed : listed + len(extras)]
        return probabilities


def _detached(row: Probabilities) -> Probabilities:
    """A view would keep its whole batch in memory, and `copy` would give up the interpreter's lock."""
    return np.frombuffer(bytearray(row.data), np.float32)


def _as_biases(allowed: NDArray[np.bool_]) -> NDArray[np.float32]:
    return np.ascontiguousarray(np.where(allowed, np.float32(0), np.float32(-np.inf)))
