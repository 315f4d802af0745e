"""Builds of the kernels that this processor may lack: ARM's under QEMU, and AMX's on a model of the unit."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np

from abreast_models import kernels
from hatch_build import AMX, ARM_BUILDS, FLAGS, X86_BUILDS
from tests.support import needs

UNUSABLE = 2
"""The driver's exit status if its build says that it cannot run."""
_OWN = Path(__file__).parents[1] / "models/kernels"
_SOURCES = Path(kernels.__file__).parent
_PROCESSORS = {"neon": "cortex-a72", "neondot": "neoverse-n1"}  # A Raspberry Pi 4's, and a Graviton 2's.


def commands(folder):
    """By build. On a user's machine, those whose tools are missing are left out."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return {}
    modelled = [*X86_BUILDS["avx2"], *AMX, "-include", _OWN / "amx_model.h"]
    found = {"amx": [_compile(needs.program("cc"), modelled, folder / "amx")]}
    if os.environ.get("CI") or all(map(shutil.which, ("aarch64-linux-gnu-gcc", "qemu-aarch64"))):
        for build, flags in ARM_BUILDS.items():
            driver = _compile("aarch64-linux-gnu-gcc", [*flags, "-static"], folder / build)
            found[build] = ["qemu-aarch64", "-cpu", _PROCESSORS[build], driver]
    return found


def operate(command, kind, arrays):
    inputs = [np.array(each.shape, np.int64).tobytes() + each.tobytes() for each in arrays]
    arguments = [*command, kind, str(len(inputs))]
    return subprocess.run(arguments, input=b"".join(inputs), stdout=subprocess.PIPE, check=True).stdout


def _compile(compiler, flags, program):
    sources = [_OWN / "driver.c", *(each for each in _SOURCES.glob("*.c") if each.name != "register.c")]
    linking = ["-o", program, "-lm", "-pthread"]
    subprocess.run([compiler, *FLAGS, "-Werror", "-I", _SOURCES, *flags, *sources, *linking], check=True)
    return program
