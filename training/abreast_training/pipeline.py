"""The stages from text files to a bundle. Each works from the output folder, and can run alone."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from safetensors.numpy import save_file

from abreast_models import Checkpoint, load_checkpoint
from abreast_models.adapter import Adapter
from abreast_models.checkpoint import WEIGHTS_FILE, read_weights
from abreast_models.config import Direction
from abreast_models.export import export_bundle
from abreast_models.storage import new_folder, remove_with_drafts
from abreast_models.tokenizer import Tokenizer
from abreast_training.batches import Batches, hold_out
from abreast_training.cluster import Cluster
from abreast_training.corpus import Corpus, write_corpus
from abreast_training.distill import distill
from abreast_training.errors import TrainingError
from abreast_training.lora import mean_weights
from abreast_training.mixture import line_languages, write_mixture
from abreast_training.recipe import Recipe, Stage
from abreast_training.record import claim_folder
from abreast_training.report import Reporter, reporting
from abreast_training.sentence_ends import train_finder
from abreast_training.state import Store
from abreast_training.text import count_lines, count_pairs
from abreast_training.trainee import Trainee, make_architecture, make_trainee
from abreast_training.trainer import Trainer
from abreast_training.vocabulary import learn_vocabulary

logger = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, recipe: Recipe, folder: Path, cluster: Cluster) -> None:
        self._recipe, self._folder, self._cluster = recipe, folder, cluster

    def run(self, stages: Collection[Stage] = ()) -> None:
        """Run `stages`, or all. Finished preparation and training are not repeated."""
        for stage in (Stage.FORWARD, Stage.BACKWARD):
            if stage in stages and stage not in self._recipe.directions:
                raise TrainingError(f"the recipe has no {stage} model: set {stage}.enabled")
        stages = stages or list(Stage)
        if self._cluster.is_leader:
            self._check()
            self._lead(stages, {Stage.VOCABULARY: self._learn_vocabulary, Stage.ENCODE: self._encode})
        for direction in self._recipe.directions:
            self._cluster.wait_for_all()
            if direction in stages:
                self._train(direction)
        if self._cluster.is_leader:
            self._lead(stages, {Stage.SENTENCE_ENDS: self._learn_sentence_ends})
            self._lead(stages, {Stage.AVERAGE: self._average, Stage.EXPORT: self._export})

    def _lead(self, wanted: Collection[Stage], steps: dict[Stage, Callable[[], None]]) -> None:
        for stage, step in steps.items():
            if stage in wanted:
                with self._exclusive(stage):
                    step()

    def _check(self) -> None:
        """Find every mistake that can be found before the folder is claimed."""
        data = self._recipe.data
        if not (self._folder / "corpus").exists():
            for source, target in (
                *((file, data.train_target) for file in data.train_files),
                (data.valid_source, data.valid_target),
            ):
                if source and not (count_pairs(source, target) if target else count_lines(source)):
                    raise TrainingError(f"{source} is empty")
            make_architecture(self._recipe, self._recipe.vocabulary.size, self._base)
        claim_folder(self._folder, self._recipe)

    def _learn_vocabulary(self) -> None:
        recipe, folder = self._recipe, self._folder / "vocabulary"
        if self._base or folder.exists():
            return
        tokenizer = learn_vocabulary(self._train_text(), recipe.vocabulary, recipe.seed)
        with _replacing(folder) as draft:
            tokenizer.save(draft)
        logger.info("Learnt a vocabulary of %d pieces", tokenizer.size)

    def _encode(self) -> None:
        data, folder = self._recipe.data, self._folder / "corpus"
        if folder.exists():
            return
        splits = {"train": self._train_text()}
        if data.valid_source and data.valid_target:
            splits["valid"] = (data.valid_source, data.valid_target)
        with _replacing(folder) as draft:
            for split, (source, target) in splits.items():
                languages = line_languages(data) if split == "train" else None
                counts = write_corpus(draft, split, source, target, self._tokenizer, data, languages)
                summary = "{kept} pairs kept; {empty} empty and {overlong} overlong ones skipped".format_map(
                    counts
                )
                logger.info("%s: %s", split, summary)
                if counts["kept"] < (2 if split == "train" else 1):
                    raise TrainingError(f"{source} and {target} hold too little to use: {summary}")

    def _train(self, direction: Direction) -> None:
        recipe, store, leading = self._recipe, Store(self._folder / direction), self._cluster.is_leader
        corpus = Corpus(self._made_by(Stage.ENCODE, "corpus"), "train")
        if recipe.data.valid_source:
            valid = Corpus(self._folder / "corpus", "valid")
            rows, valid_rows = np.arange(len(corpus)), np.arange(len(valid))
        else:
            valid, (rows, valid_rows) = corpus, hold_out(len(corpus))
        batches = Batches(corpus, rows, recipe.training.batch_tokens, recipe.seed)
        valid_batches = Batches(valid, valid_rows, recipe.training.batch_tokens, recipe.seed)

        with self._exclusive(direction) if leading else nullcontext():
            store.folder.mkdir(exist_ok=True)
            trainer = Trainer(recipe, self._starting_trainee(direction), store, self._cluster)
            if done := trainer.progress.updates:
                logger.info("%s: found at update %d", direction, done)
            report = reporting(
                direction, self._folder / "tensorboard" / direction, done, recipe.settings(direction).updates
            )
            with report if leading else nullcontext(Reporter()) as reporter:
                trainer.train(batches, valid_batches, reporter)

    def _starting_trainee(self, direction: Direction) -> Trainee:
        trainee = self._trainee(direction)
        if direction == "backward" and self._recipe.backward.continues_forward:
            store = self._store("forward")
            store.load_snapshot(store.best_snapshots(1)[0], trainee.network)
        return trainee

    def _learn_sentence_ends(self) -> None:
        recipe, folder = self._recipe, self._folder / Stage.SENTENCE_ENDS
        if not (self._base and recipe.sentence_ends.width) or folder.exists():
            return
        files = recipe.sentence_ends.files or recipe.data.train_files
        finder = train_finder(files, self._base, recipe.sentence_ends, recipe.seed)
        with _replacing(folder) as draft:
            save_file(finder.weights(), draft / WEIGHTS_FILE)

    def _average(self) -> None:
        recipe = self._recipe
        for direction in recipe.directions:
            store, config = self._store(direction), self._trainee(direction).config
            best = store.best_snapshots(recipe.training.average)
            weights = mean_weights(map(store.read_snapshot, best), len(best))
            if direction == "forward" and (width := recipe.sentence_ends.width):
                weights |= read_weights(self._made_by(Stage.SENTENCE_ENDS, "sentence-ends") / WEIGHTS_FILE)
                architecture = config.architecture.model_copy(update={"sentence_end_width": width})
                config = config.model_copy(update={"architecture": architecture})
            if self._base and recipe.model.pretrained and recipe.model.lora_rank:
                adapter = Adapter.of(
                    recipe.model.pretrained, self._base, config, weights, recipe.training.strength
                )
                _save(adapter, self._folder / "adapters" / direction)
                checkpoint = adapter.merge(self._base)
            else:
                checkpoint = Checkpoint(config, weights, self._tokenizer)
            _save(checkpoint, folder := self._folder / "checkpoints" / direction)
            logger.info("Wrote %s, the mean of updates %s", folder, ", ".join(map(str, best)))

    def _store(self, direction: Direction) -> Store:
        return Store(self._made_by(Stage(direction), direction))

    def _export(self) -> None:
        first, *backward = (
            Checkpoint.load(self._made_by(Stage.AVERAGE, f"checkpoints/{direction}"))
            for direction in self._recipe.directions
        )
        folder, settings = self._folder / "bundle", self._recipe.export
        remove_with_drafts(folder)
        export_bundle(
            first,
            folder,
            backward=backward[0] if backward else None,
            precision=settings.precision,
            backward_weight=settings.backward_weight,
            whole_sentence_fusion=settings.whole_sentence_fusion,
        )
        logger.info("Wrote %s", folder)

    @cached_property
    def _base(self) -> Checkpoint | None:
        if self._recipe.model.pretrained is None:
            return None
        base = load_checkpoint(self._recipe.model.pretrained)
        if base.config.direction != "forward":
            raise TrainingError(
                f"model.pretrained must be a forward model, and {self._recipe.model.pretrained} is not"
            )
        return base

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return (
            self._base.tokenizer
            if self._base
            else Tokenizer.load(self._made_by(Stage.VOCABULARY, "vocabulary"))
        )

    def _trainee(self, direction: Direction) -> Trainee:
        return make_trainee(self._recipe, direction, self._tokenizer, self._base)

    def _train_text(self) -> tuple[Path, Path]:
        """The source and the target, which are made here if the recipe says so."""
        data = self._recipe.data
        source = data.train_source or self._folder / "mixed.txt"
        target = data.train_target or self._folder / "distilled.txt"
        if data.mix and not source.exists():
            write_mixture(data, self._recipe.seed, source)
        if data.distill_from:
            distill(data.distill_from, data.model_copy(update={"train_source": source}), target)
        return source, target

    def _made_by(self, stage: Stage, name: str) -> Path:
        if not (path := self._folder / name).exists():
            raise TrainingError(f"{path} does not exist yet: run the {stage} stage first")
        return path

    @contextmanager
    def _exclusive(self, stage: str) -> Iterator[None]:
        """Different stages may run side by side, such as the two directions, but no stage twice."""
        lock = FileLock(self._folder / f".{stage}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise TrainingError(f"another process is running the {stage} stage in {self._folder}") from None
        try:
            yield
        finally:
            lock.release()


def _save(model: Checkpoint | Adapter, folder: Path) -> None:
    remove_with_drafts(folder)
    model.save(folder)


def _replacing(folder: Path) -> AbstractContextManager[Path]:
    remove_with_drafts(folder)
    return new_folder(folder)
