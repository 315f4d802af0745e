"""Puts a bundle together."""

from pathlib import Path

import numpy as np

from abreast_models import bundle
from abreast_models.bundle import Bundle, Manifest, NetworkConfig, check_fusable, graph_file
from abreast_models.checkpoint import Checkpoint
from abreast_models.config import BACKWARD_WEIGHT, Precision
from abreast_models.errors import ModelError
from abreast_models.export.attention import cache_type, copy_graph
from abreast_models.export.graph import Graph, WeightFile
from abreast_models.export.native import fits_kernels
from abreast_models.export.sentence_ends import sentence_end_graph
from abreast_models.export.transformer import TransformerGraph
from abreast_models.families import family_of
from abreast_models.shortlists import SHORTLISTS_FILE, shortlists_for
from abreast_models.storage import new_folder, sha256

PAGE_SIZE = 16


def export_bundle(
    model: Checkpoint,
    out: str | Path,
    *,
    backward: Checkpoint | None = None,
    precision: Precision = "int8",
    backward_weight: float = BACKWARD_WEIGHT,
    backward_window: int | None = None,
    shortlists: bool | Path = True,
    whole_sentence_fusion: bool = True,
) -> Bundle:
    """Write one model, or a forward and a backward one, to `out`, a new or empty folder.

    `shortlists` is whether to use those that ship, or a file of others.
    """
    checkpoints = [model]
    if backward:
        _check_pair(model, backward)
        checkpoints.append(backward)
    # float32 is for exactness, and for GPUs, where the output layer costs little.
    chosen = shortlists_for(model, shortlists) if precision == "int8" else None
    listed = {language: chosen.pieces(language) for language in chosen.languages} if chosen else {}
    is_cached = backward_window is not None
    in_graphs = [model, _in_spoken_order(backward)] if backward and is_cached else checkpoints
    with new_folder(Path(out)) as draft:
        if chosen:
            (draft / SHORTLISTS_FILE).write_text(chosen.model_dump_json(), encoding="utf-8")
        with (draft / bundle.WEIGHTS_FILE).open("wb") as file:
            weights = WeightFile(file, bundle.WEIGHTS_FILE)
            for checkpoint in in_graphs:
                direction, architecture = checkpoint.config.direction, checkpoint.config.architecture
                for native in (
                    (False, True) if precision == "int8" and fits_kernels(architecture) else (False,)
                ):
                    settings = (checkpoint, precision, PAGE_SIZE, native)
                    encoder = TransformerGraph(Graph(weights), *settings).encoder()
                    decoder = TransformerGraph(Graph(weights), *settings).decoder(listed)
                    encoder.save(draft / graph_file(direction, "encoder", native))
                    decoder.save(draft / graph_file(direction, "decoder", native))
            copy_graph(Graph(weights), cache_type(precision)).save(draft / bundle.COPY_GRAPH_FILE)
            if model.config.architecture.sentence_end_width:
                sentence_end_graph(Graph(weights), model, precision).save(draft / bundle.SENTENCE_ENDS_FILE)
        model.tokenizer.save(draft)
        manifest = Manifest(
            format_version=bundle.FORMAT_VERSION,
            name=model.config.name,
            precision=precision,
            task=model.config.task,
            networks={
                config.direction: NetworkConfig(
                    architecture=config.architecture,
                    reading=config.reading,
                    window=backward_window if backward and config.direction == "backward" else None,
                )
                for config in (checkpoint.config for checkpoint in checkpoints)
            },
            backward_weight=backward_weight if backward else 0,
            mirrored=backward is not None and _is_mirror(model, backward),
            whole_sentence_fusion=whole_sentence_fusion,
            page_size=PAGE_SIZE,
            files={path.name: sha256(path) for path in sorted(draft.iterdir())},
        )
        (draft / bundle.MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    return Bundle(Path(out), manifest, model.tokenizer)


def _in_spoken_order(backward: Checkpoint) -> Checkpoint:
    """Its mirror computes the same from pieces that are not reversed, so a new word moves no others."""
    config, mirror = backward.config, family_of(backward.config.architecture).mirror
    if not mirror or config.reading.sees_future:
        raise ModelError(f"{config.name} cannot have a backward_window: that needs a T5 that reads prefixes")
    return mirror(backward)


def _is_mirror(forward: Checkpoint, backward: Checkpoint) -> bool:
    config, mirror = forward.config, family_of(forward.config.architecture).mirror
    return (
        mirror is not None
        and config.architecture == backward.config.architecture
        and not (config.reading.unidirectional or backward.config.reading.sees_future)
        and all(
            np.array_equal(weight, backward.weights[name]) for name, weight in mirror(forward).weights.items()
        )
    )


def _check_pair(forward: Checkpoint, backward: Checkpoint) -> None:
    for role, checkpoint in (("forward", forward), ("backward", backward)):
        if (found := checkpoint.config.direction) != role:
            raise ModelError(
                f"{checkpoint.config.name} is a {found} checkpoint, and cannot be the {role} model"
            )
    check_fusable(
        *(
            (each.config.task, each.tokenizer, each.config.architecture.vocabulary_size)
            for each in (forward, backward)
        )
    )
