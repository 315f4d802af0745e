"""Keeps the serving process responsive, and its memory in bounds."""

import asyncio
import ctypes
import gc
import sys
from time import process_time
from typing import NoReturn

from abreast.api.operations.admission import Admission
from abreast.engine import Engine

_SWITCH_SECONDS = 0.0005
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE_BLOCK_BYTES = 6 << 20
"""More than a batch's probabilities, which should not cost new pages each time."""
_ROUND_SECONDS = 1
_IDLE_CPU_SECONDS = 0.05
_BUSY_ROUNDS_A_TRIM = 10
"""A busy server takes most of the memory again at once, and pays for every page."""


def tune_interpreter() -> None:
    """For a process that only serves, once its models are loaded."""
    gc.freeze()  # Or each full collection stalls every stream to look through the libraries again.
    # A word takes the interpreter's lock some twenty times, and by default a busy thread keeps it for 5 ms.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # Once glibc has freed a large block, it keeps such blocks in each thread's heap, where no trim reaches.
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
        set_option(_M_TRIM_THRESHOLD, 2 * _LARGE_BLOCK_BYTES)


async def look_after_memory(engine: Engine, admission: Admission) -> NoReturn:
    busy_rounds = 0
    while True:
        before = process_time()
        await asyncio.sleep(_ROUND_SECONDS)
        admission.enforce_cache_limit()
        is_busy = process_time() - before > _IDLE_CPU_SECONDS
        has_calmed, busy_rounds = busy_rounds and not is_busy, busy_rounds + 1 if is_busy else 0
        if has_calmed:
            gc.collect()  # A failed request's traceback holds its body, and only new work would free it.
        if has_calmed or (is_busy and not busy_rounds % _BUSY_ROUNDS_A_TRIM):
            await asyncio.to_thread(engine.give_back_memory)
