"""What goes wrong at real events, for speakers, viewers and the overlay, in Chromium."""

import pytest
from playwright.sync_api import expect

from abreast_client import Client
from tests.support.cable import Cable
from tests.support.pages import download, expect_state, finished, links, press, publish, say, unfinished
from tests.support.running import eventually, serving_here
from tests.support.speaking import box

# Chrome on Android: in a continuous session, each growing guess is a final result of its own.
ANDROID = """
Object.defineProperty(navigator, "userAgent", { value: "Mozilla/5.0 (Linux; Android 14) Chrome/140.0" });
window.SpeechRecognition = class {
  start() { window.recognizer = this; this.results = []; }
  hear(transcript, isLast) {
    if (!this.continuous) this.results = [];
    const result = Object.assign([{ transcript }], { isFinal: isLast || this.continuous });
    this.onresult({ results: this.results, resultIndex: this.results.push(result) - 1 });
    if (isLast) this.onend();
  }
};
"""
WAKE_LOCK = """
window.locks = 0;
navigator.wakeLock.request = async () => (locks++, { release: () => locks-- });
"""
LABEL = """cell => getComputedStyle(cell, "::before").content
  .replace("attr(data-label)", `"${cell.dataset.label}"`) // Firefox leaves it unresolved.
"""


@pytest.fixture
def page(visit, server):
    page = visit(server)
    expect_state(page, "Ready")
    return page


def captioning(client, channel, **options):
    """Captions need no model, so they are quick, and their words are known."""
    return client.stream("en", source="en", channel=channel, idle_flush_ms=0, **options)


def test_a_reload_keeps_the_talk_its_settings_and_its_audience(visit, page):
    page.get_by_label("To", exact=True).select_option("French")
    page.get_by_label("Wait for").press("End")
    page.get_by_text("Glossary").click()
    page.get_by_label("Terms").fill("house = Zorglub")
    publish(page, "reloaded", without=["German", "Romanian"])
    viewer = visit(links(page)[0])
    page.keyboard.press("Escape")
    say(page, "Good morning.")
    box(page).fill("The house is sma")
    expect(viewer.get_by_role("option")).to_have_text(["Français", "English (original)"])
    expect(unfinished(viewer, "target", "committed")).to_have_text("The house is")

    page.reload()
    expect(page.locator("#on-air")).to_contain_text("reloaded")
    expect(page.get_by_label("Wait for")).to_have_attribute("aria-valuetext", "whole sentence")
    box(page).press("End")
    page.keyboard.type("ll.\n")
    expect(finished(page, "source")).to_have_text(["Good morning.", "The house is small."])
    expect(finished(page).last).to_contain_text("Zorglub")
    expect(finished(viewer).last).to_have_text("The house is small.")
    lines = "".join(f"{line}\n" for line in finished(page).all_text_contents())
    name, text = download(page, "Text")
    assert (name.startswith("reloaded-"), name.endswith(".fr.txt"), text) == (True, True, lines)

    page.on("dialog", lambda question: question.accept())
    press(page, "Clear")
    page.goto(viewer.url)
    page.go_back()
    expect(page.locator("#on-air")).to_be_visible()
    expect(page.locator("#rows li")).to_have_count(0)


def test_words_outlast_an_outage_new_settings_and_a_new_key(visit, tiny_translator):
    engine = tiny_translator.engine
    with (
        serving_here(engine, api_key=["old"]) as before,
        serving_here(engine, api_key=["new"]) as after,
        Cable(before.url) as cable,
    ):
        page = visit(cable.url)
        page.get_by_label("API key").fill("old")
        press(page, "Connect")
        expect_state(page, "Ready")
        page.reload()
        expect_state(page, "Ready")

        cable.unplug()
        expect_state(page, "Reconnecting")  # Though nothing has been said.
        say(page, "One")
        page.get_by_label("Wait for").press("End")
        say(page, "Two")
        expect(page.locator("#rows .open .source")).to_have_text(["One", "Two"])
        cable.upstream = after.url
        cable.plug()
        expect_state(page, "Key needed")
        for key in ("old", "new"):
            expect(page.locator("main")).not_to_contain_text("Bearer")
            page.get_by_label("API key").fill(key)
            press(page, "Connect")
            expect(page.locator("#problem")).to_have_text(
                "The server does not accept this API key." if key == "old" else ""
            )
        expect(finished(page, "source")).to_have_text(["One", "Two"])


