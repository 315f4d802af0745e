"""Ties an output folder to the recipe and data that began it, so that a run never resumes as another."""

from pathlib import Path
from typing import Any, Literal

from abreast_models.config import Record
from abreast_models.storage import read_versioned, sha256
from abreast_training.errors import TrainingError
from abreast_training.recipe import Recipe

RECORD_FILE = "run.json"
_TABLES = ("data", "vocabulary", "model", "forward", "backward", "agreement", "speech", "sentence_ends")


class RunRecord(Record):
    format_version: Literal[1]
    settings: dict[str, Any]
    """What may not change, by dotted key. A data file is known by its checksum, so it may move."""


def claim_folder(folder: Path, recipe: Recipe) -> None:
    settings, path = _fixed_settings(recipe), folder / RECORD_FILE
    if path.exists():
        begun_with = read_versioned(path, RunRecord, 1).settings
        if changed := [key for key, value in begun_with.items() if settings.get(key) != value]:
            raise TrainingError(f"{folder} was begun with another {', '.join(changed)}: choose a new --out")
        return
    draft = path.with_suffix(".draft")
    if folder.exists() and any(each != draft for each in folder.iterdir()):
        raise TrainingError(f"{folder} is not empty and holds no training run: choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
    draft.write_text(
        RunRecord(format_version=1, settings=settings).model_dump_json(indent=2), encoding="utf-8"
    )
    draft.replace(path)


def _fixed_settings(recipe: Recipe) -> dict[str, Any]:
    """The name, `[export]` and most of `[training]` are free to change between runs."""
    tables = recipe.model_dump(mode="json")
    settings = {f"{table}.{key}": value for table in _TABLES for key, value in tables[table].items()}
    settings |= {f"data.{key}": sha256(file) for key, file in recipe.data.files.items()}
    settings["data.mix"] = [[sha256(each.file), each.lines, each.min_words] for each in recipe.data.mix]
    settings["sentence_ends.files"] = list(map(sha256, recipe.sentence_ends.files))
    del settings["forward.enabled"], settings["backward.enabled"], settings["backward.updates"]
    return settings | {"seed": recipe.seed, "training.unit": recipe.training.unit}
