"""Sound in, words out: whisper-tiny through a scheduler."""

import random
from collections import Counter
from itertools import pairwise

import jiwer
import numpy as np
import pytest

from abreast import Tail
from abreast.speech.recognition import Recognizer, SpeechOptions
from abreast.speech.recognition.cost import OTHER_SECONDS, cores_for_a_speaker
from abreast.speech.recognition.events import Pause, Transcribed
from abreast.speech.recognition.listener import Listener
from abreast.speech.recognition.options import LIVE, RECORDING
from tests.support.speech import FLUSH, bare, pcm, said, silence, spoken, start, tiny_recognizer, words_of
from tests.support.whisper import save_whisper

SHORT = "Good morning. The house is very small."
OTHER = "Thank you for the question."
LONG = (
    "This morning we walked down to the river and looked at the boats for a long time because the weather "
    "was very good and nobody wanted to go back to the office so we stayed there until evening and "
    "then we had dinner together in a small restaurant near the station where the people were very friendly"
)


@pytest.fixture
def calls(scheduler):
    counts = Counter()
    scheduler.observers.append(lambda report: counts.update({report.graph: len(report.waits)}))
    return counts


def test_words_come_early_with_their_times_and_a_pause_ends_them(hear):
    first, second = spoken(SHORT), spoken(OTHER)
    events = hear(silence(1), first, silence(3), second)
    assert said(events) == bare(f"{SHORT} {OTHER}")
    kinds = [type(event) for event in events]
    assert kinds.count(Pause) == 2
    assert kinds[-1] is Pause
    assert {Transcribed, Tail} <= set(kinds[: kinds.index(Pause) - 1])
    words, count = words_of(events), len(bare(SHORT))
    assert all(one.start < one.end <= other.start for one, other in pairwise(words))
    second_start = 1 + len(first) / 32_000 + 3
    assert words[0].start == pytest.approx(1, abs=0.2)
    assert words[count - 1].end == pytest.approx(second_start - 3.4, abs=0.4)
    assert words[count].start == pytest.approx(second_start, abs=0.2)


def test_events_depend_on_neither_chunking_nor_other_speakers(begin, hear):
    sound = spoken(SHORT, 44_100)
    alone = hear(sound, sample_rate=44_100)
    cuts = [0, *sorted(np.random.default_rng(0).integers(0, len(sound), 200)), len(sound)]
    others = [begin(spoken(OTHER)) for _ in range(2)]
    assert hear(*(sound[start:end] for start, end in pairwise(cuts)), sample_rate=44_100) == alone
    assert said(alone) == bare(SHORT)
    assert others[0].result(120) == others[1].result(120)


@pytest.mark.parametrize("rate", [8_000, 48_000])
def test_the_lowest_and_highest_rates_are_heard(hear, rate):
    assert said(hear(spoken("Good morning.", rate), sample_rate=rate)) == ["good", "morning"]


@pytest.mark.parametrize("pace", [LIVE._replace(window=9), RECORDING._replace(window=9, step=5)])
def test_no_word_is_lost_or_doubled_where_a_window_ends(scheduler, hear, pace):
    network, pages = tiny_recognizer().network, []
    scheduler.observers.append(lambda _: pages.append(network.pools[0].pages_in_use))
    sound = spoken(LONG)
    errors = jiwer.process_words(" ".join(bare(LONG)), " ".join(said(hear(sound, pace=pace))))
    assert (errors.deletions, errors.insertions) == (0, 0)
    assert errors.substitutions <= 4
    assert max(pages) * 0.32 < 14 < len(sound) / 32_000


def test_silence_noise_and_tones_give_no_words_and_never_reach_the_encoder(hear, calls):
    time = np.arange(5 * 16_000) / 16_000
    noise = np.random.default_rng(0).normal(0, 0.2, len(time))
    chord = sum(np.sin(2 * np.pi * pitch * time) for pitch in (262, 330, 392)) * np.exp(-3 * (time % 0.5)) / 4
    assert hear(silence(5), pcm(noise), pcm(np.sin(2 * np.pi * 440 * time) / 2), pcm(chord)) == []
    assert set(calls) == {"voice_detector"}


