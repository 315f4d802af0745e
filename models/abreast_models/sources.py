"""From what a user calls a model (a name or a folder) to a checkpoint or a cached bundle."""

import hashlib
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock

from abreast_models import adapter, bundle, checkpoint, importers
from abreast_models.adapter import Adapter
from abreast_models.bundle import Bundle
from abreast_models.checkpoint import Checkpoint
from abreast_models.config import Precision
from abreast_models.errors import ModelError
from abreast_models.families import family_of
from abreast_models.families.firefox import importer as firefox
from abreast_models.families.firefox import registry
from abreast_models.families.firefox.registry import FirefoxModel, Progress
from abreast_models.hub import HubModel
from abreast_models.shipped import (
    DEFAULT_MODEL,
    FIRST_EDITION,
    LATEST_EDITION,
    shipped_folder,
    shipped_fusion,
)
from abreast_models.storage import cache_folder, remove_with_drafts, require_vacant, sha256

DEFAULT_BASE = "google-t5/t5-small"
EXPORT_VERSION = 7
"""Part of each cached bundle's key. Raise it when the exporter's output changes."""
_MODEL_SUFFIXES = (".bin", ".gz", ".json", ".md", ".model", ".safetensors", ".spm")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Folder:
    path: Path
    kind: Literal["bundle", "checkpoint", "adapter", "transformers", "firefox"]


Name = str | Path | FirefoxModel
_Source = HubModel | FirefoxModel | _Folder


def load_checkpoint(model: Name) -> Checkpoint:
    """Open a checkpoint, merge an adapter, or import a model from the hub, Firefox's registry or a folder."""
    return _load(model, _locate(model))


def _load(model: Name, source: _Source, on_progress: Progress | None = None) -> Checkpoint:
    match source:
        case FirefoxModel():
            return source.download(on_progress)
        case _Folder(path, "firefox"):
            return firefox.import_folder(path)
        case HubModel() as hub:
            return importers.import_model(hub.download(), hub.repository)
        case _Folder(path, "transformers"):
            return importers.import_model(path, path.name)
        case _Folder(path, "checkpoint"):
            return Checkpoint.load(path)
        case _Folder(path, "adapter"):
            changes = Adapter.load(path)
            base = changes.config.base  # Only while it had one edition was the default named without it.
            return changes.merge(load_checkpoint(FIRST_EDITION if base == DEFAULT_MODEL else base))
    raise ModelError(f"{model} is a bundle, which is already exported: give a checkpoint or a hub name")


def export_model(
    model: Name,
    out: str | Path,
    *,
    backward: str | Path | None = None,
    precision: Precision = "int8",
    shortlists: bool | Path = True,
) -> Bundle:
    """Export to `out`. Without `backward`, the default model gets its own, and an imported T5 its mirror."""
    require_vacant(Path(out))  # Before a download, not after it.
    return _export(model, _locate(model), out, backward, precision, shortlists)


def _export(
    model: Name,
    source: _Source,
    out: str | Path,
    backward: str | Path | None,
    precision: Precision,
    shortlists: bool | Path = True,
    on_progress: Progress | None = None,
) -> Bundle:
    from abreast_models.export import export_bundle  # A cached start never needs the ONNX libraries.

    first = _load(model, source, on_progress)
    shipped = (
        shipped_folder(model) if isinstance(model, str) and first.config.direction == "forward" else None
    )
    fusion = shipped_fusion(shipped) if shipped else {}
    if backward:
        fusion.pop("backward_window", None)  # It was tuned for the shipped partner.
    elif shipped and shipped.with_name("backward").exists():
        backward = shipped.with_name("backward")
    imported = not isinstance(source, _Folder) or source.kind == "transformers"
    mirror = family_of(first.config.architecture).mirror if imported else None
    second = _as_backward(load_checkpoint(backward)) if backward else mirror(first) if mirror else None
    if first.config.reading.closes_prefix and not backward:  # A mirror would read the prefix unclosed.
        fusion = {"backward_weight": 0}
    return export_bundle(first, out, backward=second, precision=precision, shortlists=shortlists, **fusion)


