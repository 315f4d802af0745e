"""The speaker's page in Chromium, whose microphone plays a recording over and over."""

import json
import re
import wave

import pytest
from playwright.sync_api import expect

from tests.support.cable import Cable
from tests.support.firefox import IN_FIREFOX
from tests.support.pages import download, expect_accessible, expect_state, finished, links, press, publish
from tests.support.running import eventually, serving
from tests.support.speech import silence, spoken, tiny_recognizer

SENTENCE = "Good morning, and thank you for coming."
HEARD = re.compile("thank you for coming", re.IGNORECASE)
OPTIONS = {"audio": "pcm16", "sample_rate": 16000}
READY = {"type": "ready", "options": OPTIONS, "segment": 0, "resume": {"message": 0}}
WATCH_DEVICES = """
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wishes) => {
  const media = await open(wishes);
  [window.track] = media.getTracks();
  return media;
};
"""


@pytest.fixture(scope="module")
def browser_flags(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "speech.wav"
    with wave.open(str(path), "wb") as recording:
        recording.setparams((1, 2, 48_000, 0, "NONE", ""))
        recording.writeframes(silence(0.5, 48_000) + spoken(SENTENCE, 48_000) + silence(2, 48_000))
    return [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={path}",
        "--deny-permission-prompts",
        "--auto-select-tab-capture-source-by-title=A call",
    ]


@pytest.fixture(scope="module")
def server(default_bundle):
    tiny_recognizer()
    with serving("--recognizer", "tiny", "--max-speakers", 100, "--drain-seconds", 0) as url:
        yield url


def open_microphone(visit, url, script=WATCH_DEVICES, permitted=True):
    page = visit(url, script)
    if permitted and not IN_FIREFOX:
        page.context.grant_permissions(["microphone"])
    page.get_by_label("Microphone", exact=True).check()
    return page


class ScriptedServer:
    """Takes the place of the stream's socket, for what a real server does only when it chooses."""

    def __init__(self, page):
        self.frames, self._page, self._socket = [], page, None
        page.route_web_socket(re.compile("/v1/stream"), self._accept)
        page.reload()

    def send(self, message):
        self.wait_for(lambda: self._socket).send(json.dumps(message))

    def wait_for(self, condition):
        return eventually(lambda: self._page.evaluate("true") and condition())  # Playwright must get to run.

    def _accept(self, socket):
        self._socket = socket
        socket.on_message(lambda frame: isinstance(frame, bytes) and self.frames.append(frame))


def test_speech_is_captioned_published_and_outlasts_an_outage_and_a_new_language(visit, server):
    with Cable(server) as cable:
        page = open_microphone(visit, cable.url)
        expect(page.locator("#microphone-note")).to_contain_text("goes to no one else")
        publish(page, "spoken", without=["French", "Romanian"])
        viewer = visit(links(page)[0].replace(cable.url, server))
        page.keyboard.press("Escape")
        press(page, "Start listening")
        page.wait_for_function("() => document.getElementById('level').value > -35")
        expect(finished(page, "source").filter(has_text=HEARD).first).to_be_visible()
        expect(finished(page).filter(has_text=re.compile("dank", re.IGNORECASE)).first).to_be_visible()
        expect(finished(viewer).filter(has_text=HEARD).first).to_be_visible()

        page.on("dialog", lambda dialog: dialog.accept())
        first = finished(viewer).first.locator("..").get_attribute("data-key")
        expect(page.locator("#rows .open")).to_have_count(1)
        press(page, "Clear")
        expect(viewer.locator(f'[data-key="{first}"]')).to_have_count(0)
        expect(finished(page, "source").filter(has_text=HEARD).first).to_be_visible()

        cable.unplug()
        expect_state(page, "Reconnecting")
        page.get_by_label("To", exact=True).select_option("French")
        cable.plug()
        expect(page.locator("#rows li:not(.open) .target[lang=fr]").first).to_be_visible()
        press(page, "Stop listening")
        assert page.evaluate("track.readyState") == "ended"
        eventually(lambda: "[not translated]" not in download(page, "Text")[1])
        expect(page.locator("#rows .open")).to_have_count(0)
        expect(finished(viewer)).to_have_text(finished(page, "source").all_text_contents())
        assert download(page, "SRT")[1].startswith("1\n00:00:00,000 --> ")


def test_a_reload_while_listening_finishes_the_sentence_and_stays_on_air(visit, server):
    page = open_microphone(visit, server)
    publish(page, "reloaded", without=["French", "Romanian"])
    viewer = visit(links(page)[0])
    page.keyboard.press("Escape")
    for _ in range(2):
        press(page, "Start listening")
        expect(page.locator("#rows .open .source .committed")).not_to_be_empty()
        page.reload()
        expect(page.locator("#on-air")).to_be_visible()
        expect(page.locator("#rows .open")).to_have_count(0)
        expect(finished(viewer)).to_have_text(finished(page, "source").all_text_contents())
    assert finished(viewer).count() >= 2


def test_the_page_shows_what_the_server_is_doing_and_times_words_by_the_sound(visit, server):
    page = open_microphone(visit, server)
    scripted = ScriptedServer(page)
    press(page, "Start listening")
    scripted.send({"type": "loading", "model": "openai/whisper-base", "downloaded": 1, "size": 4})
    expect(page.get_by_label("Fetching openai/whisper-base")).to_have_attribute("value", "1")
    scripted.send(READY)
    scripted.wait_for(lambda: scripted.frames)

    words = [{"text": "Yes.", "start": 1, "end": 2}, {"text": " And", "start": 31, "end": 32}]
    segment = {"type": "segment", "latency": {"al": 1}}
    scripted.send({"type": "tail", "text": "Yeah"})
    expect(page.locator("#rows .source span")).to_have_text(["", "Yeah"])
    scripted.send({"type": "heard", "text": "Yes. And", "words": words})
    expect(page.locator("#rows .source span")).to_have_text(["Yes. And", ""])
    scripted.send({"type": "tail", "text": " now"})
    scripted.send(segment | {"source": "Yes.", "text": "Ja.", "start": 1, "end": 2})
    scripted.send({"type": "behind", "seconds": 3.2, "step": 2})
    expect(page.locator("#rows .source span")).to_have_text(["Yes.", "", "And", "now"])
    expect_state(page, "Catching up")
    expect(page.locator("#outage")).to_contain_text("4 s behind")
    scripted.send({"type": "draft", "text": "Und nun"})
    expect(page.locator("#rows .open .target")).to_have_text("Und nun")
    assert "[not translated]" in download(page, "Text")[1], "four seconds of sound are not in it"
    scripted.send({"type": "tail", "text": ""})
    scripted.send({"type": "behind", "seconds": 0, "step": 1})
    expect_state(page, "Live")
    scripted.send(segment | {"source": "And", "text": "Und", "start": 31, "end": 32})
    expect(finished(page)).to_have_count(2)
    assert "00:00:30,000 --> 00:00:31,000\nUnd" in download(page, "SRT")[1]

    page.reload()
    expect(page.locator("#problem")).to_contain_text("turned the microphone off")
    expect(page.get_by_role("button", name="Start listening")).to_be_visible()
    expect_accessible(page)


def test_a_chosen_device_is_used_and_missed_when_unplugged(visit, server):
    page = open_microphone(visit, server)
    scripted = ScriptedServer(page)
    press(page, "Start listening")
    scripted.send(READY)
    page.get_by_label("Sound source").select_option("Fake Audio Input 2")
    page.wait_for_function("() => track.label === 'Fake Audio Input 2'")
    page.wait_for_function("() => document.getElementById('level').value > -60")
    page.evaluate("track.enabled = false")
    expect(page.locator("#microphone-note")).to_contain_text("muted")
    page.evaluate("track.dispatchEvent(new Event('ended'))")
    expect(page.locator("#problem")).to_contain_text("unplugged")

    page.evaluate("document.getElementById('device').selectedOptions[0].value = 'gone'")
    press(page, "Start listening")
    expect(page.locator("#problem")).to_contain_text("no longer there")


def test_a_shared_tabs_sound_is_sent(visit, server):
    call = visit("about:blank")
    call.set_content("<title>A call</title><button>Ring</button>")
    call.click("button")
    call.evaluate("""() => {
      const context = new AudioContext(), tone = new OscillatorNode(context);
      tone.connect(context.destination);
      tone.start();
    }""")
    page = open_microphone(visit, server, permitted=False)
    scripted = ScriptedServer(page)
    page.get_by_label("Sound source").select_option("A shared tab's sound")
    press(page, "Start listening")
    scripted.send(READY)
    scripted.wait_for(lambda: any(map(any, scripted.frames)))
    call.close()
    expect(page.locator("#problem")).to_contain_text("no longer shared")


def test_what_stands_in_the_way_is_named(visit, server):
    page = open_microphone(visit, server, permitted=False)
    press(page, "Start listening")
    expect(page.locator("#problem")).to_contain_text("may not use the microphone")
    page.evaluate("""() => Object.assign(navigator.mediaDevices, {
      getUserMedia: () => Promise.reject(new DOMException("", "NotFoundError")),
      getDisplayMedia: async () => document.createElement("canvas").captureStream(),
    })""")
    press(page, "Start listening")
    expect(page.locator("#problem")).to_contain_text("No microphone was found")
    page.get_by_label("Sound source").select_option("A shared tab's sound")
    press(page, "Start listening")
    expect(page.locator("#problem")).to_contain_text("has no sound")

    page = open_microphone(visit, server, "delete Navigator.prototype.mediaDevices")
    expect(page.locator("#problem")).to_contain_text("only over HTTPS")


def test_lowering_the_rate_keeps_speech_and_folds_nothing_into_it(visit, server):
    levels = visit(server).evaluate("""() => Promise.all([1000, 6000, 9000, 15000].map(async (frequency) => {
      const context = new OfflineAudioContext(1, 12000, 48000);
      const tone = new OscillatorNode(context, { frequency });
      await context.audioWorklet.addModule("static/scripts/sampler.js");
      const processorOptions = { factor: 3, frameLength: 3200 };
      const sampler = new AudioWorkletNode(context, "sampler", { processorOptions });
      tone.connect(sampler).connect(context.destination);
      tone.start();
      void context.startRendering();
      const { data } = await new Promise((resolve) => (sampler.port.onmessage = resolve));
      return Math.sqrt(data.slice(1600).reduce((sum, sample) => sum + sample * sample, 0) / 800);
    }))""")
    assert levels == pytest.approx([1, 1, 0, 0], abs=0.01)


def test_doubtful_words_and_speech_without_words_are_marked(visit, server):
    page = open_microphone(visit, server)
    scripted = ScriptedServer(page)
    press(page, "Start listening")
    scripted.send(READY)
    scripted.wait_for(lambda: scripted.frames)
    heard = {"Ask": 0.9, " <b>Kai</b>": 0.1, " now.": 0.8, " Then": 0.2}
    words = [{"text": x, "start": at, "end": at + 1, "confidence": heard[x]} for at, x in enumerate(heard)]
    scripted.send({"type": "heard", "text": "".join(heard), "words": words})
    expect(page.locator("#rows .open .unsure")).to_have_text(["<b>Kai</b>", "Then"])
    segment = {"type": "segment", "latency": {"al": 1}}
    scripted.send(segment | {"segment": 0, "source": "Ask <b>Kai</b> now.", "text": "Frag.", "end": 3})
    expect(finished(page, "source").locator(".unsure")).to_have_text(["<b>Kai</b>"])
    scripted.send(segment | {"segment": 1, "source": "Then", "text": "Dann", "start": 3, "end": 4})
    mark = {"source": "[…]", "text": "[…]", "warnings": ["unheard"], "start": 5, "end": 7}
    scripted.send(segment | {"segment": 2} | mark)
    expect(page.locator("#rows .doubt").last).to_contain_text("no words were recognized")
    assert download(page, "Text")[1].splitlines() == ["Frag.", "Dann", "[speech that was not recognized]"]
