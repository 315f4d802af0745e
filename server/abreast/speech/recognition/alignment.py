"""Finds when each piece was said, from where the decoder looked as it chose it."""

import numpy as np

from abreast_models.families.whisper.features import Floats


def piece_starts(attention: Floats) -> list[int]:
    """Give the frames to the pieces in order, so that they keep the most of `attention`, [pieces, frames].

    Returns each piece's first frame. A piece that nothing in the sound supports gets no frame.
    """
    before = np.pad(attention.cumsum(axis=1, dtype=np.float64), [(0, 0), (1, 0)])
    # `gains[piece][frame]` is what the earlier pieces keep if it starts at that frame, less what it misses.
    best, gains = before[0], []
    for sums in before[1:]:
        gains.append(best - sums)
        best = np.maximum.accumulate(gains[-1]) + sums
    starts = [attention.shape[1]]
    for gain in reversed(gains):
        starts.append(int(gain[: starts[-1] + 1].argmax()))
    return [0, *starts[:0:-1]]
