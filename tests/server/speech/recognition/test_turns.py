"""Which language a turn is given, for what a model makes of it."""

from itertools import groupby

import numpy as np
import pytest

from abreast.speech.recognition.blocks import Block
from abreast.speech.recognition.turns import Turns

CANDIDATES = ("en", "de", "zh")
PAUSE, GAP = [None] * 4, [None]


def turn(language, blocks, share=0.99):
    """A block lasts 0.32 seconds."""
    return [dict.fromkeys(CANDIDATES, (1 - share) / 2) | {language: share}] * blocks


def finish(steps):
    with pytest.raises(StopIteration) as stop:
        next(steps)
    return stop.value.value


@pytest.fixture
def decide(monkeypatch):
    def decide(script, familiar=("en", "de"), last=None, is_conversation=False):
        """Each language in turn, and how many blocks of speech it got."""

        def shares(turns):
            held = list(filter(None, (script[int(block.start)] for block in turns._held)))
            yield from ()
            return {each: np.mean([found[each] for found in held]) for each in CANDIDATES}

        monkeypatch.setattr(Turns, "_shares", shares)
        turns, given = Turns(None, CANDIDATES, familiar, last, is_conversation), []
        blocks = [Block(at, None, np.full(16, bool(each), np.float32)) for at, each in enumerate(script)]
        for steps in [*map(turns.take, blocks), turns.flush()]:
            given += [(block.start, turns.language) for block in finish(steps)]
        assert [start for start, _ in given] == list(range(len(script)))
        spoken = (language for start, language in given if script[start])
        return [(language, len(list(run))) for language, run in groupby(spoken)]

    return decide


@pytest.mark.parametrize("between", [PAUSE, GAP])
def test_each_turn_has_its_own_language_from_its_first_word(decide, between):
    script = turn("en", 6) + between + turn("de", 9) + between + turn("zh", 9) + between + turn("en", 5)
    assert decide(script) == [("en", 6), ("de", 9), ("zh", 9), ("en", 5)]


def test_a_change_with_no_gap_is_found_within_a_few_seconds(decide):
    (_, english), (language, _) = decide(turn("en", 5) + turn("de", 30))
    assert language == "de"
    assert english <= 5 + 7


@pytest.mark.parametrize("other", ["zh", "en"])
def test_a_short_word_does_not_change_the_language(decide, other):
    assert decide(turn("de", 9) + PAUSE + turn(other, 2) + PAUSE + turn("de", 3)) == [("de", 14)]
    assert decide(turn(other, 2), last="de") == [("de", 2)]


@pytest.mark.parametrize(("blocks", "share"), [(1, 0.99), (5, 0.99), (9, 0.9), (18, 0.7), (60, 0.45)])
def test_a_weak_guess_never_chooses_a_language_that_is_not_expected(decide, blocks, share):
    assert decide(turn("zh", blocks, share), familiar=["de"]) == [("de", blocks)]


def test_a_first_word_does_not_bind_the_next_turn(decide):
    assert decide(turn("en", 1) + PAUSE + turn("de", 2)) == [("en", 1), ("de", 2)]


def test_in_a_conversation_a_word_after_a_pause_is_an_answer_and_one_after_a_gap_is_not(decide):
    def languages(between):
        return decide(turn("de", 9) + between + turn("en", 1) + PAUSE + turn("de", 1), is_conversation=True)

    assert languages(PAUSE) == [("de", 9), ("en", 1), ("de", 1)]
    assert languages(GAP) == [("de", 11)]


def test_in_a_conversation_a_short_turn_has_to_sound_clearly_english(decide):
    def language(blocks, share):
        return decide(turn("en", blocks, share), last="en", is_conversation=True)[0][0]

    assert [language(2, 0.9), language(2, 0.99), language(9, 0.9)] == ["de", "en", "en"]
