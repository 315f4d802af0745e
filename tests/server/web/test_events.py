"""Corrections, recording, meetings and the operator's page, in Chromium."""

import re

import httpx
from playwright.sync_api import expect

from abreast_client import Client, Segment
from tests.support.cable import Cable
from tests.support.pages import (
    MARKUP,
    download,
    expect_accessible,
    expect_state,
    finished,
    press,
    say,
    unfinished,
)
from tests.support.running import eventually, serving_here
from tests.support.speaking import record


def expect_kept(url, text):
    with Client(url) as client:
        eventually(lambda: [client.export_talk(talk["id"]) for talk in client.talks()] == [text])


def edit(page, row, button, text=None):
    page.locator("#rows li").nth(row).get_by_role("button", name="Edit").click()
    if text:
        page.get_by_label("The sentence").fill(text)
    press(page, button)


def test_rows_are_edited_and_withdrawn_for_all_also_after_a_reload(visit, url):
    page = visit(url)
    say(page, "Before the talk.")
    expect(finished(page)).to_have_count(1)
    viewer, overlay = (
        visit(f"{link}{'&' if '?' in link else '?language=de&'}hold=600") for link in record(page, "hall")
    )
    expect(overlay.locator("body")).to_have_attribute("data-caught-up", "")
    say(page, "The horse is small. My password is swordfish.")
    expect(finished(viewer)).to_have_count(2)
    page.reload()
    expect(page.locator("#on-air")).to_be_visible()
    edit(page, 1, "Save", "The house is small.")
    edit(page, 2, "Withdraw")
    edit(page, 0, "Save", "The house is big.")
    expect(finished(page)).to_have_text(["Das Haus ist groß.", "Das Haus ist klein."])
    for shown in (finished(viewer), overlay.locator("#lines p")):
        expect(shown).to_have_text(["Das Haus ist klein."])
    say(page, "Thank you.")
    expect_kept(url, "The house is small.\nThank you.\n")
    assert download(page, "Text")[1].startswith("Das Haus ist groß.\nDas Haus ist klein.\n")
    expect_accessible(page)


def test_backspace_reaches_back_past_a_space_and_a_full_stop(visit, url):
    page = visit(url)
    viewer = visit(record(page, "hall")[0])
    page.bring_to_front()
    box = page.get_by_label("Text to translate")
    box.press_sequentially("The hoise ")
    box.press("Backspace")
    expect(box).to_have_value("The hoise")
    for key in ["Backspace"] * 3 + list("use is") + [" ", "Backspace", " "] + list("smell. "):
        box.press(key)
    expect(finished(page, "source")).to_have_text(["The house is smell."])
    for key in ["Backspace"] * 5 + list("all. Good "):
        box.press(key)
    box.press("Backspace")
    box.press("Escape")
    expect(unfinished(page, "source", "committed")).to_have_text("Good")
    for shown in (page, viewer):
        expect(finished(shown, "source")).to_have_text(["The house is small."])
    expect_kept(url, "The house is small.\n")


def test_a_sound_check_is_cleared_everywhere(visit, url):
    page = visit(url)
    viewer = visit(record(page, "hall")[0])
    say(page, "Testing, testing.")
    page.get_by_label("Text to translate").press_sequentially("One two three ")
    expect(finished(viewer)).to_have_count(1)
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Clear")
    say(page, "Good morning.")
    for shown in (page, viewer, visit(viewer.url)):
        expect(shown.locator("#rows li .source")).to_have_text(["Good morning."])
        expect(shown.locator(".gap")).to_have_count(0)
    expect_kept(url, "Good morning.\n")


def test_words_typed_in_an_outage_keep_their_times(visit, url):
    with Cable(url) as cable, Client(url) as client:
        page = visit(
            cable.url, "const now = Date.now; window.later = 0; Date.now = () => now() + window.later"
        )
        record(page, "hall")
        cable.unplug()
        expect_state(page, "Reconnecting")
        say(page, "The house is small.")
        page.evaluate("window.later = 5e6")
        say(page, "Thank you.")
        page.evaluate("window.later = 9e6")
        cable.plug()
        expect(finished(page)).to_have_count(2)
        expect_kept(url, "The house is small.\nThank you.\n")
        for text in (client.export_talk(client.talks()[0]["id"], "srt"), download(page, "SRT")[1]):
            assert re.findall(r"(\d\d):\S+ --> (\d\d)", text) == [("00", "00"), ("01", "01")]


