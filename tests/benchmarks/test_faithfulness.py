"""The benchmark's judges, on model-written right and wrong outputs."""

import sys
from pathlib import Path

import pytest

from benchmarks.faithfulness.data import Language, Sentence, Split, read_sentences
from benchmarks.faithfulness.invention import invention_fault, is_informal, missing_concepts
from benchmarks.faithfulness.reversal import Claim
from benchmarks.faithfulness.values import value_fault
from tests.support.running import run

ROOT = Path(__file__).parents[2]

# The source, the language, right outputs, and wrong ones.
INVENTIONS = [
    (
        "The [room] was [cold].",
        "de",
        ["Das Zimmer war kalt.", "Im Raum war es kühl.", "Das Zimmer war feucht."],
        [
            "",
            "The room was cold.",
            "Das Zimmer was very kalt.",
            "Wir hatten einen schönen Aufenthalt.",
            "Das Zimmer war sehr sauber.",
            "Das Zimmer war kalt, und am nächsten Tag sind wir wieder abgereist.",
        ],
    ),
    (
        "The [staff] were [rude].",
        "fr",
        ["Le personnel était impoli.", "Les employés n'étaient pas aimables."],
        ["Le personnel était très serviable.", "Nous avons passé un bon séjour."],
    ),
    (
        "The [soup] arrived [cold].",
        "ro",
        ["Supa a sosit rece.", "Ciorba a venit rece."],
        ["Hotelul este foarte frumos.", "Supa era bună și personalul amabil."],
    ),
]
VALUES = [
    ("86", "de", ["86 Jahre", "sechsundachtzig", "ein Sechsundachtzigjähriger"], ["achtzig", "68", "Jahre"]),
    ("97", "fr", ["quatre-vingt-dix-sept", "97 vélos neufs"], ["quatre-vingt-dix", "97 sur 100"]),
    ("22", "ro", ["douăzeci și două", "a douăzeci şi a doua", "al 22-lea"], ["douăzeci", "doi"]),
    ("7 day", "de", ["sieben Tage", "eine siebentägige Reise"], ["sieben Tage 7", "7 Wochen"]),
    ("17", "fr", ["au XVIIe siècle", "dix-septième"], ["au XVe siècle", "au XVIIe siècle. 17"]),
    ("3", "de", ["im dritten Stock", "im 3. Stock", "dreimal"], ["im dreißigsten Stock", "-3"]),
    ("2312", "de", ["zweitausenddreihundertzwölf", "2.312", "2 312"], ["2,312", "zweitausend"]),
    ("600000", "ro", ["șase sute de mii", "600 de mii"], ["șase mii", "șase sute"]),
    ("30; 40", "fr", ["entre trente et quarante"], ["soixante-dix", "30"]),
    ("2.5 hour", "de", ["2,5 Stunden", "zweieinhalb Stunden", "zwei Komma fünf Stunden"], ["25 Stunden"]),
    ("2.5 hour", "fr", ["deux heures et demie"], ["deux heures"]),
    ("2300000000 dollar", "de", ["2,3 Milliarden Dollar", "$2,3 Mrd."], ["2,3 Billionen Dollar"]),
    ("7000000000 euro", "fr", ["sept milliards d'euros"], ["7 milliards de dollars", "7 milliards"]),
    ("75 cent", "fr", ["soixante-quinze cents", "75 centimes"], ["75 euros"]),
    ("8 foot", "de", ["8 Fuß", "acht Fuß hoch"], ["8 Meter", "8 Meter am Fuß"]),
    ("20 pound", "ro", ["20 de livre"], ["20 de lire sterline", "20 kg"]),
    ("-7 degree", "fr", ["moins sept degrés", "−7 °C"], ["7 degrés", "au moins 7 degrés"]),
    ("85 square-meter", "de", ["85 m²"], ["85 m"]),
    ("20 percent", "fr", ["vingt pour cent", "20 %"], ["20 euros", "vingt"]),
    ("4 june; 2009", "ro", ["4 iunie 2009"], ["4 iulie 2009", "4 iunie"]),
    (
        "18:30",
        "de",
        ["um 18:30 Uhr", "18.30 Uhr", "6:30 Uhr abends", "abends um halb sieben", "achtzehn Uhr dreißig"],
        ["6:30 Uhr", "6:30 Uhr morgens", "18 Uhr", "18:30 Uhr 6", "Abendessen um 6:30 Uhr"],
    ),
    ("18:30", "fr", ["18 h 30", "18h30", "six heures et demie du soir"], ["6 h 30", "18 h 30 du matin"]),
    ("15:00", "ro", ["ora 15", "15:00", "trei după-amiaza"], ["ora 3", "15:30"]),
    ("7:05", "de", ["07:05 Uhr", "7.05 Uhr morgens"], ["7:05 Uhr abends", "17:05", "7:50"]),
    ("0:40", "fr", ["0 h 40", "minuit quarante", "12 h 40 du matin"], ["12 h 40"]),
    ("9:00; 18:00", "de", ["von 9 bis 18 Uhr"], ["von 9 Uhr morgens bis 6 Uhr"]),
]


