"""Whatever the server does, no word is lost, no text is taken back, and no secret gets out."""

import logging
import socket
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from abreast import Correction, Draft, InputError, Refused, Translator
from abreast.decoding.remote import model
from abreast.options import StreamOptions
from abreast.pipeline.resume import Committed, Resume
from abreast.registry.waiting import result_of
from abreast_models import DEFAULT_BASE
from tests.support.llm import (
    DUTCH,
    GERMAN,
    HANG_UP,
    HOLD,
    SENTENCE,
    TRICKLE,
    Status,
    fake_server,
    interpreting,
    speak,
)
from tests.support.running import PATIENCE, deltas, eventually, segments

KEY = "sk-very-secret"
CUT_OFF = b'data: {"choices": [{"delta": {"content": " klein"}}]}\n\n'
OUTAGES = {
    "hangs": (HOLD, "timeout"),
    "trickles": (TRICKLE, "timeout"),
    "hangs up": (HANG_UP, "unreachable"),
    "429": (Status(429), "rate_limited"),
    "503": (Status(503), "error"),
    "401": (Status(401), "error"),
    "a page": (Status(200, body=b"<html>Log in</html>"), "error"),
    "broken JSON": (Status(200, body=b"data: {\n\n"), "error"),
    "wrong JSON": (Status(200, body=b'data: {"choices": [3]}\n\n'), "error"),
    "breaks off": (Status(200, body=CUT_OFF), "error"),
    "late error": (Status(200, body=CUT_OFF + b'data: {"error": {}}\n\n'), "error"),
    "no end": (Status(200, body=b"x" * (5 << 20)), "error"),
}


def failing_at(word, translator, llm, how):
    def before_word(number):
        if number == word:
            translator.model.live_seconds = 0.3 if how in (HOLD, TRICKLE) else PATIENCE
            llm.fail(how)

    return before_word


def joined(events):
    return "".join(text for text, _ in deltas(events))


@pytest.mark.parametrize(("how", "reason"), OUTAGES.values(), ids=OUTAGES)
def test_an_outage_is_waited_for_once_and_the_local_model_carries_on(
    how, reason, llm, interpreter, tiny_translator
):
    text = f"{SENTENCE} We like it very much."
    events = speak(interpreter, text, failing_at(4, interpreter, llm, how))
    first, second = segments(events)
    assert deltas(events)[:2] == [("Das", 3), (" Haus", 4)]
    assert joined(events) == first.text + second.text
    assert len(first.text.split()) > 2
    assert min(first.delays[2:]) >= 5
    assert second.text == segments(speak(tiny_translator, text))[1].text
    assert interpreter.fallbacks == [reason, reason]
    assert {each.source for each in llm.requests[2:]} <= {"The house is small and..."}
    assert not interpreter.model.is_up


def test_the_local_model_finishes_the_sentence_and_the_remote_one_comes_back(llm, t5_small_files):
    with interpreting(llm, DEFAULT_BASE) as translator:

        def before_word(number):
            if number == 4:
                llm.fail(Status(500))
            elif number == 9:
                llm.fail(None)
                eventually(lambda: translator.model.is_up)

        events = speak(translator, f"{SENTENCE} {SENTENCE}", before_word)
    assert [each.text for each in segments(events)] == ["Das Haus ist klein und der Garten ist groß.", GERMAN]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (" I'm sorry, but I can't help with that.", "nonsense"),
        (" <think>Hm, what", "nonsense"),
        (" Rosen sind rot,\nVeilchen sind blau", "nonsense"),
        (" la" * 5000, "nonsense"),
        (Status(200, body=b'data: {"choices": [{"delta": {"refusal": "No."}}]}\n\n'), "nonsense"),
        (Status(400), "rejected"),
    ],
    ids=["refusal", "reasoning", "poem", "runaway", "refusal field", "400"],
)
def test_nonsense_costs_only_its_own_segment_the_model(answer, reason, llm, interpreter, tiny_translator):
    llm.misbehave = lambda request: answer if "house" in request.source else None
    first, second = segments(speak(interpreter, f"{SENTENCE} We like it."))
    assert first.text == segments(speak(tiny_translator, SENTENCE))[0].text
    assert second.text == "Wir mögen es."
    assert interpreter.fallbacks == [reason]
    assert len([each for each in llm.requests if "house" in each.source]) <= 2


