"""Publishing, the viewer's page and the overlay, in Chromium."""

import re
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from abreast_client import Client
from tests.support.cable import Cable
from tests.support.pages import (
    MARKUP,
    expect_accessible,
    expect_state,
    finished,
    links,
    publish,
    say,
    unfinished,
)
from tests.support.running import serving

KEY = "a-key-for-the-tests"


def link_in_qr_code(page):
    image = page.get_by_role("dialog").get_by_alt_text("QR code")
    image.evaluate("image => image.decode()")
    return parse_qs(urlsplit(image.get_attribute("src")).query)["link"][0]


def test_a_talk_reaches_viewers_in_their_languages(visit, server):
    speaker = visit(server)
    publish(speaker, "keynote", without=["Romanian", "English"])
    watch_link, _ = links(speaker)
    assert link_in_qr_code(speaker) == watch_link == f"{server}/watch/keynote"
    expect_accessible(speaker)
    speaker.keyboard.press("Escape")
    say(speaker, "The house is small.")
    expect(finished(speaker)).to_have_count(1)

    viewer = visit(watch_link)
    expect(finished(viewer)).to_have_text(["Das Haus ist klein."])
    expect(viewer.get_by_role("option")).to_have_text(["Deutsch", "Français"])
    viewer.get_by_label("Language").select_option("fr")
    expect(finished(viewer)).to_have_text(["La maison est petite."])
    viewer.reload()
    viewer.get_by_role("button", name="Show original").click()
    say(speaker, MARKUP)
    expect(finished(viewer, "source").last).to_be_visible()
    expect(finished(viewer, "source")).to_have_text(["The house is small.", MARKUP])
    expect(finished(viewer).last).to_have_attribute("lang", "fr")
    expect(viewer.locator("main :is(b, script, img)")).to_have_count(0)
    expect_accessible(viewer)
    viewer.get_by_role("button", name="QR code").click()
    assert link_in_qr_code(viewer) == watch_link

    speaker.get_by_label("Wait for").press("End")  # A new stream takes the channel over.
    say(speaker, "The house is small.")
    expect(finished(viewer)).to_have_count(3)
    speaker.get_by_role("button", name="Present").click()
    expect(speaker.locator("aside > :visible")).to_have_text(["Read along in your language"])
    speaker.get_by_role("button", name="Audience").click()
    speaker.get_by_role("button", name="Stop publishing").click()
    expect(viewer.locator("#status")).to_have_text("No speaker")


def test_a_channel_that_is_taken_is_refused_in_the_dialog(visit, server):
    with Client(server) as client, client.stream("de", channel="taken"):
        page = visit(server)
        publish(page, "taken")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("taken")
        expect(page.get_by_label("Channel name")).to_be_editable()


def test_a_viewer_joins_early_and_sees_nothing_twice_after_a_drop(visit, server):
    with Cable(server) as cable, Client(server) as client:
        viewer = visit(
            f"{cable.url}/watch/early", "Object.defineProperty(navigator, 'languages', {value: ['fr-CA']})"
        )
        expect_state(viewer, "No speaker")
        with client.stream("de", k=2, idle_flush_ms=0, channel="early", languages=["fr"]) as stream:
            stream.send_words("The house is small. The house is".split())
            expect(unfinished(viewer, "target", "committed")).to_have_text("La maison")
            cable.unplug()
            expect_state(viewer, "Reconnecting")
            stream.send_words(["very"])
            cable.plug()
            expect(unfinished(viewer, "target", "committed")).to_have_text("La maison est")
            expect(finished(viewer)).to_have_text(["La maison est petite."])
            expect_state(viewer, "Live")


def test_the_overlay_is_transparent_rolls_up_and_clears(visit, server):
    overlay = visit(f"{server}/overlay/studio?language=de&lines=1&hold=3000")
    expect(overlay.locator("body")).to_have_attribute("data-caught-up", "")
    overlay.clock.install()
    with Client(server) as client, client.stream("de", channel="studio") as stream:
        stream.send_text("The house is small.", final=True)
        expect(overlay.locator("#lines p")).to_have_text(["Das Haus ist klein."])
        stream.send_text(MARKUP, final=True)
        stream.end()
        expect(overlay.locator("#lines p")).to_have_text([list(stream)[-2].text])
    expect(overlay.locator("#lines")).to_contain_text("<b>")
    for element in ("html", "body", "main", "#lines"):
        expect(overlay.locator(element)).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    overlay.clock.fast_forward("50:01")
    expect(overlay.locator("#lines")).to_be_empty()


def test_a_server_with_a_key(visit, tiny_bundle):
    with serving(tiny_bundle, "--api-key", KEY, "--drain-seconds", 0) as url:
        speaker = visit(url)
        addresses = []
        speaker.on("websocket", lambda socket: addresses.append(socket.url))
        expect_state(speaker, "Key needed")
        expect(speaker.get_by_label("Text to translate")).to_be_hidden()
        speaker.get_by_label("API key").fill("wrong")
        speaker.keyboard.press("Enter")
        expect(speaker.locator("#problem")).to_contain_text("key")
        speaker.get_by_label("API key").fill(KEY)
        speaker.keyboard.press("Enter")
        publish(speaker, "private")
        watch_link, overlay_link = links(speaker)
        assert link_in_qr_code(speaker) == watch_link
        speaker.keyboard.press("Escape")
        say(speaker, "The house is small.")

        expect(finished(visit(watch_link), "source")).to_have_text(["The house is small."])
        expect(visit(overlay_link).locator("body")).to_have_attribute("data-state", "live")
        stranger = visit(f"{url}/watch/private")
        expect_state(stranger, "Key needed")
        expect(stranger.get_by_role("alert")).to_have_text(re.compile("Ask the speaker"))
        stored = speaker.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
        assert addresses
        assert KEY not in "".join([*addresses, watch_link, stored])
