"""Whisper, the speech recognizer, on an encoder whose state is cached. docs/how-it-works.md explains it."""

from abreast_models.families.whisper.bundle import WhisperBundle
from abreast_models.families.whisper.sources import (
    DEFAULT_RECOGNIZER,
    export_whisper,
    load_whisper,
    whisper_folder,
)

__all__ = ["DEFAULT_RECOGNIZER", "WhisperBundle", "export_whisper", "load_whisper", "whisper_folder"]