@pytest.mark.parametrize("phrase", ["", " Thank you so much."], ids=["gives up", "loops"])
def test_a_decoder_that_its_prompt_misleads_starts_again_without_it(hear, monkeypatch, phrase):
    network = tiny_recognizer().network
    special, decode = network.vocabulary.special, network.decode
    cycle = network.vocabulary.encode(phrase) or [special.end]
    following, prompted = dict(pairwise([*cycle, cycle[0]])), set()

    def misled(calls):
        (call,), (found,) = calls, decode(calls)
        first = call.branches[0]
        if len(first.slots) == len(first.pieces):
            (prompted.add if first.pieces[0] == special.previous else prompted.discard)(call.state)
        if call.state in prompted:
            last = [piece for each in call.branches for piece in each.pieces[-len(each.masks) :]]
            found.probabilities[:] = 0
            found.probabilities[range(len(last)), [following.get(piece, cycle[0]) for piece in last]] = 1
        return [found]

    monkeypatch.setattr(network, "decode", misled)
    words = said(hear(spoken(LONG.partition(" so we")[0]), context="Hello.", pace=RECORDING))
    assert "thank" not in words
    assert words[-4:] == bare("back to the office")


def test_a_model_that_babbles_keeps_within_its_limits(scheduler, tmp_path, monkeypatch):
    save_whisper(tmp_path)
    recognizer = Recognizer.load(tmp_path)
    decode, chance = recognizer.network.decode, random.Random(0)
    letters = recognizer.vocabulary.encode("abcdefgh  ")

    def never_ending(calls):
        for found in (results := decode(calls)):
            found.probabilities[:] = 0
            for row in found.probabilities:
                row[chance.choice(letters)] = 1
        return results

    monkeypatch.setattr(recognizer.network, "decode", never_ending)
    options = SpeechOptions(hints=("Ada Lovelace",) * 9, context="word " * 99, pace=LIVE._replace(step=4))
    sound = spoken(LONG)
    words = words_of(start(scheduler, Listener(recognizer, options), sound).result(120))
    assert 0 < sum(len(word.text) for word in words) < 40 * len(sound) / 32_000
    assert all(one.start <= one.end <= other.start for one, other in pairwise(words))
    assert recognizer.network.pages_in_use == 0


def test_a_larger_step_costs_fewer_calls(scheduler, hear, calls):
    hear(spoken(SHORT))
    usual = calls.pop("speech_encoder")
    listener = Listener(tiny_recognizer(), SpeechOptions(language="en"))
    listener.pace = LIVE._replace(step=2.5)
    assert said(start(scheduler, listener, spoken(SHORT)).result(120)) == bare(SHORT)
    assert calls["speech_encoder"] < usual
    assert cores_for_a_speaker(tiny_recognizer()) > OTHER_SECONDS


def test_a_flush_commits_all_and_the_clock_runs_on_from_the_offset(hear):
    first = spoken(SHORT, 22_050)
    events = hear(first, FLUSH, spoken(OTHER, 22_050), sample_rate=22_050, offset=100, context="Hello.")
    pause = [type(event) for event in events].index(Pause)
    assert (said(events[:pause]), said(events[pause:])) == (bare(SHORT), bare(OTHER))
    assert events[pause].time == pytest.approx(100 + len(first) / 44_100, abs=0.001)
    assert events[pause].time <= words_of(events[pause:])[0].start < events[pause].time + 0.3


def languages(events):
    return {each.language for each in events if isinstance(each, Transcribed)}


def test_the_language_is_detected_before_the_first_word(hear):
    german = spoken("Guten Morgen. Ich habe heute keine Zeit, und wir gehen nicht in die Stadt.", voice="de")
    for sound, code in ((german, "de"), (spoken(SHORT), "en")):
        assert languages(hear(sound, language=None)) == {code}
    assert languages(hear(german, language=None, candidates=("fr", "it"), pace=RECORDING)) in ({"fr"}, {"it"})


def test_a_hint_gives_a_name_its_spelling(hear):
    sound = spoken("My name is Catherine and I work with Steven.")
    assert not {"kathryn", "stephen"} <= set(said(hear(sound, pace=RECORDING)))
    hints = ("Kathryn", "x" * 100_000, "Stephen")
    assert {"kathryn", "stephen"} <= set(said(hear(sound, pace=RECORDING, hints=hints)))


def test_a_sample_may_be_cut_by_a_flush(hear):
    assert hear(b"", FLUSH, b"\0", FLUSH, b"\0") == []
