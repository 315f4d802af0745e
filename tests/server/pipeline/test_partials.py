"""Partials, drafts, and a real recognizer."""

import pytest

from abreast import Delta, Draft, Flushed, Segment
from abreast.text.segmenting.partials import Partials
from abreast_client import Client
from abreast_client import Draft as ClientDraft
from tests.support.running import deltas, eventually, segments, stream_events


def next_event(stream, kind):
    return next(event for event in stream if isinstance(event, kind))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("~we; ~we like; ~we like it; We like it.$", "we like it."),
        ("~the cat; ~the hat sat; ~the hat sat down; The hat sat down.$", "the hat sat down."),
        ("~the brown fox; ~the brown fox; The crown fox ran.$", "the brown fox ran."),
        ("~i have two; ~i have two; I have 2 cats.$", "i have two cats."),
        ("~some ice cream; ~some ice cream; Some icecream, please.$", "some ice cream please."),
        ("~any icecream; ~any icecream; Any ice cream left?$", "any icecream left?"),
        ("~so um we go; ~so um we go; So we go home.$", "so um we go home."),
        ("~we go home; ~we go home; And we all go home now.$", "we go home now."),
        ("~no no; ~no no; ~no no no; No, no, no, no.$", "no no no, no."),
        ("~one two three; ~one two three; one two; ~three four; three four$", "one two three four"),
        ("~one two three; ~one two three; one; two; three; four$", "one two three four"),
        ("~it is the; ~it is the; It is.; And then the dog left.$", "it is the And then the dog left."),
        ("~thank you; ~thank you; Thank you.$; Thank you.$", "thank you Thank you."),
        ("~a b c; ~a b c; ~; ~a; ~a b c d; a b c d e$", "a b c d e"),
    ],
)
def test_stable_words_are_committed_early_and_never_lost_or_doubled(script, expected):
    """In a script, ~ starts a partial and $ ends a final message."""
    partials, committed = Partials(stable_after=2), []
    for message in script.split("; "):
        words = message.strip("~$").split()
        committed += partials.add(words) if message[0] == "~" else partials.confirm(words, message[-1] == "$")
    assert " ".join(committed) == expected


def test_partials_and_drafts_never_change_committed_text(stock_translator):
    plain = stream_events(stock_translator, ["The house is very small."], k=2)
    thanks = stock_translator.translate("Thank you.", "de")
    with stock_translator.stream("de", k=2, drafts=True, idle_flush_ms=0) as stream:
        events = []
        for word, guess in [("The", "horse"), ("house", "was"), ("is", "very big. Thank you.")]:
            stream.send_words([word])
            stream.send_partial(guess)
            for event in stream:
                events.append(event)
                if isinstance(event, Draft) and (word != "is" or thanks in event.text):
                    break
        stream.send_text("very small.")
        stream.end()
        rest = list(stream)
    assert (
        "".join(text for text, _ in deltas(events)) + events[-1].text == f"Das Haus ist sehr groß. {thanks}"
    )
    assert [event for event in events + rest if not isinstance(event, Draft)] == plain
    eventually(lambda: stock_translator.engine.pages_in_use == 0)


def test_a_repeated_partial_costs_nothing_and_a_cleared_one_clears_its_draft(translator, monkeypatch):
    with translator.stream("de", drafts=True, idle_flush_ms=0) as stream:
        stream.send_partial("The house is small.")
        assert next_event(stream, Draft) == Draft(0, "Das Haus ist klein.")
        batches = []
        monkeypatch.setattr(translator.engine.scheduler, "observers", [batches.append])
        for _ in range(50):
            stream.send_partial("The house  is small. ")
        stream.send_partial("")
        assert (next(iter(stream)), batches) == (Draft(0, ""), [])


def test_without_drafts_a_partial_is_neither_translated_nor_committed(tiny_translator):
    with tiny_translator.stream("de") as stream:
        stream.send_partial("The house is small.")
        stream.flush()
        stream.end()
        assert len(list(stream)) == 2


@pytest.mark.parametrize("pause", ["idle", "flush"])
def test_half_a_sentence_a_pause_and_the_rest(stock_translator, pause):
    with stock_translator.stream(
        "de", k=2, stable_partials=2, idle_flush_ms=300 if pause == "idle" else 0
    ) as stream:
        for text in ("when I was", "when I was a child", "when I was a child"):
            stream.send_partial(text)
        assert next_event(stream, Delta).read == 2  # Long before any final text.
        if pause == "flush":
            stream.flush()
        first = next_event(stream, Segment)
        stream.send_text("When I was a child, we lived by the sea.", final=True)
        stream.end()
        found = [first, *segments(event for event in stream if event != Flushed())]
    assert " ".join(segment.source for segment in found) == "when I was a child we lived by the sea."
    assert "lebten" in found[-1].text


def test_drafts_and_a_glossary_over_the_socket(server):
    with (
        Client(server) as client,
        client.stream("de", drafts=True, glossary={"garden": "Gärtchen"}) as stream,
    ):
        stream.send_partial("I like the garden.")
        assert "Gärtchen" in next_event(stream, ClientDraft).text
        assert client.translate("Thank you, Rose Hill.", "de", glossary={"Rose Hill": None}).endswith(
            "Rose Hill."
        )
