"""Our own ONNX operators for int8 bundles on x86-64 and ARM. `hatch_build.py` compiles them at installation.

Without them, a bundle's graphs of standard operators are used.
"""

import ctypes
import os
from functools import cache
from pathlib import Path

from abreast_models.errors import DeviceError

DOMAIN = "abreast.1"
"""Stored graphs name it. Its operators never change: other behaviour takes another name."""
BUILDS = ("amx", "avx512vnni", "avx512", "avx2", "neondot", "neon")
"""From the fastest down. All compute the same bits."""
SWITCH = "ABREAST_KERNELS"


def library(build: str) -> Path:
    return Path(__file__).with_name(f"lib{build}.so")


@cache
def usable_builds() -> tuple[str, ...]:
    """Those that were compiled, and that this processor and this ONNX Runtime run."""
    import onnxruntime  # Exporting needs only `DOMAIN`.

    if not onnxruntime.__version__.startswith("1."):  # Only within 1.x does its C interface just grow.
        return ()
    return tuple(each for each in BUILDS if library(each).exists() and _runs_here(library(each)))


def chosen_build() -> str | None:
    wanted = os.environ.get(SWITCH) or "auto"
    choices = {"auto": next(iter(usable_builds()), None), "off": None} | {
        each: each for each in usable_builds()
    }
    if wanted not in choices:
        raise DeviceError(f"{SWITCH} is {wanted!r}, but on this machine it can be {' or '.join(choices)}")
    return choices[wanted]


def _runs_here(path: Path) -> bool:
    try:
        return bool(ctypes.CDLL(str(path)).runs_here())
    except OSError:  # It was compiled for another system.
        return False
