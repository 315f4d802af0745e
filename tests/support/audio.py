"""Plays sound to audio streams, and reads their events."""

import threading
from contextlib import contextmanager

from abreast.pipeline.events import SoundEvent
from abreast.scheduling.tasks import Task
from tests.support.running import PATIENCE
from tests.support.speech import bare, silence, spoken

FIRST = "Good morning. The house is very small."
SECOND = "We are going to the city today."
SOUND = {"source": "en", "audio": "pcm16", "idle_flush_ms": 0}
"""No test depends on being quick, so the idle flush is off."""


def talk(rate=16_000):
    return spoken(FIRST, rate) + silence(1.5, rate) + spoken(SECOND, rate)


def frames(sound, size):
    return [sound[start : start + size] for start in range(0, len(sound), size)]


def play(opener, inputs, target="de", **options):
    """All events of a stream of a `Translator` or a `Client`. An input is sound, or a method's name."""
    with opener.stream(target, **SOUND | options) as stream:
        for each in [*inputs, "end"]:
            getattr(stream, each)() if isinstance(each, str) else stream.send_audio(each)
        return list(stream)


def of_kind(events, name):
    return [event for event in events if type(event).__name__ == name]


def by_task(events):
    """Listening and translating run side by side, so only the order within each is fixed."""
    return sorted(events, key=lambda event: isinstance(event, SoundEvent))


def heard(events):
    return "".join(event.text for event in of_kind(events, "Heard"))


def assert_whole(events, text):
    """Each word of `text` was heard once and is in one segment, whose deltas each came once."""
    assert bare(heard(events)) == bare(text), events
    segments = of_kind(events, "Segment")
    assert [each.segment for each in segments] == list(range(len(segments)))
    assert " ".join(each.source for each in segments) == heard(events), events
    for each in segments:
        assert each.text == "".join(x.text for x in of_kind(events, "Delta") if x.segment == each.segment)


@contextmanager
def stalled(engine):
    """Every worker is busy."""
    all_busy, release = threading.Barrier(engine.threads + 1), threading.Event()

    def block():
        all_busy.wait(PATIENCE)
        release.wait(PATIENCE)
        yield from ()

    for _ in range(engine.threads):
        engine.scheduler.start(Task(block(), print))
    all_busy.wait(PATIENCE)
    try:
        yield
    finally:
        release.set()
