"""The pages show a second look calmly, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, download, finished, say
from tests.support.remote import Hasty, engine_with, from_english
from tests.support.running import serving_here
from tests.support.speaking import edit, record

LONG = "It is " + "really " * 4 + "soon here, and we all know that very well."
BETTER = "IT IS EARLY HERE, AND WE ALL KNOW THAT VERY WELL."


@pytest.fixture
def model():
    return Hasty(from_english("de"), is_held=True)


@pytest.fixture
def url(tiny_bundle, model, tmp_path, monkeypatch):
    monkeypatch.setitem(Hasty.BETTER, "really", "")
    database = f"sqlite:///{tmp_path}/talks.sqlite"
    with engine_with(tiny_bundle, model) as engine, serving_here(engine, database=database) as server:
        yield server.url


def test_only_the_words_change_and_nothing_is_read_out_again(visit, url, model):
    speaker = visit(url)
    watch_link, overlay_link = record(speaker, "hall")
    viewer, overlay = visit(f"{watch_link}?language=de"), visit(f"{overlay_link}&hold=3600")
    expect(overlay.locator("body")).to_have_attribute("data-caught-up", "")
    for page in (viewer, overlay):
        page.set_viewport_size(PHONE)
    for text in (LONG, "Thank you."):
        say(speaker, text)
    lines = [finished(speaker), finished(viewer), overlay.locator("#lines p")]
    for each in lines:
        expect(each).to_have_text([LONG.upper(), "THANK YOU."])
    for page in (speaker, viewer):
        expect(page.get_by_role("log")).to_contain_text("THANK YOU.")
    places = [each.last.bounding_box()["y"] for each in lines]

    model.verdicts.set_result(None)
    for each in lines:
        expect(each).to_have_text([BETTER, "THANK YOU."])
    assert [each.last.bounding_box()["y"] for each in lines] == pytest.approx(places, abs=0.5)
    for page in (speaker, viewer):
        expect(marked := page.locator(".reworded")).to_have_text(["EARLY"])
        expect(marked).to_have_css("animation-name", "settle")
        page.emulate_media(reduced_motion="reduce")
        expect(marked).to_have_css("animation-name", "none")
        expect(page.get_by_role("log")).not_to_contain_text("EARLY")
    assert download(speaker, "Text")[1] == f"{BETTER}\nTHANK YOU.\n"


def test_an_edit_that_the_stream_never_hears_of_still_wins(visit, url, model):
    page = visit(url)
    say(page, "Why so soon now? It is soon here.")
    expect(finished(page)).to_have_count(2)
    edit(page, 0, "Save", "Why then?")
    expect(finished(page).first).to_have_text("WHY THEN?")
    model.verdicts.set_result(None)
    expect(finished(page)).to_have_text(["WHY THEN?", "IT IS EARLY HERE."])