def test_one_failed_request_among_answered_ones_is_no_outage(llm, interpreter):
    def misbehave(request):
        if request.source == SENTENCE:
            assert interpreter.translate("We like it.", "de") == "Wir mögen es."
            llm.answer_probe = lambda request: HOLD
            return Status(500)
        return None

    llm.misbehave = misbehave
    assert segments(speak(interpreter, SENTENCE, k="full"))[0].text != GERMAN
    assert (interpreter.fallbacks, interpreter.model.is_up) == (["error"], True)


def test_a_client_that_resumes_cannot_send_it_a_huge_prompt(llm, interpreter):
    events, resume = [], Resume(committed=(Committed("Wort " * 1000 + "Ende", 3),))
    options = StreamOptions(target="de", k="full")
    interpreter.engine.open_stream(options, events.append, resume=resume).send_text(SENTENCE, final=True)
    assert eventually(lambda: segments(events))[0].text.startswith("Wort Wort")
    assert "Wort" not in str([each.body for each in llm.requests])


def test_one_bad_answer_to_half_a_sentence_only_delays_a_word(llm, interpreter):
    llm.misbehave = lambda request: " Ich kann nicht helfen." if request.source == "The house is..." else None
    (segment,) = segments(speak(interpreter, SENTENCE))
    assert (segment.text, segment.delays[:2], interpreter.fallbacks) == (GERMAN, (4, 4), [])


def test_without_a_local_model_a_stream_shows_the_source_and_says_why(llm, interpreter):
    events = speak(
        interpreter, f"{SENTENCE} We like it.", failing_at(4, interpreter, llm, Status(503)), target="nl"
    )
    first, second = segments(events)
    assert joined(events) == first.text == f"Het huis [not translated] {SENTENCE}"
    assert (second.source, second.text) == ("We like it.", "")
    assert first.warnings == second.warnings == ("untranslated",)
    assert [(x.segment, x.error.code) for x in events if isinstance(x, Refused)] == [
        (0, "model_unavailable"),
        (1, "model_unavailable"),
    ]


def test_without_a_local_model_the_remote_one_gets_the_whole_sentence_again(llm, interpreter):
    llm.misbehave = lambda request: (
        " I can't help with that."
        if "small and" in request.source and request.source.endswith("...")
        else None
    )
    assert segments(speak(interpreter, SENTENCE, target="nl"))[0].text == DUTCH


def test_without_a_local_model_a_request_outlasts_a_short_outage_and_fails_at_a_long_one(
    llm, interpreter, monkeypatch
):
    llm.misbehave = lambda request: Status(429) if len(llm.requests) == 1 else None
    assert interpreter.translate(SENTENCE, "nl") == DUTCH
    llm.misbehave = lambda request: " I can't help with that."
    assert interpreter.translate(SENTENCE, "nl") == SENTENCE
    monkeypatch.setattr(model, "BATCH_SECONDS", 0)
    llm.fail(Status(503))
    with pytest.raises(InputError, match=r"no local model translates en into nl: .* 503"):
        interpreter.translate([SENTENCE, f"{SENTENCE} {SENTENCE}"], "nl")


def test_a_stream_waits_for_its_local_model_only_once_it_needs_it(llm, interpreter, monkeypatch):
    registry, fetch, waiters = interpreter.engine.registry, Future(), []

    def slow_lease(*arguments, lease=registry.lease):
        waiters.append(arguments)
        yield from result_of(fetch)
        return (yield from lease(*arguments))

    monkeypatch.setattr(registry, "lease", slow_lease)
    assert (interpreter.translate(SENTENCE, "de"), waiters) == (GERMAN, [])
    with interpreter.stream("de", idle_flush_ms=0) as stream:
        stream.send_text(SENTENCE, final=True)
        assert segments(stream.drain())[0].text == GERMAN
        eventually(lambda: len(waiters) == 1)
        llm.fail(Status(500))
        stream.send_text(SENTENCE, final=True)
        eventually(lambda: len(waiters) == 2)
        fetch.set_result(None)
        assert segments(stream.drain())[0].text not in ("", GERMAN, SENTENCE)


def test_requests_drafts_and_corrections_fall_back_too(llm, interpreter, tiny_translator):
    llm.fail(Status(500))
    local = tiny_translator.translate(SENTENCE, "de")
    assert interpreter.translate(SENTENCE, "de") == local
    with interpreter.stream("de", drafts=True, idle_flush_ms=0) as stream:
        stream.send_text("We like it.", final=True)
        stream.correct(0, SENTENCE)
        assert next(x for x in stream if isinstance(x, Correction)).text == local
        stream.send_partial("The house")
        assert next(x for x in stream if isinstance(x, Draft)).text
    assert interpreter.fallbacks == ["error"] * 3


