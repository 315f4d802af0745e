"""The check that a fetched model must pass before it serves. All sentences here are model-written."""

import pytest

from abreast.engine import Engine
from abreast.registry import entries
from abreast.registry.check import check_model, sentences
from abreast.registry.entries import ListedPair
from abreast.registry.failures import RejectedError
from abreast_models import tags

ENGLISH, GERMAN, FRENCH, DUTCH = (sentences()[tags.key(each)] for each in ("en", "de", "fr", "nl"))
FREE_GERMAN = [
    "Mein Bruder ist in einer großen Klinik tätig.",
    "Im Garten spielen Kinder.",
    "Es wird mehr Brot und Wasser benötigt.",
    "Morgen in aller Frühe geht der Zug.",
    "Keine Ahnung.",
]
UNRELATED = [
    "Das Wetter war gestern wieder schön.",
    "Sie kauft ein neues Fahrrad.",
    "Die Sitzung ist geschlossen.",
    "Er hat den Schlüssel verloren.",
    "Wir sehen uns nach dem Essen.",
]
SAMOAN = [
    "O le tusi lenei e 248 itulau, ma ou te fiafia i ai.",
    "O lo'u tinamatua ua 73 tausaga, ae malosi lava.",
    "Na latou fausia le fale i le 1926, ma matou te nonofo ai.",
    "Na faatau atu e le tagata mamoe e 85, ona alu lea i le fale.",
    "E 310 tagata i le nuu, ae na latou o ese.",
]


def check(pair, outputs, tokenizer=None):
    check_model([ListedPair(*pair.split(">"))], tokenizer, lambda texts, _: outputs or list(texts))


@pytest.mark.parametrize(
    ("pair", "outputs", "fault"),
    [
        ("en>de", [""] * 5, "has no words"),
        ("en>de", None, "is a copy"),
        ("zh>en", None, "is a copy"),
        ("en>de", FRENCH, "is not in de"),
        ("en-GB>de-CH", DUTCH, "is not in de"),
        ("fr>en", GERMAN, "is not in en"),
        ("en>de", [f"{each} {each}" for each in GERMAN], "repeats itself"),
        ("en>ja", ["病院病院病院病院で"] * 5, "repeats itself"),
        ("en>de", [" ".join(GERMAN + UNRELATED)] * 5, "is far too long"),
        ("en>de", UNRELATED, "is not its translation"),
        ("en>de", GERMAN[:1] * 5, "is not its translation"),
        ("en>sm", None, "is a copy"),
        ("en>sm", ["Vasa lo tek arrangement 248"] * 5, "lacks its number"),
    ],
)
def test_a_broken_model_is_rejected_with_the_cause(pair, outputs, fault):
    with pytest.raises(RejectedError, match=fault):
        check(pair, outputs)


def test_other_words_and_a_mistake_are_allowed():
    check("en>de", FREE_GERMAN)
    check("en>sm", SAMOAN)


def test_each_languages_own_sentences_pass():
    for (language, script), own in sentences().items():
        if language != "en":
            check(f"en>{language}-{script}", own)


def test_a_language_without_sentences_is_checked_on_its_models_own_words(default_bundle):
    numbers = ("248", "73", "1926", "85", "310")
    check(
        "sm>en", [f"They had {each} of them with the people." for each in numbers], default_bundle.tokenizer
    )
    for outputs in (None, ENGLISH, [f"Davon hatten sie {each} bei den Leuten." for each in numbers]):
        with pytest.raises(RejectedError, match="5 of 5"):
            check("sm>en", outputs, default_bundle.tokenizer)


def test_a_real_model_passes_and_random_weights_do_not(default_bundle, tiny_bundle):
    engine = Engine([], threads=1)
    engine.close()
    engine.registry.fetcher.check(entries.DEFAULT, default_bundle.folder)
    with pytest.raises(RejectedError, match="5 of 5 checks for en-de"):
        engine.registry.fetcher.check(entries.DEFAULT, tiny_bundle)
