"""Puts a bundle together."""

from pathlib import Path

from abreast_models.bundle import FORMAT_VERSION, MANIFEST_FILE, WEIGHTS_FILE, Bundle, Manifest, graph_file
from abreast_models.checkpoint import Checkpoint
from abreast_models.config import Precision
from abreast_models.errors import ModelError
from abreast_models.export.graph import Graph, WeightFile
from abreast_models.export.t5 import T5Graph
from abreast_models.storage import new_folder, sha256
from abreast_models.tokenizer import TOKENIZER_FILE

PAGE_SIZE = 16
BACKWARD_WEIGHT = 0.1
"""The paper's fusion weight, against 1 for the forward model."""


def export_bundle(
    forward: Checkpoint, out: str | Path, *, backward: Checkpoint | None = None, precision: Precision = "int8"
) -> Bundle:
    """Write a bundle to `out`, a new or empty folder."""
    _check_roles(forward, backward)
    with new_folder(Path(out)) as draft:
        with (draft / WEIGHTS_FILE).open("wb") as file:
            weights = WeightFile(file, WEIGHTS_FILE)
            for checkpoint in filter(None, (forward, backward)):
                direction = checkpoint.config.direction
                encoder = T5Graph(Graph(weights), checkpoint, precision, PAGE_SIZE).encoder()
                decoder = T5Graph(Graph(weights), checkpoint, precision, PAGE_SIZE).decoder()
                encoder.save(draft / graph_file(direction, "encoder"))
                decoder.save(draft / graph_file(direction, "decoder"))
        forward.tokenizer.save(draft / TOKENIZER_FILE)
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            name=forward.config.name,
            precision=precision,
            task=forward.config.task,
            forward=forward.config.architecture,
            backward=backward.config.architecture if backward else None,
            backward_weight=BACKWARD_WEIGHT if backward else 0,
            page_size=PAGE_SIZE,
            files={path.name: sha256(path) for path in sorted(draft.iterdir())},
        )
        (draft / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    return Bundle(Path(out), manifest, forward.tokenizer)


def _check_roles(forward: Checkpoint, backward: Checkpoint | None) -> None:
    for role, checkpoint in (("forward", forward), ("backward", backward)):
        if checkpoint and (found := checkpoint.config.direction) != role:
            raise ModelError(
                f"{checkpoint.config.name} is a {found} checkpoint, and cannot be the {role} model"
            )
    if backward and (ours := _shared_parts(forward)) != (theirs := _shared_parts(backward)):
        differing = ", ".join(part for part in ours if ours[part] != theirs[part])
        raise ModelError(f"the forward and backward models cannot be fused: they differ in {differing}")


def _shared_parts(checkpoint: Checkpoint) -> dict[str, object]:
    task = checkpoint.config.task
    return {
        "tokenizer": checkpoint.tokenizer.serialized,
        "vocabulary size": checkpoint.config.architecture.vocabulary_size,
        "language pairs": set(task.pairs),
        "special pieces": (task.start_piece, task.end_piece),
    }
