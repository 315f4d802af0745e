"""Speech that Whisper drops if it is left to itself. The sentences are model-written."""

import numpy as np
import pytest

from abreast import Unheard
from abreast.speech.recognition.options import LIVE, RECORDING
from abreast.speech.recognition.transcript import Transcript
from tests.support.speech import bare, deafen, pcm, said, silence, spoken, words_of

FIRST, SECOND, THIRD = "The house is very small.", "We are going to the city today.", "Good morning."
BEHIND = LIVE._replace(step=8 * LIVE.step)
both_paces = pytest.mark.parametrize("pace", [LIVE, RECORDING], ids=["live", "recording"])


def louder(sound, decibels):
    return pcm(np.frombuffer(sound, "<i2") / 2**15 * 10 ** (decibels / 20))


@both_paces
def test_quiet_speech_is_heard_beside_loud_speech(hear, pace):
    sounds = (
        spoken(FIRST),
        louder(spoken(SECOND), -45),
        spoken(THIRD),
        silence(1),
        louder(spoken("Yes."), -35),
    )
    assert said(hear(*sounds, pace=pace)) == bare(f"{FIRST} {SECOND} {THIRD} Yes.")


def test_clipped_speech_is_heard(hear):
    assert said(hear(louder(spoken(SECOND), 30))) == bare(SECOND)


@both_paces
def test_a_phrase_that_is_really_repeated_is_kept_with_what_follows(hear, pace):
    words = said(hear(spoken(FIRST) * 5, spoken(SECOND), pace=pace))
    assert (words.count("house"), words[-1]) == (5, "today")


@pytest.mark.parametrize("pace", [BEHIND, RECORDING], ids=["behind", "recording"])
@pytest.mark.parametrize(
    "lost", [slice(0, 5), slice(5, 12), slice(-4, None)], ids=["first", "middle", "last"]
)
def test_what_a_large_step_leaves_out_is_heard_again_in_small_ones(hear, monkeypatch, pace, lost):
    guess, guesses = Transcript.guess, []

    def forgetful(transcript, *arguments):
        yield from guess(transcript, *arguments)
        if not guesses:
            guesses.append(len(transcript.tail))
            del transcript.tail[lost]

    monkeypatch.setattr(Transcript, "guess", forgetful)
    text = f"{FIRST} {SECOND} {THIRD}"
    assert said(hear(spoken(text), pace=pace)) == bare(text)
    assert guesses == [14]


@both_paces
def test_words_without_sound_are_not_kept_with_those_before_them(hear, monkeypatch, pace):
    guess, invented = Transcript.guess, []

    def inventive(transcript, *arguments):
        yield from guess(transcript, *arguments)
        if len(transcript.tail) > 2 and not invented:
            word = transcript.tail[0]
            invented.extend([word._replace(text=" never", start=word.end)] * 3)
            transcript.tail[1:1] = invented

    monkeypatch.setattr(Transcript, "guess", inventive)
    words = said(hear(spoken(SECOND), pace=pace))
    assert invented
    assert "never" not in words
    assert words[-1] == "today"


@both_paces
def test_speech_that_gives_no_words_is_reported_in_its_place(hear, monkeypatch, pace):
    deafen(monkeypatch, 3, 6)
    first = spoken(FIRST).ljust(len(silence(3.5)), b"\0")
    events = hear(first, spoken(SECOND), silence(1.5), spoken(THIRD), pace=pace)
    (lost,) = (each for each in events if isinstance(each, Unheard))
    assert (lost.start, lost.end) == pytest.approx((3.5, 5.5), abs=0.3)
    place = events.index(lost)
    assert (said(events[:place]), said(events[place:])) == (bare(FIRST), bare(THIRD))
    assert words_of(events)[-2].start > lost.end
