"""A decoder's output layers: one over the whole vocabulary, and one over each shortlist."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from abreast_models.runtime.device import Device
from abreast_models.shortlists import EXTRA_PIECES, Pieces

Probabilities = NDArray[np.float32]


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

    def __init__(self, masks: NDArray[np.bool_], device: Device, prefix: str = "") -> None:
        self.prefix = prefix
        """Of its inputs' and its output's names."""
        self._biases = device.place(_as_biases(masks))
        self._width = masks.shape[1]

    def bind(
        self, binding: onnxruntime.IOBinding, masks: Sequence[int], extras: Sequence[Sequence[int]]
    ) -> Probabilities:
        """Returns the [rows, width] array that the run will fill."""
        output = np.empty((len(masks), self._width), np.float32)
        binding.bind_ortvalue_input(f"{self.prefix}masks", self._biases)
        binding.bind_cpu_input(f"{self.prefix}mask_choices", np.array(masks, np.int64))
        binding.bind_ortvalue_output(
            f"{self.prefix}probabilities", onnxruntime.OrtValue.ortvalue_from_numpy(output)
        )
        return output

    def rank(self, output: Probabilities, extras: Sequence[Sequence[int]]) -> list[Prediction]:
        if not len(output):
            return []
        rows, best = np.arange(len(output)), output.argmax(axis=1)
        highest = output[rows, best]
        output[rows, best] = 0
        runners_up = output.max(axis=1)
        output[rows, best] = highest
        return [
            Prediction(self, *each) for each in zip(output, extras, best.tolist(), runners_up, strict=True)
        ]

    def piece(self, column: int, extras: Sequence[int]) -> int:
        return column

    def spread(self, row: Probabilities, extras: Sequence[int]) -> Probabilities:
        return row


class ShortlistHead(Head):
    """Predicts among a language's pieces and each row's extras, which follow them in the output."""

    def __init__(self, masks: NDArray[np.bool_], device: Device, language: str, pieces: Pieces) -> None:
        super().__init__(masks[:, pieces], device, f"{language}.")
        self._pieces, self._masks = pieces, masks
        self._width += EXTRA_PIECES

    def bind(
        self, binding: onnxruntime.IOBinding, masks: Sequence[int], extras: Sequence[Sequence[int]]
    ) -> Probabilities:
        padded = np.full((len(masks), EXTRA_PIECES), -1, np.int64)
        for row, pieces in zip(padded, extras, strict=True):
            row[: len(pieces)] = pieces
        allowed = self._masks[np.array(masks, np.intp)[:, None], padded] & (padded >= 0)
        binding.bind_cpu_input(f"{self.prefix}extras", padded)
        binding.bind_cpu_input(f"{self.prefix}extra_masks", _as_biases(allowed))
        return super().bind(binding, masks, extras)

    def piece(self, column: int, extras: Sequence[int]) -> int:
        listed = len(self._pieces)
        return int(self._pieces[column]) if column < listed else extras[column - listed]

    def spread(self, row: Probabilities, extras: Sequence[int]) -> Probabilities:
        probabilities, listed = np.zeros(self._masks.shape[1], np.float32), len(self._pieces)
        probabilities[self._pieces] = row[:listed]
        probabilities[list(extras)] = row[listed : listed + len(extras)]
        return probabilities


def _as_biases(allowed: NDArray[np.bool_]) -> NDArray[np.float32]:
    return np.ascontiguousarray(np.where(allowed, np.float32(0), np.float32(-np.inf)))
