"""Speech recognition, as the first stage of a stream. docs/how-it-works.md explains it."""

from abreast.speech.recognition.cost import cores_for_a_speaker
from abreast.speech.recognition.events import Flush, Heard, Language, Pause, Recognized, Sound, Tail, Word
from abreast.speech.recognition.options import LIVE, RECORDING, Pace, SpeechOptions
from abreast.speech.recognition.recognizer import Recognizer
from abreast.speech.recognition.stage import RecognizeStage

__all__ = [
    "LIVE",
    "RECORDING",
    "Flush",
    "Heard",
    "Language",
    "Pace",
    "Pause",
    "RecognizeStage",
    "Recognized",
    "Recognizer",
    "Sound",
    "SpeechOptions",
    "Tail",
    "Word",
    "cores_for_a_speaker",
]
