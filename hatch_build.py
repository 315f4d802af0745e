"""Puts the JavaScript client and the compiled kernels into the wheel.

Where the kernels cannot be compiled, the wheel is pure Python, and serves more slowly.
"""

import os
import platform
import shlex
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

KERNELS = Path("models/abreast_models/kernels")
_AVX2 = ["-mavx2", "-mfma", "-mf16c"]
_AVX512 = [*_AVX2, "-mavx512f", "-mavx512bw", "-mavx512vl"]
_VNNI = [*_AVX512, "-mavx512vnni"]
AMX = ["-mamx-tile", "-mamx-int8"]
X86_BUILDS = {"avx2": _AVX2, "avx512": _AVX512, "avx512vnni": _VNNI}
X86_BUILDS |= {"amx": [*_VNNI, *AMX]} if platform.system() == "Linux" else {}
ARM_BUILDS = {"neon": [], "neondot": ["-march=armv8.2-a+dotprod"]}
_BUILDS = {"x86_64": X86_BUILDS, "amd64": X86_BUILDS, "aarch64": ARM_BUILDS, "arm64": ARM_BUILDS}
# A compiler that chose where to fuse a product with a sum would make the builds differ.
FLAGS = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden", "-Wall"]


class KernelHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":  # An editable install serves the client from where it lies.
            build_data["force_include"]["clients/js"] = "abreast/web/client"
        if os.name != "posix":
            return
        builds = _BUILDS.get(platform.machine(), {})
        libraries = {build: KERNELS / f"lib{build}.so" for build in builds}
        with ThreadPoolExecutor() as pool:
            compiled = {
                x: pool.submit(compile_kernels, Path(self.root, libraries[x]), builds[x]) for x in builds
            }
        for build, library in libraries.items():
            try:
                compiled[build].result()
            except (OSError, subprocess.CalledProcessError) as error:
                self.app.display_warning(f"The {build} kernels were not compiled: {error}")
                continue
            build_data["artifacts"].append(library.as_posix())
            system = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data.update(pure_python=False, tag=f"py3-none-{system}")


def compile_kernels(library: Path, flags: list[str]) -> None:
    """From the sources beside it."""
    library.unlink(missing_ok=True)  # A running server may have it mapped.
    compiler, sources = shlex.split(os.environ.get("CC") or "cc"), sorted(library.parent.glob("*.c"))
    linking = ["-fPIC", "-shared", "-o", str(library), "-lm", "-pthread"]
    subprocess.run([*compiler, *FLAGS, *flags, *sources, *linking], check=True)