def test_a_replay_goes_on_where_it_paused_also_while_presenting(page):
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.get_by_label("Replay", exact=True).check()
    page.get_by_label("Text to replay").fill("The house is small.")
    press(page, "Present")
    page.get_by_role("button", name="Play").dblclick()
    page.clock.run_for(500)
    page.keyboard.press("Space")
    expect(unfinished(page, "source", "committed")).to_have_text("The house")
    press(page, "Continue")
    page.clock.run_for(500)
    expect(finished(page, "source")).to_have_text(["The house is small."])
    for button in ("Play", "Pause", "Rewind", "Play"):
        press(page, button)
    expect(page.locator("#rows .source")).to_have_text(["The house is small.", "The", "The"])


def test_typing_goes_on_after_a_click_and_no_last_word_is_lost(page):
    press(page, "Present")
    page.keyboard.type("Good day")
    press(page, "End sentence")
    page.keyboard.type("Thank you.")
    expect(page.locator("#rows .source")).to_have_text(["Good day", "Thank you."])
    press(page, "Present")
    expect(unfinished(page, "target", "draft")).to_contain_text(".")
    assert download(page, "Text")[1].splitlines() == page.locator("#rows .target").all_text_contents()

    box(page).press("Control+a")
    page.keyboard.press("Control+x")
    page.keyboard.press("Control+v")
    expect(finished(page, "source")).to_have_text(["Good day", "Thank you."])


def test_a_new_language_waits_for_the_servers_sentence_end_and_relabels_nothing(page):
    box(page).fill("I met Dr. ")
    page.get_by_label("To", exact=True).select_option("French")
    box(page).fill("Smith today. ")
    expect(finished(page, "source")).to_have_text(["I met Dr. Smith today."])
    assert download(page, "Text")[0].endswith(".de.txt")
    say(page, "Thank you.")
    expect(finished(page).nth(1)).to_have_attribute("lang", "fr")
    assert [cell.evaluate(LABEL) for cell in finished(page).all()] == ['"Deutsch"', "none"]
    assert download(page, "SRT")[0].endswith(".de+fr.srt")


def test_a_glossary_may_be_as_long_as_the_server_takes(page):
    page.get_by_text("Glossary").click()
    terms = "".join(f"Term{number} = Wort{number}\n" for number in range(4999)) + "house\tBude"
    page.get_by_label("Terms").evaluate("(box, terms) => (box.value = terms)", terms)
    page.get_by_label("Terms").dispatch_event("change")
    page.get_by_label("Terms").fill("term = " + "語" * 700)
    say(page, "The house is small.")
    expect(page.locator("#glossary-problem")).to_contain_text("200 characters")
    expect(finished(page)).to_contain_text("Bude")


def test_publishing_waits_for_room_survives_a_double_click_and_gives_links_to_copy(visit, tiny_translator):
    with serving_here(tiny_translator.engine, max_streams=1) as server, Client(server.url) as client:
        page = visit(server.url)
        with client.stream("de"):
            press(page, "Audience")
            page.get_by_label("Channel name").fill("full")
            page.get_by_role("button", name="Publish").dblclick()
            expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Not published yet")
            expect(page.get_by_role("button", name="Cancel")).to_be_visible()
            expect(page.locator("#on-air")).to_be_hidden()
        assert links(page)[1] == f"{server.url}/overlay/full?language=de"
        page.get_by_title("Copy the overlay").click()
        page.keyboard.press("Escape")
        box(page).press("Control+v")
        expect(box(page)).to_have_value(f"{server.url}/overlay/full?language=de")


def test_dictation_on_android_repeats_no_word(visit, server):
    page = visit(server, ANDROID)
    page.get_by_label("Dictate").check()
    press(page, "Start listening")
    for text, is_last in [("thank", False), ("thank you", False), ("thank you all", True), ("goodbye", True)]:
        page.evaluate("result => recognizer.hear(...result)", [text, is_last])
    expect(finished(page, "source")).to_have_text(["thank you all", "goodbye"])


def test_a_reload_cuts_no_replayed_sentence_and_drops_no_dictated_word(visit, server):
    page = visit(server, ANDROID)
    page.get_by_label("Dictate").check()
    press(page, "Start listening")
    page.evaluate("recognizer.hear('thank you', false)")
    page.reload()
    expect(finished(page, "source")).to_have_text(["thank you"])

    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.get_by_label("Replay", exact=True).check()
    page.get_by_label("Text to replay").fill("The house is small.")
    press(page, "Play")
    page.clock.run_for(500)
    page.reload()
    press(page, "Continue")
    page.clock.run_for(500)
    expect(finished(page, "source")).to_have_text(["thank you", "The house is small."])


