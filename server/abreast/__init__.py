"""Abreast translates speech and text while they are still being spoken or typed."""

from importlib.metadata import version

from abreast.errors import EngineError, InputError
from abreast.pipeline.events import (
    Behind,
    Correction,
    Delta,
    Done,
    Draft,
    Flushed,
    Heard,
    HeardWord,
    Progress,
    Refused,
    Segment,
    Tail,
    Unheard,
    Unspoken,
    Voice,
)
from abreast.translator import LocalStream, Translator
from abreast_models import ModelError

__version__ = version("abreast")
__all__ = [
    "Behind",
    "Correction",
    "Delta",
    "Done",
    "Draft",
    "EngineError",
    "Flushed",
    "Heard",
    "HeardWord",
    "InputError",
    "LocalStream",
    "ModelError",
    "Progress",
    "Refused",
    "Segment",
    "Tail",
    "Translator",
    "Unheard",
    "Unspoken",
    "Voice",
]
