from contextlib import closing

import pytest

from abreast.scheduling.scheduler import Scheduler
from abreast.speech.recognition import SpeechOptions
from abreast.speech.recognition.listener import Listener
from tests.support.speech import start, tiny_recognizer


@pytest.fixture
def scheduler():
    with closing(Scheduler(2)) as scheduler:
        yield scheduler
    assert tiny_recognizer().network.pages_in_use == 0


@pytest.fixture
def begin(scheduler):
    def begin(*inputs, **options):
        listener = Listener(tiny_recognizer(), SpeechOptions(**{"language": "en"} | options))
        return start(scheduler, listener, *inputs)

    return begin


@pytest.fixture
def hear(begin):
    return lambda *inputs, **options: begin(*inputs, **options).result(120)
