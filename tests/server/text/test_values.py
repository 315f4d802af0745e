"""Numbers keep their value, unit and half of the day. Most tests play the model, so that it can be wrong."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from num2words import num2words

from abreast.text.values.checker import ValueChecker
from abreast.text.values.expectations import Expectations
from abreast.text.values.source import SourceValues, spans_a_value
from tests.support.running import segments, stream_events


def through(scanner, text):
    return [word for each in text.split() for word in scanner.add(each)] + scanner.add(None, is_last=True)


def shown(source, target="de"):
    return " ".join(through(SourceValues(Expectations(), "en", target), source))


def repaired(source, target, written, language="en"):
    checker = ValueChecker(language, target)
    for word in [*source.split(), None]:
        checker.read(word, is_live=False)
    return " ".join([*through(checker.target, written), *checker.target.unwritten()])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("She is eighty-six.", "She is 86."),
        ("three hundred and twelve thousand cars", "312,000 cars"),
        ("two hundred and three hundred", "200 and 300"),
        ("two and a half million people", "2.5 million people"),
        ("minus three point one four", "-3.14"),
        ("in nineteen oh five", "in 1905"),
        ("the twenty-third time", "the 23rd time"),
        ("a thirty-second pause", "a 30-second pause"),
        ("in the nineteen sixties", "in the 1960s"),
        ("It cost $1.2bn.", "It cost $1.2 billion."),
        ("Come at 6:30 PM.", "Come at 18:30."),
        ("Come at 3 p.m. Bring tea.", "Come at 15:00. Bring tea."),
        ("Come at 3 p.m. Monday", "Come at 15:00 Monday"),
        ("at 12:10 a.m. sharp", "at 0:10 sharp"),
        ("from 2 to 4 pm", "from 14:00 to 16:00"),
        ("at a quarter to nine in the evening", "at 20:45"),
        ("about nine-thirty in the morning", "about 9:30 in the morning"),
        ("It takes approx. ten minutes.", "It takes approximately ten minutes."),
    ],
)
def test_the_model_is_shown_what_it_copies_reliably(source, expected):
    assert shown(source) == expected


@pytest.mark.parametrize(
    "source",
    [
        "No one knows which one is the first.",
        "Take two in the evening.",
        "five to ten people",
        "a thousand thanks to hundreds of you",
        "I am 16.",
        "Wait a second.",
    ],
)
def test_other_words_are_shown_as_they_are(source):
    assert shown(source) == source


@pytest.mark.parametrize(
    ("source", "target", "written"),
    [
        ("7 days", "de", "sieben Tage"),
        ("seven days", "de", "7 Tage"),
        ("a hundred and fifteen", "de", "hundert und fünfzehn"),
        ("3 times", "de", "dreimal"),
        ("2.5 years", "de", "zweieinhalb Jahre"),
        ("3.5 years", "fr", "3 ans et demi"),
        ("2.5 hours", "fr", "deux heures et demie"),
        ("6.5 billion", "ro", "șase miliarde și jumătate"),
        ("16 years", "ro", "saisprezece ani"),
        ("3,400,118", "de", "3.400.118"),
        ("3,400,118", "fr", "3 400 118"),
        ("1 and 2", "de", "2 und 1"),
        ("2 billion", "de", "2 Milliarden"),
        ("40 percent", "ro", "40 la suta"),
        ("the 19th century", "fr", "le XIXe siècle"),
        ("four dollars and fifty cents", "de", "4,50 Dollar"),
        ("$20", "ro", "20 de dolari"),
        ("90 mph", "de", "90 Meilen pro Stunde"),
        ("20 degrees", "de", "20 Grad"),
        ("20 degrees Celsius", "fr", "20 °C"),
        ("on August 25, 2020", "de", "am 25.08.2020"),
        ("on August 25th", "de", "am 25.8."),
        ("on August 25, 2020", "fr", "le 25/08/2020"),
        ("less CO2", "de", "weniger Kohlendioxid"),
        ("at 3 p.m.", "de", "um 15 Uhr"),
        ("at 3 p.m.", "de", "um drei Uhr nachmittags"),
        ("at 3 p.m.", "ro", "la ora 15"),
        ("at 6:30 PM", "de", "um 18.30 Uhr"),
        ("at 6:30 PM", "de", "um halb sieben abends"),
        ("at 6:30 PM", "fr", "à 18 h 30"),
        ("at 6:30 PM", "fr", "à 6 heures et demie du soir"),
        ("at half past six", "de", "um halb 7"),
        ("at 8:45", "de", "um Viertel vor 9"),
        ("at 8:45", "ro", "la 9 fără un sfert"),
    ],
)
def test_a_right_form_stands(source, target, written):
    assert repaired(source, target, written) == written


@pytest.mark.parametrize(
    ("source", "target", "written", "expected"),
    [
        ("eighty-six years", "de", "achtzig Jahre", "86 Jahre"),
        ("ninety-two birds", "fr", "quatre-vingt-deux oiseaux", "92 oiseaux"),
        ("3,400,118", "de", "3.400.119", "3.400.118"),
        ("3,400,118", "fr", "3 400", "3 400 118"),
        ("3.5", "de", "35", "3,5"),
        ("3.5", "qaa", "35", "3.5"),
        ("1000", "de", "100", "1000"),
        ("call 007", "de", "Nummer 7", "Nummer 007"),
        ("room 9", "de", "Zimmer 9 12", "Zimmer 9"),
        ("room 9", "de", "Zimmer", "Zimmer 9"),
        ("3 trillion", "de", "3 Milliarden", "3 Billionen"),
        ("the 17th century", "fr", "le XIXe siècle", "le XVIIe siècle"),
        ("8 feet high", "de", "8 Meter hoch", "8 Fuß hoch"),
        ("8 feet high", "de", "2,4 m hoch", "8 Fuß hoch"),
        ("10 feet (3 m) high", "de", "10 Meter (3 m) hoch", "10 Fuß (3 m) hoch"),
        ("200 acres", "fr", "200 hectares", "200 acres"),
        ("20 miles", "ro", "20 de kilometri", "20 de mile"),
        ("a few miles", "de", "einige Kilometer", "einige Meilen"),
        ("90 degrees", "de", "90°C", "90 Grad"),
        ("£44", "de", "44 Euro", "44 Pfund"),
        ("$5 each", "de", "je 5", "je 5 $"),
        ("at 6:30 PM", "de", "um 6:30 Uhr", "um 18:30 Uhr"),
        ("at 6:30 PM", "de", "um halb sieben", "um 18:30"),
        ("at 7pm", "de", "um 7 Uhr", "um 19 Uhr"),
        ("at 7 a.m.", "fr", "à 19 h", "à 7 h"),
    ],
)
def test_a_wrong_value_is_repaired(source, target, written, expected):
    assert repaired(source, target, written) == expected


@given(st.integers(13, 999_999), st.sampled_from(["de", "fr", "ro"]))
def test_any_number_in_words_is_read_in_both_languages(number, target):
    source = num2words(number).replace(",", "")
    assert shown(source).replace(",", "") == str(number)
    if target != "ro" or number < 14:  # CLDR and num2words spell some Romanian numbers differently.
        assert repaired(source, target, words := num2words(number, lang=target)) == words
    assert re.sub(r"\D", "", repaired(source, target, str(number + 1))) == str(number)


WORDS = (
    "at 7 30 6:30 pm a.m. minus - twenty hundred million point and a half $ % feet / 1,000.5 0 oh h ²".split()
)


@given(*[st.lists(st.sampled_from([*WORDS, "halb", "demi", "Meter", "XIe", "9" * 40]), max_size=8)] * 2)
def test_a_number_is_written_once_among_any_odd_words(source, written):
    for target in ("de", "fr", "qaa"):
        found = repaired(" ".join([*source, "with", "4711"]), target, " ".join(written))
        assert found.count("4711") == 1
    kept = " ".join([*written, "4711"])
    assert repaired(" ".join([*source, "with", "4711"]), "zh", kept).startswith(kept)


@pytest.mark.parametrize(
    ("english", "language", "other"),
    [
        ("5 million people", "zh", "500万人"),
        ("123,456,789 people", "ja", "1億2345万6789人"),
        ("1.5 billion won", "ko", "15억 원"),
        ("5 million people", "hi", "50 लाख लोग"),
        ("3 billion dong", "vi", "3 tỉ đồng"),
        ("March 5 2024", "cmn_Hans", "2024年3月5日"),
        ("March 5 2024", "vi", "ngày 5 tháng 3 năm 2024"),
        ("in 2024 and 2025", "zh", "二〇二四年和2025年"),
        ("in 2024 and 2025", "ar", "في ٢٠٢٤ و ٢٠٢٥"),
        ("room 1234", "ja", "１２３４号室"),
        ("in 2024", "th", "ปี ๒๕๖๗"),
        ("the 18th century", "sv", "1700-talet"),
        ("since 1995-96", "vi", "từ 1995-1996"),
        ("in the 1920s", "es", "en los años veinte"),
        ("300 people", "ru", "трёхсот человек"),
    ],
)
def test_each_language_keeps_its_own_way_with_numbers(english, language, other):
    assert repaired(english, language, other) == other
    assert repaired(other, "en", english, language) == english


@pytest.mark.parametrize(
    ("language", "source", "target", "written", "expected"),
    [
        ("en", "3,400,118 people", "es", "3.400.119 personas", "3.400.118 personas"),
        ("fr", "3 400 118 personnes", "en", "3,400,181 people", "3,400,118 people"),
        ("en", "in 1987", "ar", "في ١٩٧٨", "في ١٩٨٧"),
        ("hi", "१९८७ में", "en", "in 1989", "in 1987"),
        ("de", "Zimmer 4711 ist frei", "en", "the room is free", "the room is free 4711"),
    ],
)
def test_a_slip_in_a_long_number_is_repaired_in_any_language(language, source, target, written, expected):
    assert repaired(source, target, written, language) == expected


def test_only_a_word_that_may_go_on_is_held():
    values = SourceValues(Expectations(), "en", "de")
    assert [values.add(word) for word in ("We", "saw", "eighty", "six", "birds", "today")] == [
        ["We"],
        ["saw"],
        [],
        [],
        ["86", "birds"],
        ["today"],
    ]


def test_a_live_article_is_held_only_where_a_number_is_likely():
    values = SourceValues(Expectations(), "en", "de", is_live=True)
    assert [values.add(word) for word in ("not", "a", "lot")] == [["not"], ["a"], ["lot"]]
    assert through(values, "about a hundred and ten") == ["about", "110"]


def test_a_segment_is_not_cut_inside_a_value(tiny_translator):
    assert not spans_a_value(["we", "saw", "eighty"], ["birds"], "en")
    text = "word " * 31 + "eighty six birds"
    assert any("eighty six" in each.source for each in segments(stream_events(tiny_translator, [text])))


@pytest.mark.parametrize("k", ["full", 3])
@pytest.mark.parametrize(
    ("target", "patterns"),
    [
        ("de", ["(74|vierundsiebzig) ", "(9|neun) Fuß", r"20([:.]| Uhr )15"]),
        ("fr", ["(74|soixante-quatorze) ", "(9|neuf) pieds", r"20( ?h ?|:| heures )15"]),
        ("ro", ["(74|șaptezeci și patru) ", "(9|nouă) picioare", r"20[:.]15"]),
    ],
)
def test_values_come_through_the_default_model(translator, target, patterns, k):
    texts = ["We planted seventy-four trees.", "The boat is 9 feet long.", "The film starts at 8:15 PM."]
    for pattern, found in zip(patterns, translator.translate(texts, target, k=k), strict=True):
        assert re.search(pattern, found)
