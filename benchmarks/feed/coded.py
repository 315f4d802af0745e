"""Sound that spells out numbered words, and a stand-in for the recognizer that checks each of its samples.

As a program, this is `abreast` with that stand-in.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from abreast.cli import main
from abreast.pipeline.resume import SpeechPlace
from abreast.scheduling.tasks import Steps
from abreast.speech.live import input as sound_input
from abreast.speech.media.samples import SAMPLE_RATE
from abreast.speech.recognition.events import Evidence, Pause, Recognized, Transcribed
from abreast.speech.recognition.listener import Listener
from abreast.speech.recognition.options import SpeechOptions
from abreast.speech.recognition.recognizer import Recognizer
from abreast.text.formats.timed import TimedWord

WORD_SECONDS, SENTENCE_WORDS = 0.4, 10
WORD_SAMPLES = round(WORD_SECONDS * SAMPLE_RATE)
_MARK, _LOUDEST = 30_000, 20_000
_SURE = Evidence((), 0, 1, 0, 0)


def samples_of(number: int) -> NDArray[np.int16]:
    """A mark, the number, and noise that no other word has."""
    samples = np.random.default_rng(number).integers(1, _LOUDEST, WORD_SAMPLES, np.int16)
    samples[:3] = _MARK, *divmod(number, _LOUDEST)
    return samples


def sound_of(numbers: Iterable[int]) -> bytes:
    return b"".join(samples_of(number).tobytes() for number in numbers)


def text_of(number: int) -> str:
    return f"w{number}" + "." * (number % SENTENCE_WORDS == SENTENCE_WORDS - 1)


class CodedListener(Listener):
    """Hears a word only if all of its samples are right. Any other sound is the word "damaged"."""

    def __init__(self, recognizer: Recognizer, options: SpeechOptions) -> None:
        super().__init__(recognizer, options)
        self._start, self._samples = round(options.offset * SAMPLE_RATE), np.zeros(0, np.int16)

    @property
    def time(self) -> float:
        return (self._start + len(self._samples)) / SAMPLE_RATE

    def place(self) -> SpeechPlace:
        return SpeechPlace(self._start / SAMPLE_RATE, self._start / SAMPLE_RATE)

    def hear(self, pcm: bytes) -> Steps[list[Recognized]]:
        yield from ()
        self._samples = np.concatenate([self._samples, np.frombuffer(pcm, np.int16)])
        events: list[Recognized] = []
        while self._skip_silence() >= WORD_SAMPLES:
            heard, start = self._samples[:WORD_SAMPLES], self._start / SAMPLE_RATE
            number = abs(int(heard[1]) * _LOUDEST + int(heard[2]))
            text = text_of(number) if np.array_equal(heard, samples_of(number)) else "damaged"
            self._skip(int(next(iter(np.flatnonzero(heard[1:] == _MARK) + 1), WORD_SAMPLES)))
            end = self._start / SAMPLE_RATE
            events.append(Transcribed((TimedWord(f" {text}", start, end),), (_SURE,), "en"))
            events += [Pause(end)] * text.endswith(".")
        return events

    def flush(self) -> Steps[list[Recognized]]:
        return self.hear(b"")

    def _skip_silence(self) -> int:
        if len(self._samples) and not self._samples[0]:
            self._skip(int(next(iter(np.flatnonzero(self._samples)), len(self._samples))))
        return len(self._samples)

    def _skip(self, count: int) -> None:
        self._start, self._samples = self._start + count, self._samples[count:]


if __name__ == "__main__":
    vars(sound_input)["Listener"] = CodedListener
    main()
