"""The benchmarks' measures of lag, on a timeline whose answers are known."""

import numpy as np

from abreast_client import Correction, Delta, Heard, HeardWord, Latency, Segment
from benchmarks.audio.quality import Clip, Talk
from benchmarks.audio.talks import as_committed, as_corrected, sentence_times
from benchmarks.audio.timing import heard_delays, translation_delays


def test_each_word_is_timed_from_its_end():
    words = (HeardWord("One", 0, 1), HeardWord(" two.", 1, 2), HeardWord(" Three.", 2, 3))
    lag = Latency(0, 0, 0, 0)
    timeline = [
        (3.5, Heard("One two. Three.", 0, 3, words)),
        (4, Delta(0, "Eins,", 2, 0)),
        (6, Delta(0, " zwo.", 2, 0)),
        (6, Segment(0, 0, "One two.", "Eins, zwo.", "punctuation", lag)),
        (9, Delta(1, "Drei.", 1, 0)),
        (9, Segment(1, 2, "Three.", "Drei.", "client", lag)),
    ]
    assert heard_delays(timeline) == [(1, 2.5), (2, 1.5), (3, 0.5)]
    assert list(translation_delays(timeline, [1, 2, 3])) == [(1, 3), (2, 4), (3, 6)]


def test_a_talks_words_are_timed_when_complete_and_corrections_count_apart():
    lag = Latency(0, 0, 0, 0)
    timeline = [
        (1, Delta(0, "Ein Haus", 2, 0)),
        (2.5, Delta(0, "tier bellt.", 4, 0)),
        (3, Segment(0, 0, "A pet barks.", "Ein Haustier bellt.", "punctuation", lag)),
        (4, Delta(1, "Ja.", 1, 0)),
        (4, Segment(1, 3, "Yes.", "Ja.", "punctuation", lag)),
        (5, Correction(0, "A pet barks.", "Ein Hund bellt.")),
    ]
    assert as_committed(timeline, "delays", by_character=False) == {
        "prediction": "Ein Haustier bellt. Ja.",
        "delays": [1000, 2500, 2500, 4000],
    }
    assert as_committed(timeline, "elapsed", by_character=True) == {
        "prediction": "EinHaustierbellt.Ja.",
        "elapsed": [1000] * 7 + [2500] * 10 + [4000] * 3,
    }
    assert as_corrected(timeline, by_character=False) == {"prediction": "Ein Hund bellt. Ja."}


def test_a_sentence_lasts_from_its_first_sound_to_its_last():
    half_seconds = ([0, 900, 0, -32768, 3], [900, 0])
    clips = [Clip(np.repeat(each, 8000).astype(np.int16), "", "") for each in half_seconds]
    assert list(sentence_times(Talk("en", clips))) == [(0.5, 1.5), (2.5, 0.5)]
