"""The law of resuming, for sound: cut a stream after any message, and each word is still heard once."""

import json
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast.pipeline.events import Flushed
from abreast.pipeline.resume import SoundPoint, SpeechPlace
from abreast.speech.live.sound import SoundQueue
from abreast_client import Client
from abreast_client.events import parse_event
from abreast_client.journal import Journal
from abreast_client.protocol import END, FLUSH
from tests.support.audio import FIRST, SECOND, SOUND, assert_whole, frames, of_kind, talk
from tests.support.cable import Cable
from tests.support.running import eventually
from tests.support.sockets import open_socket, receive, send, until_closed
from tests.support.speech import silence, spoken

QUERY = "target=de&audio=pcm16&idle_flush_ms=0&k=2"


def with_cuts(url, inputs, is_cut, query=QUERY):
    """A client's events, if its connection breaks after each message that `is_cut`."""
    journal, events = Journal(), []
    for each in [*inputs, END]:
        journal.note_sent(each)
    with open_socket(url, query) as socket:
        journal.note_received(receive(socket))
    while True:
        with open_socket(url, f"{query}&resume=true", close_timeout=0) as socket:
            socket.send(journal.resume_message())
            assert receive(socket)["type"] == "ready"
            for each in journal.replay():
                socket.send(each)
            while True:
                journal.note_received(message := receive(socket))
                events.append(parse_event(message))
                if message["type"] in ("done", "error"):
                    return events
                if is_cut(message):
                    break


@pytest.mark.parametrize("kinds", ["heard progress", "delta segment flushed"])
def test_cuts_lose_no_word_and_double_none(url, kinds):
    first, second = spoken(FIRST, 22_050), spoken(SECOND, 22_050)
    inputs = [*frames(first + b"\0", 3001), FLUSH, b"\0", *frames(second, 999)]
    events = with_cuts(url, inputs, lambda message: message["type"] in kinds, f"{QUERY}&sample_rate=22050")
    assert_whole(events, f"{FIRST} {SECOND}")
    assert [len(of_kind(events, kind)) for kind in ("Flushed", "Done")] == [1, 1]
    assert [each.time for each in of_kind(events, "Progress")] == [2, 4]


def test_the_client_resumes_by_itself_and_forgets_old_sound(url):
    with Cable(url) as cable, Client(cable.url) as client, client.stream("de", **SOUND) as stream:
        stream.send_audio(talk()[:80_000])
        events = [next(iter(stream))]
        cable.cut()
        stream.send_audio(talk()[80_000:] + silence(8))
        eventually(lambda: stream.resumes)
        stream.end()
        events += stream
        assert stream._stream._link._journal.size < len(silence(4))
    assert_whole(events, f"{FIRST} {SECOND}")


@pytest.mark.parametrize(
    "speech",
    [
        {"end": 100},
        {"end": 2, "words": [[" late", 5, 6]]},
        {"end": 2, "words": [[" long" * 500, 0, 1]]},
        {"start": -1},
    ],
)
def test_a_damaged_point_is_refused(url, speech):
    with open_socket(url, f"{QUERY}&resume=true") as socket:
        send(socket, "resume", point={"talk": "a", "place": {"sound": {"speech": speech}}})
        (error,), code = until_closed(socket)
    assert (error["code"], code) == ("invalid_message", 1008), json.dumps(error)


def drain(queue, most=None):
    """The bytes that it gives, with None for each flush."""
    given = []
    while len(given) != most and (taken := queue.take()) is not None:
        given.append(list(taken) if isinstance(taken, bytes) else [None])
    return [each for part in given for each in part]


def queue_of(messages, first=0, point=SoundPoint()):  # noqa: B008
    queue = SoundQueue(8000, 1, first, point)
    for number, each in enumerate(messages[first:], first):
        queue.add_answer(number, Flushed()) if each is None else queue.add_sound(number, each)
    return queue


@given(st.lists(st.none() | st.integers(0, 3) | st.integers(0, 3000), max_size=12), st.data())
def test_a_replay_gives_the_sound_from_the_place_on_and_no_flush_twice(sizes, data):
    sound, ends = bytes(place % 251 for place in range(36_000)), accumulate(each or 0 for each in sizes)
    messages = [
        None if size is None else sound[end - size : end] for size, end in zip(sizes, ends, strict=True)
    ]
    first, point = 0, SoundPoint()
    for _ in range(2):
        queue, start = queue_of(messages, first, point), round(point.speech.start * 8000)
        taken = drain(queue, data.draw(st.integers(0, 15)))
        flushed = max((place for place, each in enumerate(taken) if each is None), default=0)
        lowest, highest = (start + sum(x is not None for x in part) // 2 for part in (taken[:flushed], taken))
        sample = data.draw(st.integers(lowest, highest))
        mark, skip = queue.replay_from(sample / 8000)
        first, point = mark.message, SoundPoint(skip, mark.half, SpeechPlace(sample / 8000))
        heard_again = [each for each in taken if each is not None][2 * (sample - start) :]
        assert drain(queue_of(messages, first, point)) == heard_again + drain(queue)
