"""The model that a recipe asks for, before any training."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from pydantic import ValidationError

from abreast_models import Checkpoint, load_checkpoint
from abreast_models.adapter import starting_weights
from abreast_models.checkpoint import FORMAT_VERSION, CheckpointConfig
from abreast_models.config import Architecture, Direction, LanguagePair, Reading, Task
from abreast_models.storage import first_problem
from abreast_models.tokenizer import Tokenizer
from abreast_training.data.vocabulary import END_PIECE, START_PIECE
from abreast_training.errors import TrainingError
from abreast_training.model import lora
from abreast_training.model.network import Transformer
from abreast_training.recipe import Data, Recipe

_NO_HEADS = {"doubt_width": 0, "sentence_end_width": 0}
"""Which of these a model gets is for its recipe to say."""


class Leader(NamedTuple):
    """The frozen forward model that a backward one learns to correct."""

    config: CheckpointConfig
    network: Transformer


@dataclass(frozen=True)
class Trainee:
    config: CheckpointConfig
    network: Transformer
    tokenizer: Tokenizer
    teacher: Transformer | None = None
    """For soft targets: the pretrained model as it came."""
    leader: Leader | None = None


def make_trainee(
    recipe: Recipe,
    direction: Direction,
    tokenizer: Tokenizer,
    base: Checkpoint | None,
    teacher: Checkpoint | None = None,
) -> Trainee:
    """`teacher` gives the soft targets. By default `base` does, which must then be a forward model."""
    config = CheckpointConfig(
        format_version=FORMAT_VERSION,
        name=recipe.name,
        direction=direction,
        architecture=make_architecture(recipe, tokenizer.size, base, direction),
        task=_task(recipe.data, base),
        reading=_reading(recipe, direction, base),
    )
    torch.manual_seed(2 * recipe.seed + (direction == "backward"))
    network = Transformer(config.architecture, recipe.training.dropout)
    if base:
        _inherit(network, base, config)
    if recipe.model.lora_rank:
        lora.adapt(network, recipe.model.lora_rank)
    if base and recipe.model.keep_parts and base.config.architecture.sentence_end_width:
        network.embedding.requires_grad_(False)  # The finder of sentence ends reads them.
    teacher = (teacher or base) if recipe.training.soft_targets else None
    name = recipe.backward.leader if direction == "backward" else None
    leader = _leader(load_checkpoint(name), config, tokenizer) if name else None
    return Trainee(config, network, tokenizer, _teacher(teacher) if teacher else None, leader)


def _leader(forward: Checkpoint, backward: CheckpointConfig, tokenizer: Tokenizer) -> Leader:
    config = forward.config
    if config.direction != "forward" or forward.tokenizer != tokenizer:
        raise TrainingError(
            f"backward.leader must be a forward model with this run's vocabulary, and {config.name} is not"
        )
    return Leader(config.model_copy(update={"task": backward.task}), frozen_network(forward))


def _teacher(base: Checkpoint) -> Transformer:
    if base.config.reading.unidirectional:
        raise TrainingError(f"{base.config.name} was not trained on whole sentences, so it cannot teach")
    return frozen_network(base)


def frozen_network(base: Checkpoint) -> Transformer:
    """For its logits alone."""
    architecture = base.config.architecture.model_copy(update=_NO_HEADS)
    network = Transformer(architecture)
    _inherit(network, base, base.config.model_copy(update={"architecture": architecture}))
    return network.requires_grad_(False).eval()


def _inherit(network: Transformer, base: Checkpoint, config: CheckpointConfig) -> None:
    pretrained = {name: torch.tensor(weight) for name, weight in starting_weights(base, config).items()}
    network.load_state_dict(network.state_dict() | pretrained)


def make_architecture(
    recipe: Recipe, pieces: int, base: Checkpoint | None, direction: Direction = "forward"
) -> Architecture:
    model = recipe.model
    if base:
        shape = base.config.architecture.model_dump() | _NO_HEADS
    else:
        shape = model.model_dump(exclude={"pretrained", "lora_rank", "keep_parts"})
        shape |= {"vocabulary_size": pieces, "head_width": model.width // model.heads}
    if direction == "forward":
        kept = base.config.architecture.doubt_width if base and model.keep_parts else 0
        shape["doubt_width"] = recipe.forward.doubt_width or kept
    if recipe.agreement.mode == "enhanced":
        shape["enhanced_source"] = True
    try:
        return Architecture.model_validate(shape)
    except ValidationError as error:
        raise TrainingError(f"the recipe's model cannot be built: {first_problem(error)}") from None


def find_pair(task: Task, data: Data, target: str | None = None) -> LanguagePair | None:
    wanted = (data.source_language, target or data.target_language)
    return next((pair for pair in task.pairs if (pair.source, pair.target) == wanted), None)


def _task(data: Data, base: Checkpoint | None) -> Task:
    """Only the trained pairs: fine-tuning leaves a model's others in no known state."""
    pairs = tuple(
        (base and find_pair(base.config.task, data, target))
        or LanguagePair(source=data.source_language, target=target)
        for target in data.target_languages
    )
    if base is None:
        return Task(pairs=pairs, start_piece=START_PIECE, end_piece=END_PIECE)
    return base.config.task.model_copy(update={"pairs": pairs})


def _reading(recipe: Recipe, direction: Direction, base: Checkpoint | None) -> Reading:
    if direction == "backward":
        return Reading(sees_future=recipe.backward.reads == "suffix")
    ks, revise = recipe.forward.k, recipe.forward.revise
    if revise is None:
        revise = base.config.reading.revise if base else Reading().revise if ks == ("full",) else 0
    # A pretrained encoder that keeps a window has not forgotten how to look both ways.
    looks_both_ways = "full" in ks or bool(base and revise and not base.config.reading.unidirectional)
    if (uses_context := recipe.forward.uses_context) is None:
        uses_context = bool(base and base.config.reading.uses_context)
    return Reading(revise=revise, unidirectional=not looks_both_ways, uses_context=uses_context)
