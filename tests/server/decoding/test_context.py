"""The default model is shown the sentence before, where a pronoun needs it."""

import pytest

from tests.support.running import eventually, segments, stream_events


def last_of(translator, text, target, **options):
    return segments(stream_events(translator, [text], target=target, final=True, **options))[-1].text


@pytest.mark.parametrize("options", [{"k": 4}, {"k": 5, "policy": "adaptive"}, {"k": "full"}], ids=str)
@pytest.mark.parametrize(
    ("target", "first", "pronoun"),
    [
        ("fr", "I love this song.", "Elle"),
        ("fr", "I love this garden.", "Il"),
        ("de", "I love this city.", "Sie"),
        ("de", "I love this garden.", "Er"),
    ],
)
def test_a_pronoun_gets_its_nouns_gender(translator, target, first, pronoun, options):
    text = f"{first} It was very famous."
    streamed = last_of(translator, text, target, **options)
    assert streamed.startswith(f"{pronoun} ")
    assert translator.translate(text, target, **options).endswith(streamed)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I love this city.", "The weather was very cold."),
        ("I love this city.", "After many long years in the north of Spain he sold it."),
        ("I love " + "the old houses and " * 9 + "this city.", "It was very famous."),
    ],
    ids=["no pronoun", "a late pronoun", "a long sentence before"],
)
def test_other_sentences_are_translated_alone(translator, first, second):
    assert last_of(translator, f"{first} {second}", "de", k=3) == last_of(translator, second, "de", k=3)


def test_context_may_come_after_words_are_written(translator):
    text = "I bought a lamp. My wife really wants to sell it."
    assert "sie" in last_of(translator, text, "de", k=5).split()
    eventually(lambda: translator.engine.pages_in_use == 0)


def test_a_model_that_was_not_trained_for_it_gets_none(stock_translator):
    second = "It was very famous."
    assert last_of(stock_translator, f"I love this city. {second}", "de") == last_of(
        stock_translator, second, "de"
    )