def test_a_failed_second_look_leaves_the_language_models_text(llm, interpreter):
    llm.misbehave = lambda request: (
        Status(500) if request.source == SENTENCE and request.prefill == "German:" else None
    )
    events = speak(interpreter, SENTENCE, second_look=True)
    assert segments(events)[0].text == GERMAN
    assert not [each for each in events if isinstance(each, Correction)]


def test_a_server_that_is_too_slow_for_streams_still_translates_requests(llm, tiny_bundle):
    with interpreting(llm, tiny_bundle, is_up=False, llm_timeout_seconds=1e-9) as translator:
        assert translator.translate(SENTENCE, "de") == GERMAN
        assert segments(speak(translator, SENTENCE))[0].text != GERMAN
        assert (len(llm.requests), translator.fallbacks) == (1, ["timeout"])


def test_a_server_that_asks_for_a_pause_is_not_even_probed(llm, interpreter):
    llm.fail(Status(429, {"Retry-After": "300"}))
    sent = len(llm.received)
    for _ in range(20):
        interpreter.translate(SENTENCE, "de")
    assert len(llm.received) == sent + 1


def test_a_probe_that_is_never_answered_does_not_hide_the_servers_return(llm, interpreter, monkeypatch):
    monkeypatch.setattr(model, "_QUICK_PROBE_SECONDS", 0.1)
    sent = len(llm.received)
    speak(interpreter, SENTENCE, failing_at(0, interpreter, llm, HOLD))
    probe = eventually(lambda: next((each for each in llm.received[sent:] if each.is_probe), None))
    assert probe.left.wait(PATIENCE)
    llm.is_closed = True  # It hangs up on whatever it still holds.
    interpreter.model.live_seconds = PATIENCE
    llm.fail(None)
    eventually(lambda: interpreter.model.is_up)


def test_it_starts_without_its_server_and_finds_it_later(tiny_bundle, tiny_translator):
    with fake_server() as llm:
        llm.fail(HANG_UP)
        with interpreting(llm, tiny_bundle, is_up=False) as translator:
            assert translator.translate(SENTENCE, "de") == tiny_translator.translate(SENTENCE, "de")
            llm.fail(None)
            eventually(lambda: translator.model.is_up)
            assert translator.translate(SENTENCE, "de") == GERMAN
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nowhere = SimpleNamespace(url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        with interpreting(nowhere, tiny_bundle, is_up=False) as translator:
            assert deltas(speak(translator, SENTENCE)) == deltas(speak(tiny_translator, SENTENCE))
            assert translator.fallbacks == ["unreachable"]


@pytest.mark.parametrize("key", [None, KEY])
def test_nothing_is_taken_from_the_environment_or_sent_elsewhere(key, llm, tiny_bundle, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    with fake_server() as elsewhere:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "foreign")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: foreign\nAuthorization: Bearer foreign")
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, elsewhere.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("ABREAST_LLM_KEY", key or "")
        monkeypatch.setattr(model, "BATCH_SECONDS", 0)
        with interpreting(llm, tiny_bundle) as translator:
            assert translator.translate(SENTENCE, "de") == GERMAN
            moved = {"Location": f"{elsewhere.url}/chat/completions"}
            llm.fail(Status(307, moved, f'{{"error": "{KEY} {SENTENCE}"}}'.encode()))
            with pytest.raises(InputError, match="307") as caught:
                translator.translate(SENTENCE, "nl")
            settings = translator.engine.registry.settings
    assert not elsewhere.received
    assert {each.headers.get("Authorization") for each in llm.received} == {key and f"Bearer {key}"}
    assert "foreign" not in str([each.headers.items() for each in llm.received])
    assert "307" in caplog.text
    assert [x for x in (KEY, "house") if x in f"{caplog.text} {caught.value} {settings!r}"] == []


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"llm_model": None}, "needed together"),
        ({"llm_url": None}, "needed together"),
        ({"llm_url": "127.0.0.1:9/v1"}, "must be like"),
        ({"llm_url": "http://127.0.0.1:port/v1"}, "must be like"),
        ({"llm_url": f"http://user:{KEY}@127.0.0.1:9/v1"}, "no password"),
        ({"llm_url": f"http://127.0.0.1:9/v1?key={KEY}"}, "no password or query"),
        ({"llm_key": f"{KEY}\n"}, "no spaces"),
    ],
)
def test_a_wrong_setting_is_refused_without_being_quoted(settings, problem):
    with pytest.raises(InputError, match=problem) as caught:
        Translator([], **{"llm_url": "http://127.0.0.1:9/v1", "llm_model": "fake"} | settings)
    assert KEY not in str(caught.value)
