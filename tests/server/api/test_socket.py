"""The WebSocket contract, on the real model behind a real socket."""

import json

import pytest

from abreast.pipeline.stream import Stream
from abreast_models.runtime import Network
from tests.support.running import eventually, metric, segments, serving_here, stream_events
from tests.support.sockets import open_socket, receive, send, until_closed
from tests.support.text import TALK


@pytest.fixture
def tiny_server(tiny_translator):
    with serving_here(tiny_translator.engine, max_queued_words=5) as server:
        yield server.url


def test_words_come_out_while_the_sentence_is_still_open(server, default_bundle):
    with open_socket(server, "target=de&k=2") as socket:
        ready = receive(socket)
        assert ready.pop("resume")["message"] == 0
        assert ready == {
            "type": "ready",
            "segment": 0,
            "model": "t5-small-live",
            "fingerprint": default_bundle.fingerprint,
            "options": {
                "target": "de",
                "source": "en",
                "model": "t5-small-live",
                "policy": "wait-k",
                "k": 2,
                "beam": 1,
                "glossary": {},
                "drafts": False,
                "second_look": False,
                "stable_partials": 0,
                "backward_weight": 0.3,
                "segment": "auto",
                "idle_flush_ms": 2000,
            },
        }
        send(socket, "words", words=["The", "house"])
        first = receive(socket)
        send(socket, "text", text="is small.", final=True)
        send(socket, "flush")
        send(socket, "end")
        rest, close_code = until_closed(socket)
    messages = [first, *rest]
    assert all(message.pop("compute_ms") > 0 for message in messages[:3])
    assert [message.pop("resume")["message"] for message in messages[3:5]] == [2, 3]
    assert 0 <= messages[3].pop("start") <= messages[3].pop("end")
    assert messages == [
        {"type": "delta", "segment": 0, "text": "Das", "read": 2},
        {"type": "delta", "segment": 0, "text": " Haus", "read": 3},
        {"type": "delta", "segment": 0, "text": " ist klein.", "read": 4},
        {
            "type": "segment",
            "segment": 0,
            "offset": 0,
            "source": "The house is small.",
            "text": "Das Haus ist klein.",
            "reason": "client",
            "latency": {"al": 2.0, "laal": 2.0, "ap": 13 / 16, "dal": 2.0},
        },
        {"type": "flushed"},
        {"type": "done"},
    ]
    assert close_code == 1000


def test_a_talk_sent_word_by_word_equals_the_engine_in_process(server, translator):
    with open_socket(server, "target=fr&idle_flush_ms=0") as socket:
        for word in TALK.split():
            send(socket, "words", words=[word])
        send(socket, "end")
        messages, _ = until_closed(socket)
    expected = segments(stream_events(translator, [TALK], target="fr"))
    found = [(each["offset"], each["source"], each["text"]) for each in messages if each["type"] == "segment"]
    assert found == [(each.offset, each.source, each.text) for each in expected]


def test_silence_ends_a_segment_unless_segments_are_manual(server):
    with open_socket(server, "target=de&idle_flush_ms=50") as socket:
        send(socket, "text", text="Good morning")
        assert [receive(socket).get("reason") for _ in range(3)] == [None, None, "idle"]
    with open_socket(server, "target=de&segment=manual") as socket:
        assert receive(socket)["options"]["idle_flush_ms"] == 0


