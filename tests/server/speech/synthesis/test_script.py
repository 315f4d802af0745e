"""What a live voice says and when, in simulated time."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast.speech.synthesis.clauses import clauses_of
from abreast.speech.synthesis.script import MOST_BEHIND, MOST_SPEED, Clause, Script

SENTENCE = "When the rain had stopped, we went home and had a long dinner with all of our friends."
CHARACTERS_A_SECOND = 16


def play(script, now, until):
    """Each clause that is due by then, with its lag."""
    while now <= until and now < math.inf:
        if isinstance(clause := script.next(now), Clause):
            seconds = 0 if clause.is_skipped else len(clause.text) / CHARACTERS_A_SECOND / clause.speed
            yield clause, script.settle(clause, seconds, now)
        else:
            assert clause > now
            now = clause


def interpret(sentences, pace):
    """The words come `pace` times as fast as the voice naturally says them."""
    script, now, said = Script(), 0, []
    for number, sentence in enumerate(sentences):
        for count, word in enumerate(sentence.split()):
            seconds = (len(word) + 1) / CHARACTERS_A_SECOND / pace
            said += play(script, now, now := now + seconds)
            script.add(("", number), "en", f" {word}" if count else word, now)
        script.finish(("", number), "en", sentence, now)
    return [*said, *play(script, now, math.inf)]


def texts(script, now=0):
    return [clause.text for clause, _ in play(script, now, math.inf)]


@pytest.mark.parametrize("pace", [0.6, 1, 1.25])
def test_it_keeps_up_by_speaking_faster_and_says_everything(pace):
    clauses, lags = zip(*interpret([SENTENCE] * 150, pace), strict=True)
    assert "".join(each.text for each in clauses if not each.is_skipped) == SENTENCE * 150
    assert max(lags[-20:]) <= max(lags[:60]) + 0.1 < 6
    assert (max(each.speed for each in clauses) >= 1.25) == (pace > 1)


@pytest.mark.parametrize("sentences", [[SENTENCE] * 150, [" ".join(["endless"] * 1500)]])
def test_it_skips_rather_than_fall_ever_further_behind(sentences):
    said = interpret(sentences, pace=2)
    assert "".join(clause.text for clause, _ in said) == "".join(sentences)
    assert max(clause.speed for clause, _ in said) == MOST_SPEED
    assert max(lag for _, lag in said[:-10]) < MOST_BEHIND + 5
    assert 0.25 < sum(len(x.text) for x, _ in said if x.is_skipped) / len("".join(sentences)) < 0.4


def test_a_pasted_text_is_said_whole():
    script = Script()
    for number in range(30):
        script.finish(("", number), "en", SENTENCE, 0)
    assert not any(clause.is_skipped for clause, _ in play(script, 0, math.inf))
    assert not script.lines


def test_no_cut_parts_a_number_from_its_unit_or_a_name():
    sentence = (
        "They say that Dr. Angela Merkel walked about 3.5 km with Barack Obama paying $3 million for it."
    )
    for pace in (0.5, 0.7, 1, 1.3):
        parts = [clause.text for clause, _ in interpret([sentence], pace)]
        assert len(parts) > 1
        for whole in ("Dr. Angela Merkel", "3.5 km", "Barack Obama", "$3 million"):
            assert any(whole in part for part in parts), parts


@pytest.mark.parametrize(
    ("corrected", "is_second_look", "rest"),
    [
        ("When the rain had stopped, we left.", False, " we left."),
        ("When the rain had stopped, we left.", True, " we left."),
        ("When the snow had stopped, we left.", False, "When the snow had stopped, we left."),
        ("When the snow had stopped, we left.", True, SENTENCE[26:]),
        ("", False, ""),
    ],
)
def test_a_sentence_that_is_corrected_while_it_is_spoken(corrected, is_second_look, rest):
    script = Script()
    script.finish(("", 0), "en", SENTENCE, 0)
    assert next(play(script, 0, 0))[0].text == SENTENCE[:26]
    script.correct(("", 0), corrected, is_second_look)
    assert "".join(texts(script)) == rest


def test_a_speaker_who_vanishes_in_mid_sentence_holds_up_nobody():
    script = Script()
    script.add(("gone", 0), "en", "And so the", 0)
    script.finish(("next", 0), "en", "Thank you.", 0.1)
    assert texts(script, 0.1) == ["And so the", "Thank you."]


@given(st.text("aB3 ,.。好", max_size=300), st.integers(1, 50))
def test_any_text_is_cut_into_bounded_parts_with_nothing_lost(text, most):
    parts = list(clauses_of(text, most))
    assert "".join(parts) == text
    assert all(0 < len(part) <= most for part in parts)
    script = Script()
    script.finish(("", 0), "en", text, 0)
    assert "".join(texts(script)) == text
