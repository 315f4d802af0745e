"""Names to keep and terms with a fixed translation, and the files that hold them."""

import re

import pytest

from abreast import InputError
from abreast.options import Options
from abreast.registry.waiting import block_on
from abreast.text.formats.glossary import read_glossary_file
from abreast.text.protecting.glossary import terms_for
from tests.support.running import segments, stream_events


@pytest.mark.parametrize("k", ["full", 5])
def test_a_glossary_keeps_names_and_fixes_terms(stock_translator, k):
    glossary = {"Green Garden": None, "house": "Bude", "small house party": "Minifete"}
    texts = [
        "The House is small.",
        "We met at (Green Garden) after the small house party.",
        "house",
        "The household is green.",
    ]
    found = stock_translator.translate(texts, "de", k=k, glossary=glossary)
    assert re.fullmatch(r"(D\w\w )?Bude ist klein\.", found[0])
    assert re.fullmatch(r"Wir (?=.*\(Green Garden\)).* Minifete\b.*", found[1])
    assert found[2:] == ["Bude", stock_translator.translate(texts[3], "de", k=k)]


@pytest.mark.parametrize("k", ["full", 3])
@pytest.mark.parametrize("lead", ["We saw", "and " * 3 + "then we all went there and after a while we saw"])
def test_a_long_term_matches_and_no_segment_ends_inside_it(tiny_translator, lead, k):
    title = "the man who went up a hill but came down a mountain. Then he went home again and slept all day"
    events = stream_events(tiny_translator, [f"{lead} {title} today."], k=k, glossary={title: "Bergfilm"})
    assert sum("Bergfilm" in segment.text for segment in segments(events)) == 1


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("we met at rose hill", ["Rose Hill"]),
        ("in London we met at rose hill", ["Rose Hill"]),
        ("ANNA: rose hill is near apple", ["Rose Hill", "Apple"]),
        ("I ate an apple at rose hill", ["Rose Hill"]),
        ("The apple fell on the rose hill.", []),
        ("we like it", []),
        ("we like IT", ["IT"]),
    ],
)
def test_a_name_matches_a_recognizers_lower_case(translator, text, names):
    glossary = {name: f"«{name}»" for name in ("Rose Hill", "Apple", "IT")}
    found = re.findall(r"«(Rose Hill|Apple|IT)»", translator.translate(text, "de", glossary=glossary))
    assert sorted(found) == sorted(names)


def test_a_kept_name_gets_its_capitals_back(translator):
    assert "Rose Hill" in translator.translate("we met at rose hill", "fr", glossary={"Rose Hill": None})


def test_each_target_gets_its_own_translation(translator):
    options = Options(target="de", glossary={"house": {"de": "Bude", "fr-CA": "cabane"}, "dog": "Köter"})
    with block_on(translator.engine.route(options, ["fr", "ro"])) as routes:
        found = [[route.hops[0].glossary.match([word]) for word in ("house", "dog")] for route in routes]
    assert [[each and each.translation for each in row] for row in found] == [
        ["Bude", "Köter"],
        ["cabane", None],
        [None, None],
    ]
    assert "cabane" in translator.translate("The house is small.", "fr", glossary=options.glossary)


def test_a_regions_own_translation_comes_first():
    entries = {"bus": {"pt": "autocarro", "PT_br": "ônibus"}}
    assert [terms_for(target, entries)["bus"] for target in ("pt-BR", "pt-PT")] == ["ônibus", "autocarro"]


@pytest.mark.parametrize(
    ("target", "fitting", "others"),
    [
        ("de", "deu", "en"),
        ("ger", "de-AT", "nl"),
        ("zh-TW", "zh-Hant", "zh zh-Hans"),
        ("zh-Hant", "zh_TW", "zh zh-CN"),
        ("zh", "cmn_Hans", "zh-Hant"),
        ("sr-Latn", "srp_Latn", "sr"),
        ("fil", "tl", "fi"),
        ("nb", "no", "nn"),
        ("zh-Hant", "zh", "zh-Hans"),
    ],
)
def test_a_translation_is_found_however_its_language_is_spelled(target, fitting, others):
    entries = {"term": dict.fromkeys(others.split(), "wrong") | {fitting: "right"}}
    assert terms_for(target, entries) == {"term": "right"}


def test_a_translation_in_another_script_is_not_used():
    assert terms_for("zh", {"software": {"zh-Hant": "軟體"}}) == {}


