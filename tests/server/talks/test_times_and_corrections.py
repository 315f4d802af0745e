"""What a stream makes of times, speakers, `correct`, and finals that contradict committed words."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast import Correction, InputError, Refused, Segment
from abreast_client import Client
from tests.support.running import segments
from tests.support.sockets import open_socket, receive, receive_until, refusal, send, until_closed

CAPTIONS = {"source": "en", "target": "en", "idle_flush_ms": 0}


def play(translator, *messages, **options):
    """`~` starts a partial, `!` is a flush, and `$` ends a final."""
    with translator.stream(**CAPTIONS | {"stable_partials": 1} | options) as stream:
        for each in messages:
            if each == "!":
                stream.flush()
            elif each[0] == "~":
                stream.send_partial(each[1:])
            else:
                stream.send_words(each.rstrip("$"), final=each.endswith("$"))
        stream.end()
        return list(stream)


def as_shown(events):
    shown = {each.segment: each.source for each in events if isinstance(each, Segment | Correction)}
    return [source for source in shown.values() if source]


def test_segments_carry_the_times_and_speakers_that_were_sent(translator):
    with translator.stream(**CAPTIONS) as stream:
        stream.send_text("Good day. Sit dow", start=10, end=11.4, speaker="Host")
        stream.send_text("n now", start=20, end=21)
        stream.send_text("Yes please", start=30, end=31, speaker=2)
        stream.send_words(["and", "thanks."], start=32, end=33.5)
        stream.send_words(["Off", "air."], start=40, speaker="")
        stream.end()
        found = [(each.source, each.start, each.end, each.speaker) for each in segments(stream)]
    assert found == [
        ("Good day.", 10, 10.8, "Host"),
        ("Sit down now", 10.8, 21, "Host"),
        ("Yes please and thanks.", 30, 33.5, "2"),
        ("Off air.", 40, 40, None),
    ]


def test_other_words_are_timed_by_their_arrival_on_the_clock_last_given(translator, monkeypatch):
    now = [5000.0]
    monkeypatch.setattr("abreast.pipeline.timing.time", lambda: now[0])
    with translator.stream(**CAPTIONS) as stream:
        for word, later, stamp in [
            ("One", 2, {}),
            ("more.", 1, {}),
            ("Then", 1, {"end": 90}),
            ("this.", 3, {}),
        ]:
            now[0] += later
            stream.send_words([word], **stamp)
        stream.end()
        assert [(each.start, each.end) for each in segments(stream)] == [(2, 3), (90, 93)]


@pytest.mark.parametrize(
    "stamp", [{"start": -1}, {"end": float("nan")}, {"start": 2, "end": 1}, {"end": "1"}, {"speaker": "a\nb"}]
)
def test_a_bad_stamp_is_refused_and_changes_nothing(translator, stamp):
    with translator.stream(**CAPTIONS) as stream:
        stream.send_words(["Kept"], speaker="A")
        with pytest.raises(InputError, match=list(stamp)[-1]):
            stream.send_words(["lost"], **stamp)
        with pytest.raises(InputError, match="characters"):
            stream.send_words(["x" * 2000], speaker="B")
        stream.send_words(["whole."])
        stream.end()
        assert [(each.source, each.speaker) for each in segments(stream)] == [("Kept whole.", "A")]


def test_a_contradicting_final_is_translated_again(translator):
    said = ["~we can ship", "~we can ship", "We can't ship on Friday.$"]
    *_, segment, correction, _ = play(translator, *said, target="de", stable_partials=2, k=2)
    assert segment.source == "we can ship on Friday."
    assert correction == Correction(0, said[-1][:-1], translator.translate(said[-1][:-1], "de"))
    assert "nicht" in correction.text


@pytest.mark.parametrize(
    ("messages", "shown", "corrections"),
    [
        (["~we can ship", "We can ship, on Friday.$"], ["we can ship on Friday."], 0),
        (["~they were here", "They're here.$"], ["They're here."], 1),
        (["~it costs 15 euros", "It costs 1.5 euros.$"], ["It costs 1.5 euros."], 1),
        (["~we will ship it today", "We will not ship it today.$"], ["We will not ship it today."], 1),
        (["~we ship it today not", "We ship it today.$"], ["We ship it today."], 1),
        (["~It is red. It is big", "It is blue. It is big.$"], ["It is blue.", "It is big"], 1),
        (["~It is red. It is big.", "It is red. Now it is big.$"], ["It is red.", "Now it is big."], 1),
        (["~we can ship", "!", "We can't ship today.$"], ["We can't ship", "today."], 1),
        (["~we can ship", "We can't", "ship today.$"], ["We can't ship today."], 1),
        (["~hello there", "Something else entirely.$"], ["Something else entirely."], 1),
        (["~wreck a", "~recognize speech now", "Recognize speech now.$"], ["Recognize speech now."], 1),
        (["~first thing", "!", "~another matter", "Another matter.$"], ["first thing", "another matter"], 0),
        (["~first thing", "!", "Another matter.$"], ["first thing", "Another matter."], 0),
    ],
)
def test_what_is_shown_ends_as_the_final_says(translator, messages, shown, corrections):
    events = play(translator, *messages)
    assert (as_shown(events), sum(isinstance(each, Correction) for each in events)) == (shown, corrections)


WORDS = st.lists(st.sampled_from("red blue big house garden not. Today.".split()), min_size=2, max_size=8)


@given(partial=WORDS, final=WORDS)
def test_any_final_stands_in_the_end(translator, partial, final):
    shown = as_shown(play(translator, f"~{' '.join(partial)}", f"{' '.join(final)}$"))
    assert " ".join(shown).replace(".", "").split() == " ".join(final).replace(".", "").split()


def test_a_correction_is_still_made_after_a_resume_from_any_point(server):
    query = "source=en&target=en&stable_partials=1&idle_flush_ms=0"
    sent = [
        {"type": "partial", "text": "It is red. It is big. We can"},
        {"type": "partial", "text": "It is red. It is big. We can ship"},
        {"type": "text", "text": "It is blue. It is big. We can't ship now. Bye.", "final": True},
        {"type": "end"},
    ]

    def converse(point=None):
        with open_socket(server, query + "&resume=true" * bool(point)) as socket:
            if point:
                send(socket, "resume", point=point)
            for message in sent[point["message"] if point else 0 :]:
                socket.send(json.dumps(message))
            return [each for each in until_closed(socket)[0] if each["type"] in ("segment", "correction")]

    whole = converse()
    for count, message in enumerate(whole, 1):
        resumed = whole[:count] + converse(message["resume"]) if "resume" in message else whole
        shown = {each["segment"]: each["source"] for each in resumed}
        assert list(shown.values()) == ["It is blue.", "It is big.", "We can't ship now.", "Bye."]


def test_a_segment_is_corrected_or_withdrawn_while_the_next_goes_on(translator):
    with translator.stream("de", k=2, idle_flush_ms=0) as stream:
        stream.send_text("The horse is small. Thank you very ")
        stream.correct(0, " The house  is small. It is red.")
        stream.correct(1, "Too early.")
        stream.correct(0, "Das stimmt nicht.", "de")
        stream.correct(0, "Nothing.", "xx")
        stream.correct(0, "")
        with pytest.raises(InputError, match="at most"):
            stream.correct(0, "word " * 1000)
        stream.send_text("much.", final=True)
        stream.end()
        events = list(stream)
    answers = [
        x.error.code if isinstance(x, Refused) else x for x in events if isinstance(x, Correction | Refused)
    ]
    source = "The house is small. It is red."
    assert answers == [
        Correction(0, source, translator.translate(source, "de")),
        "unknown_segment",
        Correction(0, "Das stimmt nicht.", "Das stimmt nicht."),
        "unsupported_language",
        Correction(0, "", ""),
    ]
    assert segments(events)[1].source == "Thank you very much."


def test_a_stream_takes_the_longest_glossary(server):
    glossary = {f"Term{number} " + "x" * 150: "y" * 150 for number in range(4999)} | {"house": "Bude"}
    with Client(server) as client, client.stream("de", glossary=glossary) as stream:
        stream.send_text("The house is small.", final=True)
        stream.end()
        assert "Bude" in list(stream)[-2].text
    with open_socket(server, "target=de&setup=true") as socket:
        send(socket, "setup", glossary=glossary | {"one": "too many"})
        assert "5000" in receive(socket)["message"]
    with open_socket(server, "target=de&setup=true") as socket:
        send(socket, "flush")
        assert refusal(socket) == ("invalid_message", 1008)


def test_a_stream_can_follow_another_with_other_options(server):
    with open_socket(server, "target=de&channel=relay") as first:
        send(first, "text", text="The house is small.", final=True)
        point = receive_until(first, "segment")[-1]["resume"]
        with open_socket(server, "target=fr&channel=relay&resume=true") as second:
            send(second, "resume", point=point, afresh=True)
            assert receive(second)["resume"]["message"] == 0
            send(second, "correct", segment=0, source="The house is big.")
            assert receive(second)["text"] == "La maison est grande."
            send(second, "text", text="Thank you.", final=True)
            assert receive_until(second, "segment")[-1]["segment"] == 1
