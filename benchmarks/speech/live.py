"""Abreast as a listener, and the commit rule that it is compared with."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from abreast.scheduling.tasks import Steps
from abreast.speech.recognition import Recognizer, SpeechOptions, listener
from abreast.speech.recognition.events import Recognized, Transcribed
from abreast.speech.recognition.options import Pace
from abreast.speech.recognition.transcript import Guessed
from abreast.speech.recognition.utterance import Utterance
from abreast.text.repeats import bare


class LiveAbreast:
    """Runs each call at once and alone, so nothing is gained from batching."""

    def __init__(
        self, recognizer: Recognizer, options: SpeechOptions, utterance: type[Utterance] = Utterance
    ) -> None:
        self._listener = listener.Listener(recognizer, options)
        self._utterance = utterance

    def hear(self, samples: NDArray[np.int16]) -> list[str]:
        return self._run(self._listener.hear(samples.astype("<i2").tobytes()))

    def finish(self) -> list[str]:
        return self._run(self._listener.flush())

    def _run(self, steps: Steps[list[Recognized]]) -> list[str]:
        answer = None
        try:
            with patch.object(listener, "Utterance", self._utterance):
                while True:
                    call: Any = steps.send(answer)
                    (answer,) = call.runner([call.request]) or [None]
        except StopIteration as stop:
            return [word.text for each in stop.value if isinstance(each, Transcribed) for word in each.words]


class AgreeingUtterance(Utterance):
    """LocalAgreement-2: a word is safe once two guesses in a row begin alike up to it."""

    _previous: Sequence[Guessed] = ()

    def step(self, pace: Pace) -> Steps[None]:
        self._previous = self.transcript.tail
        return super().step(pace)

    def count_safe(self, deadline: int) -> int:
        pairs = zip(self.transcript.tail[:-1], self._previous, strict=False)
        return sum(1 for _ in takewhile(lambda pair: bare(pair[0].text) == bare(pair[1].text), pairs))
