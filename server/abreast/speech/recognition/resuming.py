"""Checks the place from which recognition is to go on, which a client has kept and may have changed."""

from abreast.errors import InputError
from abreast.pipeline.resume import SpeechPlace
from abreast.speech.recognition.prompter import EARLIER_PIECES, HINT_PIECES
from abreast.speech.recognition.recognizer import Recognizer

_LONGEST_WINDOW = 28.5
_LONGEST_TEXT = 8000
_ROUNDING = 0.01
_OPENING_PIECES = HINT_PIECES + EARLIER_PIECES + 8


def check_place(place: SpeechPlace, recognizer: Recognizer) -> None:
    texts = [text for text, *_ in place.words]
    times = [time for _, *each in place.words for time in each]
    room = recognizer.network.config.longest_text - _OPENING_PIECES
    fits = (
        place.end - place.start <= _LONGEST_WINDOW
        and all(place.start - _ROUNDING <= time <= place.end + _ROUNDING for time in times)
        and sum(map(len, texts)) <= _LONGEST_TEXT
        and sum(len(recognizer.vocabulary.encode(text)) for text in texts) <= room
    )
    if not fits:
        raise InputError("invalid_message", "the point to resume from does not fit the recognizer's window")
