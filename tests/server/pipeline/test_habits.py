"""A habit is repaired only for a family that has it, and stock t5-small has all of T5's."""

from dataclasses import replace

import pytest

from abreast.decoding.local.source import Source


@pytest.mark.parametrize(
    ("habit", "text", "is_right"),
    [
        ("obeys_instructions", "translate English to French: The house is small.", lambda out: "Haus" in out),
        ("invents_opening_dash", "Open the door.", lambda out: out[0].isalpha()),
        ("invents_opening_dash", "Raw data.", lambda out: out[0].isalpha()),  # It is attached to the word.
        ("copies_titles", "Sit down.", lambda out: "Sie" in out),
        ("miscounts", "seven eight nine ten", lambda out: out == "sieben acht neun zehn"),
        ("invents_digits", "We met at noon.", lambda out: "Mittag" in out),
    ],
)
def test_a_repair_runs_only_where_its_habit_is_set(stock_translator, monkeypatch, habit, text, is_right):
    model = stock_translator.engine.models[0]
    assert is_right(stock_translator.translate(text, "de"))
    monkeypatch.setattr(model, "habits", replace(model.habits, **{habit: False}))
    assert not is_right(stock_translator.translate(text, "de"))


@pytest.mark.parametrize(("letter", "shown"), [("X", "XA XB QC"), ("Q", "QA XC QB")])
def test_stand_ins_start_with_the_familys_letter(stock_translator, monkeypatch, letter, shown):
    model, words, extend = stock_translator.engine.models[0], [], Source.extend
    monkeypatch.setattr(model, "habits", replace(model.habits, stand_in_letter=letter))
    monkeypatch.setattr(Source, "extend", lambda *given: words.append(given[1]) or extend(*given))
    found = stock_translator.translate("We sell example.org and XC and QC today.", "de")
    assert [word for word in words if word.isupper()] == shown.split()
    assert found == "Wir verkaufen heute example.org und XC und QC."
