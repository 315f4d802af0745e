"""Abreast as a listener, and the commit rule that it is compared with."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abreast.pipeline.chain import Chain
from abreast.speech.recognition import Flush, Heard, Pace, Recognizer, RecognizeStage, Sound, SpeechOptions
from abreast.speech.recognition.committing import Rule, attention_rule
from abreast.speech.recognition.transcript import Guessed
from abreast.text.repeats import bare


class LiveAbreast:
    """Runs each call at once and alone, so nothing is gained from batching."""

    def __init__(self, recognizer: Recognizer, pace: Pace, rule: Rule = attention_rule) -> None:
        self._chain = Chain(RecognizeStage(recognizer, SpeechOptions(language="en", pace=pace), rule))

    def hear(self, samples: NDArray[np.int16]) -> list[str]:
        return self._feed(Sound(samples.astype("<i2").tobytes()))

    def finish(self) -> list[str]:
        return self._feed(Flush(is_end=True))

    def _feed(self, event: Sound | Flush) -> list[str]:
        steps, answer = self._chain.feed(event), None
        try:
            while True:
                call: Any = steps.send(answer)
                (answer,) = call.runner([call.request]) or [None]
        except StopIteration as stop:
            return [word.text for each in stop.value if isinstance(each, Heard) for word in each.words]


def agreement_rule(guess: Sequence[Guessed], previous: Sequence[Guessed], deadline: int) -> int:
    """LocalAgreement-2: a word is safe once two guesses in a row begin alike up to it."""
    pairs = zip(guess[:-1], previous, strict=False)
    return sum(1 for _ in takewhile(lambda pair: bare(pair[0].text) == bare(pair[1].text), pairs))
