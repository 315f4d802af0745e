import pytest

from tests.support.llm import fake_server
from tests.support.running import serving
from tests.support.voices import fake_voices

_ONLY_LOOKS = ("--llm-role", "second-look", "--llm-timeout-seconds", 300)


@pytest.fixture(scope="session")
def replicas(tiny_bundle, tmp_path_factory):
    arguments = (tiny_bundle, "--threads", 1, "--max-speakers", 8)
    arguments += ("--voices", fake_voices(tmp_path_factory.mktemp("voices")))
    with (
        fake_server() as llm,
        serving(*arguments, "--llm-url", llm.url, "--llm-model", "fake", *_ONLY_LOOKS) as first,
        serving(*arguments) as second,
    ):
        llm.misbehave = lambda request: ""  # Its metrics move, and no text does.
        yield first, second
