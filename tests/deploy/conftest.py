import pytest

from tests.support.running import serving


@pytest.fixture(scope="session")
def replicas(tiny_bundle):
    arguments = (tiny_bundle, "--threads", 1, "--max-speakers", 8)
    with serving(*arguments) as first, serving(*arguments) as second:
        yield first, second
