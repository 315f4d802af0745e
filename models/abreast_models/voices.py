"""Where the hub has Piper's voices."""

import shutil
from pathlib import Path

from abreast_models.hub import PINNED_REVISIONS, VOICES, HubModel

HUB = HubModel(VOICES, PINNED_REVISIONS[VOICES])
CARD_FILE = "MODEL_CARD"


def hub_path(voice: str, file: str) -> str:
    """`en_US-ljspeech-medium` is in `en/en_US/ljspeech/medium`."""
    return f"{voice.partition('_')[0]}/{voice.replace('-', '/')}/{file}"


def download_voice(voice: str, folder: Path) -> Path:
    folder.mkdir(parents=True)
    for file in (f"{voice}.onnx.json", f"{voice}.onnx"):
        shutil.copyfile(HUB.fetch(hub_path(voice, file), HUB.revision), folder / file)
    return folder
