"""Pairs that no one model serves: through English, in one language, or from a language that is detected."""

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abreast import Delta, Draft, InputError, Segment, Translator
from abreast.options import StreamOptions
from abreast.pipeline.events import Done
from abreast_client import Client
from abreast_models import export_model
from tests.server.pipeline.test_resume import MESSAGES, delta, play
from tests.support import tiny
from tests.support.running import PATIENCE, deltas, eventually, metric, segments, serving_here, stream_events
from tests.support.sockets import open_socket, receive, receive_until, send

GERMAN = "Das Haus ist klein, und der Garten ist sehr alt."
ENGLISH = "The house is small, and the garden is very old."
FRENCH = "La maison est petite, et le jardin est très vieux."
CHINESE = "这个房子很小，但是花园非常漂亮。"


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    """Its models write nonsense, but each writes its own, and it depends on what they read."""
    folder, bundles = tmp_path_factory.mktemp("pivot"), []
    for place, pair in enumerate(("de-en", "zh-en", "en-fr", "en-nl")):
        tiny.save_marian(
            folder / f"opus-mt-{pair}",
            encoder_layers=1 + place % 2,
            activation_function=("swish", "relu")[place // 2],
        )
        bundles.append(export_model(folder / f"opus-mt-{pair}", folder / pair).folder)
    with Translator(bundles, threads=1) as translator:
        yield translator


@pytest.fixture(scope="module")
def url(translator):
    with serving_here(translator.engine) as server:
        yield server.url


def test_a_whole_sentence_pivot_is_one_translation_after_the_other(translator):
    (english,) = segments(stream_events(translator, [GERMAN], True, source="de", target="en", k="full"))
    plain = {"k": "full", "segment": "manual"}
    (french,) = segments(stream_events(translator, [english.text], True, target="fr", **plain))
    assert translator.translate(GERMAN, "fr", source="de") == french.text != english.text


def test_a_live_pivot_reads_the_first_hops_words_and_counts_lag_from_the_source(translator):
    options = {"k": 2, "segment": "manual"}
    (english,) = segments(stream_events(translator, [GERMAN], True, source="de", target="en", **options))
    (second,) = segments(stream_events(translator, [english.text], True, target="fr", **options))
    events = stream_events(translator, [GERMAN], True, source="de", target="fr", **options)
    (pivot,) = segments(events)
    assert (pivot.source, pivot.source_length, pivot.text) == (GERMAN, 10, second.text)
    assert pivot.delays == tuple(english.delays[delay - 1] for delay in second.delays)
    assert "".join(text for text, _ in deltas(events)) == pivot.text
    assert deltas(events)[0][1] == pivot.delays[0] < 10
    eventually(lambda: translator.engine.pages_in_use == 0)


def test_a_channels_languages_share_the_first_hop(translator, monkeypatch):
    engine, calls = translator.engine, []
    first_hop = engine.models[0].leader
    encode = first_hop.encode
    monkeypatch.setattr(first_hop, "encode", lambda batch: calls.extend(batch) or encode(batch))

    def speak(*targets):
        calls.clear()
        heard = {target: [] for target in targets}
        stream = engine.open_stream(
            StreamOptions(source="de", target=targets[0], k=2),
            heard[targets[0]].append,
            also={target: heard[target].append for target in targets[1:]},
        )
        stream.send_text(f"{GERMAN} Das ist gut.")
        stream.end()
        eventually(lambda: Done() in heard[targets[0]])
        return {target: [each for each in events if each != Done()] for target, events in heard.items()}

    alone = speak("fr") | speak("nl") | speak("de") | speak("en")
    once = len(calls)
    assert speak("fr", "nl", "de", "en") == alone
    assert len(calls) == once > 0
    assert alone["fr"] != alone["nl"]
    eventually(lambda: engine.pages_in_use == 0)


@pytest.mark.parametrize("source", ["de", "auto", "fr"])
@settings(max_examples=8)
@given(st.lists(MESSAGES, min_size=3, max_size=6), st.data())
def test_cuts_anywhere_change_nothing(translator, source, messages, data):
    options = {"source": source, "target": "fr"}
    messages = [("send_text", "Das ist sehr klein und alt. Ja "), *messages]
    whole, seen = play(translator.engine, messages, **options), []
    while len(seen) < len(whole):
        rest = play(translator.engine, messages, seen, **options)
        assert seen + rest == whole
        assert languages(seen + rest) == languages(whole)
        seen += rest[: data.draw(st.integers(1, len(rest)))]


@pytest.mark.parametrize("source", ["de", "fr"])
def test_text_that_other_models_wrote_stands(translator, source):
    seen = [delta("Cette", 3), delta(" demeure", 4)]
    rest = play(translator.engine, [("send_text", GERMAN, True)], seen, source=source, target="fr")
    (segment,) = segments(rest)
    assert segment.text == "".join(text for text, _ in deltas(seen + rest))
    assert segment.text.startswith("Cette demeure ")
    assert segment.delays[:2] == (3, 4)
    assert len(segment.delays) == len(segment.text.split())
    eventually(lambda: translator.engine.pages_in_use == 0)


def test_a_glossary_and_an_address_cross_both_hops(translator):
    text = "Der Rosenhügel schreibt an anna@example.org heute."
    translation = translator.translate(text, "fr", source="de", glossary={"Rosenhügel": "Colline"})
    assert [translation.count(each) for each in ("Colline", "Rosenhügel", "anna@example.org")] == [1, 0, 1]


@pytest.mark.parametrize("source", ["de", "fr"])
def test_drafts_do_not_change_what_is_committed(translator, source):
    options = {"source": source, "k": 2, "idle_flush_ms": 0}
    with translator.stream("fr", drafts=True, **options) as stream:
        stream.send_text("Das Haus ist klein und ")
        stream.send_partial("der Garten")
        events = []
        for event in stream:
            events.append(event)
            if isinstance(event, Draft) and event.text:
                break
        stream.send_text("alt.", final=True)
        stream.end()
        events += stream
    plain = stream_events(translator, ["Das Haus ist klein und alt."], True, target="fr", **options)
    assert [each for each in events if not isinstance(each, Draft)] == plain


def test_the_socket_names_both_models_and_takes_regional_tags(url):
    with open_socket(url, "source=DE_at&target=fr-CA") as socket:
        ready = receive(socket)
    assert (ready["model"], ready["via"]) == ("opus-mt-de-en, opus-mt-en-fr", "en")
    assert [ready["options"][name] for name in ("source", "target", "model")] == ["de", "fr", None]
    with Client(url) as client:
        assert {each["code"]: each["targets"] for each in client.languages()} == {
            "de": ["en", "fr", "nl"],
            "en": ["fr", "nl"],
            "fr": [],
            "nl": [],
            "zh": ["en", "fr", "nl"],
        }
        assert client.translate(GERMAN, "FRA", source="de-CH-1996") == client.translate(
            GERMAN, "fr", source="de"
        )


def test_a_pivot_counts_as_two_speakers_and_a_shared_hop_once(url):
    channel = "channel=a&languages=en,nl,de,NL-be&second_look=false"
    for query, expected in (("target=fr", 2), (f"target=fr&{channel}", 3)):
        eventually(lambda: metric(url, "abreast_speakers") == 0)
        with open_socket(url, f"source=de&{query}") as socket:
            receive(socket)
            assert metric(url, "abreast_speakers") == expected


@pytest.mark.parametrize(
    ("language", "text"), [("de-AT", GERMAN), ("ar", "البيت صغير جدا."), ("zh", CHINESE)]
)
def test_captions_pass_each_word_through_at_once(translator, language, text):
    events = stream_events(translator, [text, " ", text], source=language, target=language[:2])
    assert [(each.source, each.text, each.warnings) for each in segments(events)] == [(text, text, ())] * 2
    first = [event for event in events if isinstance(event, Delta) and event.segment == 0]
    assert [event.read for event in first] == list(range(1, len(first) + 1))
    assert "".join(event.text for event in first) == text
    assert translator.translate(text, language, source=language) == text


def test_text_in_a_language_that_cannot_be_translated_is_warned_of(translator):
    italian = "Questa casa è molto piccola, ma il giardino è bellissimo."
    for source in ("fr", "auto"):
        (segment,) = segments(stream_events(translator, [italian], source=source, target="fr"))
        assert segment.warnings == ("wrong_source_language",)


def test_captions_need_a_language_and_one_script(translator):
    for source, target in (("qq", "qq"), ("zh-Hans", "zh-TW"), ("de-", "de-")):
        with pytest.raises(InputError, match="unsupported"):
            translator.translate("a", target, source=source)


def test_sentence_ends_follow_the_source_language(translator):
    text = "Wir sind sehr froh, denn am 3. Oktober kommt er."
    for source in ("de", "auto"):
        assert [
            each.source for each in segments(stream_events(translator, [text], source=source, target="en"))
        ] == [text]


def languages(events):
    return [event.source_language for event in events if isinstance(event, Segment)]


def test_a_stream_detects_each_segments_language(translator):
    talk = [GERMAN, "OK.", ENGLISH, "OK.", FRENCH, CHINESE]
    events = stream_events(translator, [f"{each} " for each in talk], source="auto", target="fr", k="full")
    assert languages(events) == ["de", "de", "en", "en", "fr", "zh"]
    assert [segment.text for segment in segments(events)] == [
        translator.translate(text, "fr", source=language)
        for text, language in zip(talk, languages(events), strict=True)
    ]


def test_a_list_of_sources_limits_detection(translator):
    talk = ["OK. ", f"{ENGLISH} ", f"{GERMAN} ", CHINESE]
    found = languages(stream_events(translator, talk, source="de, EN", target="fr", k="full"))
    assert (found[:3], set(found)) == (["de", "en", "de"], {"de", "en"})
    assert translator.translate(GERMAN, "fr", source="en,de") == translator.translate(
        GERMAN, "fr", source="de"
    )
    for wrong in ("en,sw", "en,", "en,auto"):
        with pytest.raises(InputError, match="unsupported source language"):
            translator.translate("a", "fr", source=wrong)


def test_words_held_for_detection_count_as_lag(translator):
    (segment,) = segments(stream_events(translator, [GERMAN], True, source="auto", target="fr", k=1))
    (captions,) = segments(stream_events(translator, [FRENCH], True, source="auto", target="fr"))
    assert 3 <= segment.delays[0] < 10
    assert 3 <= captions.delays[0] < 10


def test_every_route_says_which_language_it_detected(url):
    texts = [GERMAN, ENGLISH, FRENCH, f"{GERMAN}\nOK"]
    expected = ["de", "en", "fr", "de"]
    with Client(url) as client:
        found = client.translations(texts, "fr", source="auto")
        assert [each.source_language for each in found] == expected
        assert [each.text for each in found] == [
            client.translate(text, "fr", source=source) for text, source in zip(texts, expected, strict=True)
        ]
        assert client.translations(GERMAN, "fr", source="de")[0].source_language is None

    def post(path, **body):
        return httpx.post(url + path, json=body, timeout=PATIENCE).json()

    deepl = post("/v2/translate", text=texts, target_lang="FR")["translations"]
    assert [each["detected_source_language"].lower() for each in deepl] == expected
    pages = [f'<p class="the small house">{text}</p><p>OK</p>' for text in texts]
    libre = post("/translate", q=pages, source="auto", target="fr", format="html")
    assert [each["language"] for each in libre["detectedLanguage"]] == expected
    assert libre["translatedText"][2] == pages[2]

    with (
        open_socket(url, "source=auto&target=fr&channel=hall") as speaker,
        open_socket(url, "language=fr-BE", "/v1/channels/hall") as viewer,
    ):
        assert receive(speaker)["options"]["source"] == "auto"
        send(speaker, "text", text=GERMAN, final=True)
        assert [receive_until(each, "segment")[-1]["source_language"] for each in (speaker, viewer)] == [
            "de"
        ] * 2
