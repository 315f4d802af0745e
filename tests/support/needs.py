"""Things from outside that a test needs. A user's machine may lack them; CI may not."""

import os
import shutil

import pytest


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")
