"""Subtitles from timed text: readable, in time with the speech, and with every word."""

import html
from itertools import pairwise

import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast.text.formats.subtitling import Cue, make_cues
from abreast.text.formats.timed import Sentence, TimedWord, sentences_of
from abreast.text.formats.transcripts import TranscriptFormat, write_transcript
from abreast.text.words import join_sentences

LONG = (
    "When I was eleven years old, I woke up one morning to the sound of music in our house, "
    "because my father was listening to the news on his little grey radio."
)


def said(text, start=0.0, each=0.4):
    words = enumerate(text.split())
    return [
        TimedWord(f" {word}", round(start + at * each, 3), round(start + (at + 1) * each, 3))
        for at, word in words
    ]


def letters(texts):
    return "".join("".join(texts).split())


def test_sentences_end_at_punctuation_and_long_pauses():
    words = said("Dr. Smith came. Did he stay? He") + said("did not", start=4) + said("and then", start=9)
    assert [each[:3] for each in sentences_of(words, "en")] == [
        ("Dr. Smith came.", 0, 1.2),
        ("Did he stay?", 1.2, 2.4),
        ("He did not", 2.4, 4.8),
        ("and then", 9, 9.8),
    ]
    assert len(sentences_of(said("Am 3. Oktober kommt er."), "de")) == 1


def test_a_sentence_without_commas_stays_whole_but_none_is_endless():
    assert len(sentences_of(said("We came and " * 14 + "left."), "en")) == 1
    lengths = [len(each.spoken) for each in sentences_of(said("we came and " * 300), "en")]
    assert sum(lengths) == 900
    assert max(lengths) < 100


def test_text_without_spaces_is_joined_without_them():
    words = [TimedWord(text, at, at + 1) for at, text in enumerate(["你", "好。", "再", "见。"])]
    assert [each.text for each in sentences_of(words, "zh")] == ["你好。", "再见。"]
    assert join_sentences(["你好。", "再见。"]) == "你好。再见。"
    assert join_sentences(["Yes.", "", "No."]) == "Yes. No."


def test_a_long_sentence_is_cut_at_its_commas_and_timed_by_its_words():
    cues = make_cues(sentences_of(said(LONG, start=10), "en"))
    assert [(cue.start, " ".join(cue.lines)) for cue in cues] == [
        (10, "When I was eleven years old,"),
        (12.4, "I woke up one morning to the sound of music in our house,"),
        (17.6, "because my father was listening to the news on his little grey radio."),
    ]


def test_a_translation_waits_while_the_speaker_does():
    spoken = said("We opened the door very slowly,") + said("and there stood our old friend.", start=5.2)
    text = "Wir öffneten ganz langsam die Tür, und da stand unser alter Freund."
    first, second = make_cues([Sentence(text, 0, spoken[-1].end, spoken)])
    assert first.lines == ("Wir öffneten ganz langsam die Tür,",)
    assert first.end < 5.4
    assert 5.2 <= second.start < 5.4


def test_a_short_cue_stays_for_a_second_or_joins_its_neighbour():
    assert make_cues([Sentence("Yes.", 1, 1.2)]) == [Cue(1, 2, ("Yes.",))]
    assert make_cues([Sentence("Yes.", 1, 1.2), Sentence("No.", 1.3, 1.5)]) == [Cue(1, 2, ("Yes. No.",))]
    assert len(make_cues([Sentence("Yes.", 1, 1.2), Sentence("No.", 3, 3.2)])) == 2


@pytest.mark.parametrize(
    ("text", "most", "never_first"),
    [
        ("他们发明了一种可以将细胞分类的新工具，也就是一种「芯片」。" * 5, 21, "，。」"),
        ("นักวิทยาศาสตร์ประกาศว่ามีเครื่องมือใหม่ที่ดีมาก" * 5, 70, "ัิีื่์"),
        ("Comment allez-vous aujourd'hui ? Très bien ! " * 8, 42, "?!"),
    ],
    ids=["Chinese", "Thai", "French"],
)
def test_a_line_never_starts_with_a_mark(text, most, never_first):
    lines = [line for cue in make_cues([Sentence(text, 0, 30)]) for line in cue.lines]
    assert letters(lines) == letters([text])
    assert max(map(len, lines)) <= most
    assert [line for line in lines if line[0] in never_first] == []


times = st.floats(0, 60)
words = st.sampled_from(["a", "house", "small,", "end.", "!", "é" * 19, "x" * 70, "日本。", "日本" * 20])
texts = st.lists(words, max_size=25).map(" ".join)


@given(st.lists(st.tuples(texts | st.text(max_size=30), times, times), max_size=5))
def test_any_timed_text_gives_readable_cues_with_all_of_it(items):
    sentences = [Sentence(text, start, start + length) for text, start, length in items]
    cues = make_cues(sentences)
    in_order = sorted(sentences, key=lambda each: each.start)
    assert letters(line for cue in cues for line in cue.lines) == letters(each.text for each in in_order)
    for cue in cues:
        assert 1 <= len(cue.lines) <= 2
        assert all(0 < len(line) <= 42 for line in cue.lines)
        assert 0.29 < cue.end - cue.start < 7.01
    assert all(one.end <= other.start for one, other in pairwise(cues))


def test_the_formats_are_written_as_players_expect():
    sentences = [Sentence("Das Haus\nist klein.", 3600.5, 3602), Sentence("", 0, 1)]
    assert {kind.value: write_transcript(sentences, kind) for kind in TranscriptFormat} == {
        "text": "Das Haus ist klein.\n",
        "srt": "1\n01:00:00,500 --> 01:00:02,000\nDas Haus ist klein.\n\n",
        "vtt": "WEBVTT\n\n1\n01:00:00.500 --> 01:00:02.000\nDas Haus ist klein.\n\n",
    }
    assert [write_transcript([], kind) for kind in TranscriptFormat] == ["", "", "WEBVTT\n\n"]


@pytest.mark.parametrize("kind", [TranscriptFormat.SRT, TranscriptFormat.VTT])
@pytest.mark.parametrize(
    "text", ["<b>R&D</b> &amp; 1 < 2", r"{\p1}a{\an8}", r"C:\new\here\Now", "a --> b", "<script>x</script>"]
)
def test_words_are_never_taken_for_markup(kind, text):
    written = write_transcript([Sentence(text, 0, 2)], kind)
    (cue,) = pysubs2.SSAFile.from_string(written, kind.value)
    shown = html.unescape(cue.text) if kind is TranscriptFormat.VTT else cue.text
    assert shown.replace("\u2060", "") == text
    assert written.count("-->") == 1
    assert [markup for markup in ("<b", "<s", "{\\", "\\N") if markup in written] == []
