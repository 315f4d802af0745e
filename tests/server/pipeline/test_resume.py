"""The law of resuming: cut a stream after any event, and the client still gets each event once."""

from itertools import takewhile
from queue import SimpleQueue

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abreast import Delta, Done, Flushed, InputError, Segment, Translator
from abreast.options import StreamOptions
from abreast.pipeline.events import Correction
from abreast.pipeline.resume import Committed, Resume
from tests.support.running import PATIENCE, deltas, eventually, segments
from tests.support.sockets import open_socket, receive, receive_until, refusal, send, until_closed

WORDS = st.sampled_from(["The", "house", "is", "small.", "Dr.", "No.", "5", "Why?", ">>", "and", "sm", "all"])
PHRASES = st.lists(WORDS, max_size=4)
MESSAGES = st.one_of(
    st.tuples(st.just("send_words"), PHRASES, st.booleans()),
    st.tuples(st.just("send_text"), PHRASES.map(" ".join), st.booleans()),
    st.tuples(st.just("send_text"), PHRASES.map(lambda words: " " + " ".join(words))),
    st.tuples(
        st.just("send_partial"), st.sampled_from(["The house", "The house is", "The house is small. Why?"])
    ),
    st.sampled_from([("flush",), ("count_unreadable",), ("send_text", "x" * 2000)]),
)


def play(engine, messages, seen=(), **options):
    """What a client gets that has `seen` these events on earlier connections."""
    resume = Resume()
    for event in seen:
        if isinstance(event, Delta):
            resume = resume._replace(committed=(*resume.committed, Committed(event.text, event.read)))
        elif isinstance(event, Segment | Flushed):
            resume = Resume(event.resume)
    queue = SimpleQueue()
    options = StreamOptions(**{"target": "de", "k": 2, "idle_flush_ms": 0} | options)
    stream = engine.open_stream(options, queue.put, resume=resume)
    for method, *arguments in [*messages, ("end",)][resume.point.message :]:
        try:
            getattr(stream, method)(*arguments)
        except InputError as error:
            assert error.code == "word_too_long"  # noqa: PT017
    events = iter(lambda: queue.get(timeout=PATIENCE), Done())
    # A correction has no resume point of its own, so one that came after the last point comes again.
    since_point = list(takewhile(lambda event: not isinstance(event, Segment | Flushed), reversed(seen)))
    return [event for event in events if not (isinstance(event, Correction) and event in since_point)]


@pytest.fixture(scope="module")
def tiny_engine(tiny_bundle):
    with Translator(tiny_bundle, threads=1, max_segment_words=5) as translator:
        yield translator.engine


@settings(max_examples=60)
@given(st.lists(MESSAGES, min_size=3, max_size=10), st.sampled_from([0, 2]), st.data())
def test_cuts_anywhere_change_nothing(tiny_engine, messages, stable_partials, data):
    whole, seen = play(tiny_engine, messages, stable_partials=stable_partials), []
    while len(seen) < len(whole):
        rest = play(tiny_engine, messages, seen, stable_partials=stable_partials)
        assert seen + rest == whole
        seen += rest[: data.draw(st.integers(1, len(rest)))]
    assert play(tiny_engine, messages, seen, stable_partials=stable_partials) == []


def test_a_point_after_an_idle_flush_replays_no_word(tiny_translator):
    with tiny_translator.stream("de", k=2, idle_flush_ms=20) as stream:
        stream.send_text("The hou")
        first = next(event for event in stream if isinstance(event, Segment))
    messages = [("send_text", "The hou"), ("send_text", "Why?")]
    (second,) = segments(play(tiny_translator.engine, messages, [first]))
    assert (second.segment, second.offset, second.source) == (1, 2, "Why?")


def delta(text, read):
    return Delta(0, text, read, 0, 0)


def test_text_from_another_bundle_stands_and_the_rest_follows_from_it(stock_translator):
    messages = [("send_text", "These houses are very small and old.", True)]
    (undisturbed,) = segments(play(stock_translator.engine, messages))
    assert undisturbed.text.startswith("Diese Häuser sind")
    for seen in ([delta("Diese", 2), delta(" Gebäude", 3)], [delta("Die", 2)]):
        rest = play(stock_translator.engine, messages, seen)
        (segment,) = segments(rest)
        assert segment.text == "".join(text for text, _ in deltas(seen + rest))
        assert [segment.text.count(word) for word in ("klein", "alt")] == [1, 1]
        assert rest[0].text.startswith(" ")
        assert len(segment.delays) == len(segment.text.split())
    eventually(lambda: stock_translator.engine.pages_in_use == 0)


def test_forced_text_is_not_given_its_addresses_numbers_and_marks_twice(translator):
    messages = [("send_text", "ANNA: Write to anna@example.org before 12 if you want a ticket.", True)]
    seen = [delta("ANNA: Bitte vor 12 an anna@example.org schreiben,", 7)]
    (segment,) = segments(play(translator.engine, messages, seen))
    assert segment.text.startswith(seen[0].text + " ")
    assert [segment.text.count(each) for each in ("ANNA:", "12", "anna@example.org")] == [1, 1, 1]


@pytest.mark.parametrize("options", [{"k": "full"}, {"k": "full", "beam": 2}])
def test_a_whole_forced_sentence_gets_no_second_translation(stock_translator, options):
    seen = [delta("Dieses Haus ist winzig.", 4)]
    (segment,) = play(stock_translator.engine, [("send_text", "The house is small.", True)], seen, **options)
    assert segment.text == seen[0].text


def test_resuming_by_hand_on_the_socket(server):
    query = "target=de&k=2&idle_flush_ms=0"
    with open_socket(server, query) as socket:
        socket.send("not JSON, but it has a number")
        send(socket, "ping")
        send(socket, "text", text="Why? The hou")
        send(socket, "text", text="se ")
        *before, segment = receive_until(socket, "segment")
        assert [each["type"] for each in before[:3]] == ["ready", "error", "pong"]
        assert (segment["resume"]["message"], receive(socket)["text"]) == (1, "Das")
    with open_socket(server, f"{query}&resume=true") as socket:
        send(socket, "resume", point=segment["resume"], committed=[{"text": "Das", "read": 2}])
        for text in ["", "Why? The hou", "se ", "is small."][segment["resume"]["message"] :]:
            send(socket, "text", text=text, final=text.endswith("."))
        send(socket, "end")
        (_, *sent, last, _), _ = until_closed(socket)
    assert [each["text"] for each in sent] == [" Haus", " ist klein."]
    assert (last["segment"], last["offset"], last["text"]) == (1, 1, "Das Haus ist klein.")


@pytest.mark.parametrize(
    "message",
    [
        {"kind": "flush"},
        {"kind": "resume", "point": {}},
        {"kind": "resume", "point": {"talk": "a", "place": {"skip": -1}}},
        {"kind": "resume", "point": {"talk": "a b", "place": {}}},
    ],
)
def test_a_bad_resume_is_refused(server, message):
    with open_socket(server, "target=de&resume=true") as socket:
        send(socket, **message)
        assert refusal(socket) == ("invalid_message", 1008)