def _as_backward(model: Checkpoint) -> Checkpoint:
    """A T5 that was trained on whole sentences, of any size, serves through its mirror."""
    config, mirror = model.config, family_of(model.config.architecture).mirror
    return (
        mirror(model)
        if mirror and config.direction == "forward" and not config.reading.unidirectional
        else model
    )


def load_bundle(
    model: Name = DEFAULT_MODEL,
    precision: Precision = "int8",
    *,
    on_progress: Progress | None = None,
) -> Bundle:
    """Open a bundle as it is. Anything else is exported at `precision` on first use, and cached.

    `on_progress` follows a download from Firefox's registry. The hub's client shows its own.
    """
    source = _locate(model)
    if isinstance(source, _Folder) and source.kind == "bundle":
        return Bundle.load(source.path)
    folder = _cached_folder(model, source, precision)
    if cached := _open_cached(folder):  # No lock yet, so that a read-only cache works.
        return cached
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if cached := _open_cached(folder):
                return cached
            if folder.exists():
                logger.warning("The cached bundle %s is damaged and will be replaced", folder)
            logger.info("Preparing %s in %s for its first use", model, precision)
            remove_with_drafts(folder)
            return _export(model, source, folder, None, precision, on_progress=on_progress)
    except OSError as error:
        raise ModelError(f"cannot write to the cache {folder.parent}: {error.strerror}") from error


def bundle_folder(model: Name, precision: Precision = "int8") -> Path:
    """Where `load_bundle` finds it, or will put it."""
    source = _locate(model)
    if isinstance(source, _Folder) and source.kind == "bundle":
        return source.path
    return _cached_folder(model, source, precision)


def _locate(model: Name) -> _Source:
    if isinstance(model, FirefoxModel):
        return model
    if (shipped := shipped_folder(model)) and not shipped.exists():
        raise ModelError(f"{model} does not exist: this release has the editions 1 to {LATEST_EDITION}")
    path = shipped or Path(model).expanduser()
    if path.is_dir():
        path = path.resolve()
        if (path / bundle.MANIFEST_FILE).exists():
            return _Folder(path, "bundle")
        if (path / checkpoint.CONFIG_FILE).exists():
            return _Folder(path, "checkpoint")
        if (path / adapter.CONFIG_FILE).exists():
            return _Folder(path, "adapter")
        if (path / importers.CONFIG_FILE).exists():
            return _Folder(path, "transformers")
        if firefox.find_weights(path):
            return _Folder(path, "firefox")
        raise ModelError(
            f"{model} holds no model: it has no {bundle.MANIFEST_FILE} (a bundle), "
            f"{checkpoint.CONFIG_FILE} (a checkpoint), {adapter.CONFIG_FILE} (an adapter), "
            f"{importers.CONFIG_FILE} (a transformers model) or model*.bin (one of Firefox's)"
        )
    if path.exists():
        raise ModelError(f"{model} is a file: give the folder that holds the model")
    if isinstance(model, str) and model.startswith(registry.NAME_PREFIX):
        return registry.look_up(model)
    if isinstance(model, str) and (hub := HubModel.parse(model)):
        return hub
    raise ModelError(f"the model {model} does not exist: give a folder, or a hub name such as {DEFAULT_BASE}")


def _cached_folder(model: Name, source: _Source, precision: Precision) -> Path:
    if isinstance(source, HubModel):
        name, content = source.repository, [source.revision]
    elif isinstance(source, FirefoxModel):
        name, content = source.name, [source.checksum]
    else:
        is_pair = isinstance(model, str) and shipped_folder(model) and source.path.name == "forward"
        name = DEFAULT_MODEL if is_pair else source.path.name
        files = sorted(source.path.parent.glob("*/*") if is_pair else source.path.glob("*"))
        content = [sha256(path) for path in files if path.suffix in _MODEL_SUFFIXES]
    digest = hashlib.sha256(repr([name, *content]).encode()).hexdigest()
    stem = re.sub(r"[^\w-]", "-", name)[-60:]
    return cache_folder() / f"{stem}-{digest[:12]}-{precision}-v{EXPORT_VERSION}"


def _open_cached(folder: Path) -> Bundle | None:
    try:
        return Bundle.load(folder)
    except ModelError:
        return None
