"""Sentence ends in text without punctuation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast.pipeline.stages.target_text import TargetText
from abreast.text.segmenting.segmenter import Read, Segmenter
from abreast_models.runtime import Device, SentenceEndFinder
from abreast_models.runtime.sentence_ends import Heard
from tests.server.pipeline.test_resume import play
from tests.support.running import segments, stream_events

SPEECH = (
    "good morning everybody today i want to talk about water we have studied these rivers for ten years "
    "what did we find the rivers are getting warmer and the fish are moving north thank you very much"
)


class KeywordFinder:
    """`so` begins a sentence. `and` seems to, until the word after it has come."""

    nothing_heard = Heard(0, (), ())

    def __init__(self):
        self.calls = 0

    def hear(self, before, word):
        self.calls += 1
        recent = (word, *before.state)[:3]
        beginnings = [float(each == "so" or (each == "and" and not age)) for age, each in enumerate(recent)]
        return Heard(before.words + 1, beginnings, recent)


def segmenter(finder=None, mode="auto"):
    return Segmenter(mode, 100, len, finder=finder or KeywordFinder())


def cut(text, **options):
    return [
        " ".join(read.word for read in reads if read.word)
        for reads in segmenter(**options).split(text.split())
    ]


def test_a_word_is_held_only_while_it_may_begin_a_sentence():
    cutter = segmenter()
    reads = [cutter.add(word) for word in "it rains and we stay so we read".split()]
    assert reads == [
        [Read("it")],
        [Read("rains")],
        [],
        [Read("and"), Read("we")],
        [Read("stay")],
        [],
        [],
        [Read(None, "punctuation"), Read("so"), Read("we"), Read("read")],
    ]
    assert [read.held for read in reads[3]] == [1, 0]


def test_an_end_lets_the_held_words_through_and_a_draft_takes_none_away():
    cutter = segmenter()
    for word in "it rains so we".split():
        cutter.add(word)
    expected = [Read("so"), Read("we"), Read(None, "idle")]
    assert cutter.branch().end("idle") == expected == cutter.end("idle")


@pytest.mark.parametrize("text", ["It rains so we stay at home.", "well, it rains so we stay at home"])
def test_written_text_is_left_to_its_punctuation(text):
    finder = KeywordFinder()
    assert (cut(text, finder=finder), finder.calls) == ([text], 0)


def test_the_finder_takes_over_when_punctuation_stays_away():
    opening = "Chrome starts with a capital" + " word" * 15
    assert cut(f"{opening} so we go on so it ends here") == [opening, "so we go on", "so it ends here"]
    assert cut("it rains so we stay at home", mode="manual") == ["it rains so we stay at home"]
    assert [len(each.split()) for each in cut("word " * 60)] == [56, 4]


@given(st.lists(st.sampled_from(["so", "and", "we", "go", "Dr.", "end.", "The", ">>"]), max_size=30))
def test_no_word_is_lost_or_held_for_long(words):
    cutter, released = segmenter(), []
    for count, word in enumerate(words, 1):
        released += [read.word for read in cutter.add(word) if read.word]
        assert len(released) >= count - 2
    assert released + [read.word for read in cutter.end("client") if read.word] == words


def test_the_default_model_cuts_and_punctuates_speech(translator):
    found = segments(stream_events(translator, [SPEECH], k=5))
    assert " ".join(segment.source for segment in found) == SPEECH
    beginnings = {" ".join(segment.source.split()[:2]) for segment in found[1:]}
    right = beginnings & {"today i", "we have", "what did", "the rivers", "thank you"}
    assert len(right) >= max(2, len(beginnings) - 1), beginnings
    assert all(segment.text[0].isupper() and segment.text[-1] in ".?!" for segment in found)
    assert translator.translate(SPEECH, "de", k=5) == " ".join(segment.text for segment in found)


@pytest.mark.parametrize(
    ("last", "ended"),
    [("heute", "heute."), ("1977", "1977."), ("да", "да."), ("wer?", "wer?"), ("so,", "so,"), ("好", "好")],
)
def test_a_full_stop_goes_only_after_a_bare_word_that_is_not_yet_delivered(last, ended):
    waiting, delivered = TargetText(), TargetText()
    for transcript in (waiting, delivered):
        transcript.add(last, 1)
    delivered.take_delta()
    for transcript in (waiting, delivered):
        transcript.end_sentence()
    assert (waiting.text, delivered.text) == (ended, last)


@pytest.mark.parametrize("target", ["de", "fr", "ro"])
def test_a_heading_gets_no_full_stop(translator, target):
    headings = ["Rivers and lakes", "Getting started", "Save changes", "Contact us"]
    assert [each for each in translator.translate(headings, target, k=5) if each.endswith(".")] == []


@pytest.mark.parametrize(("last", "ended"), [("Seen.", "Seen"), ("usw.", "usw."), ("Seen...", "Seen...")])
def test_a_heading_keeps_the_stop_of_an_abbreviation_and_what_was_delivered(last, ended):
    waiting, delivered = TargetText(), TargetText()
    waiting.add(f"Flüsse {last}", 1)
    delivered.add_delivered(last, 1)
    for text in (waiting, delivered):
        text.end_heading("de")
    assert (waiting.text, delivered.text) == (f"Flüsse {ended}", last)


def test_a_new_speaker_puts_no_full_stop_on_an_address(translator):
    translated = translator.translate("https://example.com/a >> Hello there.", "de", k=5)
    assert translated.startswith("https://example.com/a >> ")


def test_held_words_count_as_lag(stock_translator, monkeypatch):
    monkeypatch.setattr(stock_translator.engine.models[0], "sentence_ends", KeywordFinder())
    (segment,) = segments(stream_events(stock_translator, ["the house and the garden are small"], k=1))
    assert segment.delays[:4] == (1, 2, 4, 4)


@pytest.mark.parametrize("words_a_message", [1, 4])
def test_a_stream_resumes_anywhere_while_words_are_held(translator, monkeypatch, words_a_message):
    monkeypatch.setattr(translator.engine.models[0], "sentence_ends", KeywordFinder())
    words = "it rains so we stay and read so it is good".split()
    messages = [
        ("send_words", words[at : at + words_a_message]) for at in range(0, len(words), words_a_message)
    ]
    whole = play(translator.engine, messages)
    assert len(segments(whole)) == 3
    for seen in range(1, len(whole)):
        assert whole[:seen] + play(translator.engine, messages, whole[:seen]) == whole


def test_the_finder_for_english_loads_nothing_else_of_the_default_model(translator, monkeypatch):
    opened, open_graph = [], Device.open
    monkeypatch.setattr(Device, "open", lambda self, path: opened.append(path.name) or open_graph(self, path))
    alone = cut(SPEECH, finder=SentenceEndFinder.for_english())
    assert opened == ["sentence_ends.onnx"]
    assert alone == cut(SPEECH, finder=translator.engine.models[0].sentence_ends)
    assert len(alone) > 1
