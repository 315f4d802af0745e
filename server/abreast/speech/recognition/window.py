"""The stretch of sound that the model hears at once, and its place in the encoder's cache."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from abreast.scheduling.tasks import Steps
from abreast.speech.recognition.blocks import Block
from abreast.speech.recognition.loudness import levels
from abreast.speech.recognition.recognizer import Recognizer
from abreast_models.families.whisper import features
from abreast_models.families.whisper.bundle import FRAMES, PAGE_SIZE
from abreast_models.families.whisper.features import FRAME, SAMPLE_RATE, Floats
from abreast_models.families.whisper.layout import heard_frames
from abreast_models.families.whisper.network import Branch, Decode, Encode, State
from abreast_models.families.whisper.vocabulary import Mask

FRAMES_A_SECOND = SAMPLE_RATE // FRAME
STILL_SPEECH = 0.35
"""Speech is taken to go on until its probability falls under this."""
GAP = 12
"""So many frames without speech part two phrases."""
_WORD_GAP = 7


def to_frames(seconds: float) -> int:
    return round(seconds * FRAMES_A_SECOND)


class Window:
    def __init__(self, recognizer: Recognizer, start: float) -> None:
        self._recognizer, self.start = recognizer, start
        self.state = State(recognizer.network)
        self._samples = self._voice = self._peaks = np.zeros(0, np.float32)
        self.encoded = 0
        """How many of its frames the encoder has heard."""

    def __len__(self) -> int:
        return len(self._voice)

    def extend(self, samples: Floats, voice: Floats) -> None:
        """`voice` has each frame's probability of speech."""
        self._samples = np.concatenate([self._samples, samples])
        self._voice = np.concatenate([self._voice, voice])

    def time_of(self, frame: int) -> float:
        return round(self.start + frame / FRAMES_A_SECOND, 3)

    def voiced(self, first: int = 0, end: int | None = None) -> NDArray[np.intp]:
        """Those of these frames that have speech."""
        return np.flatnonzero(self._voice[first:end] >= STILL_SPEECH) + first

    def phrases(self) -> list[range]:
        voiced = self.voiced()
        runs = np.split(voiced, np.flatnonzero(np.diff(voiced) > GAP) + 1)
        return [range(each[0], each[-1] + 1) for each in runs if len(each)]

    @property
    def speech_end(self) -> int:
        return int(self.voiced().max(initial=-1)) + 1

    @property
    def silence(self) -> int:
        """How many frames have passed since the last speech."""
        return len(self) - self.speech_end

    def without_silence(self, first: int, end: int) -> tuple[int, int]:
        """Narrow a word's frames to those with speech, if it has any."""
        voiced = self.voiced(first, end)
        return (int(voiced[0]), int(voiced[-1]) + 1) if len(voiced) else (first, end)

    def quietest(self, first: int, end: int) -> int:
        """The middle of the likeliest gap between words in those frames."""
        power = np.square(self._samples[first * FRAME : end * FRAME]).reshape(-1, FRAME).mean(axis=1)
        activity = np.log10(power + 1e-10) + 3 * self._voice[first:end]
        return first + _WORD_GAP // 2 + int(np.convolve(activity, np.ones(_WORD_GAP), "valid").argmin())

    def encode(self, end: int, revise: int) -> Steps[None]:
        """Encode the sound up to the frame `end`, and the last `revise` frames of what was encoded before."""
        config = self._recognizer.network.config
        stop = min(math.ceil((end + config.padding) / PAGE_SIZE) * PAGE_SIZE, FRAMES)
        frames = range(max(self.encoded - revise, 0), stop)
        heard, bands = heard_frames(frames), config.mel_bands
        spectra = features.log_mel(self._samples[: end * FRAME], heard.start, heard.stop, bands)
        peaks = spectra.reshape(len(heard), -1).max(axis=1)
        self._peaks = np.concatenate([self._peaks[: heard.start], peaks])
        level = levels(self._peaks, self.phrases())[heard.start :].repeat(2)[:, None]
        yield self._recognizer.encode(Encode(self.state, frames, features.scaled(spectra, level)))
        self.encoded = end

    def first_impression(self) -> Steps[Floats]:
        """Each piece's probability before any text: that of a language, or that nobody speaks."""
        branch = Branch(self.state.new_slots(1), [self._recognizer.vocabulary.special.start], [Mask.OPENING])
        found: Floats = (yield self._recognizer.decode(Decode(self.state, [branch]))).probabilities[0]
        return found

    def take_back(self, frame: int) -> list[Block]:
        """Remove the sound from there on, so that it can be added again bit by bit."""
        samples, voice = self._samples, self._voice
        self._samples, self._voice = samples[: frame * FRAME], voice[:frame]
        self.encoded = min(self.encoded, frame)
        spans = pairwise([frame, *reversed(range(len(voice), frame, -PAGE_SIZE))])
        return [Block(self.time_of(a), samples[a * FRAME : b * FRAME], voice[a:b]) for a, b in spans]

    def restart_at(self, frame: int) -> None:
        """Forget the sound before it. All positions change, so the rest must be encoded again."""
        self.start += frame / FRAMES_A_SECOND
        self._samples, self._voice = self._samples[frame * FRAME :], self._voice[frame:]
        self.encoded = 0
        self.state.clear()