@pytest.mark.parametrize(
    ("frame", "code", "cause"),
    [
        ('{"type": "text", ', "invalid_json", "not valid JSON"),
        ("[" * 10_000, "invalid_json", "not valid JSON"),
        ('{"type": "text", "text": "\\ud800"}', "invalid_json", "not valid JSON"),
        (b"\x00\x01", "binary_frame", "text frames"),
        (b"", "binary_frame", "text frames"),
        (
            '{"type": "shout"}',
            "unknown_type",
            "'shout'; supported: 'words', 'text', 'partial', 'correct', 'flush', 'clear', 'end'",
        ),
        ('{"type": []}', "unknown_type", "supported"),
        ('["words"]', "invalid_message", "JSON object"),
        ('{"words": ["a"]}', "invalid_message", "`type`"),
        ('{"type": "words", "words": "a"}', "invalid_message", "words: "),
        ('{"type": "words", "words": ["a", 1]}', "invalid_message", "words.1: "),
        ('{"type": "text", "text": "a", "final": "no"}', "invalid_message", "final: "),
        (json.dumps({"type": "words", "words": ["a", "x" * 2000]}), "word_too_long", "1024 characters"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_message_is_refused_and_the_stream_goes_on(server, frame, code, cause):
    with open_socket(server, "target=de&k=full&idle_flush_ms=0") as socket:
        send(socket, "text", text="The house is sm")
        socket.send(frame)
        send(socket, "text", text="all.", final=True)
        send(socket, "end")
        (_, error, delta, *_), close_code = until_closed(socket)
    assert (error["type"], error["code"]) == ("error", code)
    assert cause in error["message"]
    assert (delta["text"], close_code) == ("Das Haus ist klein.", 1000)


@pytest.mark.parametrize(
    ("query", "code", "cause"),
    [
        ("", "invalid_option", "target: Field required"),
        ("target=xx", "unsupported_language", "supported: de, fr, ro"),
        ("target=de&k=0", "invalid_option", "k: must be a whole number of at least 1"),
        ("target=de&model=big", "unknown_model", "available: t5-small-live"),
        ("target=de&segment=maybe", "invalid_option", "segment: "),
        ("target=de&idle_flush_ms=-1", "invalid_option", "idle_flush_ms: "),
        ("target=de&glossary={a", "invalid_option", "glossary: "),
        ("target=de&speed=11", "invalid_option", "unknown option 'speed'"),
    ],
)
def test_a_bad_query_is_an_error_and_then_a_close(server, query, code, cause):
    with open_socket(server, query) as socket:
        (error,), close_code = until_closed(socket)
    assert (error["type"], error["code"], close_code) == ("error", code, 1008)
    assert cause in error["message"]


def test_a_huge_message_is_an_error_and_then_a_close(server):
    with open_socket(server) as socket:
        receive(socket)
        send(socket, "text", text="a " * 600_000)
        (error,), close_code = until_closed(socket)
    assert (error["code"], close_code) == ("message_too_big", 1009)


def test_clients_that_vanish_leave_no_state_and_disturb_no_one(server):
    with open_socket(server, "target=de&k=2&idle_flush_ms=0") as bystander:
        send(bystander, "text", text="The house ")
        for text in ("When I was a child my ", TALK * 50):  # One is waiting for words, and one is busy.
            with open_socket(server, "target=de&k=1&idle_flush_ms=0") as socket:
                send(socket, "text", text=text)
                assert [receive(socket)["type"] for _ in range(2)] == ["ready", "delta"]
                socket.close_socket()
        eventually(lambda: metric(server, "abreast_open_streams") == 1)
        assert metric(server, "abreast_cache_pages") > 0
        send(bystander, "text", text="is small.")
        send(bystander, "end")
        assert until_closed(bystander)[0][-2]["text"] == "Das Haus ist klein."
    eventually(lambda: metric(server, "abreast_cache_pages") == metric(server, "abreast_open_streams") == 0)


def test_a_fast_sender_is_held_back_and_loses_nothing(tiny_server, monkeypatch):
    backlogs, send_words = [], Stream.send_words

    def spy(stream, *arguments, **stamp):
        backlogs.append(stream.backlog)
        send_words(stream, *arguments, **stamp)

    monkeypatch.setattr(Stream, "send_words", spy)
    with open_socket(tiny_server, "target=de&idle_flush_ms=0") as socket:
        for word in TALK.split() * 3:
            send(socket, "words", words=[word])
        send(socket, "end")
        messages, _ = until_closed(socket)
    assert (
        " ".join(each["source"] for each in messages if each["type"] == "segment").split() == TALK.split() * 3
    )
    assert max(backlogs) <= 5


def test_our_own_failure_is_an_error_and_then_a_close(tiny_server, monkeypatch):
    monkeypatch.setattr(Network, "decode", lambda *_: 1 / 0)
    with open_socket(tiny_server) as socket:
        send(socket, "text", text="Why?", final=True)
        (_, error), close_code = until_closed(socket)
    assert (error["code"], close_code) == ("internal_error", 1011)
    assert metric(tiny_server, "abreast_errors_total", code="internal_error") == 1
