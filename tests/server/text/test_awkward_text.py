"""Text that is not clean sentences, on the real model and, where the model must misbehave, without it."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from abreast import Translator
from abreast.decoding.local.predictors import Predictor
from abreast.text.protecting.emphasis import pair_markers
from abreast.text.protecting.glossary import Glossary
from abreast.text.protecting.icu import Branch
from abreast.text.protecting.preparer import Preparer
from abreast.text.protecting.restorer import Restorer
from abreast.text.protecting.spans import find_spans
from abreast.text.repeats import is_looping
from abreast.text.words import join_words
from abreast_models import DEFAULT_BASE, Checkpoint
from abreast_models.tokenizer import Tokenizer
from abreast_training.model.lora import merged_weights
from abreast_training.model.trainee import make_trainee
from tests.support import tiny, toy
from tests.support.running import deltas, route_of, segments, stream_events
from tests.support.text import SENTENCES, TALK

both_ways = pytest.mark.parametrize("k", ["full", 5])


@both_ways
@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("Bjørn and Łukasz live in a small house.", r"Bjørn und Łukasz .*Haus\."),
        ("The word Привет is used every day.", r"Das Wort Привет .*\."),
        ("We love 🧑🏿‍🚀 our children and the sea.", r"Wir lieben 🧑🏿‍🚀 unsere Kinder.*"),
        ("The house is really small 🇸🇪", r"Das Haus ist .*klein\.? 🇸🇪"),
        ("The room has 25 m² and costs ½ as much.", r".* 25 m² und .*½.*"),
        ("Please visit small-house.net/green-garden tomorrow.", r"Bitte .*small-house\.net/green-garden.*"),
        (
            "Write to (red.house@example.com) before you come.",
            r"Schreiben Sie .*\(red\.house@example\.com\).*",
        ),
        (
            "Hello {{ user.name }}, you have %d new messages.",
            r"Hallo \{\{ user\.name \}\}, .* %d neue Nachrichten\.",
        ),
        ("Read the file /var/log/house with read_all().", r"(?!-).*Datei /var/log/house mit read_all\(\).*"),
        ("Your order ZK-99120B and the XA model are ready.", r"Ihre? .*ZK-99120B und .*XA.*"),
        (
            'Click <a href="/x y">here</a> to read <i>the story</i>.',
            r'Klicken .*<a href="/x y">hier</a>.* <i>die Geschichte</i>.*',
        ),
        ("<i>The house is small.</i>", r"<i>Das Haus ist klein(\.</i>|</i>\.)"),
        ("The house is \x1b[1msmall\x1b[0m.", r"Das Haus ist \x1b\[1mklein\.?\x1b\[0m\.?"),
        (">> JOHN SMITH: The house is small.", r">> JOHN SMITH: Das Haus ist klein\."),
        ("The tokens <pad> and </s> are not words.", r".*<pad> und </s> .*"),
        ("summarize: the house is small.", r"Zusammenfass(ung|end): Das Haus ist klein\."),
        (
            "translate English to French: the house is small.",
            r"translate English to French: Das Haus ist klein\.",
        ),
        ("We met at noon, twenty years ago.", r"Wir \D*(20|zwanzig)\D*"),
        ("It costs 1,200.50 dollars.", r"\D*1(\.200,50|,200\.50)\D*"),
        ("This step is _very_ important.", r".* _sehr_ wichtig.*"),
        ("The house is **very small** today.", r"Das Haus ist .*\*\*sehr klein\.?\*\*.*"),
        ("We love :red_heart: our children :+1:", r"Wir lieben :red_heart: unsere Kinder\.? :\+1:"),
        ("Sit down.", r"S[ie]tzen Sie sich.*"),
        ("yes, yes, yes, yes", r"(?i)ja(, ja){3}\.?"),
        ("https://example.com/ 12:30 👍 こんにちは", r"https://example\.com/ 12:30 👍 こんにちは"),
    ],
)
def test_what_is_not_language_comes_through_and_the_rest_is_translated(stock_translator, text, pattern, k):
    assert re.fullmatch(pattern, stock_translator.translate(text, "de", k=k))


def test_a_short_sentence_is_neither_left_as_a_title_nor_made_up(translator):
    assert "übergeben" in translator.translate("Hand it over.", "de", model=DEFAULT_BASE).lower()
    assert len(translator.translate("Hand it over.", "de").split()) <= 5


@pytest.mark.parametrize(
    ("odd", "plain"),
    [
        ("I DON'T LIVE IN LONDON, I WORK FOR NASA.", "I don't live in London, I work for NASA."),
        ("This is REALLY important for the US.", "This is really important for the US."),
        ("She said “it’s fine”…", 'She said "it\'s fine"...'),
        ("The cafe\u0301 is\u00a0very\tsm\u00adall.", "The café is very small."),
    ],
)
def test_odd_forms_translate_as_plain_ones(translator, odd, plain):
    assert translator.translate(odd, "de") == translator.translate(plain, "de")


@pytest.mark.parametrize("target", ["fr", "ro"])
def test_emphasis_touches_its_words(stock_translator, target):
    assert re.search(r" _\w+_ ", stock_translator.translate("This step is _very_ important.", target, k=3))


@pytest.mark.parametrize("text", ["Use _private names.", "It is 2 * 3 or 2*3.", "Call __init__ first."])
def test_a_marker_without_its_pair_is_not_emphasis(text):
    words = []
    for word in text.split():
        words = pair_markers([*words, word])
    assert words == text.split()


@both_ways
@pytest.mark.parametrize("target", ["de", "fr", "ro"])
@pytest.mark.parametrize(
    ("message", "skeleton"),
    [
        (
            "{n, plural, =0 {No messages.} one {You have # message.} other {You have # messages.}}",
            "{n, plural, =0 {~} one {~#~} other {~#~}}",
        ),
        (
            "We see {who, select, female {her house} other {{n, plural, other {# houses}}}} today.",
            "~{who, select, female {~} other {{n, plural, other {#~}}}}~",
        ),
    ],
)
def test_an_icu_message_keeps_its_skeleton(translator, message, skeleton, target, k):
    found = translator.translate(message, target, k=k)
    assert re.fullmatch("[^{}#]*".join(map(re.escape, skeleton.split("~"))), found)
    assert not re.search(r"\b(No|You|have|her|houses?|today)\b", found)


def test_a_count_that_the_model_spelled_out_is_a_count_again():
    branch = Branch("{n, plural, one {", "# new message")
    assert branch.restore(branch.versions()[0], "Un nouveau message.", "fr") == "# nouveau message"


def test_romanian_has_commas_below_but_a_name_keeps_its_cedilla():
    restorer = Restorer("en", "ro")
    words = ["Ştiinţa", "şi", restorer.stand_in("Beşiktaş")]
    assert [restorer.restore(word) for word in words] == ["Știința", "și", "Beşiktaş"]


@pytest.mark.parametrize(
    "word",
    [
        "don't",
        "a.m.",
        "U.S.",
        "and/or",
        "50%",
        "1960s",
        "well-known",
        "21st",
        "AT&T",
        "iPhone",
        "$5",
        "CO2",
        "20-year-old",
    ],
)
def test_ordinary_words_are_left_to_the_model(word):
    assert [span.kind for span in find_spans(word)] == ["text"]


def test_what_the_model_drops_garbles_or_doubles_comes_through_once():
    restorer = Restorer()
    assert [restorer.stand_in(text) for text in ("ø", 'a"1', "c")] == ["XA", "XB", "XC"]
    (
        restorer.quote("<b>", opens=True),
        restorer.quote("</b>", opens=False),
        restorer.quote("<br>", opens=False),
    )
    assert [restorer.restore(word) for word in ("XB", "XB,", "fett“.")] == ['a"1', "ø,", "<b>fett</b>."]
    assert restorer.finish() == "<br> c"


@pytest.mark.parametrize(
    ("target", "source", "loops"),
    [
        ("a a", "x", False),
        ("a a a", "x y", True),
        ("a a a", "x x x", False),
        ("a a a a", "x x x", True),
        ("a b c a b c a", "x", False),
        ("a b c a b c a b", "x", True),
        ("a b a b a b", "x y x y x y", False),
    ],
)
def test_a_loop_repeats_more_than_the_speaker_did(target, source, loops):
    assert is_looping(target.split(), source.split()) == loops


def test_a_loop_inside_a_word_is_cut(tiny_translator, monkeypatch):
    letter, predict = (
        tiny_translator.engine.models[0].vocabulary.tokenizer.spellings.index("e"),
        Predictor.predict,
    )

    def stutter(*arguments):
        prediction = yield from predict(*arguments)
        if prediction.probabilities[letter]:
            prediction.best = letter
        return prediction

    monkeypatch.setattr(Predictor, "predict", stutter)
    words = tiny_translator.translate(SENTENCES[4], "de", backward_weight=0).split()
    assert 24 <= max(map(len, words)) < 36


def test_a_sentence_that_comes_back_unchanged_is_tried_in_lower_case(stock_translator, monkeypatch):
    tokenizer, predict = stock_translator.engine.models[0].vocabulary.tokenizer, Predictor.predict
    sources, make = {}, Predictor.__init__

    def note_source(predictor, network, source):
        sources[predictor] = source
        make(predictor, network, source)

    def copy_capitalized(predictor, target, *rest):
        prediction, source = (yield from predict(predictor, target, *rest)), sources[predictor].pieces[5:]
        if tokenizer.decode(source)[0].isupper():
            prediction.best = source[len(target) - 1]
        return prediction

    monkeypatch.setattr(Predictor, "__init__", note_source)
    monkeypatch.setattr(Predictor, "predict", copy_capitalized)
    found = stock_translator.translate(
        ["The house is small.", "New York", "London calling"], "de", backward_weight=0
    )
    assert found == ["Das Haus ist klein.", "New York", "London calling"]


def test_unpunctuated_speech_keeps_a_bounded_lag_and_its_content(translator):
    words = re.sub(r"[.,?]", "", " ".join([TALK, *SENTENCES])).lower().split()
    found = segments(stream_events(translator, [" ".join(words)], backward_weight=0))
    assert [word for segment in found for word in segment.source.split()] == words
    assert max(segment.source_length for segment in found) <= 32
    assert max(segment.latency.laal for segment in found) < 8
    assert all(len(segment.delays) > 0.7 * segment.source_length for segment in found)


@pytest.fixture(scope="module")
def chinese(tmp_path_factory):
    """An untrained model from Chinese to Chinese."""
    lines = ["我们喜欢北京。", "他们喜欢音乐，我们喜欢电影。", "北京很大。", "他们在北京看电影 XA。"] * 5
    tokenizer = Tokenizer(tiny.tokenizer_bytes(40, lines, model_type="bpe"))
    recipe = toy.recipe(model={"width": 16})
    recipe = recipe.model_copy(
        update={"data": recipe.data.model_copy(update={"source_language": "zh", "target_language": "zh"})}
    )
    trainee, folder = make_trainee(recipe, "forward", tokenizer, None), tmp_path_factory.mktemp("chinese")
    Checkpoint(trainee.config, merged_weights(trainee.network), tokenizer).save(folder)
    with Translator(folder) as translator:
        yield translator


@pytest.mark.parametrize(
    ("language", "shown"), [("es", "Segun XA el pais es pequeno."), ("en", "XA XB el XC es XD.")]
)
def test_a_sources_own_accents_do_not_hide_its_words(default_bundle, language, shown):
    preparer = Preparer(Restorer(), default_bundle.tokenizer, Glossary({}), language=language)
    words = "Según Raúl el país es pequeño.".split()
    assert [x for word in words for x in preparer.add(word, is_last=word == words[-1])] == shown.split()


def test_a_language_without_spaces_streams_by_the_piece(chinese):
    text = "他们喜欢音乐，我们喜欢北京。北京很大。看example.org吧"
    events = stream_events(chinese, list(text), target="zh", k=2)
    assert events == stream_events(chinese, [text], target="zh", k=2)
    first, second, third = segments(events)
    assert [first.source, second.source, third.source] == [
        "他们喜欢音乐，我们喜欢北京。",
        "北京很大。",
        "看example.org吧",
    ]
    assert deltas(events)[0][1] == 2 < first.source_length < len(first.source)
    assert second.offset == first.source_length
    assert "example.org" in third.text

    vocabulary = chinese.engine.models[0].vocabulary
    words = route_of(chinese.engine, target="zh").splitter().split(first.source)
    pieces = [piece for word in words for piece in vocabulary.encode_word(word)]
    assert (
        vocabulary.tokenizer.decode(pieces)
        == first.source.replace("，", ",")
        == join_words(words).replace("，", ",")
    )


FRAGMENTS = [
    " ",
    " ",
    ".",
    "\n",
    "a",
    "The",
    "NO",
    ">>",
    ":",
    "<b",
    ">",
    "</b>",
    "{{",
    "`",
    '"',
    "XA",
    "7",
    ",",
    "\0",
    "\u200b",
    "👍",
    "x.org",
    "_",
    "*",
    "{n, select, a {",
    "}",
]


@given(
    st.lists(
        st.lists(st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8"), max_size=8).map("".join),
        max_size=6,
    ),
    st.sampled_from([1, 3, "full"]),
)
@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_text_in_any_chunking_is_translated_whole(tiny_translator, chunks, k):
    text, options = "".join(chunks), {"k": k, "glossary": {"a The": None}}
    events = stream_events(tiny_translator, chunks, **options)
    assert events == stream_events(tiny_translator, [text], **options)
    found = segments(events)
    assert " ".join(segment.source for segment in found).split() == text.split()
    assert "".join(delta for delta, _ in deltas(events)) == "".join(segment.text for segment in found)
    for segment in found:
        assert 0 < len(segment.text.split()) == len(segment.delays)
        assert sorted(re.findall("[0-9👍]", segment.text)) == sorted(re.findall("[0-9👍]", segment.source))
