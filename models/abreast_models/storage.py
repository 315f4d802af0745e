"""Versioned JSON files, checksums, and folders that appear whole or not at all."""

import glob
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError

from abreast_models.errors import ModelError

Stored = TypeVar("Stored", bound=BaseModel)


def cache_folder() -> Path:
    return Path(os.environ.get("ABREAST_CACHE") or user_cache_path("abreast")).expanduser()


def size_of(folder: Path) -> int:
    """Its files may come and go meanwhile."""
    total = 0
    for parent, _, files in os.walk(folder):
        for file in files:
            with suppress(OSError):
                total += (Path(parent) / file).lstat().st_size
    return total


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_bytes(path))
    except ValueError as error:
        raise ModelError(f"{path} is damaged: it is not valid JSON ({error})") from error
    if not isinstance(content, dict):
        raise ModelError(f"{path} is damaged: it does not hold a JSON object")
    return content


def read_versioned(path: Path, schema: type[Stored], version: int) -> Stored:
    content = read_json(path)
    found = content.get("format_version")
    if isinstance(found, int) and found > version:
        raise ModelError(
            f"{path} has format version {found}, and this release reads up to {version}: upgrade Abreast"
        )
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise ModelError(f"{path} is damaged: {first_problem(error)}") from error


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    field, reason = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    return f"{field}: {reason}" if field else reason


def sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error


def require_vacant(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ModelError(f"{folder} already exists and is not empty: remove it or choose another folder")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft folder that takes `folder`'s name, in one rename, if the block succeeds."""
    folder = folder.resolve()
    require_vacant(folder)
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}.draft")
    try:
        draft.mkdir(parents=True)
        yield draft
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
    except OSError as error:
        raise ModelError(f"cannot write {folder}: {error.strerror}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield a vacant path to write a folder at. `folder` stays as it is until the block has succeeded."""
    new, old = (folder.with_name(f".{folder.name}.{uuid.uuid4().hex}.draft") for _ in range(2))
    try:
        yield new
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    finally:
        shutil.rmtree(new, ignore_errors=True)
    _remove_drafts(folder)


def remove_with_drafts(folder: Path) -> None:
    """Remove `folder` and what killed writers left beside it. No writer may be at work."""
    shutil.rmtree(folder, ignore_errors=True)
    _remove_drafts(folder)


def _remove_drafts(folder: Path) -> None:
    # A draft's own draft begins with a second dot.
    for path in folder.parent.glob(f".*{glob.escape(folder.name)}.*.draft"):
        if path.name.lstrip(".").startswith(f"{folder.name.lstrip('.')}."):
            shutil.rmtree(path, ignore_errors=True)
