"""Finds where a speaker's turns start and stop, as OpenAI's `server_vad` does."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from abreast.api.dropin.realtime.sessions import ServerVad
from abreast.speech.media.samples import SAMPLE_RATE
from abreast.speech.recognition.blocks import Block, Blocks
from abreast.speech.recognition.loudness import Gain, declipped
from abreast_models.voice_activity import SLICE, VoiceDetector, VoiceState

_SLICE_SECONDS = SLICE / SAMPLE_RATE
_ONSET_SLICES = 2
"""A click is no turn."""

_shared_detector = cache(VoiceDetector)


class TurnEdge(NamedTuple):
    is_start: bool
    time: float
    """In seconds of the session's sound."""


class TurnFinder:
    """Its edges depend only on the sound, and not on how that is cut."""

    def __init__(self, sample_rate: int, offset: float) -> None:
        self._blocks, self._gain, self._state = Blocks(sample_rate, offset), Gain(), VoiceState()
        self._speech_end = offset

    def hear(self, pcm: bytes, settings: ServerVad) -> Iterator[TurnEdge]:
        """An edge for each block with speech, and for each that follows enough silence."""
        for block in self._blocks.add(pcm):
            starts = self._speech_in(block, settings.threshold)
            if starts:
                self._speech_end = starts[-1] + _SLICE_SECONDS
            silence = block.start + len(block.samples) / SAMPLE_RATE - self._speech_end
            if len(starts) >= _ONSET_SLICES:
                yield TurnEdge(True, starts[0] - settings.prefix_padding_ms / 1000)
            elif silence * 1000 >= settings.silence_duration_ms:
                yield TurnEdge(False, self._blocks.time)

    def _speech_in(self, block: Block, threshold: float) -> list[float]:
        """When each slice of it starts."""
        samples = self._gain.apply(declipped(block.samples))
        ((self._state, found),) = _shared_detector().detect([(self._state, samples)])
        return [block.start + place * _SLICE_SECONDS for place, each in enumerate(found) if each >= threshold]
