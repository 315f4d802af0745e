"""Language tags, however they are spelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from abreast_models import tags


@pytest.mark.parametrize(
    "spellings",
    [
        "en EN en-US en_gb eng en-Latn-US en-US-u-ca-gregory en-x-custom",
        "zh zh-Hans zh-CN ZH-HANS cmn_Hans zho zh-SG",
        "zh-Hant zh-TW zh_hk cmn_Hant",
        "nb no nob nb-NO",
        "he iw heb",
        "es es-419 spa",
    ],
)
def test_spellings_of_one_language_match(spellings):
    assert {tags.standard(each) for each in spellings.split()} == {spellings.split()[0]}


@pytest.mark.parametrize(
    "tag", ["", "qq", "de-", "de de", "und", "en-Qqqq", "d" * 1000, "de\n", "\ud800", "ſv"]
)
def test_what_is_no_language_has_no_standard_tag(tag):
    assert tags.standard(tag) is None


def test_names_show_a_script_or_a_region_that_is_not_the_usual_one():
    assert [tags.name_of(each) for each in ("de", "zh-Hant", "pt_BR", "toy-language")] == [
        "German",
        "Chinese (Traditional)",
        "Portuguese (Brazil)",
        "toy-language",
    ]


@pytest.mark.parametrize(
    ("code", "tag"),
    [
        ("deu", "de"),
        ("cmn_Hans", "zh"),
        ("zh_hant", "zh-Hant"),
        ("pt_br", "pt-BR"),
        ("zh-Hans-TW", "zh-Hans-TW"),
        ("sh", "sr-Latn"),
        ("ca_valencia", "ca-valencia"),
    ],
)
def test_a_makers_code_becomes_a_tag(code, tag):
    assert tags.normalized(code) == tag


@given(st.text() | st.lists(st.from_regex("[a-zA-Z0-9]{0,5}", fullmatch=True), max_size=6).map("-".join))
def test_any_text_can_be_read_as_a_tag(text):
    assert tags.is_same_language(text, text)
    assert tags.name_of(text) or not text
    assert tags.standard(text) == tags.standard(tags.normalized(text))
