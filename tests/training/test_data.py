"""What goes into a corpus, and what is kept out. The sentences are model-written."""

import re
from typing import get_args

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch.nn import functional
from unicode_rbnf import RbnfEngine

from abreast_models import DEFAULT_BASE, load_checkpoint
from abreast_training.data.address import AddressFilter
from abreast_training.data.corpus import Corpus, Pair
from abreast_training.data.faithfulness import FaultFinder
from abreast_training.data.generated import generate_pairs
from abreast_training.data.mixture import given_pairs
from abreast_training.errors import TrainingError
from abreast_training.objectives.soft_targets import SoftLabels
from abreast_training.recipe import Data
from abreast_training.recipe.data import Generated
from tests.support import toy

GERMAN, FRENCH, ROMANIAN = range(3)
MIXED = """\
[data]
source_language = "en"
target_language = "de"
other_targets = {{ fr = 0.2 }}
distill_from = "{teacher}"
soft_pieces = 3
drop_unfaithful = true
mix = [
    {{ file = "alone.en", language = "de", lines = 3 }},
    {{ file = "train.en", target = "train.de", lines = 5 }},
    {{ file = "few.en", target = "few.fr", language = "fr", lines = 1, without = "chat" }},
    {{ generate = "times", lines = 4 }},
]

[model]
pretrained = "{student}"
lora_rank = 2
"""


def data(**keys):
    keys.setdefault("mix", [{"generate": "numbers", "lines": 1}])
    return Data(source_language="en", target_language="de", other_targets={"fr": 0.2, "ro": 0.2}, **keys)


def generated(kind, language, count=150):
    return list(generate_pairs(kind, data(), [language] * count, np.random.default_rng(0)))


def write_mixed_task(recipe_file, student):
    texts = {
        "alone.en": "The house is small.\nThe staff were rude.\nWe need more time.",
        "few.en": "The dog sleeps.\nThe cat sleeps.",
        "few.fr": "Le chien dort.\nLe chat dort.",
    }
    for name, text in texts.items():
        recipe_file.with_name(name).write_text(text)
    recipe_file.write_text(MIXED.format(teacher=DEFAULT_BASE, student=student))


def test_a_corpus_mixes_all_three_kinds_and_drops_an_invented_review(train, recipe_file):
    write_mixed_task(recipe_file, DEFAULT_BASE)
    out, tokenizer = train(stages="encode"), load_checkpoint(DEFAULT_BASE).tokenizer
    corpus = Corpus(out / "corpus", "train")
    rows = {tokenizer.decode(corpus.source[row].tolist()): row for row in range(len(corpus))}
    assert len(corpus) == 2 + 5 + 1 + 4
    assert "The staff were rude." not in rows
    assert "staff" in (out / "distilled.txt").read_text("utf-8")

    human, distilled = rows["The dog sleeps."], rows["The house is small."]
    assert (tokenizer.decode(corpus.target[human].tolist()), corpus.languages[human]) == ("Le chien dort.", 1)
    for row in (human, distilled):
        steps = corpus.candidates(row)
        assert steps["piece"][:-1, 0].tolist() == corpus.target[row].tolist()
        np.testing.assert_allclose(steps["probability"].sum(axis=1), 1, atol=0.01)
    assert (corpus.candidates(human)["probability"][:, 0] == 1).all()
    assert (corpus.candidates(distilled)["probability"][:, 0] < 1).any()


def test_a_teachers_pieces_must_be_the_students(train, recipe_file, tmp_path):
    student = train("backward.enabled=false", "training.updates=1", out="student") / "checkpoints/forward"
    write_mixed_task(recipe_file, student)
    with pytest.raises(TrainingError, match="needs a teacher with the vocabulary of toy"):
        train()
    assert not (tmp_path / "out").exists()


def test_soft_labels_equal_the_plain_divergence():
    torch.manual_seed(0)
    logits = torch.randn(9, 7, requires_grad=True)
    pieces, probabilities = torch.rand(9, 7).argsort()[:, :3], torch.randn(9, 3).softmax(-1)
    teacher = torch.zeros(9, 7).scatter(1, pieces, probabilities)
    plain = functional.kl_div(logits.log_softmax(-1), teacher, reduction="sum")
    divergence = SoftLabels(pieces, probabilities).divergence(logits)
    torch.testing.assert_close(divergence, plain)
    torch.testing.assert_close(*(torch.autograd.grad(2 * each, logits) for each in (divergence, plain)))


@pytest.fixture(scope="module")
def finder():
    return FaultFinder(data(), generated("units", GERMAN, 400) + generated("numbers", GERMAN, 400))


@pytest.mark.parametrize(
    ("source", "target", "fault"),
    [
        ("The fishermen sold the ship.", "Die Fischer verkauften das Schiff.", None),
        ("She is eighty-six years old.", "Sie ist sechsundachtzig Jahre alt.", None),
        ("She is eighty-six years old.", "Sie ist 86 Jahre alt.", None),
        ("The room was cold.", "The room was very clean.", "in the wrong language"),
        ("Open the door slowly.", "Ouvrez la porte lentement.", "in the wrong language"),
        ("It takes approx. ten minutes on foot.", "Es dauert ca.", "cut short"),
        ("It was dark.", "Es war dunkel, und das Personal war sehr freundlich.", "too long"),
        ("She is eighty-six years old.", "Sie ist achtzig Jahre alt.", "changed in a value"),
        ("The wall is 8 feet high.", "Die Mauer ist 8 Meter hoch.", "changed in a value"),
        ("We sold 120 of them.", "Wir haben 12 davon verkauft.", "changed in a value"),
        ("The soldiers marched to the island.", "Das Frühstück schmeckte uns sehr gut.", "unfaithful"),
    ],
)
def test_a_teachers_faults_are_told_apart(finder, source, target, fault):
    assert finder.fault(Pair(source, target)) == fault


