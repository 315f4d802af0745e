"""Doubts in a finished talk, and corrections to it."""

import pytest

from tests.support.talks import Speaker, exported, lines, talks_api

HOUSE, GERMAN = "The house is small.", "Ich habe den Film gestern Abend leider nicht gesehen."


def record(api):
    speaker = Speaker(api).say("The horse is small.", ("too_short",), de="Pferd.", fr="Cheval.")
    speaker.say("Thank you.", de="Danke.", fr="Merci.").end()


def patch(api, place="talk/segments/stream/0", **edit):
    return api.patch(f"/v1/talks/{place}", json=edit)


def test_every_export_marks_a_doubtful_translation(api):
    record(api)
    assert lines(api, language="de") == ["[?] Pferd.", "Danke."]
    assert all("\n[?] Pferd.\n" in exported(api, language="de", format=kind) for kind in ("srt", "vtt"))
    assert [each["warnings"] for each in exported(api, language="de")["segments"]] == [["too_short"], []]
    assert lines(api) == ["The horse is small.", "Thank you."]


def test_what_is_translated_for_an_export_is_checked_too(api):
    Speaker(api).say(GERMAN).say(HOUSE).end()
    doubtful, sure = exported(api, language="fr")["segments"]
    assert ("wrong_source_language" in doubtful["warnings"], sure["warnings"]) == (True, [])


def test_a_segment_that_had_no_model_is_translated_for_the_export(api, translator):
    Speaker(api).say(HOUSE, ("untranslated",), de="").say("Thank you.", de="Danke.").end()
    assert lines(api, language="de") == [translator.translate(HOUSE, "de"), "Danke."]


def test_a_new_source_is_translated_into_every_recorded_language(api, translator):
    record(api)
    before = exported(api)["segments"][0]
    texts = {language: translator.translate(HOUSE, language) for language in ("de", "fr")}
    answer = patch(api, source=" The house\nis small. ").json()
    assert answer == {"source": HOUSE, "texts": texts, "warnings": {"de": [], "fr": []}}
    assert lines(api, language="fr") == [texts["fr"], "Merci."]
    assert exported(api)["segments"][0] == before | {"source": HOUSE, "text": HOUSE, "corrected": True}


def test_one_translation_is_replaced_and_loses_its_doubt(api):
    record(api)
    answer = patch(api, language="DE-at", text="Das Pferd ist klein.").json()
    assert answer["texts"] == {"de": "Das Pferd ist klein.", "fr": "Cheval."}
    assert answer["warnings"] == {"de": [], "fr": ["too_short"]}
    assert lines(api, language="de") == ["Das Pferd ist klein.", "Danke."]


def test_a_withdrawn_segment_can_be_given_a_source_again(api):
    record(api)
    assert patch(api, source="").json() == {"source": "", "texts": {}, "warnings": {}}
    assert (lines(api), lines(api, language="de")) == (["Thank you."], ["Danke."])
    assert "withdrawn" in patch(api, language="de", text="Doch.").text
    patch(api, source=HOUSE)
    assert lines(api) == [HOUSE, "Thank you."]


@pytest.mark.parametrize(
    ("edit", "status", "cause"),
    [
        ({}, 400, "give either"),
        ({"source": "A.", "language": "de", "text": "B."}, 400, "give either"),
        ({"sorce": "A."}, 400, "sorce"),
        ({"source": "word " * 5000}, 400, "at most"),
        ({"source": "A.", "source_language": "xx"}, 400, "xx"),
        ({"language": "en", "text": "A."}, 400, "correct its `source`"),
        ({"language": "ro", "text": "A."}, 400, "not recorded in 'ro'"),
        ({"language": "de", "text": " "}, 400, "is empty"),
        ({"source": "A.", "place": "talk/segments/stream/2"}, 404, "no segment 2"),
        ({"source": "A.", "place": "talk/segments/other%00/0"}, 404, "no segment 0"),
        ({"source": "A.", "place": "other/segments/stream/0"}, 404, "no talk"),
    ],
)
def test_a_bad_correction_is_told_its_fault_and_changes_nothing(translator, sqlite, edit, status, cause):
    with talks_api(translator.engine, sqlite) as api:
        record(api)
        before = exported(api, language="de")
        refused = patch(api, **edit)
        assert (refused.status_code, cause in refused.json()["error"]["message"]) == (status, True)
        assert exported(api, language="de") == before


def test_a_language_that_is_behind_brings_back_no_older_correction(api):
    speaker = Speaker(api).say("One.", de="Eins.", fr="Un.")
    speaker.correct(0, "Two.", de="Zwei.").correct(0, "Three.", de="Drei.").correct(0, "Two.", fr="Deux.")
    assert (lines(api), lines(api, language="de")) == (["Three."], ["Drei."])
    speaker.correct(0, "Three.", fr="Trois.")
    assert lines(api, language="fr") == ["Trois."]
