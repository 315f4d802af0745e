"""Where the hub has Piper's voices, and under which licence."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from abreast_models.hub import PINNED_REVISIONS, VOICES, HubModel
from abreast_models.storage import cache_folder

HUB = HubModel(VOICES, PINNED_REVISIONS[VOICES])
CARD_FILE = "MODEL_CARD"
_PATIENCE_SECONDS = 5


def hub_path(voice: str, file: str) -> str:
    """`en_US-ljspeech-medium` is in `en/en_US/ljspeech/medium`."""
    return f"{voice.partition('_')[0]}/{voice.replace('-', '/')}/{file}"


def download_voice(voice: str, folder: Path) -> Path:
    folder.mkdir(parents=True)
    for file in (f"{voice}.onnx.json", f"{voice}.onnx"):
        shutil.copyfile(HUB.fetch(hub_path(voice, file), HUB.revision), folder / file)
    with suppress(ConnectionError):
        if card := download_card(voice):
            (folder / CARD_FILE).write_text(card, encoding="utf-8")
    return folder


def download_card(voice: str) -> str:
    """The latest, since a licence may have been corrected. It is empty if a mirror of the hub has none."""
    from huggingface_hub import get_session, hf_hub_url  # Slow to import.

    try:
        url = hf_hub_url(VOICES, hub_path(voice, CARD_FILE))
        answer = get_session().get(url, timeout=_PATIENCE_SECONDS, follow_redirects=True)
    except Exception as error:  # The client lets its HTTP library's own errors through.
        raise ConnectionError(str(error)) from error
    return str(answer.text) if answer.is_success else ""


def licence_of(voice: str, folder: Path | None, may_fetch: bool) -> str | None:
    """From the card in its `folder`, or else the hub's, which is kept. It may raise `ConnectionError`."""
    kept = cache_folder() / "voice-cards" / voice
    found = next((path for path in (folder and folder / CARD_FILE, kept) if path and path.exists()), None)
    card = found.read_text(encoding="utf-8", errors="replace") if found else ""
    if not found and may_fetch and (card := download_card(voice)):
        with suppress(OSError):  # The cache may be read-only.
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(card, encoding="utf-8")
    fields = dict(re.findall(r"^\* (URL|License): *(.*\S)", card, re.MULTILINE))
    licence = fields.get("License")
    return f"see {fields['URL']}" if licence == "See URL" and "URL" in fields else licence
