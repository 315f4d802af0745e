"""The speaker's page keeps its sitting, its words and its recording's state, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from abreast_client import Client
from tests.support.cable import Cable
from tests.support.pages import (
    download,
    expect_accessible,
    expect_state,
    finished,
    links,
    press,
    publish,
    say,
)
from tests.support.running import eventually, metric, serving_here
from tests.support.speaking import box, edit, expect_recorded, record, sources, stop_publishing, type_in


def test_reloads_in_mid_sentence_lose_and_double_nothing(visit, url):
    page = visit(url)
    viewer = visit(record(page, "hall")[0] + "?language=de")
    say(page, "Good morning.")
    for typed in ("We need clean water, good schools and bet", "ter ro", "ads.", " Thank "):
        box(page).press("End")
        type_in(page, typed)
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
    type_in(page, "Thank you all")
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
    expect(sources(copy)).to_have_text(["Good morning.", "This is private.", "Goodbye."])
    expect(copy.locator("#missed")).to_contain_text("2 sentences that another tab published")
    download(copy, "Text")
    expect(copy.locator("#problem")).to_contain_text("another tab")

    edit(page, 0, "Save", "Good evening.")
    expect(sources(page).first).to_have_text("Good evening.")
    say(copy, "Good night.")
    expect_recorded(url, ["Good evening.", *said[1:], "Good night."])
    expect(copy.locator("#on-air-recording")).to_have_text(", recording")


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


@pytest.mark.parametrize("is_down", [False, True])
def test_stop_ends_the_sitting_with_its_last_word_and_publish_begins_another(visit, url, is_down):
    with Cable(url) as cable:
        page = visit(cable.url)
        type_in(page, "Sound check")
        link = record(page, "hall")[0].replace(cable.url, url)
        say(page, "This is secret.")
        page.get_by_label("Wait for").press("End")
        page.reload()
        type_in(page, "Tell nobody")
        expect(finished(visit(link), "source")).to_have_text(["This is secret."])
        if is_down:
            cable.unplug()
        stop_publishing(page)
        publish(page, "hall")
        press(page, "Close")
        say(page, "Welcome.")
        cable.plug()
        expect_recorded(url, ["This is secret.", "Tell nobody"], ["Welcome."])
        expect(sources(newcomer := visit(link))).to_have_text(["Welcome."])
        expect(newcomer.locator("#rows li")).to_have_count(1)


def test_a_long_silence_ends_neither_the_sitting_nor_a_sentence(visit, translator, tmp_path):
    settings = {"database": f"sqlite:///{tmp_path}/talks.sqlite", "idle_seconds": 2}
    with serving_here(translator.engine, **settings) as server:

        def outwait_the_server():
            before = metric(server.url, "abreast_errors_total", code="idle_timeout")
            eventually(lambda: metric(server.url, "abreast_errors_total", code="idle_timeout") > before)

        page = visit(server.url)
        box(page).fill("The house is small ")
        expect(finished(page)).to_have_text([re.compile("^Das Haus ist klein")])
        expect_state(page, "Ready")  # With no audience, it lets go of the stream.

        link = record(page, "hall")[0]
        say(page, "Good morning.")
        box(page).fill("We need ")
        outwait_the_server()
        say(page, "clean water.")
        outwait_the_server()
        said = ["Good morning.", "We need clean water."]
        expect(sources(visit(link))).to_have_text(said)
        expect_recorded(server.url, said)
        expect(page.locator("#problem")).to_be_empty()


def test_a_server_without_keys_says_why_another_machine_may_not_publish(visit, url):
    page = visit("about:blank")
    page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.7"})  # As a proxy on the server's machine does.
    page.goto(url)
    for _ in range(2):
        publish(page, "hall")
        expect(page.locator("#publish-problem")).to_contain_text("only to its own machine: start it with")
        expect(page.locator("#links")).to_be_hidden()
        press(page, "Close")
    expect(page.locator("#off-air")).to_contain_text("--api-key-file")
    say(page, "The house is small.")
    expect(finished(page)).to_have_text(["Das Haus ist klein."])
    expect(page.locator("#on-air")).to_be_hidden()
