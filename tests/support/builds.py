"""The builds of our own kernels."""

import platform

import pytest

from abreast_models import kernels
from abreast_models.runtime import Device
from tests.support import needs


def compiled():
    if platform.machine() not in ("x86_64", "aarch64", "arm64"):
        pytest.skip("the kernels are for x86-64 and ARM")
    return kernels.usable_builds() or needs.unavailable("the kernels were not compiled")


def device_with(build):
    if build != "off":
        compiled()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(kernels.SWITCH, build)
        return Device()
