"""From what a user calls a recognizer (a size, a hub name or a folder) to its cached bundle."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from abreast_models.config import Precision
from abreast_models.errors import ModelError
from abreast_models.families.whisper import importer
from abreast_models.families.whisper.bundle import MANIFEST_FILE, WhisperBundle
from abreast_models.hub import HubModel
from abreast_models.importers import CONFIG_FILE, SAFETENSORS_FILE
from abreast_models.storage import cache_folder, remove_with_drafts, require_vacant, sha256

DEFAULT_RECOGNIZER = "openai/whisper-small"
PINNED_REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
SHORT_NAMES = {name.rpartition("-")[2]: name for name in PINNED_REVISIONS}
EXPORT_VERSION = 3
"""Part of each cached bundle's key. Raise it when the exporter's output changes."""
_FILES = (CONFIG_FILE, *importer.SIDE_FILES, SAFETENSORS_FILE)

logger = logging.getLogger(__name__)


class _HubWhisper(HubModel):
    def download(self) -> Path:
        folder = self.fetch(CONFIG_FILE, self.revision).parent
        importer.require_whisper(folder, self.repository)  # Before its weights are fetched.
        for file in _FILES:
            self.fetch(file, folder.name)
        return folder


def export_whisper(model: str | Path, out: str | Path, precision: Precision = "int8") -> WhisperBundle:
    """Export to `out`, a new or empty folder."""
    from abreast_models.families.whisper.writer import write_bundle  # A cached start never needs ONNX.

    require_vacant(Path(out))
    source = locate(model)
    if isinstance(source, Path):
        return write_bundle(source, source.name, Path(out), precision)
    return write_bundle(source.download(), source.repository, Path(out), precision)


def whisper_folder(model: str | Path = DEFAULT_RECOGNIZER, precision: Precision = "int8") -> Path:
    """Where `load_whisper` finds its bundle, or will put it."""
    source = locate(model)
    if isinstance(source, Path) and (source / MANIFEST_FILE).exists():
        return source
    if isinstance(source, Path):
        importer.require_whisper(source, str(model))
        content = [source.name, *(sha256(source / file) for file in _FILES)]
    else:
        content = [source.repository, source.revision]
    key = hashlib.sha256(repr(content).encode()).hexdigest()[:12]
    return cache_folder() / f"whisper-{key}-{precision}-v{EXPORT_VERSION}"


def load_whisper(model: str | Path = DEFAULT_RECOGNIZER, precision: Precision = "int8") -> WhisperBundle:
    """Open a bundle as it is. Anything else is exported at `precision` on first use, and cached."""
    if (folder := whisper_folder(model, precision)) == locate(model):
        return WhisperBundle.load(folder)
    with suppress(ModelError):  # No lock yet, so that a read-only cache works.
        return WhisperBundle.load(folder)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            with suppress(ModelError):
                return WhisperBundle.load(folder)
            logger.info("Preparing the recognizer %s for its first use", model)
            remove_with_drafts(folder)
            return export_whisper(model, folder, precision)
    except OSError as error:
        raise ModelError(f"cannot write to the cache {folder.parent}: {error.strerror}") from error


def locate(model: str | Path) -> HubModel | Path:
    name = SHORT_NAMES.get(model, model) if isinstance(model, str) else model
    if (path := Path(name).expanduser()).is_dir():
        return path.resolve()
    if isinstance(name, str) and (hub := _HubWhisper.parse(name)):
        return _HubWhisper(name, PINNED_REVISIONS[name]) if name in PINNED_REVISIONS else hub
    raise ModelError(
        f"the recognizer {model} does not exist: give {', '.join(SHORT_NAMES)}, a folder, "
        f"or a hub name such as {DEFAULT_RECOGNIZER}"
    )
