"""The operator's page, in Chromium."""

import re

from playwright.sync_api import expect

from abreast_client import Client
from tests.support.cable import Cable
from tests.support.pages import MARKUP, download, expect_accessible, expect_state, finished, press
from tests.support.running import serving_here

FRENCH = "Je ne comprends pas du tout ce que vous voulez dire aujourd'hui."


def recording(client):
    return client.stream("de", channel="hall", record=True, segment="manual")


def record(client, *sentences):
    with recording(client) as stream:
        for sentence in sentences:
            stream.send_text(sentence, final=True)
        stream.end()
        list(stream)
    return stream.ready.talk


def mend(page, row, button, text):
    page.locator("#segments li").nth(row).get_by_role("button", name=button).click()
    page.get_by_role("dialog").get_by_role("textbox").fill(text)
    press(page, "Save")


def test_a_dropped_room_is_red_until_its_speaker_is_back_and_one_that_ends_goes(visit, url):
    with Cable(url) as cable, Client(cable.url) as client, client.stream("de", channel="hall") as stream:
        page = visit(f"{url}/rooms")
        room, alarm = page.locator("#channel-rows tr"), page.locator("#dropped")
        expect(room).to_contain_text("Quiet")
        cable.unplug()
        for _ in ("as it happens", "after a reload"):
            expect(alarm).to_have_text("Lost its speaker: hall.")
            expect(room).to_have_class("dropped")
            expect(page).to_have_title(re.compile("1 dropped"))
            page.reload()
        expect(room).to_contain_text("Dropped at")
        expect_accessible(page)
        cable.plug()
        expect(room).to_contain_text("Quiet")
        expect(alarm).to_be_empty()
        stream.end()
        list(stream)
        expect(page.locator("#no-channels")).to_be_visible()


def test_a_room_that_is_lost_in_a_restart_stays_red_until_it_is_dismissed(visit, url, translator):
    with (
        Cable(url) as cable,
        Client(url) as client,
        client.stream("de", channel="hall"),
        serving_here(translator.engine) as restarted,
    ):
        page = visit(f"{cable.url}/rooms")
        room = page.locator("#channel-rows tr")
        expect(room).to_contain_text("Quiet")
        cable.unplug()
        expect_state(page, "Reconnecting")
        expect(room).to_contain_text("Not known")
        cable.upstream = restarted.url
        cable.plug()
        expect(room).to_have_class("dropped")
        press(page, "Dismiss")
        expect(page.locator("#no-channels")).to_be_visible()
        expect(page.locator("#dropped")).to_be_empty()


def test_a_finished_talk_is_proofread(visit, url):
    with Client(url) as client:
        talk = record(client, "The horse is small.", "My password is swordfish.", FRENCH)
        page = visit(f"{url}/rooms")
        press(page, "Proofread")
        summary = page.locator("#proof-summary")
        expect(summary).to_have_text("Segments: 3. Doubtful: 1.")
        expect_accessible(page)
        page.get_by_label("Only doubtful segments").check()
        expect(page.locator("#segments li:visible")).to_have_text([re.compile("May be wrong")])
        page.get_by_label("Only doubtful segments").uncheck()

        mend(page, 0, "Edit original", "The house is small.")
        expect(page.locator("#segments .target").first).to_have_text("Das Haus ist klein.")
        mend(page, 2, "Edit translation", MARKUP)
        expect(summary).to_have_text("Saved. Segments: 3. Doubtful: 0.")
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Edit original").nth(1).click()
        press(page, "Withdraw")
        expect(summary).to_have_text("Saved. Segments: 2. Doubtful: 0.")
        press(page, "Refresh")
        expect(page.locator("#segments .target")).to_have_text(["Das Haus ist klein.", MARKUP])
        assert client.export_talk(talk) == f"The house is small.\n{FRENCH}\n"
        assert client.export_talk(talk, language="de") == f"Das Haus ist klein.\n{MARKUP}\n"


def test_proofreading_reaches_viewers_and_a_failure_does_not_look_saved(visit, url):
    with Cable(url) as cable, Client(url) as client, recording(client) as stream:
        stream.send_text("The horse is small.", final=True)
        viewer = visit(f"{url}/watch/hall?language=de")
        expect(finished(viewer)).to_have_count(1)
        page = visit(f"{cable.url}/rooms")
        press(page, "Proofread")
        expect(page.locator("#segments .source")).to_have_text(["The horse is small."])
        expect(page.locator("#segments .gap")).to_have_count(0)
        cable.unplug()
        mend(page, 0, "Edit original", "The house is small.")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Not known to be saved")
        expect(page.locator("#segments .source")).to_have_text(["The horse is small."])
        cable.plug()
        press(page, "Save")
        expect(finished(viewer)).to_have_text(["Das Haus ist klein."])
        expect(finished(viewer, "source")).to_have_attribute("lang", "en")
        expect(page.get_by_role("dialog")).to_be_hidden()


def test_two_talks_on_one_channel_have_different_file_names(visit, url):
    with Client(url) as client:
        page, names = visit(f"{url}/rooms"), set()
        page.on("dialog", lambda dialog: dialog.accept())
        for sentence in ("The first talk.", "The second talk."):
            record(client, sentence)
            page.reload()
            name, text = download(page, "Download")
            assert text == f"{sentence}\n"
            names.add(name)
            press(page, "Delete")
            expect(page.locator("#no-talks")).to_be_visible()
        assert len(names) == 2
