"""The conversation page in Chromium, in a room where the microphone hears the loudspeaker."""

import re
from base64 import b64encode
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import recordings
from tests.support.cable import Cable
from tests.support.pages import MARKUP, PHONE, expect_accessible, expect_state, finished, press, say
from tests.support.running import eventually, serving_here
from tests.support.speaking import expect_recorded
from tests.support.speech import tiny_recognizer
from tests.support.voices import PITCHES

ROOM = Path(__file__).with_name("room.js").read_text(encoding="utf-8")
WATCH_SOUND = """
navigator.audioSession = { type: "auto" };
window.sent = [];
const { send } = WebSocket.prototype;
WebSocket.prototype.send = function (frame) {
  if (typeof frame !== "string") sent.push(frame.some(Boolean));
  send.call(this, frame);
};
"""


@pytest.fixture
def url(voiced_engine, tmp_path):
    with serving_here(voiced_engine, database=f"sqlite:///{tmp_path}/talks.sqlite") as server:
        yield server.url


def write(page, language, text):
    field = page.get_by_label(f"Type in {language}")
    field.fill(text)
    field.press("Enter")


def lines(page, side):
    return page.locator(f"#{side}-rows li:not(.open) .target")


def expect_sides(page, first, second):
    expect(lines(page, "first")).to_have_text(first)
    expect(lines(page, "second")).to_have_text(second)


def test_each_person_reads_and_hears_their_own_language_and_it_is_recorded(visit, url):
    with Cable(url) as cable:
        page = visit(cable.url, ROOM)
        say(page, "A talk.")
        expect(finished(page)).to_have_text(["A TALK."])  # By wait-k, since this model cannot be adaptive.
        page.get_by_role("link", name="Conversation").click()
        expect(page.locator("#controls")).to_be_visible()
        press(page, "Settings")
        page.get_by_label("Record this conversation").check()
        page.get_by_label("Glossary").fill("station = Bahnhof")
        press(page, "Close")
        write(page, "English", "The station?")
        write(page, "German", " ")
        write(page, "German", "Links.")  # Detection would take it for English.
        page.wait_for_function("() => room.pitches.length == 2")
        assert page.evaluate("room.pitches") == [PITCHES["de_DE"], PITCHES["en_US"]]
        expect(page.locator("#first-announcer p")).to_have_text(["LINKS."])
        expect_state(page, "Ready")

        cable.unplug()
        write(page, "German", "Am Bahnhof.")
        expect_state(page, "Reconnecting")
        cable.plug()
        english, german = ["The station?", "LINKS.", "AM station."], ["THE Bahnhof?", "Links.", "Am Bahnhof."]
        expect_sides(page, english, german)
        expect_state(page, "Ready")
        page.reload()
        expect_sides(page, english, german)
        expect(page.locator("#recorded")).to_have_text("Recording")
        expect_accessible(page)

        cable.unplug()
        write(page, "English", "Goodbye.")
        press(page, "New")
        write(page, "English", "Next.")
        cable.plug()
        expect_sides(page, ["Next."], ["NEXT."])
        expect_recorded(url, [*english, "Goodbye."], ["Next."], language="en")
        expect_recorded(url, [*german, "GOODBYE."], ["NEXT."], language="de")


def test_a_phone_lies_between_two_people_and_a_language_may_have_no_voice(visit, url):
    page = visit(f"{url}/conversation?between=fr,xx", ROOM)
    page.set_viewport_size(PHONE)
    expect(page.locator("#problem")).to_contain_text("“fr,xx”, so this one is in French and English")
    expect(page.locator("#voice-note")).to_have_text("There is no voice for French here. The text goes on.")
    expect(page.locator("#first-language").get_by_role("option")).to_have_count(3)
    press(page, "Face to face")
    far = page.locator("#second")
    expect(far).to_have_css("rotate", "180deg")
    page.get_by_label("Type in English").fill(MARKUP)
    expect(far).to_have_css("rotate", "none")
    far.get_by_role("button", name="Send").click()
    expect(far).to_have_css("rotate", "180deg")
    expect(lines(page, "second")).to_have_text([MARKUP])
    write(page, "French", "Oui.")
    page.wait_for_function("() => room.pitches.length")
    assert page.evaluate("room.pitches") == [PITCHES["en_US"]]

    page.locator("#first-language").select_option("en")
    press(page, "Face to face")
    page.reload()
    expect(page.get_by_label("Second language")).to_have_value("fr")
    expect(lines(page, "first")).to_have_text([MARKUP, "OUI."])
    expect(far).to_have_css("rotate", "none")


