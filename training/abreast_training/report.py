"""Shows a training's course: a progress bar, log lines and TensorBoard."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

from rich import get_console
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from torch.utils.tensorboard import SummaryWriter

logger = logging.getLogger(__name__)


class Reporter:
    """Reports nothing: the part of every process but the leader."""

    def update(self, update: int, pieces: int, figures: dict[str, float]) -> None:
        pass

    def validation(self, update: int, epochs: float, figures: dict[str, float]) -> None:
        pass


class _LeaderReporter(Reporter):
    def __init__(self, name: str, bar: Progress, board: SummaryWriter) -> None:
        self._name, self._bar, self._board = name, bar, board
        self._started, self._pieces = perf_counter(), 0

    def update(self, update: int, pieces: int, figures: dict[str, float]) -> None:
        self._pieces += pieces
        self._bar.update(self._bar.task_ids[0], completed=update, loss=figures["translation_loss"])
        self._record("train", update, figures)

    def validation(self, update: int, epochs: float, figures: dict[str, float]) -> None:
        speed = self._pieces / (perf_counter() - self._started)
        self._record("valid", update, figures | {"target_pieces_per_second": speed})
        self._board.flush()
        message = "%s: update %d, epoch %.1f, validation loss %.3f, %.0f target pieces/s"
        logger.info(message, self._name, update, epochs, figures["translation_loss"], speed)

    def _record(self, split: str, update: int, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self._board.add_scalar(f"{split}/{name}", value, update)


@contextmanager
def reporting(name: str, folder: Path, done: int, updates: int) -> Iterator[Reporter]:
    columns = (
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        TextColumn("loss {task.fields[loss]:.2f}"),
    )
    with (
        Progress(*columns, disable=not get_console().is_terminal) as bar,
        SummaryWriter(str(folder), purge_step=done + 1) as board,  # Forgets what a killed run did not save.
    ):
        bar.add_task(name, total=updates, completed=done, loss=0.0)
        yield _LeaderReporter(name, bar, board)
