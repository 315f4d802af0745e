"""The speaker's page keeps its sitting, its words and its recording's state, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from abreast_client import Client
from tests.support.cable import Cable
from tests.support.pages import expect_accessible, expect_state, finished, links, press, publish, say
from tests.support.running import serving_here
from tests.support.speaking import box, edit, expect_recorded, record, sources, stop_publishing


@pytest.fixture
def url(translator, tmp_path):
    with serving_here(translator.engine, database=f"sqlite:///{tmp_path}/talks.sqlite") as server:
        yield server.url


def test_reloads_in_mid_sentence_lose_and_double_nothing(visit, url):
    page = visit(url)
    viewer = visit(record(page, "hall")[0])
    say(page, "Good morning.")
    for typed in ("We need clean water, good schools and bet", "ter ro", "ads.", " Thank "):
        box(page).press("End")
        box(page).press_sequentially(typed)
        expect(viewer.locator("#rows")).to_contain_text("Wir")
        page.reload()
        expect(page.locator("#on-air")).to_be_visible()
    say(page, "you.")
    said = ["Good morning.", "We need clean water, good schools and better roads.", "Thank you."]
    for shown in (page, viewer, visit(viewer.url)):
        expect(sources(shown)).to_have_text(said)
    expect_recorded(url, said)


def test_a_reload_keeps_corrections_however_far_they_had_got(visit, url):
    page = visit(url)
    record(page, "hall")
    say(page, "The horse is small. Good mourning. Thank yoi")
    expect(finished(page)).to_have_count(3)
    page.evaluate("WebSocket.prototype.send = () => {}")  # What is sent from now on is lost on its way.
    edit(page, 0, "Save", "The house is small.")
    for key in ("Backspace", "Backspace", "u"):
        box(page).press(key)
    page.locator("#rows li").nth(1).get_by_role("button", name="Edit").click()
    page.get_by_label("The sentence").fill("Good morning.")
    page.reload()
    press(page, "Save")
    box(page).press("Enter")
    said = ["The house is small.", "Good morning.", "Thank you"]
    expect(sources(page)).to_have_text(said)
    expect_recorded(url, said)


def test_a_closed_tabs_last_word_is_recorded(visit, url):
    page = visit(url)
    record(page, "hall")
    box(page).press_sequentially("Thank you all")
    expect(page.locator("#rows .open .target")).not_to_be_empty()
    page.close()
    expect_recorded(url, ["Thank you all"])


def test_a_duplicated_tab_goes_on_air_only_when_told_to(visit, url):
    page = visit(url)
    viewer = visit(record(page, "hall")[0])
    say(page, "Good morning.")
    expect(finished(page)).to_have_count(1)
    page.reload()
    say(page, "The house is small.")
    expect(finished(viewer)).to_have_count(2)
    with page.context.expect_page() as opened:
        page.evaluate("open(location.href)")  # It gets a copy of the tab's storage, as a duplicate does.
    copy = opened.value
    expect(copy.locator("#copied")).to_contain_text("hall")
    expect(copy.locator("#on-air")).to_be_hidden()
    expect_accessible(copy)
    say(copy, "This is private.")
    expect(finished(copy, "source").last).to_have_text("This is private.")
    say(page, "Thank you.")
    expect(finished(viewer)).to_have_count(3)

    press(copy, "Publish from this tab")
    expect(copy.locator("#on-air")).to_be_visible()
    say(copy, "Goodbye.")
    said = ["Good morning.", "The house is small.", "Thank you.", "Goodbye."]
    expect(sources(viewer)).to_have_text(said)
    expect(page.locator("#on-air")).to_be_hidden()
    expect(page.locator("#off-air")).to_contain_text("another tab")
    expect_recorded(url, said)


def test_a_viewer_link_lasts_until_stop_and_a_standing_link_beyond(visit, translator, tmp_path):
    settings = {"database": f"sqlite:///{tmp_path}/talks.sqlite", "api_key": ["secret"]}
    with serving_here(translator.engine, **settings) as server:
        page = visit(server.url)
        page.get_by_label("API key").fill("secret")
        press(page, "Connect")
        viewer = visit(record(page, "Main-Hall")[0])
        expect(page.locator("#standing-link")).to_have_attribute("href", re.compile("token="))
        regular = visit(page.locator("#standing-link").get_attribute("href"))
        say(page, "One.")
        page.get_by_label("Wait for").press("End")
        say(page, "Two.")
        page.reload()
        say(page, "Three.")
        for shown in (viewer, regular):
            expect(sources(shown)).to_have_text(["One.", "Two.", "Three."])

        stop_publishing(page)
        record(page, "Main-Hall")
        say(page, "Four.")
        expect(sources(regular)).to_have_text(["Four."])
        expect_state(viewer, re.compile("^(?!Live)"))
        expect(viewer.locator("#rows")).not_to_contain_text("Four")
        expect_recorded(server.url, ["One.", "Two.", "Three."], ["Four."], api_key="secret")


def test_a_busy_channel_is_explained_and_no_word_is_lost(visit, url):
    page = visit(url)
    with Client(url) as client, client.stream("de", channel="hall"):
        publish(page, "hall")
        press(page, "Close")
        say(page, "The house is small.")
        expect(page.locator("#off-air")).to_contain_text("Someone else is using the channel “hall”")
        expect(finished(page)).to_have_text(["Das Haus ist klein."])
        expect(page.locator("#on-air")).to_be_hidden()


def test_the_recordings_state_is_the_servers(visit, translator, tmp_path):
    (blocked := tmp_path / "blocked").touch()
    with serving_here(translator.engine, database=f"sqlite:///{blocked}/talks.sqlite") as server:
        page = visit(server.url)
        state, problem = page.locator("#on-air-recording"), page.locator("#recording-problem")
        record(page, "hall")
        expect(state).to_have_text(", recording delayed")
        blocked.unlink()
        say(page, "The house is small.")
        expect(state).to_have_text(", recording")
        expect(problem).to_be_empty()
        expect_recorded(server.url, ["The house is small."])

        with Client(server.url) as client:
            client.delete_talk(client.talks()[0]["id"])
        say(page, "Thank you.")
        for _ in ("before a reload", "after it"):
            expect(state).to_have_text(", recording failed")
            expect(problem).to_contain_text("deleted")
            page.reload()
        stop_publishing(page)
        expect(page.locator("#on-air")).to_be_hidden()
        expect(problem).to_contain_text("The last recording")

        record(page, "hall")
        expect(state).to_have_text(", recording")
        expect(problem).to_be_empty()
        stop_publishing(page)
        press(page, "Audience")
        page.get_by_label("Record this talk").uncheck()
        press(page, "Publish")
        links(page)
        expect(state).to_be_empty()


def test_words_of_an_outage_are_recorded_though_publishing_has_stopped(visit, url):
    with Cable(url) as cable:
        page = visit(cable.url)
        record(page, "hall")
        cable.unplug()
        expect_state(page, "Reconnecting")
        expect(page.locator("#on-air")).to_be_hidden()
        say(page, "One.")
        page.get_by_label("Wait for").press("End")
        say(page, "Two.")
        stop_publishing(page)
        say(page, "Three.")
        cable.plug()
        expect(finished(page, "source")).to_have_text(["One.", "Two.", "Three."])
        expect_recorded(url, ["One.", "Two."])
