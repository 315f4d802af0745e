"""From a batch's pairs to what the model sees of them, and what its teacher sees."""

from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch

from abreast_training.batches import Batches
from abreast_training.corpus import Corpus
from abreast_training.recipe import Recipe
from abreast_training.speech import as_recognized
from abreast_training.trainee import Trainee
from abreast_training.views import Pieces, View, Viewer


class Lesson(NamedTuple):
    view: View
    teacher_view: View | None
    """For soft targets: the same scored labels in the same order, each with its whole clean sentence."""


class Lessons:
    """Lesson n depends on the seed and n alone, so a run can resume."""

    def __init__(self, recipe: Recipe, trainee: Trainee, device: torch.device) -> None:
        self._recipe, self._tokenizer, self._device = recipe, trainee.tokenizer, device
        self._ks = recipe.ks(trainee.config.direction)
        self._viewer, self._teacher_viewer = (
            Viewer(config, trainee.tokenizer, recipe.training.unit)
            for config in (trainee.config, trainee.config.model_copy(update={"direction": "forward"}))
        )

    def make(self, batches: Batches, number: int) -> Lesson:
        random, corpus = np.random.default_rng([self._recipe.seed, number]), batches.corpus
        k, speech = self._ks[random.integers(len(self._ks))], self._recipe.speech
        is_spoken = bool(speech.share) and random.random() < speech.share
        runs = _runs(
            corpus, list(batches[number]), int(random.integers(speech.joined)) + 1 if is_spoken else 1
        )
        sources, targets = (
            [np.concatenate([side[row] for row in run]) for run in runs]
            for side in (corpus.source, corpus.target)
        )
        if is_spoken:
            sources = [self._spoken(source, random) for source in sources]
        view = self._viewer.view(sources, targets, k, random, [corpus.languages[run[0]] for run in runs])
        if not self._recipe.training.soft_targets:
            return Lesson(view.to(self._device), None)
        return Lesson(view.to(self._device), self._teacher_view(corpus, runs, view, random).to(self._device))

    def _spoken(self, source: Pieces, random: np.random.Generator) -> Pieces:
        text = as_recognized(self._tokenizer.decode(source.tolist()), random)
        return np.array(self._tokenizer.encode(text) or source)

    def _teacher_view(
        self, corpus: Corpus, runs: list[list[int]], view: View, random: np.random.Generator
    ) -> View:
        rows = [row for run in runs for row in run]
        sources, targets = ([side[row] for row in rows] for side in (corpus.source, corpus.target))
        whole = self._teacher_viewer.view(sources, targets, "full", random, corpus.languages[rows].tolist())
        scored = torch.zeros_like(whole.scored)
        sentences = iter(scored)
        for run, wanted in zip(runs, view.scored, strict=True):
            lengths = [len(corpus.target[row]) for row in run]
            lengths[-1] += 1  # Only a run's last sentence is followed by end-of-sentence.
            for part in wanted[: sum(lengths)].split(lengths):
                next(sentences)[: len(part)] = part
        return whole._replace(scored=scored)


def _runs(corpus: Corpus, rows: list[int], length: int) -> list[list[int]]:
    """Rows of one language that run together as one pair."""
    language = corpus.languages.item
    groups = [list(group) for _, group in groupby(sorted(rows, key=language), key=language)]
    return [group[start : start + length] for group in groups for start in range(0, len(group), length)]
