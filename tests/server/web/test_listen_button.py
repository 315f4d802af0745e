"""The viewer's page plays a channel's voice, in Chromium."""

import pytest
from playwright.sync_api import expect

from abreast_client import Client
from tests.support.cable import Cable
from tests.support.pages import expect_accessible, press
from tests.support.running import eventually, metric, serving_here
from tests.support.voices import PITCHES

KEY = "an-organizers-key-0123456789"
EAR = """
window.pitches = new Set();
window.actions = {};
navigator.mediaSession.setActionHandler = (name, action) => (actions[name] = action);
addEventListener("click", () => {
  const context = new AudioContext({ sampleRate: 25600 });
  const ear = new AnalyserNode(context, { fftSize: 256, smoothingTimeConstant: 0 }); // 100 Hz a bin.
  context.createMediaElementSource(document.getElementById("voice")).connect(ear).connect(context.destination);
  setInterval(() => {
    const bins = new Float32Array(ear.frequencyBinCount);
    ear.getFloatFrequencyData(bins);
    if (Math.max(...bins) > -30) pitches.add(100 * bins.indexOf(Math.max(...bins)));
  }, 50);
}, { capture: true, once: true });
"""
SLEEP = "(seconds) => { const { now } = Date; Date.now = () => now() + 1000 * seconds; }"
WITHOUT_FEEDING = "delete window.MediaSource;"


@pytest.fixture
def url(voiced_engine):
    with serving_here(voiced_engine, api_key=[KEY]) as server:
        yield server.url


@pytest.fixture
def speaker(url):
    with (
        Client(url, api_key=KEY) as client,
        client.stream("de", source="en", channel="hall", languages=["en", "fr"]) as stream,
    ):
        yield stream


def expect_to_hear(page, speaker, locale, text="Good morning, and thank you for coming."):
    """A listener gets no history, so the speaker goes on until it is heard."""

    def is_heard():
        speaker.send_text(text, final=True)
        page.wait_for_timeout(1000)
        return page.evaluate("(pitch) => pitches.has(pitch)", PITCHES[locale])

    page.evaluate("pitches.clear()")
    eventually(is_heard)


def test_listening_outlasts_a_new_language_an_outage_a_pause_and_a_sleep(visit, url, speaker):
    with Cable(url) as cable:
        page = visit(f"{cable.url}/watch/hall?language=de&token={speaker.ready.channel['viewer_token']}", EAR)
        button, voice = page.get_by_role("button", name="Listen"), page.locator("#voice")
        button.click()
        expect_to_hear(page, speaker, "de_DE")
        assert page.evaluate("navigator.mediaSession.metadata.artist") == "Deutsch"

        page.get_by_label("Language").select_option("fr")
        expect(page.locator("#voice-note")).to_have_text(
            "There is no voice for French here. The captions go on."
        )
        expect_accessible(page)
        page.get_by_label("Language").select_option("en")
        expect_to_hear(page, speaker, "en_US")
        expect(page.locator("#voice-note")).to_be_empty()

        cable.unplug()
        expect(page.locator("#voice-outage")).to_contain_text("keeps trying")
        cable.plug()
        expect(page.locator("#voice-outage")).to_be_empty()

        voice.evaluate("(audio) => audio.pause()")
        expect(button).to_have_attribute("aria-pressed", "false")
        eventually(lambda: not metric(url, "abreast_listeners"))
        with page.expect_response("**/audio?*"):
            page.evaluate("actions.play()")
        expect(button).to_have_attribute("aria-pressed", "true")

        page.wait_for_function("() => document.getElementById('voice').currentTime")
        with page.expect_response("**/audio?*"):  # A minute behind, it starts again from now.
            page.evaluate(SLEEP, 60)
        voice.evaluate("(audio) => (audio.onratechange = () => (window.hurried ||= audio.playbackRate > 1))")

        def hurries():
            page.evaluate(SLEEP, 2)
            expect_to_hear(
                page, speaker, "en_US", "Good morning to all of you, and thank you very much. " * 2
            )
            return page.evaluate("window.hurried")

        eventually(hurries)
        button.click()
        eventually(lambda: not metric(url, "abreast_listeners"))


def test_the_browser_can_load_the_sound_itself_also_for_an_organizer_with_a_key(visit, url, speaker):
    page = visit(f"{url}/watch/hall?language=de", EAR + WITHOUT_FEEDING)
    page.get_by_label("API key").fill(KEY)
    press(page, "Connect")
    press(page, "Listen")
    expect_to_hear(page, speaker, "de_DE")
    assert "/v1/channels/hall/audio?" in (address := page.locator("#voice").get_attribute("src"))
    assert KEY not in address
