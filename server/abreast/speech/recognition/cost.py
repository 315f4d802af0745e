"""Estimates what a live speaker costs on this machine, by timing the calls of a typical step."""

import numpy as np

from abreast.scheduling.clock import least_seconds, work_clock
from abreast.scheduling.tasks import Call
from abreast.speech.recognition.options import LIVE
from abreast.speech.recognition.recognizer import Recognizer
from abreast.speech.recognition.window import to_frames
from abreast_models.families.whisper.bundle import PAGE_SIZE
from abreast_models.families.whisper.layout import heard_frames
from abreast_models.families.whisper.network import Branch, Decode, Encode, State
from abreast_models.families.whisper.vocabulary import Mask

# For read English, as `benchmarks.speech` counts it.
_WINDOW_PAGES = 44
_CALLS_A_SECOND = 4.5
_ROWS_A_CALL = 5
_OTHER_WORK = 1.15
"""Starting new windows, the voice detector and Python."""
_TRIES = 2


def cores_for_a_speaker(recognizer: Recognizer) -> float:
    """CPU seconds for each second of unbroken speech. Measuring it takes about half a second."""
    state, bands = State(recognizer.network), recognizer.network.config.mel_bands

    def encoding(frames: range) -> Call:
        spectra = np.zeros((2 * len(heard_frames(frames)), bands), np.float32)
        return recognizer.encode(Encode(state, frames, spectra))

    end, wanted = (
        _WINDOW_PAGES * PAGE_SIZE,
        to_frames(LIVE.step + LIVE.revise) + recognizer.network.config.padding,
    )
    frames = range(end - wanted, end)  # What the cache holds before them changes no time.
    try:
        encoder = _seconds(encoding(frames)) / LIVE.step
        branch = Branch(state.new_slots(_ROWS_A_CALL), [0] * _ROWS_A_CALL, [Mask.TEXT] * _ROWS_A_CALL)
        decoder = _seconds(recognizer.decode(Decode(state, [branch]))) * _CALLS_A_SECOND
    finally:
        state.clear()
    return (encoder + decoder) * _OTHER_WORK


def _seconds(call: Call) -> float:
    return least_seconds(lambda: call.runner([call.request]), _TRIES, work_clock())
