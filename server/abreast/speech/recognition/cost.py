"""Estimates what a live speaker costs on this machine, by timing the calls of a typical step."""

import numpy as np

from abreast.scheduling.clock import clock_for, least_seconds
from abreast.speech.recognition.options import LIVE
from abreast.speech.recognition.recognizer import Recognizer
from abreast.speech.recognition.window import to_frames
from abreast_models.families.whisper.bundle import PAGE_SIZE
from abreast_models.families.whisper.layout import heard_frames
from abreast_models.families.whisper.network import Branch, Decode, Encode, State
from abreast_models.families.whisper.vocabulary import Mask

# For read English, as `benchmarks.speech` counts it.
_WINDOW_PAGES = 48
_ENCODINGS_A_STEP = 1.05
"""A new window starts with some of the last one's sound."""
_DECODINGS_A_SECOND = 4.5
_ROWS_A_DECODING = 4
OTHER_SECONDS = 0.01
"""The voice detector, the spectra and Python, which cost the same with any model."""
_BATCH = 4
"""On a full server, so many speakers' decodings wait together, and share one pass over the weights."""
_TRIES = 2


def cores_for_a_speaker(recognizer: Recognizer) -> float:
    """CPU seconds for each second of unbroken speech, at full load. Measuring takes half a second."""
    network, end = recognizer.network, _WINDOW_PAGES * PAGE_SIZE
    # What the cache holds before these frames changes no time.
    frames = range(end - to_frames(LIVE.step + LIVE.revise) - network.config.padding, end)
    spectra = np.zeros((2 * len(heard_frames(frames)), network.config.mel_bands), np.float32)
    state, rows = State(network), _ROWS_A_DECODING
    batch = [
        Decode(state, [Branch(state.new_slots(rows), [0] * rows, [Mask.TEXT] * rows)]) for _ in range(_BATCH)
    ]
    clock = clock_for(network.device)
    try:
        encoding = least_seconds(lambda: network.encode([Encode(state, frames, spectra)]), _TRIES, clock)
        decoding = least_seconds(lambda: network.decode(batch), _TRIES, clock) / _BATCH
    finally:
        state.clear()
    return encoding * _ENCODINGS_A_STEP / LIVE.step + decoding * _DECODINGS_A_SECOND + OTHER_SECONDS