def test_the_page_does_not_hear_its_own_voice_and_then_hears_a_person(visit, url):
    tiny_recognizer()
    page = visit(f"{url}/conversation", ROOM + WATCH_SOUND)
    page.evaluate("room.holdsVoice = true")
    write(page, "German", "Guten Tag.")
    expect(page.get_by_role("button", name="Skip")).to_be_visible()
    assert page.evaluate("navigator.audioSession.type") == "playback"
    press(page, "Start listening")
    page.wait_for_function("() => document.getElementById('level').value > -20")
    page.wait_for_function("(count) => sent.length > count + 5", arg=page.evaluate("sent.length"))
    assert not any(page.evaluate("sent"))
    assert page.evaluate("navigator.audioSession.type") == "play-and-record"

    page.evaluate("room.holdsVoice = false")
    press(page, "Skip")
    press(page, "Speak the translation")
    speech = b64encode(
        recordings.encoded(recordings.spoken("Good morning, and thank you for coming."))
    ).decode()
    heard = page.locator("#first-rows .own .target").filter(has_text=re.compile("thank", re.IGNORECASE))
    eventually(lambda: page.evaluate("(file) => room.say(file)", speech) or heard.count())
    press(page, "Stop listening")
    expect(lines(page, "second").filter(has_text=re.compile("THANK")).first).to_be_visible()
    assert page.evaluate("navigator.audioSession.type") == "playback"


TAKE_TURNS = """async ([room, echo]) => {
  const { TurnTaking } = await import("/static/scripts/turntaking.js");
  const levels = { ".": 0.001, e: echo, E: 4 * echo, p: 0.2, n: 0.03 };
  let [sent, spoken, waiting] = ["", "", 0];
  const voice = {
    latency: 0,
    left: 0,
    get speaking() { return this.left > 0; },
    play() { if (waiting && !this.left) this.left = 10; },
    pause() { this.left = 0; },
  };
  const turns = new TurnTaking(voice, (frame) => (sent += frame[0] ? frame.name : "_"));
  for (let name of room) {
    if (name === "+") { waiting++; turns.noteWords(String(sent.length)); continue; }
    spoken += voice.speaking ? "v" : ".";
    if (voice.speaking && "._".includes(name)) name = "e";
    turns.hear(Object.assign(new Float32Array([levels[name]]), { name }), false);
    if (voice.speaking && spoken.endsWith("v") && !--voice.left) waiting--;
  }
  return [sent, spoken];
}"""


def test_the_voice_waits_for_a_pause_and_gives_way_to_a_person(visit, url):
    """A letter is a tenth of a second of quiet, echo, person or noise. A plus is a sentence to say."""
    page = visit(f"{url}/conversation")
    first = "..+" + "." * 40

    def run(room, echo=0.02):
        sent, spoken = page.evaluate(TAKE_TURNS, [room, echo])
        assert len(sent) == len(spoken), "the sound keeps its length"
        return sent, spoken

    sent, spoken = run("..ppp+" + "pp.....pp" * 3 + "." * 40)
    assert sent.count("p") == 15
    assert 12 <= spoken.index("v") - sent.rindex("p") <= 15
    assert "e" not in sent
    assert sent.count("_") in (13, 14), "the voice, and the time for which the room rings"

    sent, spoken = run(first + "+..." + "p" * 15 + "." * 40)
    assert sent.count("p") == 15, "not even the word that interrupts is lost"
    assert [len(each) for each in re.findall("v+", spoken)] == [10, 3, 10]

    sent, spoken = run(first + "+...E" + "." * 40)
    assert "E" not in sent, "someone has turned the volume up"
    assert [len(each) for each in re.findall("v+", spoken)] == [10, 3, 10]

    sent, spoken = run(first + "+..." + "p" * 20 + "." * 20, echo=0.5)
    assert "e" not in sent
    assert 7 <= sent.count("p") < 20, "under a loud voice, a person is heard only once it is over"

    assert "v" in run(".+" + "nn." * 20)[1], "noise with no words in it does not hold the voice up"
