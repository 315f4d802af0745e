"""Thirty seconds of silence, encoded once, to stand in for the padding that Whisper needs after a sound."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from abreast_models.families.whisper import features
from abreast_models.families.whisper.bundle import FRAMES, PAGE_SIZE, SILENCE_STRIDE, WhisperConfig
from abreast_models.families.whisper.layout import Rows, View, convolution_inputs
from abreast_models.runtime.cache import CachedSequence, PagePool

_KEPT = np.arange(FRAMES - 1 - SILENCE_STRIDE // 2, 0, -SILENCE_STRIDE)
"""From the last frame backwards, so that those after any sound are the first so many."""
_PAGES = -(-FRAMES // PAGE_SIZE)


def encode_silence(encoder: Path, config: WhisperConfig) -> dict[str, NDArray[Any]]:
    """The pages of the kept frames, for each layer of the encoder's two caches."""
    options = onnxruntime.SessionOptions()  # Not a `Device`'s, whose arena would keep this run's memory.
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(encoder, options, ["CPUExecutionProvider"])
    spans, pages = [range(FRAMES)], list(range(_PAGES))
    rows = Rows(spans, is_native=False)
    rows.write_to("encoder", [pages])
    rows.write_to("memory", [pages])
    rows.read_from("encoder", [View(pages, FRAMES, FRAMES)], [FRAMES])
    spectra = features.scaled(np.full((2 * FRAMES, config.mel_bands), -np.inf, np.float32), 0)
    empty = {
        each.name.removesuffix(".updated"): np.zeros(
            (2 * _PAGES, *each.shape[1:]), np.float16 if "16" in each.type else np.float32
        )
        for each in session.get_outputs()
    }
    filled = session.run(None, rows.inputs | convolution_inputs(spans, [spectra]) | empty)
    return {name: _kept_pages(cache) for name, cache in zip(empty, filled, strict=True)}


def _kept_pages(cache: NDArray[Any]) -> NDArray[Any]:
    frames = np.pad(_KEPT, (0, -len(_KEPT) % PAGE_SIZE)).reshape(-1, PAGE_SIZE)
    halves = cache.reshape(_PAGES, 2, *cache.shape[1:])
    kept = halves[frames // PAGE_SIZE, :, :, frames % PAGE_SIZE]  # [pages, page size, 2, heads, head width]
    return np.ascontiguousarray(kept.transpose(0, 2, 3, 1, 4)).reshape(-1, *cache.shape[1:])


class Silence:
    """Pages in a pool, which every sound's table of pages ends with."""

    def __init__(self, pool: PagePool, stored: dict[str, NDArray[Any]]) -> None:
        self._sequence = CachedSequence(pool)
        self._sequence.resize(len(_KEPT))
        blocks = [2 * page + half for page in self._sequence.pages for half in (0, 1)]
        pool.write(blocks, [stored[name] for name in pool.names])

    @property
    def page_count(self) -> int:
        return len(self._sequence.pages)

    def after(self, sound: CachedSequence) -> View:
        """`sound` must fill its last page, or else all 30 seconds."""
        count = int(np.count_nonzero(sound.length <= _KEPT))
        pages = self._sequence.pages[: -(-count // PAGE_SIZE)]
        return View(sound.pages + pages, sound.length + count, sound.length)
