"""What a stream knows beyond its current window: the language, the hints, and the last words."""

from abreast.speech.recognition.options import SpeechOptions
from abreast.speech.recognition.recognizer import Recognizer

HINT_PIECES = 64
EARLIER_PIECES = 24
_LONGEST_PIECE = 32
"""In characters. Text is cut before it is tokenized, so that a long one costs no more."""


class Prompter:
    def __init__(self, recognizer: Recognizer, options: SpeechOptions, language: str) -> None:
        self._vocabulary, self.language = recognizer.vocabulary, language
        self._hints = self._spell(options.hints)
        words = (options.context or options.place.earlier)[-EARLIER_PIECES * _LONGEST_PIECE :].split()
        self._earlier = self._vocabulary.encode("".join(f" {word}" for word in words))

    @property
    def prompt(self) -> list[int]:
        """Whisper takes it for the text before the sound, and keeps to its spelling and style."""
        earlier = self._earlier[-EARLIER_PIECES:]
        while earlier and self._vocabulary.decode(earlier).startswith("\ufffd"):  # A letter's last bytes.
            del earlier[0]
        return self._hints + earlier

    @property
    def earlier_text(self) -> str:
        return self._vocabulary.decode(self.prompt[len(self._hints) :])

    @property
    def has_earlier_words(self) -> bool:
        return bool(self._earlier)

    def remember(self, pieces: list[int]) -> None:
        self._earlier = (self._earlier + pieces)[-EARLIER_PIECES:]

    def forget(self) -> None:
        self._earlier = []

    def _spell(self, hints: tuple[str, ...]) -> list[int]:
        pieces: list[int] = []
        for hint in hints[:HINT_PIECES]:
            name = " ".join(hint[: HINT_PIECES * _LONGEST_PIECE].split())
            spelled = self._vocabulary.encode(f"{',' if pieces else ''} {name}")
            if name and len(pieces) + len(spelled) <= HINT_PIECES:
                pieces += spelled
        return pieces and pieces + self._vocabulary.encode(".")
