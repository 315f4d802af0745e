import itertools
import time

import pytest

from abreast.pipeline.capacity import speaker_capacity
from abreast.scheduling import clock
from abreast.speech.recognition.cost import OTHER_SECONDS, cores_for_a_speaker
from tests.support.speech import tiny_recognizer


@pytest.fixture
def thread_clock(monkeypatch):
    clock.work_clock.cache_clear()
    yield lambda read: monkeypatch.setattr(clock, "thread_time", read)
    clock.work_clock.cache_clear()


def like_windows():
    return time.thread_time() // 0.015625 * 0.015625


def test_a_fine_thread_clock_is_used(thread_clock):
    thread_clock(fine := itertools.count(step=1e-6).__next__)
    assert clock.work_clock() is fine


def test_a_coarse_thread_clock_is_not(thread_clock, tiny_translator):
    thread_clock(like_windows)
    assert clock.work_clock() is time.perf_counter
    assert cores_for_a_speaker(tiny_recognizer()) > OTHER_SECONDS
    # Calls that took no time would leave only Python's share, which allows 240.
    assert speaker_capacity(tiny_translator.engine.models[0], 1) < 240
