"""A talk's cues, and what is translated for an export."""

import asyncio
import json
from itertools import pairwise

import pysubs2
import pytest

from abreast.pipeline.resume import Said
from abreast.talks.archive import Archive
from abreast.talks.export import Export
from abreast.talks.records import AddSegment, EndRecording, Recording, StoredText

LONG = "More than half of all the people in the world now live in a city, and most of them rent."


def said(text, start, end, speaker=None, is_cut=False):
    count = len(text.split())
    edges = [start + (end - start) * place / count for place in range(count + 1)]
    return text, list(pairwise(edges)), speaker, is_cut


@pytest.fixture
def export(sqlite):
    async def shout(texts, source, target):
        return [StoredText(text.upper()) for text in texts]

    async def store_and_write(segments, kind, language):
        archive, recording = (
            Archive(sqlite),
            Recording("talk", "", "stream", None, 0, True, None, "socket", 0),
        )
        for number, (text, times, speaker, is_cut) in enumerate(segments):
            words, heard = range(100 * number, 100 * number + len(times)), [Said(*x, speaker) for x in times]
            await archive.write(
                recording, AddSegment(number, text, "en", {"en": StoredText(text)}, words, heard, is_cut)
            )
        await archive.write(recording, EndRecording(len(segments)))
        summary = await archive.ask(lambda store: store.summary("", "talk"))
        parts = [part async for part in Export(archive, summary, language, shout).write(kind)]
        await archive.close()
        return "".join(parts)

    return lambda segments, kind, language=None: asyncio.run(store_and_write(segments, kind, language))


def readable_cues(text, segments):
    cues = list(pysubs2.SSAFile.from_string(text))
    lines = [cue.plaintext.splitlines() for cue in cues]
    assert " ".join(line for each in lines for line in each) == " ".join(each[0] for each in segments)
    assert all(len(each) <= 2 and max(map(len, each)) <= 42 for each in lines)
    assert all(1000 <= cue.duration <= 7000 and len(cue.plaintext) / cue.duration < 0.04 for cue in cues)
    assert all(first.end <= second.start for first, second in pairwise(cues))
    return cues


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_cues_are_timed_by_the_words_across_pages(export, kind):
    segments = [
        said(f"This is sentence {number} of a long talk.", 4 * number, 4 * number + 3)
        for number in range(200)
    ]
    assert [cue.start for cue in readable_cues(export(segments, kind), segments)] == list(
        range(0, 800_000, 4000)
    )


def test_a_paste_can_be_read_and_what_follows_is_on_time(export):
    segments = [*[said(LONG, 2, 2.05)] * 5, said("Yes.", 2.05, 2.05), said("And now we go on.", 90, 92)]
    assert readable_cues(export(segments, "srt"), segments)[-1].start == 90_000


def test_an_outage_makes_no_long_cue(export):
    arrivals = [(time, time) for time in [1, 1.4, 1.8, 2.2, *[52] * 16]]
    segments = [(LONG, arrivals, None, False), said(LONG, 52, 52)]
    first, second, *_ = readable_cues(export(segments, "srt"), segments)
    assert (first.start, first.end < 5000, second.start) == (1000, True, 52_000)


def test_unix_times_count_from_the_first_word(export):
    segments = [said("Good morning to you.", 1.8e9, 1.8e9 + 2)]
    assert "00:00:00,000 --> 00:00:02,000" in export(segments, "srt")
    assert json.loads(export(segments, "json"))["segments"][0]["start"] == 1.8e9


def test_speakers_share_no_cue_and_their_text_stays_text(export):
    segments = [said("Ready?", 0, 0.4, "<b>A"), said("Yes --> go.", 0.5, 1, "B"), said("Now.", 5, 6, "B")]
    assert export(segments, "txt") == "<b>A: Ready?\nB: Yes --> go.\nNow.\n"
    written = export(segments, "vtt")
    assert (written.count("-->"), "<" in written) == (3, False)


def test_a_sentence_that_pauses_cut_is_translated_whole_wherever_a_page_ends(export):
    parts = [("We wait", True), ("a while", True), ("and go.", False)] * 50
    segments = [said(text, number, number + 1, is_cut=is_cut) for number, (text, is_cut) in enumerate(parts)]
    assert export(segments, "txt", "de") == "WE WAIT A WHILE AND GO.\n" * 50
    assert len(json.loads(export(segments, "json"))["segments"]) == 150


@pytest.mark.parametrize("language", [None, "de"])
def test_speech_without_words_is_named_and_joins_no_sentence(export, language):
    parts = [said(text, 2 * at, 2 * at + 1, is_cut=True) for at, text in enumerate(["so we", "[…]", "left"])]
    lines = export(parts, "txt", language).lower().splitlines()
    assert lines == ["so we", "[speech that was not recognized]", "left"]
