"""A test set gives the same scores however it was saved."""

import unicodedata

import pytest

from abreast import InputError
from abreast.evaluation import evaluate, evaluate_talks
from abreast.options import Options
from abreast.text.formats.parallel import read_parallel


@pytest.fixture
def read(tmp_path):
    def read(source, reference, suffix=".txt"):
        paths = {role: tmp_path / f"{role}{suffix}" for role in ("source", "reference")}
        for path, text in zip(paths.values(), (source, reference), strict=True):
            path.write_bytes(text.encode())
        return read_parallel(paths)

    return read


@pytest.mark.parametrize(
    ("source", "reference", "suffix"),
    [
        ('One, "two"\nThree\n\n\n', "Eins; zwei\nDrei", ".txt"),
        ('\ufeff\r\nOne, "two" \r\n\r\nThree\r\n', "\nEins; zwei\t\n \nDrei\n \n\t\n", ".txt"),
        ('"One, ""two"""\r\nThree\r\n""\r\n', '"Eins;\nzwei"\r\nDrei\r\n', ".CSV"),
    ],
)
def test_blank_lines_and_a_spreadsheets_quotes_change_nothing(read, source, reference, suffix):
    assert read(source, reference, suffix) == [['One, "two"', "Three"], ["Eins; zwei", "Drei"]]


def test_a_blank_reference_keeps_its_place(read):
    assert read("a\nb\nc\n", "\nB\n\n\n") == [["a", "b", "c"], ["", "B", ""]]


def test_files_that_do_not_line_up_are_refused(read):
    with pytest.raises(InputError, match="the source has 3 lines but the reference has 2"):
        read("a\n\nb\n\n", "A\nB\n")
    with pytest.raises(InputError, match=r"source\.csv is not a spreadsheet of one column"):
        read('"a, b",c\n', "A\n", ".csv")


def test_decomposed_accents_score_as_composed_ones(tiny_translator):
    engine, options = tiny_translator.engine, Options(target="de")
    sources = ["café_ü is the naïve name of it"]
    references = evaluate(engine, sources, sources, options).translations
    decomposed = [unicodedata.normalize("NFD", line) for line in references]
    assert decomposed != references
    assert evaluate(engine, sources, decomposed, options).chrf == pytest.approx(100)
    talks = [evaluate_talks(engine, sources, each, ["a"], options) for each in (references, decomposed)]
    assert talks[0] == talks[1]
    assert talks[0].bleu_by_sentence == pytest.approx(100)