@pytest.mark.parametrize(
    ("header", "source", "target", "languages"),
    [
        ("eng,deu,fil", None, "de", "de fil"),
        ("en,zh-Hans,zh_hant", "en", "zh-TW", "zh zh-Hant"),
        ("English,Chinese (Simplified),Chinese (Traditional)", None, "zh", "zh zh-Hant"),
        ("Term,Portuguese (Brazil),Chinese (zh-TW)", None, "pt", "pt-BR zh-TW"),
        ("zh,zh-Hant,Cantonese", "zh", "zh-Hant", "zh-Hant yue"),
        ("fil,fi,sr-Latn", "fil", "fi", "fi sr-Latn"),
    ],
)
def test_a_header_may_have_scripts_and_three_letters(tmp_path, header, source, target, languages):
    (path := tmp_path / "terms.csv").write_text(f"{header}\nterm,first,second")
    expected = dict(zip(languages.split(), ["first", "second"], strict=True))
    assert read_glossary_file(path, target=target, source=source) == {"term": expected}


@pytest.mark.parametrize(("header", "source"), [("de,fr", "es"), ("de,ro,fr", None), ("de,ro,fr", "auto")])
def test_a_header_without_the_source_language_is_not_guessed_at(tmp_path, header, source):
    (path := tmp_path / "terms.csv").write_text(f"{header}\nHaus,maison")
    with pytest.raises(InputError, match="line 1: no column is in the source language"):
        read_glossary_file(path, target="fr", source=source)


def test_a_language_is_named_by_its_tag():
    with pytest.raises(InputError, match=r"glossary\.house\..*German"):
        Options.parse({"target": "de", "glossary": {"house": {"German": "Bude"}}})


def read(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return read_glossary_file(folder / name, target="de")


@pytest.mark.parametrize("name", ["terms.csv", "terms.txt"])
@pytest.mark.parametrize(
    "text",
    [
        "boat\tKahn\nSmith, Jones\nold mill\talte Mühle\n",
        'boat,Kahn\n"Smith, Jones",\nold mill,alte Mühle\n',
        "boat;Kahn\r\nSmith, Jones;\r\n;\r\nold mill;alte Mühle",
        '"boat";"Kahn"\n"Smith, Jones";""\n"old\nmill";"alte Mühle"\n',
        "\ufeffsep=;\nboat ; Kahn;;\nSmith, Jones\nold mill;alte Mühle\n",
        'Term,Translation,Notes\nboat,Kahn,small\n"Smith, Jones"\nold mill,alte Mühle,\n',
        ";Our terms;\n;;\n;Translation;Source\n;Kahn;boat\n;;Smith, Jones\n;alte Mühle;old mill\n",
    ],
)
def test_a_glossary_as_people_and_spreadsheets_save_it(tmp_path, name, text):
    assert read(tmp_path, name, text) == {"boat": "Kahn", "Smith, Jones": None, "old mill": "alte Mühle"}


@pytest.mark.parametrize(
    "text",
    [
        "en,de,fr\nboat,Kahn,barque\nBonn,,\nmill,,moulin",
        "Deutsch;Englisch;Französisch;Notiz\nKahn;boat;barque;klein\n;Bonn\n;mill;moulin",
        "fr,,de,en\nbarque,,Kahn,boat\n,,,Bonn\nmoulin,,,mill",
        "term\tGerman\tFR\nboat\tKahn\tbarque\nBonn\nmill\t\tmoulin",
    ],
)
def test_a_header_gives_each_column_its_language(tmp_path, text):
    assert read(tmp_path, "terms.csv", text, "utf-16") == {
        "boat": {"de": "Kahn", "fr": "barque"},
        "Bonn": None,
        "mill": {"fr": "moulin"},
    }


@pytest.mark.parametrize(
    ("name", "text", "entries"),
    [
        ("a.txt", "Smith, Jones\n10,000 Maniacs", {"Smith, Jones": None, "10,000 Maniacs": None}),
        ("a.txt", '"Odd Al" Young\nboat\tKahn', {'"Odd Al" Young': None, "boat": "Kahn"}),
        ("a.csv", "boat, Kahn\nmill, Mühle", {"boat": "Kahn", "mill": "Mühle"}),
        ("a.csv", "English;Englisch", {"English": "Englisch"}),
        ("a.csv", "boat;;Kahn\nold\tmill;;Mühle", {"boat": "Kahn", "old mill": "Mühle"}),
        ("a.csv", "it;es", {"it": "es"}),
        ("a.csv", "cat;kab", {"cat": "kab"}),
        ("a.csv", "\n \n", {}),
    ],
)
def test_what_only_looks_like_a_separator_or_a_header(tmp_path, name, text, entries):
    assert read(tmp_path, name, text) == entries


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("boat,Kahn\nmill,Mühle,moulin", "line 2: expected at most 2 columns"),
        ("boat;Kahn\n;Mühle", "line 2: a translation has no term"),
        ('boat,Kahn\n"mill,Mühle', "line 2: check the quotation marks"),
        ("Bonn\nSmith, Jones", "'Smith, Jones' may be one name"),
    ],
)
def test_an_unclear_glossary_is_refused(tmp_path, text, problem):
    with pytest.raises(InputError, match=f"terms.csv.*{problem}"):
        read(tmp_path, "terms.csv", text)
