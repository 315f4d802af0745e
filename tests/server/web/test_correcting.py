"""The speaker takes words back or mends them, in Chromium."""

import pytest
from playwright.sync_api import expect

from abreast_client import Client
from tests.support.cable import Cable
from tests.support.pages import download, expect_state, finished, links, press, publish, say
from tests.support.running import serving_here
from tests.support.speaking import box, edit, expect_recorded, record, sources, stop_publishing


@pytest.fixture
def cable(translator, tmp_path):
    database = f"sqlite:///{tmp_path}/talks.sqlite"
    with serving_here(translator.engine, database=database) as server, Cable(server.url) as cable:
        yield cable


def test_clear_in_mid_sentence_leaves_the_page_and_its_audience_working(visit, cable):
    page = visit(cable.url)
    page.on("dialog", lambda dialog: dialog.accept())
    viewer = visit(record(page, "hall")[0].replace(cable.url, cable.upstream))
    for is_down in (False, True):
        say(page, "Testing.")
        box(page).fill("We are only testing the sound in this ")
        expect(sources(viewer).first).to_have_text("Testing.")
        expect(viewer.locator("#rows .open")).to_have_count(1)
        if is_down:
            cable.unplug()
        press(page, "Clear")
        expect(sources(page)).to_have_count(0)
        if not is_down:
            expect(sources(viewer)).to_have_count(0)
    say(page, "Good morning.")
    cable.plug()
    for shown in (page, viewer):
        expect(sources(shown)).to_have_text(["Good morning."])
    expect_recorded(cable.upstream, ["Good morning."])
    expect_state(page, "Live")


@pytest.mark.parametrize("is_published", [False, True])
def test_a_row_is_corrected_in_its_own_languages(visit, cable, is_published):
    page = visit(cable.url)
    if is_published:
        record(page, "hall")
    say(page, "The horse is small.")
    expect(finished(page)).to_have_count(1)
    page.get_by_label("To", exact=True).select_option("French")
    say(page, "The house is small.")
    edit(page, 0, "Save", "The house is big.")
    expect(finished(page)).to_have_text(["Das Haus ist groß.", "La maison est petite."])
    expect(finished(page).first).to_have_attribute("lang", "de")
    if is_published:
        expect_recorded(cable.upstream, ["Das Haus ist groß.", "Das Haus ist klein."], language="de")


def test_a_correction_after_stop_is_recorded_and_looks_saved_only_then(visit, cable):
    page = visit(cable.url)
    record(page, "hall")
    say(page, "The horse is small. My password is swordfish. Thank you.")
    expect(finished(page)).to_have_count(3)
    stop_publishing(page)
    edit(page, 1, "Withdraw")
    expect(finished(page)).to_have_count(2)
    cable.unplug()
    edit(page, 0, "Save", "The house is small.")
    expect(page.locator("#unsaved")).to_contain_text("not saved yet")
    expect(sources(page).first).to_have_text("The horse is small.")
    cable.plug()
    expect(sources(page).first).to_have_text("The house is small.")
    expect(page.locator("#unsaved")).to_be_hidden()
    expect_recorded(cable.upstream, ["The house is small.", "Thank you."])

    with Client(cable.upstream) as client:
        (talk,) = client.talks()
        assert "La maison est petite." in client.export_talk(talk["id"], language="fr")
        assert not talk["unfinished"]
        client.delete_talk(talk["id"])
        edit(page, 0, "Save", "The house is big.")
        expect(page.locator("#problem")).to_contain_text("only on this page")
        expect(finished(page).first).to_have_text("Das Haus ist groß.")
        assert client.talks() == []


def test_a_correction_that_cannot_reach_its_viewers_says_so(visit, cable, translator):
    page = visit(cable.url)
    say(page, "Good mourning.")
    publish(page, "hall")
    links(page)
    press(page, "Close")
    say(page, "The horse is small.")
    expect(finished(page)).to_have_count(2)
    stop_publishing(page)
    edit(page, 0, "Save", "Good morning.")
    expect(finished(page).first).to_have_text(translator.translate("Good morning.", "de"))
    expect(page.locator("#problem")).to_be_empty()  # Nobody else ever had it.
    edit(page, 1, "Withdraw")
    expect(finished(page)).to_have_count(1)
    expect(page.locator("#problem")).to_contain_text("only on this page")