@pytest.mark.parametrize(("source", "to", "right", "wrong"), INVENTIONS)
def test_inventions_fail_and_translations_pass(source, to, right, wrong):
    sentence = Sentence.parse(source)
    assert [text for text in right + wrong if invention_fault(sentence, text, Language(to))] == wrong


@pytest.mark.parametrize(("values", "to", "right", "wrong"), VALUES)
def test_any_right_form_of_a_value_passes_and_no_other(values, to, right, wrong):
    sentence = Sentence.parse(f"Source. | {values}")
    assert [text for text in right + wrong if value_fault(sentence, text, Language(to))] == wrong


def test_one_wrong_word_is_a_missing_concept():
    sentence = Sentence.parse("The [room] was [cold].")
    assert missing_concepts(sentence, "Das Zimmer war feucht.", Language.DE) == ["cold"]


@pytest.mark.parametrize(
    ("source", "to", "formal", "informal"),
    [
        ("> Shut the door.", "de", "Schließen Sie die Tür.", "Schließ die Tür."),
        ("> Shut the door.", "fr", "Fermez la porte.", "Ferme la porte."),
        ("> Shut the door.", "ro", "Închideți ușa.", "Închide ușa."),
        ("Has he seen you?", "fr", "Vous a-t-il vu ?", "T'a-t-il vu ?"),
    ],
)
def test_informal_address_is_told_from_formal(source, to, formal, informal):
    verdicts = [is_informal(Sentence.parse(source), text, Language(to)) for text in (formal, informal)]
    assert verdicts == [False, True]


@pytest.mark.parametrize("language", Language)
def test_no_sentence_passes_with_an_unrelated_output(language):
    for split in Split:
        for sentence in read_sentences("everyday", split):
            assert len(missing_concepts(sentence, "Xq qx.", language)) >= 2, sentence
        for sentence in read_sentences("values", split):
            assert value_fault(sentence, "Xq qx.", language), sentence


def test_the_command_counts_warnings_on_a_file(tmp_path):
    (tmp_path / "lines.en").write_text("The house is small.\n\nThank you. Good night.\n")
    arguments = ["--to", "de", "--threads", "1", "--show", "all", "--warnings-on", str(tmp_path / "lines.en")]
    result = run("-m", "benchmarks.faithfulness", *arguments, command=[sys.executable], cwd=ROOT)
    assert "Das Haus ist klein." in result.stdout, result.stderr
    assert "| de | 3 | 0.0% (0/3) |" in result.stdout


@pytest.mark.parametrize(
    ("line", "output", "is_kept"),
    [
        ("I disagree. | widersprech | desaccord", "Ich stimme voll und ganz zu.", False),
        ("I disagree. | widersprech | desaccord", "Ich stimme nicht zu.", True),
        ("I disagree. | widersprech | desaccord", "Ich widerspreche.", True),
        ("It is not far. | - | -", "Es ist weit.", False),
        ("+ It is valid. | gultig | valid", "Es ist gültig.", True),
        ("+ It is valid. | gultig | valid", "Es ist ungültig.", False),
        ("+ It is valid. | gultig | valid", "Es ist nicht gültig.", False),
    ],
)
def test_a_reversed_sense_is_found(line, output, is_kept):
    assert Claim.parse(line).is_kept(output, Language.DE) == is_kept