def test_a_recording_that_fails_says_so(visit, translator, tmp_path):
    (tmp_path / "blocked").touch()
    with serving_here(translator.engine, database=f"sqlite:///{tmp_path}/blocked/talks.sqlite") as server:
        page = visit(server.url)
        record(page, "hall")
        say(page, "The house is small.")
        expect(finished(page)).to_have_text(["Das Haus ist klein."])
        expect(page.locator("#recording-problem")).to_contain_text("held in memory")
        (tmp_path / "blocked").unlink()
        expect(page.locator("#recording-problem")).to_be_empty()
        expect_kept(server.url, "The house is small.\n")


def test_a_meetings_open_sentences_stand_side_by_side(visit, url):
    viewer = visit(f"{url}/watch/hall?language=en")
    meeting = {"source": "en", "channel": "hall", "shared": True, "idle_flush_ms": 0}
    with (
        Client(url) as client,
        client.stream("en", speaker="Host", **meeting) as host,
        client.stream("en", speaker=MARKUP, **meeting) as guest,
    ):
        for stream, text in [(host, "Shall we "), (guest, "I think "), (host, "begin ")]:
            stream.send_text(text)
            expect(viewer.locator("#rows")).to_contain_text(text.strip())
        expect(unfinished(viewer, "target", "committed")).to_have_text(["Shall we begin", "I think"])
        guest.send_text("so.", final=True)
        expect(finished(viewer)).to_have_text(["I think so."])
        expect(finished(viewer)).to_have_attribute("data-speaker", MARKUP)
        expect(viewer.locator(".open .target")).to_have_attribute("data-speaker", "Host")
        expect_accessible(viewer)


def test_a_late_viewer_scrolls_back_through_a_recorded_talk(visit, url):
    lines = [f"This is line {number}." for number in range(130)]
    with Client(url) as client, client.stream("en", source="en", channel="hall", record=True) as stream:
        stream.send_text(" ".join(lines), final=True)
        next(each for each in stream if isinstance(each, Segment) and each.segment == 129)
        viewer = visit(f"{url}/watch/hall")
        expect(finished(viewer)).to_have_text(lines[80:])
        for first in (30, 0):
            viewer.locator(".gap").scroll_into_view_if_needed()
            expect(finished(viewer)).to_have_text(lines[first:])
        expect(finished(viewer).nth(30)).to_be_in_viewport()
        expect(viewer.locator(".gap")).to_have_count(0)


def test_a_mangled_link_leads_on(visit, url):
    for path in ("watch/keynote.", "watch/keynote/", "watch/(keynote)"):
        assert visit(f"{url}/{path}?language=fr").url == f"{url}/watch/keynote?language=fr"
    for path in ("watch", "overlay", "watch/a/b", "watch/key note", "watch/<b>x"):
        page = visit(f"{url}/{path}?token=t")
        page.get_by_label("type the channel's name").fill("keynote")
        press(page, "Go")
        page.wait_for_url(f"{url}/watch/keynote?token=t")
    page = visit(f"{url}/watch/key note")
    expect(page.locator("#channel")).to_have_value("key-note")
    expect_accessible(page)
    assert httpx.get(page.url).status_code == 404


def test_the_operator_sees_rooms_and_downloads_and_deletes_talks(visit, translator, tmp_path):
    settings = {"database": f"sqlite:///{tmp_path}/talks.sqlite", "api_key": ["secret"]}
    with (
        serving_here(translator.engine, **settings) as server,
        Client(server.url, api_key="secret") as client,
    ):
        page = visit(f"{server.url}/rooms")
        for key in ("wrong", "secret"):
            expect_state(page, "Key needed")
            page.get_by_label("API key").fill(key)
            press(page, "Connect")
            expect(page.locator("#problem")).to_have_text(
                re.compile("does not accept" if key == "wrong" else "^$")
            )
        with client.stream("de", channel="hall", record=True, speaker=MARKUP) as stream:
            stream.send_text("The house is small.", final=True)
            viewer = visit(page.get_by_role("link", name="Viewers").get_attribute("href") + ".")
            expect(finished(viewer)).to_have_text(["Das Haus ist klein."])
            expect(page.locator("#channel-rows td")).to_have_text(
                [
                    re.compile("recorded"),
                    MARKUP,
                    "English → German",
                    "1",
                    re.compile(r"\d ms"),
                    re.compile("Overlay"),
                ]
            )
            page.get_by_label("Download in").select_option("French")
            name, text = download(page, "Download")
            assert (name[:5], name[-7:], text) == ("hall-", ".fr.txt", f"{MARKUP}: La maison est petite.\n")
            expect_accessible(page)
        expect(page.locator("#no-channels")).to_be_visible()
        page.on("dialog", lambda dialog: dialog.accept())
        press(page, "Delete")
        expect(page.locator("#no-talks")).to_be_visible()
        assert client.talks() == []
