"""Sound in, translation out, inside one process."""

import math
import os
import shutil
import threading
from itertools import count, groupby, pairwise

import numpy as np
import pytest

from abreast import Behind, Done, Flushed, InputError, Translator
from abreast.pipeline.route import character_splitter
from abreast.registry.fetcher import Fetcher
from abreast.registry.waiting import block_on
from abreast.speech.live import sound as sound_module
from abreast.speech.live.pacing import Arrivals, Pacer
from abreast.speech.live.words import as_inputs
from abreast.speech.recognition.options import LIVE, hints_from
from abreast.text.formats.timed import TimedWord
from abreast_models import ModelError
from abreast_models.families.whisper import whisper_folder
from tests.support.audio import (
    FIRST,
    SECOND,
    SOUND,
    assert_whole,
    by_task,
    frames,
    heard,
    of_kind,
    play,
    stalled,
    talk,
)
from tests.support.running import PATIENCE, eventually
from tests.support.speech import bare, deafen, silence, spoken


def test_speech_is_translated_as_its_words_would_be_if_typed(listener):
    events = play(listener, [talk()], k=3)
    assert_whole(events, f"{FIRST} {SECOND}")
    segments = of_kind(events, "Segment")
    with listener.stream("de", k=3, segment="manual") as typed:
        for each in segments:
            typed.send_text(each.source, final=True)
        typed.end()
        assert [each.text for each in of_kind(typed, "Segment")] == [each.text for each in segments]

    words = [word for event in of_kind(events, "Heard") for word in event.words]
    assert all(one.start <= one.end <= other.start for one, other in pairwise(words))
    for each in segments:
        own = words[each.offset : each.offset + each.source_length]
        assert (each.start, each.end) == (own[0].start, own[-1].end)
    assert segments[-1].start == pytest.approx(len(spoken(FIRST)) / 32_000 + 1.5, abs=0.3)
    assert [each.time for each in of_kind(events, "Progress")] == [*range(2, len(talk()) // 32_000 + 1, 2)]
    assert eventually(lambda: listener.engine.pages_in_use == 0)


def test_events_do_not_depend_on_how_the_sound_is_cut(listener):
    sound = spoken(FIRST, 44_100)
    whole = play(listener, [np.frombuffer(sound, np.int16)], sample_rate=44_100)
    assert_whole(whole, FIRST)
    assert by_task(play(listener, [b"", *frames(sound, 1001)], sample_rate=44_100)) == by_task(whole)


def test_a_pause_ends_a_segment_unless_segments_are_manual(listener):
    automatic = of_kind(play(listener, [talk()], "en"), "Segment")
    assert [each.text for each in automatic] == [each.source for each in automatic]
    assert [bare(each.source)[-1] for each in automatic if each.reason == "idle"] == ["small"]
    (manual,) = of_kind(play(listener, [talk()], "en", segment="manual"), "Segment")
    assert (bare(manual.source), manual.reason) == (bare(f"{FIRST} {SECOND}"), "client")


def test_a_flush_gives_all_words_so_far_and_the_stream_goes_on(listener):
    events = play(listener, [spoken(FIRST), "flush", spoken(SECOND)], "en")
    before = events[: events.index(Flushed())]
    assert_whole(before, FIRST)
    assert_whole(events, f"{FIRST} {SECOND}")


def test_sound_that_stops_coming_is_flushed(listener):
    with listener.stream("en", segment="manual", **SOUND | {"idle_flush_ms": 1}) as stream:
        stream.send_audio(spoken(SECOND))
        segment = next(event for event in stream if of_kind([event], "Segment"))
    assert (bare(segment.source), segment.reason) == (bare(SECOND), "idle")


def test_the_tail_is_shown_and_drafted(listener):
    with listener.stream("de", k="full", drafts=True, **SOUND) as stream:
        stream.send_audio(spoken(SECOND)[:64_000])
        events = [next(iter(stream))]
        while not of_kind(events, "Draft"):
            events.append(next(iter(stream)))
        events += stream.drain()
    tail = of_kind(events, "Tail")[-1].text
    assert bare(tail)
    assert bare(heard(events) + tail)[:3] == bare(SECOND)[:3]
    assert of_kind(events, "Draft")[0].text
    assert not of_kind(events, "Delta")


@pytest.mark.parametrize("source", ["auto", "en,de"])
def test_the_language_of_each_turn_is_detected_and_chooses_the_route(listener, source):
    german = spoken("Guten Morgen. Das Haus ist sehr klein und der Garten ist sehr groß.", voice="de")
    sounds = [spoken(FIRST), silence(1), german, silence(1), spoken(SECOND)]
    segments = of_kind(play(listener, sounds, source=source), "Segment")
    assert [language for language, _ in groupby(x.source_language for x in segments)] == ["en", "de", "en"]
    assert all((each.text == each.source) == (each.source_language == "de") for each in segments)
    assert bare(" ".join(x.source for x in segments if x.source_language == "en")) == bare(
        f"{FIRST} {SECOND}"
    )


def test_speech_without_words_gets_an_event_and_a_segment(listener, monkeypatch):
    deafen(monkeypatch, 0, 4)
    events = play(listener, [talk()])
    (lost,), (mark, rest) = of_kind(events, "Unheard"), of_kind(events, "Segment")
    assert (mark.source, mark.text, mark.warnings) == ("[…]", "[…]", ("unheard",))
    assert (mark.start, mark.end) == (lost.start, lost.end)
    assert bare(rest.source) == bare(heard(events)) == bare(SECOND)


def test_a_word_that_is_hard_to_make_out_has_less_confidence(listener):
    events = play(listener, [spoken("Thank you for the zlorbnik.")], "en")
    thank, you, *rest = (word.confidence for each in of_kind(events, "Heard") for word in each.words)
    assert 0 <= min(rest) < 0.4 < min(thank, you) <= 1


def test_a_glossary_spells_a_name_for_the_recognizer_too(listener):
    sound = spoken("Thank you for the question, Kathryn.")
    assert "Kathryn" not in heard(play(listener, [sound], "en"))
    (segment,) = of_kind(play(listener, [sound], glossary={"Kathryn": "Katrin"}), "Segment")
    assert "Kathryn" in segment.source
    assert "Katrin" in segment.text
    assert hints_from({"tap": "Hahn", "Rose Hill": "Rosenberg", "npm": None}) == ("Rose Hill", "npm", "tap")


def test_words_without_spaces_keep_their_times():
    words = [TimedWord("你好", 0, 1), TimedWord("吗？", 1, 2), TimedWord(" OK", 2, 3)]
    inputs = list(as_inputs(words, "zh", character_splitter()))
    assert "".join(each.word if each.is_attached else f" {each.word}" for each in inputs) == "你好吗？ OK"
    assert [(each.start, each.end) for each in inputs if each.word in "你好吗OK"] == [
        (0, 1),
        (0, 1),
        (1, 2),
        (2, 3),
    ]


def test_ending_twice_in_mid_sentence_gives_all_that_was_said_once(listener):
    assert_whole(events := play(listener, [spoken(SECOND), "end"], "en"), SECOND)
    assert events[-1] == Done()


def test_a_recording_is_heard_in_whole_windows(listener):
    events = play(listener, [talk()], "en", pace="recording")
    assert_whole(events, f"{FIRST} {SECOND}")
    assert len(of_kind(events, "Heard")) == 1


def test_a_text_stream_loads_no_recognizer(tiny_translator):
    with tiny_translator.stream("de") as stream:
        stream.send_text("The house", final=True)
        with pytest.raises(InputError, match="audio=pcm16"):
            stream.send_audio(b"\0\0")
        stream.end()
        assert list(stream)[-1] == Done()
    assert tiny_translator.engine.recognizers.loaded == []


def test_a_language_that_the_recognizer_lacks_is_refused(listener):
    with pytest.raises(InputError, match="cannot hear 'zu'; supported: af"):
        listener.stream("zu", **SOUND | {"source": "zu"})


def test_a_file_waits_for_room_and_gets_the_same_words_however_long_it_waited(listener, monkeypatch):
    expected, seconds = play(listener, [talk(), silence(30)], "en"), count(0, 1e-4)
    monkeypatch.setattr(sound_module, "perf_counter", lambda: next(seconds))
    with listener.stream("en", **SOUND) as stream:
        with stalled(listener.engine):
            for frame in frames(talk() + silence(29), 32_000 * 8)[:4]:
                stream.send_audio(frame)
            rest = (talk() + silence(30))[4 * 32_000 * 8 :]
            sender = threading.Thread(target=stream.send_audio, args=[rest])
            sender.start()
            sender.join(0.1)
            assert sender.is_alive()
            seconds = count(1000, 1e-4)
        sender.join(PATIENCE)
        stream.end()
        assert by_task(stream) == by_task(expected)


def test_a_server_that_is_behind_takes_larger_steps_and_says_so(listener, monkeypatch):
    clock, calls = [0.0], []
    monkeypatch.setattr(sound_module, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(listener.engine.scheduler, "observers", [lambda batch: calls.append(batch.graph)])
    play(listener, [talk()], "en")
    usual = calls.count("speech_encoder")
    calls.clear()
    with listener.stream("en", **SOUND) as stream:
        with stalled(listener.engine):
            for frame in frames(talk(), 3200):
                clock[0] += 0.1
                stream.send_audio(frame)
        events = stream.drain()
        for frame in frames(silence(32), 32_000):
            clock[0] += 1
            stream.send_audio(frame)
            events += stream.drain()
    assert_whole(events, f"{FIRST} {SECOND}")
    first, *_, last = of_kind(events, "Behind")
    assert first == Behind(pytest.approx(len(talk()) / 32_000, abs=0.2), 2 * LIVE.step)
    assert last == Behind(0, LIVE.step)
    assert calls.count("speech_encoder") <= usual / 2


def test_a_burst_counts_as_a_file_only_until_the_sound_comes_at_the_pace_of_speech():
    for is_held_back in (False, True):
        arrivals = Arrivals()
        arrivals.note(8, 0, is_held_back)
        assert arrivals.is_ahead
        for tenth in range(1, 110):
            arrivals.note(0.1, tenth / 10, is_held_back)
        assert arrivals.is_ahead == is_held_back


def test_the_step_stops_growing_while_a_window_holds_several():
    pacer = Pacer(LIVE)
    assert [pacer.adapt(time, math.inf) for time in range(5)] == [True, True, True, False, False]
    assert 3 * pacer.pace.step < pacer.pace.window


def test_a_failed_stream_tells_its_sender_why(listener):
    with listener.stream("de", **SOUND) as stream:
        stream.send_audio(b"OggS" + silence(40))
        with pytest.raises(InputError, match="Ogg file"):
            stream.send_audio(silence(1))


def test_clients_name_only_listed_recognizers_and_nothing_is_fetched_while_that_is_off(tiny_bundle, tmp_path):
    with Translator(tiny_bundle) as translator:
        for name, code in [(str(tmp_path), "unknown_model"), ("openai/whisper-large", "unknown_model")]:
            with pytest.raises(InputError, match="available: tiny, base, small") as refusal:
                translator.stream("de", recognizer=name, **SOUND)
            assert refusal.value.code == code
        with pytest.raises(InputError, match="fetching is off") as refusal:
            translator.stream("de", recognizer="small", **SOUND)
        assert refusal.value.code == "model_unavailable"


@pytest.mark.parametrize("fetch", ["true", "false"])
def test_a_smaller_recognizer_on_disk_stands_in_for_a_default_that_cannot_be_had(
    listener, tiny_bundle, tmp_path, monkeypatch, fetch
):
    def refuse(fetcher, entry):
        asked.append(entry.name)
        raise ModelError("the hub is down")

    asked, on_disk = [], whisper_folder("tiny")
    shutil.copytree(on_disk, tmp_path / on_disk.name, copy_function=os.link)
    monkeypatch.setenv("ABREAST_CACHE", str(tmp_path))
    monkeypatch.setenv("ABREAST_FETCH", fetch)
    monkeypatch.setattr(Fetcher, "obtain", refuse)
    with Translator(tiny_bundle) as translator:
        assert block_on(translator.engine.recognizer()).model.name == "openai/whisper-tiny"
    assert asked == (["openai/whisper-small"] if fetch == "true" else [])