def test_every_input_fits_small_screens_beside_the_captions(page):
    publish(page, "a-channel-with-a-rather-long-name", without=["French", "Romanian"])
    links(page)
    page.keyboard.press("Escape")
    measure = """() => ({
      outside: [...document.querySelectorAll(":is(header, #composer) :is(button, select, textarea, input)")]
        .filter((each) => {
          const { left, right, bottom, width } = each.getBoundingClientRect();
          const isCramped = each.matches("select, textarea, [type=text]") && width < 100;
          return width && (left < 0 || right > innerWidth || bottom > innerHeight || isCramped);
        })
        .map((each) => each.outerHTML),
      scrollsSideways: document.documentElement.scrollWidth > innerWidth,
      hasRoomForCaptions: document.getElementById("captions").clientHeight >= 100,
    })"""
    for width, height in [(320, 568), (740, 340), (1024, 768)]:
        page.set_viewport_size({"width": width, "height": height})
        for mode in ("type", "microphone", "replay", "dictate"):
            page.locator(f"#{mode}-mode").evaluate("radio => radio.click()")
            fit = page.evaluate(measure)
            assert fit == {"outside": [], "scrollsSideways": False, "hasRoomForCaptions": True}, (width, mode)


def test_a_viewers_language_is_found_by_any_tag_and_missed_aloud(visit, server):
    with Client(server) as client:
        with captioning(client, "tags", languages=["fr"]) as stream:
            for tag in ("FR", "fr_FR"):
                viewer = visit(f"{server}/watch/tags?language={tag}")
                expect(viewer.get_by_label("Language")).to_have_value("fr")
            expect(viewer.locator("#notice")).to_be_empty()
            expect(visit(f"{server}/watch/tags?language=es").locator("#notice")).to_contain_text("Spanish")
            stream.end()
            list(stream)
        with captioning(client, "tags"):
            expect(viewer.locator("#notice")).to_contain_text("not offering French (France) now")
            expect(viewer.get_by_label("Language")).to_have_value("en")


def test_a_viewer_mends_a_name_and_keeps_choices_and_the_screen_on(visit, server):
    viewer = visit(f"{server}/watch/choises", WAKE_LOCK)
    with Client(server) as client, captioning(client, "choices", languages=["fr"]):
        viewer.get_by_label("check its name").fill("choices")
        press(viewer, "Go")
        viewer.get_by_label("Language").select_option("fr")
        press(viewer, "Show original")
        size = viewer.locator("#rows").evaluate("rows => parseFloat(getComputedStyle(rows).fontSize)")
        press(viewer, "A+ Larger text")

        viewer.goto(f"{server}/watch/choices")
        expect(viewer.get_by_label("Language")).to_have_value("fr")
        expect(viewer.get_by_role("button", name="Show original")).to_have_attribute("aria-pressed", "true")
        measure = "rows => parseFloat(getComputedStyle(rows).fontSize)"
        eventually(lambda: viewer.locator("#rows").evaluate(measure) == pytest.approx(size * 1.25, abs=0.001))
        expect_state(viewer, "Live")
        assert viewer.evaluate("locks") == 1
    expect_state(viewer, "No speaker")
    assert viewer.evaluate("locks") == 0


def test_a_late_viewer_sees_the_gap_and_can_read_back_undisturbed(visit, server):
    with Client(server) as client, captioning(client, "late") as stream:
        for number in range(60):
            stream.send_text(f"Line {number}", final=True)
        next(event for event in stream if getattr(event, "source", "") == "Line 59")
        viewer = visit(f"{server}/watch/late")
        expect(finished(viewer)).to_have_count(50)
        expect(viewer.locator("#rows li").first).to_have_text("Earlier captions are not available.")

        line = finished(viewer).nth(20)
        line.scroll_into_view_if_needed()
        place = line.bounding_box()["y"]
        stream.send_text("The last line is a long one " * 3, final=True)
        expect(finished(viewer)).to_contain_text(["The last line"])
        assert line.bounding_box()["y"] == pytest.approx(place, abs=2)
        press(viewer, "Back to live")
        expect(finished(viewer).last).to_be_in_viewport()
        expect(viewer.get_by_role("button", name="Back to live")).to_be_hidden()
        expect(viewer.locator(".gap")).to_have_count(1)


def test_the_overlay_airs_nothing_old_but_completes_the_open_sentence(visit, server):
    with Client(server) as client, captioning(client, "aired") as stream:
        stream.send_text("Sound check. Good morning ")
        next(event for event in stream if "morning" in event.text)
        overlay = visit(f"{server}/overlay/aired?hold=3600")
        expect(overlay.locator("body")).to_have_attribute("data-caught-up", "")
        expect(overlay.locator("#lines")).to_be_empty()
        stream.send_text("everyone ")
        expect(overlay.locator("#lines p")).to_have_text(["Good morning everyone"])
