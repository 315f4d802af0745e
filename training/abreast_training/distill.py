"""Makes training targets from source text alone: an offline model's own greedy translations."""

import logging
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from rich import get_console
from rich.progress import Progress

from abreast_models import load_bundle
from abreast_models.runtime import Choices, Decode, Device, Encode, Network, State
from abreast_training.errors import TrainingError
from abreast_training.mixture import line_languages
from abreast_training.recipe import Data
from abreast_training.text import count_lines, read_sentences
from abreast_training.trainee import find_pair

_BATCH_LINES = 32
_CHUNK_LINES = 1024

logger = logging.getLogger(__name__)


class Teacher:
    def __init__(self, model: str, data: Data) -> None:
        bundle = load_bundle(model)
        self._task, self._tokenizer, self._max_pieces = (
            bundle.manifest.task,
            bundle.tokenizer,
            data.max_pieces,
        )
        self._pairs = []
        for language in data.target_languages:
            if (pair := find_pair(self._task, data, language)) is None:
                raise TrainingError(f"{model} does not translate {data.source_language} to {language}")
            self._pairs.append(pair)
        self._shortlists = {name: frozenset(pieces.tolist()) for name, pieces in bundle.shortlists.items()}
        self._network = Network(bundle, "forward", Device())
        if self._network.reading.unidirectional:
            raise TrainingError(f"{model} was not trained on whole sentences, so it cannot be distilled")

    def translate(
        self,
        lines: Sequence[str],
        observe: Callable[[NDArray[np.float32]], None] | None = None,
        language: int = 0,
    ) -> list[str]:
        """A line that is empty or overlong, or whose translation never ends, gets an empty one.

        `observe` is shown every step's distribution. `language` is a place in `data.target_languages`.
        """
        pair = self._pairs[language]
        prefix, shortlist = self._tokenizer.encode_prefix(pair.prefix), self._shortlists.get(pair.target)
        sources = [self._tokenizer.encode(line) for line in lines]
        states = {
            row: State(self._network)
            for row, source in enumerate(sources)
            if 0 < len(source) <= self._max_pieces
        }
        choices = {
            row: Choices(pair.target, sorted({*sources[row]} - shortlist))
            for row in states
            if shortlist and not observe
        }
        for row, state in states.items():
            self._network.encode([Encode(state, 0, [*prefix, *sources[row], self._task.end_piece])])
            state.close_source()
        translations, targets = [""] * len(lines), {row: [self._task.start_piece] for row in states}
        while states:
            calls = [
                Decode(state, len(targets[row]) - 1, targets[row][-1:], choices=choices.get(row))
                for row, state in states.items()
            ]
            for row, prediction in zip(list(states), self._network.decode(calls), strict=True):
                if observe:
                    observe(prediction.probabilities)
                if prediction.best == self._task.end_piece:
                    spans = deque(self._tokenizer.unknown_spans(lines[row]))
                    translations[row] = self._tokenizer.decode(targets[row][1:], spans)
                elif len(targets[row]) < min(self._max_pieces, 3 * len(sources[row]) + 8):
                    targets[row].append(prediction.best)
                    continue
                states.pop(row).clear()
        return translations


def distill(model: str, data: Data, out: Path) -> None:
    """Write a line to `out` for each of the source's, going on from where a killed run stopped."""
    (source,) = data.train_files
    total, done = count_lines(source), _keep_whole_lines(out)
    if done == total:
        return
    teacher = Teacher(model, data)
    lines = islice(zip(read_sentences(source), line_languages(data), strict=False), done, None)
    logger.info("Translating %d lines with %s", total - done, model)
    with (
        out.open("a", encoding="utf-8", newline="\n") as file,
        ThreadPoolExecutor(torch.get_num_threads()) as threads,
        Progress(disable=not get_console().is_terminal) as progress,
    ):
        bar = progress.add_task("distill", total=total, completed=done)
        while chunk := list(islice(lines, _CHUNK_LINES)):
            file.writelines(f"{translation}\n" for translation in _translate_chunk(teacher, chunk, threads))
            progress.advance(bar, len(chunk))
            file.flush()


def _translate_chunk(teacher: Teacher, chunk: list[tuple[str, int]], threads: Executor) -> list[str]:
    """A batch has one language, and lines of like lengths, so that it stays full to the end."""
    batches = []
    for language in {language for _, language in chunk}:
        rows = [row for row, (_, each) in enumerate(chunk) if each == language]
        rows.sort(key=lambda row: len(chunk[row][0]))
        batches += [(rows[at : at + _BATCH_LINES], language) for at in range(0, len(rows), _BATCH_LINES)]

    def translate(batch: tuple[list[int], int]) -> list[tuple[int, str]]:
        rows, language = batch
        return list(
            zip(rows, teacher.translate([chunk[row][0] for row in rows], None, language), strict=True)
        )

    return [text for _, text in sorted(chain.from_iterable(threads.map(translate, batches)))]


def _keep_whole_lines(path: Path) -> int:
    path.touch()
    lines = size = 0
    with path.open("rb") as file:
        for line in file:
            if line.endswith(b"\n"):
                lines, size = lines + 1, size + len(line)
    os.truncate(path, size)
    return lines
