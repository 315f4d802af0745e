"""The child process that downloads and exports one model.

A thread would not do: an export holds the interpreter lock for seconds, and takes gigabytes for a moment.
It prints lines of JSON: how much has been `downloaded`, and last the bundle's `folder` or an `error`.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import NoReturn

from abreast_models import ModelError, load_bundle, voices
from abreast_models.config import Precision
from abreast_models.families.whisper.sources import load_whisper, locate
from abreast_models.hub import VOICES, HubModel
from abreast_models.importers import CONFIG_FILE
from abreast_models.storage import cache_folder, size_of

_PATIENCE_SECONDS = 5
_REPORT_SECONDS = 0.25


def fetch(
    name: str, precision: Precision, hub_name: str, hub_cache: str, is_recognizer: bool = False
) -> Path:
    """`hub_name` is what it needs from the hub, if anything. `hub_cache` takes the download, if given."""
    if hub_name == VOICES:
        _prepare_download(voices.HUB, hub_cache, voices.hub_path(name, f"{name}.onnx"))
        return voices.download_voice(name, cache_folder() / "voice")
    if isinstance(hub := locate(hub_name) if is_recognizer else HubModel.parse(hub_name), HubModel):
        _prepare_download(hub, hub_cache)
    if is_recognizer:
        return load_whisper(name, precision).folder
    return load_bundle(name, precision, on_progress=lambda done, _: _tell(downloaded=done)).folder


def _prepare_download(hub: HubModel, hub_cache: str, file: str = CONFIG_FILE) -> None:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
    from huggingface_hub.file_download import repo_folder_name

    if isinstance(try_to_load_from_cache(hub.repository, file, revision=hub.revision), str):
        return  # The user's own cache has it.
    try:  # A download would try again and again for half a minute, while the client waits.
        url = hf_hub_url(hub.repository, file, revision=hub.revision)
        get_hf_file_metadata(url, timeout=_PATIENCE_SECONDS)
    except Exception as error:  # The client lets its HTTP library's own errors through.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(f"the hub did not give it: {reason}") from error
    constants.HF_HUB_CACHE = hub_cache or constants.HF_HUB_CACHE
    folder = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=hub.repository, repo_type="model"))
    threading.Thread(target=_report_size, args=[folder], daemon=True).start()


def _report_size(folder: Path) -> NoReturn:
    while True:
        _tell(downloaded=size_of(folder))
        time.sleep(_REPORT_SECONDS)


def _tell(**news: object) -> None:
    os.write(sys.stdout.fileno(), f"\n{json.dumps(news)}\n".encode())


def _end_with_parent() -> NoReturn:
    os.read(sys.stdin.fileno(), 1)  # Nothing is ever written, so this returns when the parent is gone.
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        _tell(folder=str(fetch(**json.loads(sys.argv[1]))))
    except ModelError as error:
        _tell(error=str(error))
