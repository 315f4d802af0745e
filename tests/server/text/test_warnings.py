"""A segment that is probably not a translation says so. The sentences are model-written."""

import httpx
import pytest

from abreast.text.warnings import check_source, check_translation
from abreast_client import Client, Segment
from abreast_models.families import FAMILIES
from tests.support.running import metric, segments, stream_events
from tests.support.text import SENTENCES

GERMAN = "Ich bin fast fertig."


@pytest.mark.parametrize(
    ("text", "language", "is_wrong"),
    [
        (GERMAN, "en", True),
        ("je ne trouve pas mes clés", "en-US", True),
        ("Где находится вокзал?", "en", True),
        ("你好吗", "en", True),
        ("The train is late again.", "de", True),
        (GERMAN, "de", False),
        (GERMAN, "qaa", False),
        ("Bjørn and Łukasz live in a small house.", "en", False),
        ("See example.de/ich-bin-fast-fertig-mit-der-arbeit now.", "en", False),
        ("Okay.", "en", False),
        ("Café", "en", False),
        ("12:30 👍", "en", False),
    ],
)
def test_a_source_in_another_language(text, language, is_wrong):
    assert check_source(text.split(), language) == ["wrong_source_language"] * is_wrong


@pytest.mark.parametrize(
    ("source", "target", "text", "warnings"),
    [
        ("The soup was cold.", "de", "Die Suppe war kalt.", []),
        ("The soup was cold.", "de", "The soup was cold.", ["untranslated"]),
        ("The soup was cold.", "fr", "The food was very good.", ["untranslated"]),
        (
            "The soup was cold.",
            "de",
            "The room was very clean and the staff were kind.",
            ["untranslated", "too_long"],
        ),
        ("The soup was cold.", "en", "The soup was cold.", []),
        ("The soup was cold.", "ro", "Supa a fost foarte bună, iar personalul a fost amabil.", ["too_long"]),
        ("We need about ten more minutes to finish.", "de", "Wir ca.", ["too_short"]),
        ("We need about ten more minutes to finish.", "zh", "我们还需要十分钟。", []),
        ("Thanks.", "fr", "Merci beaucoup.", []),
        ("New York Times", "de", "New York Times", []),
        ("I read The Wind In The Willows.", "de", "Ich las The Wind In The Willows.", []),
    ],
)
def test_a_text_that_is_no_translation(source, target, text, warnings):
    assert check_translation(source.split(), text, "en", target) == warnings


@pytest.mark.parametrize("target", ["de", "fr", "ro"])
def test_ordinary_text_and_what_is_kept_from_the_model_give_no_warning(translator, target):
    name = "the friends of the old harbour and of all who sail from it"
    texts = [
        *SENTENCES[:2],
        f"We thank {name}.",
        "Open https://example.org/this/is/where/you/will/find/all now.",
    ]
    found = segments(stream_events(translator, [" ".join(texts)], target=target, glossary={name: None}))
    assert [segment.warnings for segment in found] == [()] * len(texts)


def test_a_model_that_writes_nonsense_is_warned_of(tiny_translator):
    assert any(each.warnings for each in segments(stream_events(tiny_translator, [" ".join(SENTENCES)])))


def test_warnings_reach_clients_and_are_counted(server):
    def count():
        return metric(server, "abreast_warnings_total", target="fr", warning="wrong_source_language")

    before, texts = count(), [SENTENCES[0], f"{SENTENCES[0]}\n{GERMAN}\n{GERMAN}", ""]
    with Client(server) as client, client.stream("fr") as stream:
        stream.send_text(f"{GERMAN} {SENTENCES[0]}")
        stream.end()
        live = [event.warnings for event in stream if isinstance(event, Segment)]
        whole = [each.warnings for each in client.translations(texts, "fr")]
    assert live == [("wrong_source_language",), ()]
    assert whole == [(), ("wrong_source_language",), ()]
    assert count() == before + 3
    answer = httpx.post(f"{server}/v1/translate", json={"text": [""], "target": "fr"}).json()
    assert answer == {"translations": [{"text": ""}]}


@pytest.mark.parametrize(
    ("english", "language", "other", "differs"),
    [
        ("I don't eat fish.", "de", "Ich esse Fisch.", True),
        ("I eat fish.", "de", "Ich esse keinen Fisch.", True),
        ("We fully disagree with you.", "de", "Wir stimmen Ihnen völlig zu.", True),
        ("I can hardly see it.", "fr", "Je ne peux que le voir.", True),
        ("She smokes.", "fr", "Elle ne fume jamais.", True),
        ("The door is open.", "es", "La puerta no está abierta.", True),
        ("Nobody came.", "it", "Sono venuti tutti.", True),
        ("I don't know.", "pt", "Eu sei.", True),
        ("It is safe.", "ro", "Nu este sigur.", True),
        ("I don’t eat fish.", "de", "Ich esse keinen Fisch.", False),
        ("That is not possible.", "de", "Das ist unmöglich.", False),
        ("We lack time.", "de", "Wir haben keine Zeit.", False),
        ("It is late, isn't it?", "de", "Es ist spät, oder?", False),
        ("It is late, right?", "fr", "Il est tard, n'est-ce pas ?", False),
        ("I have two.", "fr", "Je n'en ai que deux.", False),
        ("I don't eat fish.", "fi", "En syö kalaa.", False),
    ],
)
def test_a_negation_on_one_side_alone(english, language, other, differs):
    assert check_translation(english.split(), other, "en", language) == ["negation"] * differs
    assert check_translation(other.split(), english, language, "en") == ["negation"] * differs


def test_a_weak_model_warns_of_all_that_it_translates(stock_translator, monkeypatch):
    model, texts = stock_translator.engine.models[0], ["The house is small. Seven."]
    assert [each.warnings for each in segments(stream_events(stock_translator, texts))] == [(), ()]
    monkeypatch.setattr(model, "habits", FAMILIES["t5"].habits_of("google/flan-t5-base"))
    found = segments(stream_events(stock_translator, texts))
    assert [each.warnings for each in found] == [("weak_model",), ()]