def test_a_refused_correction_is_reported_and_cuts_no_sentence(visit, cable):
    page = visit(cable.url)
    record(page, "hall")
    say(page, "Thank you.")
    box(page).fill("The house ")
    edit(page, 0, "Save", "x" * 2000)
    expect(page.locator("#problem")).to_contain_text("The correction was not saved")
    say(page, "is small.")
    expect(finished(page, "source")).to_have_text(["Thank you.", "The house is small."])


def test_backspace_in_an_outage_doubles_nothing(visit, cable):
    page = visit(cable.url)
    record(page, "hall")
    say(page, "Thank yoi")
    expect(finished(page)).to_have_count(1)
    cable.unplug()
    expect_state(page, "Reconnecting")
    back = "Backspace"
    for key in [back, back, *"u", "Enter", *"The hoise ", *[back] * 4, *"use iz ", back, back, *"s "]:
        box(page).press(key)
    expect(page.locator("#rows .open .source")).to_have_text("Thank you The house is")
    say(page, "small.")
    cable.plug()
    expect(sources(page)).to_have_text(["Thank you", "The house is small."])
    expect_recorded(cable.upstream, ["Thank you", "The house is small."])


def test_a_paused_replay_is_mended_and_goes_on(visit, cable):
    page = visit(cable.url)
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.get_by_label("Replay", exact=True).check()
    script = page.get_by_label("Text to replay")
    script.fill("The house is smell.")
    press(page, "Play")
    page.clock.run_for(500)
    press(page, "Pause")
    for text in ("The house is small.", "Look: The house is small."):  # After the place, and before it.
        script.fill(text)
    press(page, "Continue")
    page.clock.run_for(500)
    expect(sources(page)).to_have_text(["The house is small."])
    press(page, "Play")
    press(page, "Pause")
    script.fill("Another text altogether")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_a_download_marks_what_is_doubtful_or_not_translated_yet(visit, cable):
    page = visit(cable.url)
    say(page, "The house is small.")
    say(page, "Ich bin fast fertig und gehe jetzt nach Hause.")
    expect(page.locator("#rows .doubtful .source")).to_contain_text(["Ich bin"])
    cable.unplug()
    expect_state(page, "Reconnecting")
    box(page).fill("Thank you all")
    for kind in ("Text", "SRT", "WebVTT"):
        text = " ".join(download(page, kind)[1].split())
        assert (text.count("[?] "), "[not translated] Thank you all" in text) == (1, True), text
        expect(page.locator("#problem")).to_contain_text("not translated yet")
    cable.plug()
    edit(page, 1, "Save", "The house is big.")
    expect(finished(page).last).to_have_text("Das Haus ist groß.")
    expect(page.locator("#rows .doubtful")).to_have_count(0)


def test_backspace_corrects_in_place_what_cannot_be_said_again(visit, cable):
    """Said again, it would be in other languages, or leave its talk and go to another audience."""

    def mend(text):
        box(page).press("Backspace")
        page.get_by_label("The sentence").fill(text)
        press(page, "Save")

    page = visit(cable.url)
    record(page, "hall")
    say(page, "The horse is small.")
    expect(finished(page)).to_have_count(1)
    page.get_by_label("To", exact=True).select_option("French")
    mend("The house is small.")
    expect(finished(page)).to_have_text(["Das Haus ist klein."])

    say(page, "Thank yoi.")
    expect(finished(page)).to_have_count(2)
    stop_publishing(page)
    mend("Thank you.")
    expect_recorded(cable.upstream, ["The house is small.", "Thank you."])
    viewer = visit(record(page, "hall")[0].replace(cable.url, cable.upstream))
    mend("Thank you all.")
    say(page, "Welcome.")
    expect_recorded(cable.upstream, ["The house is small.", "Thank you all."], ["Welcome."])
    expect(sources(viewer)).to_have_text(["Welcome."])
