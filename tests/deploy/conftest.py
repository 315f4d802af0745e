import pytest

from tests.support.running import serving
from tests.support.voices import fake_voices


@pytest.fixture(scope="session")
def replicas(tiny_bundle, tmp_path_factory):
    arguments = (tiny_bundle, "--threads", 1, "--max-speakers", 8)
    arguments += ("--voices", fake_voices(tmp_path_factory.mktemp("voices")))
    with serving(*arguments) as first, serving(*arguments) as second:
        yield first, second
