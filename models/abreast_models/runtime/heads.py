"""A decoder's output layers: one over the whole vocabulary, and one over each shortlist."""

from collections.abc import Iterator, Sequence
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

    def __init__(
        self, head: "Head", row: Probabilities, extras: Sequence[int], best: int, runner_up: np.float32
    ) -> None:
        self._head, self._row, self._extras = head, row, extras
        self.best = head.piece(best, extras)
        self.lead: np.float32 = row[best]
        self.runner_up = runner_up
        """The second highest probability."""
        self.doubt = 0.0
        """With a doubt head: how much likelier another piece is expected to be, given the whole source."""
        self.following: Sequence[Prediction] = ()
        """The prediction after each of a `Decode`'s guesses, if they were run."""

    def __iter__(self) -> Iterator[object]:
        """It unpacks as `probabilities, best, runner_up`."""
        return iter((self.probabilities, self.best, self.runner_up))

    @cached_property
    def probabilities(self) -> Probabilities:
        """[vocabulary]"""
        return self._head.spread(self._row, self._extras)


class Head:
    """Predicts among all pieces."""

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
        ranked = zip(rows, output, best.tolist(), runners_up, strict=True)
        return {number: Prediction(self, row, extras, *top) for (number, _, extras), row, *top in ranked}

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

    def __init__(self, masks: NDArray[np.bool_], device: Device, language: str, pieces: Pieces) -> None:
        super().__init__(masks[:, pieces], device, f"{language}.")
        self._pieces, self._vocabulary_size = pieces, masks.shape[1]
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
        listed = len(self._pieces)
        return int(self._pieces[column]) if column < listed else extras[column - listed]

    def spread(self, row: Probabilities, extras: Sequence[int]) -> Probabilities:
        probabilities, listed = np.zeros(self._vocabulary_size, np.float32), len(self._pieces)
        probabilities[self._pieces] = row[:listed]
        probabilities[list(extras)] = row[listed : listed + len(extras)]
        return probabilities


def _as_biases(allowed: NDArray[np.bool_]) -> NDArray[np.float32]:
    return np.ascontiguousarray(np.where(allowed, np.float32(0), np.float32(-np.inf)))
