"""Abreast translates speech and text while they are still being spoken or typed."""

from importlib.metadata import version

from abreast.engine import Delta, Done, Draft, Flushed, Segment
from abreast.errors import EngineError, InputError
from abreast.pipeline.events import Behind, Correction, Heard, HeardWord, Progress, Refused, Tail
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
]
