"""The speaker's page, in Chromium."""

import re
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.cable import Cable
from tests.support.pages import MARKUP, download, expect_accessible, expect_state, finished, say, unfinished
from tests.support.running import stream_events

# Stands in for the browser's recognizer, which needs a microphone and a service on the internet.
RECOGNIZER = """
window.SpeechRecognition = class {
  start() { window.recognizer = this; this.results = []; }
  abort() { window.recognizer = null; }
  hear(transcript, isFinal = false) {
    this.results = this.results.filter((result) => result.isFinal);
    const resultIndex = this.results.push(Object.assign([{ transcript }], { isFinal })) - 1;
    this.onresult({ results: this.results, resultIndex });
  }
};
"""


@pytest.fixture
def page(visit, server):
    page = visit(server)
    expect_state(page, "Ready")
    return page


def test_a_talk_by_keyboard_alone(page):
    expect(page.get_by_label("API key")).to_be_hidden()
    page.get_by_label("Wait only where needed").press("Space")  # Wait-k's lag is the same with any model.
    page.get_by_label("Wait for").press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_label("Wait for")).to_have_attribute("aria-valuetext", "2 words")
    for _ in ("Model", "To", "From", "End sentence", "Text to translate", "In Firefox, a panel that scrolls"):
        if page.evaluate("document.activeElement.id") != "typed":
            page.keyboard.press("Shift+Tab")
    page.keyboard.type("The house is smell")
    expect(unfinished(page, "source", "committed")).to_have_text("The house is")
    expect(unfinished(page, "source", "draft")).to_have_text("smell")
    expect(unfinished(page, "target", "committed")).to_have_text("Das Haus")
    expect(unfinished(page, "target", "draft")).to_contain_text("ist")
    expect_state(page, "Live")
    expect(page.locator("#lag")).to_have_text("2.0")
    expect(page.get_by_role("log")).to_be_empty()
    expect_accessible(page)

    for _ in "ell":
        page.keyboard.press("Backspace")
    page.keyboard.type("all.\n")
    expect(finished(page)).to_have_text(["Das Haus ist klein."])
    expect(page.locator("#rows .open")).to_have_count(0)
    expect(page.get_by_role("log").locator("[lang=de]")).to_have_text(["Das Haus ist klein."])
    expect(page.locator("#latency")).to_have_text(re.compile(r"^\d+$"))
    expect(page.locator("#path")).to_have_attribute("aria-label", re.compile("4 words read and 4 written"))
    columns = re.findall(r"M([\d.]+)", page.locator("#path .writes").get_attribute("d"))
    assert [round(2 * float(x) / float(columns[0])) for x in columns] == [2, 3, 4, 4]


def test_new_settings_wait_for_the_next_sentence(page):
    page.get_by_label("Text to translate").fill("The house ")
    page.get_by_label("To", exact=True).select_option("French")
    page.get_by_label("Wait for").press("End")
    say(page, "is small.")
    say(page, "The house is small.")
    expect(finished(page)).to_have_text(["Das Haus ist klein.", "La maison est petite."])
    expect(finished(page).last).to_have_attribute("lang", "fr")
    expect(page.locator("#lag")).to_have_text("4.0")


def test_the_adaptive_policy_is_the_default(visit, server):
    page, addresses = visit(server), []
    page.on("websocket", lambda socket: addresses.append(socket.url))
    expect(page.get_by_label("Wait only where needed")).to_be_checked()
    say(page, "The house is small.")
    expect(finished(page)).to_have_text(["Das Haus ist klein."])
    assert "policy=adaptive" in addresses[-1]


def test_markup_stays_text_and_a_refusal_is_shown(page):
    page.get_by_label("Text to translate").fill("x" * 2000 + " ")
    expect(page.locator("#problem")).to_contain_text("1024 characters")
    expect(page.locator("#rows li")).to_have_count(0)
    say(page, MARKUP)
    expect(finished(page, "source")).to_have_text([MARKUP])
    expect(finished(page)).to_contain_text(["<b>"])
    expect(page.get_by_role("log")).to_contain_text("<b>")
    expect(page.locator("#rows .open")).to_have_count(0)
    expect(page.locator(":is(main, aside) :is(b, script, img[src=x])")).to_have_count(0)
    assert "&lt;b&gt;" in (subtitles := download(page, "WebVTT")[1])
    assert "<" not in subtitles


def test_a_replay_and_its_transcripts(page):
    page.get_by_label("Replay", exact=True).check()
    page.get_by_label("Text to replay").fill("The house is small.\nThank you\n\nGood morning")
    page.get_by_label("Speed").select_option("600")
    page.get_by_role("button", name="Play").click()
    expect(finished(page, "source")).to_have_text(["The house is small.", "Thank you", "Good morning"])
    expect(page.get_by_role("button", name="Play")).to_be_visible()

    lines = finished(page).all_text_contents()
    assert download(page, "Text")[1] == "".join(f"{line}\n" for line in lines)
    name, srt = download(page, "SRT")
    cues = re.findall(r"(\d+)\n([\d:,]{12}) --> ([\d:,]{12})\n(.+)\n\n", srt)
    assert re.fullmatch(r"transcript-\d{4}-\d\d-\d\d-\d{6}\.de\.srt", name)
    assert [(int(number), text) for number, _, _, text in cues] == list(enumerate(lines, 1))
    assert (times := [time for cue in cues for time in cue[1:3]]) == sorted(times)
    assert download(page, "WebVTT")[1].startswith("WEBVTT\n\n1\n00:00:00.000 --> ")


