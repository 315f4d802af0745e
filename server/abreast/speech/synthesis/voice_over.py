"""Times a recording's translated sentences to their speaker, and mixes them over the lowered original."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from abreast.speech.synthesis.clauses import clauses_of
from abreast.speech.synthesis.script import CHARACTERS_A_SECOND, MOST_SPEED
from abreast.speech.synthesis.synthesizer import Synthesizer
from abreast.text.formats.timed import Sentence

_CHARACTERS_A_CLAUSE = 120
_BREATH = 0.2
"""The least pause between two sentences, in seconds."""
_LOWERED = 0.15
"""The original's gain under the voice: about -16 dB."""
_FADE, _HOLD = 0.3, 0.8
"""In seconds. The original stays low a little longer, so that it does not swell between two sentences."""


class Dub(NamedTuple):
    """A clause of the voice-over. Times are seconds of the recording."""

    sentence: Sentence
    start: float
    samples: NDArray[np.float32]
    sample_rate: int
    lateness: float
    """How long after its words in the original it starts."""

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.sample_rate


def dubs_of(sentences: Sequence[Sentence], voice: Synthesizer) -> Iterator[Dub]:
    """No clause comes before its part of the original. A sentence speeds up to end before the next begins."""
    free_at, pace = 0.0, CHARACTERS_A_SECOND
    for sentence, following in zip_longest(sentences, sentences[1:]):
        deadline, said = following.start - _BREATH if following else sentence.end, 0
        for clause in clauses_of(sentence.text, _CHARACTERS_A_CLAUSE):
            due = sentence.start + (sentence.end - sentence.start) * said / len(sentence.text)
            start, needed = max(due, free_at), (len(sentence.text) - said) / pace
            speed = min(max(needed / (deadline - start), 1), MOST_SPEED) if start < deadline else MOST_SPEED
            samples = np.frombuffer(voice.say(clause, speed).result(), "<i2").astype(np.float32)
            samples /= 2**15
            yield (dub := Dub(sentence, start, samples, voice.sample_rate, start - due))
            if (seconds := dub.end - start) > 1:
                pace += (len(clause) / (seconds * speed) - pace) / 4
            free_at, said = dub.end, said + len(clause)
        free_at += _BREATH


def mixed(
    original: Iterable[NDArray[np.float32]], dubs: Iterator[Dub], rate: int
) -> Iterator[NDArray[np.float32]]:
    """Blocks of [channels, samples]. They go on after the original, for as long as the voice does."""
    current, position, blocks = deque[Dub](), 0, iter(original)
    following, channels = next(dubs, None), 1
    while True:
        if (block := next(blocks, None)) is None:
            left = (
                rate if following else round(max((each.end for each in current), default=0) * rate) - position
            )
            if left <= 0:
                return
            block = np.zeros((channels, min(left, rate // 10)), np.float32)
        channels, count = block.shape
        times = (position + np.arange(count)) / rate
        while following and following.sentence.start - _FADE <= times[-1]:
            samples = soxr.resample(following.samples, following.sample_rate, rate)
            current.append(following._replace(samples=samples, sample_rate=rate))
            following = next(dubs, None)
        while current and _lowered_until(current[0]) + _FADE < times[0]:
            current.popleft()
        gain, voice = np.ones(count), np.zeros(count, np.float32)
        for dub in current:
            begins, ends = dub.sentence.start, _lowered_until(dub)
            corners = [begins - _FADE, begins, ends, ends + _FADE]
            gain = np.minimum(gain, np.interp(times, corners, [1, _LOWERED, _LOWERED, 1]))
            offset = round(dub.start * rate) - position
            part = dub.samples[max(0, -offset) : max(0, count - offset)]
            voice[max(0, offset) :][: len(part)] += part
        yield (block * gain + voice).clip(-1, 1).astype(np.float32)
        position += count


def _lowered_until(dub: Dub) -> float:
    return max(dub.end, dub.sentence.end) + _HOLD