@pytest.mark.parametrize(
    ("pair", "address"),
    [
        (Pair("Are you tired?", "Sind Sie müde?"), "formal"),
        (Pair("Are you tired?", "Bist du müde?"), "informal"),
        (Pair("Wait here.", "Warten Sie hier."), "formal"),
        (Pair("Wait here.", "Warte hier."), "informal"),
        (Pair("She is tired.", "Sie ist müde."), "either"),
        (Pair("You never know.", "Man weiß nie."), "either"),
        (Pair("Wait here.", "Attendez ici.", FRENCH), "formal"),
        (Pair("I'm calling you.", "Je t'appelle.", FRENCH), "informal"),
        (Pair("Is he coming?", "Viendra-t-il ?", FRENCH), "either"),
        (Pair("Do you have time?", "Aveți timp?", ROMANIAN), "formal"),
        (Pair("Do you have time?", "Ai timp?", ROMANIAN), "informal"),
    ],
)
def test_one_form_of_address_is_kept(pair, address):
    allowed = [
        each
        for each in ("formal", "informal")
        if AddressFilter(data(address=each), ["Please wait."]).allows(pair)
    ]
    assert allowed == (["formal", "informal"] if address == "either" else [address])


def test_filters_that_leave_too_few_lines_are_named(tmp_path):
    (tmp_path / "en").write_text("Are you tired?\nAre you well?\nIt rains.")
    (tmp_path / "de").write_text("Bist du müde?\nSind Sie gesund?\nEs regnet.", encoding="utf-8")
    part = {"file": tmp_path / "en", "target": tmp_path / "de", "matching": "you"}

    def draw(lines):
        settings = data(mix=[part | {"lines": lines}], address="formal")
        return list(given_pairs(settings, 1, AddressFilter(settings, [])))

    assert draw(1) == [Pair("Are you well?", "Sind Sie gesund?")]
    with pytest.raises(TrainingError, match=r"has 1 distinct lines .* that pass its filters"):
        draw(2)


@pytest.mark.parametrize(("language", "code"), enumerate(["de", "fr", "ro"]))
def test_a_generated_number_keeps_its_value(language, code):
    pairs = [
        each for each in generated("numbers", language, 400) if each.source.startswith("Our team scored")
    ]
    english, theirs = RbnfEngine.for_language("en"), RbnfEngine.for_language(code)
    values = {form: n for n in range(100) for form in (str(n), english.format_number(n).text)}
    assert {each.source.split()[3].isdigit() for each in pairs} == {True, False}
    for pair in pairs:
        value = values[pair.source.split()[3]]
        assert {str(value), theirs.format_number(value).text} & {*pair.target.split()}


def test_a_generated_time_keeps_its_half_of_the_day():
    found = [
        (match, re.search(r"(\d+)(?::(\d+))? Uhr", pair.target))
        for pair in generated("times", GERMAN)
        if pair.target.count("Uhr") == 1
        and (match := re.search(r"(?i)(\d+)(?::(\d+))? ?([ap])\.?m\b", pair.source))
    ]
    assert len(found) > 30
    for source, target in found:
        assert (int(target[1]), target[2]) == (int(source[1]) % 12 + 12 * (source[3] in "pP"), source[2])


@pytest.mark.parametrize("kind", ["numbers", "units", "money", "times", "placeholders", "commands"])
@pytest.mark.parametrize("language", [GERMAN, FRENCH, ROMANIAN])
def test_generated_pairs_are_whole_sentences(kind, language):
    for pair in generated(kind, language):
        assert all(re.fullmatch(r"[^a-z][^{}]*[.?]", text) for text in pair[:2]), pair
        assert re.findall(r"X[A-C]", pair.source) == re.findall(r"X[A-C]", pair.target)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: data(mix=[{"lines": 1}]), "either file or generate"),
        (lambda: data(mix=[{"generate": "money", "lines": 1, "without": "x"}]), "without cannot be set"),
        (lambda: data(mix=[{"generate": "money", "lines": 1, "language": "es"}]), "is in es: list that"),
        (lambda: data(mix=[{"file": "en", "lines": 1}]), "give distill_from"),
        (
            lambda: data(mix=[{"file": "en", "target": "de", "lines": 1, "matching": "("}]),
            "regular expression",
        ),
        (
            lambda: toy.recipe(data=data(drop_unfaithful=True), model={"pretrained": "x"}),
            "needs data.distill",
        ),
    ],
)
def test_a_wrong_part_is_named(make, message):
    with pytest.raises(ValidationError, match=message):
        make()


@pytest.mark.parametrize("kind", get_args(Generated))
@pytest.mark.parametrize("language", range(3))
def test_every_slot_of_a_frame_is_filled(kind, language):
    for pair in generated(kind, language, 300):
        assert not re.search(r"[][{}|]", f"{pair.source} {pair.target}"), pair


def test_a_generated_pronoun_agrees_with_its_noun():
    pronouns = {"die Lampe": "Sie", "den Tisch": "Er", "das Buch": "Es"}
    found = {
        (noun, match[1])
        for pair in generated("pronouns", 0, 600)
        for noun in pronouns
        if (match := re.search(rf"{noun}\b.*[.?] (\w+) (ist|war|gehört) ", pair.target))
    }
    assert found == set(pronouns.items())
