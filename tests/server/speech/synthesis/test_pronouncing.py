import pytest

from abreast.speech.synthesis.pronouncing import pronounceable
from abreast.speech.synthesis.voices import PIPER_VOICES, language_of_voice

ENGLISH = {
    "3.5 km, 1 m, 70 km/h and 16GB.": "3.5 kilometers, 1 meter, 70 kilometers per hour and 16 gigabytes.",
    "A 5-km walk at -3 °C.": "A 5 kilometer walk at -3 degrees Celsius.",
    "$5.50, $1, €3 million or £2bn.": "5 dollars 50, 1 dollar, 3 million euros or 2 billion pounds.",
    "20 € or $5-10 a day.": "20 euros or 5 to 10 dollars a day.",
    "In 1984, 1500 people came.": "In nineteen eighty-four, 1500 people came.",
    "The 1990s had 10 000 of them.": "The nineteen nineties had 10000 of them.",
    "On March 3, at 9:05 or 10:00.": "On March third, at 9 oh 5 or 10 o'clock.",
    "Dr. J. K. Lee met Henry VIII.": "Dr J K Lee met Henry the eighth.",
    "No. 5 in World War II.": "number 5 in World War 2.",
    "Call 555-1234 about 5G, COVID-19 or Malcolm X.": "Call 555-1234 about 5G, COVID-19 or Malcolm X.",
    " we *went* [[h]]": "we went h",
    "[…]": "",
}


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        *(("en-US", *each) for each in ENGLISH.items()),
        ("de-DE", "3,5 km, 20,50 € und 5-10 Tage.", "3,5 Kilometer, 20 Euro 50 und 5 bis 10 Tage."),
        ("fr-FR", "10 000 km et 5 Go.", "10000 kilomètres et 5 gigaoctets."),
        ("ru-RU", "21 кг за $5.", "21 килограмм за 5 долларов США."),
    ],
)
def test_a_clause_is_written_as_it_is_said(language, written, said):
    assert pronounceable(written, language) == said


def test_every_voices_language_keeps_the_numbers():
    for language in {language_of_voice(name) for name in PIPER_VOICES}:
        said = pronounceable("57 km, $38 " + "9" * 200 + " kg", language)
        assert all(number in said for number in ("57", "38", "9" * 200)), language
