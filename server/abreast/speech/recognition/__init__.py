"""Speech recognition: `Listener` turns samples into words. docs/how-it-works.md explains it."""

from abreast.speech.recognition.options import SpeechOptions
from abreast.speech.recognition.recognizer import Recognizer

__all__ = ["Recognizer", "SpeechOptions"]