def test_subtitles_are_wrapped_timed_and_last_past_a_day(page):
    srt = page.evaluate(
        """async () => {
          const { Transcript } = await import("./static/scripts/transcript.js");
          const source = { text: "" };
          return new Transcript([
            { start: 500, end: 8500, source, target: { text: Array(4).fill("x".repeat(30)).join(" ") } },
            { start: 90_000_500, end: 90_002_500, source, target: { text: "Ende." } },
          ]).write("srt");
        }"""
    )
    two_lines = f"{'x' * 30}\n" * 2
    assert srt == (
        f"1\n00:00:00,000 --> 00:00:04,000\n{two_lines}\n"
        f"2\n00:00:04,000 --> 00:00:08,067\n{two_lines}\n"
        "3\n25:00:00,000 --> 25:00:02,000\nEnde.\n\n"
    )


def test_a_long_talk_keeps_the_page_small_and_the_transcript_whole(page):
    page.get_by_label("Wait for").press("End")
    say(page, " ".join(f"https://example.org/{count} >>" for count in range(205)) + " Thank you.")
    expect(finished(page, "source").last).to_contain_text("Thank you.")
    expect(page.locator("#rows li")).to_have_count(200)
    expect(finished(page).last).to_be_in_viewport()
    assert page.get_by_role("log").locator("p").count() <= 3
    assert len(download(page, "Text")[1].splitlines()) == 206


def test_words_typed_while_the_connection_is_down_are_not_lost(visit, server, translator):
    parts = ["We need ", "clean water, good schools and ", "better roads."]
    with Cable(server) as cable:
        page = visit(cable.url)
        expect_state(page, "Ready")
        box = page.get_by_label("Text to translate")
        for part in parts[:2]:  # Before the first connection, and in the middle of a sentence.
            cable.unplug()
            box.fill(part)
            expect_state(page, "Reconnecting")
            expect(page.locator("#outage")).to_contain_text("cannot be reached")
            cable.plug()
            expect_state(page, "Live")
        expect(unfinished(page, "target", "committed")).to_contain_text("Wir")
        cable.cut()
        say(page, parts[2])
        *_, undisturbed, _ = stream_events(translator, parts, final=True, policy="adaptive", second_look=True)
        expect(finished(page)).to_have_text([undisturbed.text])
        expect(finished(page, "source")).to_have_text(["".join(parts)])
        expect(page.locator("#outage")).to_be_empty()


def test_dictation(visit, server):
    page = visit(server, RECOGNIZER)
    page.get_by_label("Dictate").check()
    page.get_by_role("button", name="Start listening").click()
    assert page.evaluate("[recognizer.lang, recognizer.continuous]") == ["en", True]
    page.evaluate("recognizer.hear('the horse')")
    expect(unfinished(page, "target", "draft")).to_contain_text("Pferd")

    sentence = "the house is small and the garden is big"
    for count in range(2, 10):
        page.evaluate("text => recognizer.hear(text)", " ".join(sentence.split()[:count]))
    expect(unfinished(page, "target", "committed")).to_contain_text("Haus")
    page.get_by_label("Wait for").press("End")  # A new stream now would be sent the committed words again.
    page.evaluate("text => recognizer.hear(text, true)", sentence)
    page.evaluate("recognizer.hear(' thank you'); recognizer.onend()")
    page.evaluate("recognizer.onerror({ error: 'no-speech' }); recognizer.hear('good morning')")
    page.evaluate("recognizer.onerror({ error: 'not-allowed' })")
    expect(finished(page, "source")).to_have_text([sentence, "thank you", "good morning"])
    expect(page.locator("#rows .open")).to_have_count(0)
    expect(page.locator("#problem")).to_contain_text("may not use the microphone")
    expect(page.get_by_role("button", name="Start listening")).to_be_visible()


def test_without_a_recognizer_and_with_a_chosen_theme(visit, server):
    page = visit(server, "delete window.SpeechRecognition; delete window.webkitSpeechRecognition")
    expect_state(page, "Ready")
    expect(page.get_by_label("Dictate")).to_be_hidden()
    page.get_by_label("Dark theme").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.get_by_label("Dark theme")).to_have_attribute("aria-pressed", "true")


def test_files_come_with_a_policy_and_are_revalidated(server):
    with httpx.Client(base_url=server) as http:
        assert "frame-ancestors 'none'" in http.get("/").headers["Content-Security-Policy"]
        assert "default-src 'none'" in http.get("/watch/a").headers["Content-Security-Policy"]
        module = http.get("/static/client/abreast.js")
        assert module.content == (Path(__file__).parents[3] / "clients/js/abreast.js").read_bytes()
        assert http.get(module.url, headers={"If-None-Match": module.headers["ETag"]}).status_code == 304
        for path in ("/static/missing.js", "/static/..%2Foptions.py", "/watch/a%20b", "/overlay/-"):
            assert http.get(path).status_code == 404
