"""What a viewer's page and the overlay keep, change and drop, in Chromium."""

import json
import re
from contextlib import ExitStack
from urllib.parse import urljoin

import httpx
import pytest
from playwright.sync_api import expect

from abreast_client import Client, Correction, Segment
from tests.support.cable import Cable
from tests.support.javascript import script
from tests.support.pages import MARKUP, PHONE, expect_accessible, expect_state, finished, press, unfinished
from tests.support.running import eventually, serving_here

KEY = "a-key-for-the-tests"
FRENCH = "Je ne comprends pas du tout ce que vous voulez dire aujourd'hui."


@pytest.fixture
def settings(tmp_path):
    return {"database": f"sqlite:///{tmp_path}/talks.sqlite"}


@pytest.fixture
def url(translator, settings):
    with serving_here(translator.engine, **settings) as server:
        yield server.url


@pytest.fixture
def guarded(translator, settings):
    with serving_here(translator.engine, api_key=[KEY], **settings) as server:
        yield server.url


def captioning(client, **options):
    return client.stream("en", source="en", channel="hall", segment="manual", idle_flush_ms=0, **options)


def speak(stream, *sentences):
    for sentence in sentences:
        stream.send_text(sentence, final=True)
    return next(each for each in stream if isinstance(each, Segment) and each.source == sentences[-1])


def correct(stream, segment, source):
    stream.correct(segment, source)
    next(each for each in stream if isinstance(each, Correction))


def end(stream):
    stream.end()
    list(stream)


def on_air(visit, address):
    overlay = visit(address)
    expect(overlay.locator("body")).to_have_attribute("data-caught-up", "")
    return overlay


def scripted(visit, address):
    """A page whose socket the test speaks on, and a function that sends it a message."""
    page, sockets = visit(urljoin(address, "/watch/")), []

    def accept(socket):
        sockets.append(socket)
        socket.on_message(lambda _: socket.send('{"type": "pong"}'))
        socket.send('{"type": "channel", "live": true, "source": "fr", "languages": ["de"], "sitting": "a"}')

    page.route_web_socket(re.compile("/v1/channels/"), accept)
    page.goto(address)
    if "/overlay/" in address:
        expect(page.locator("body")).to_have_attribute("data-caught-up", "")
    else:  # It has learnt the languages, and then connected in one of them.
        expect(page.get_by_label("Language")).to_have_value("de")
        eventually(lambda: page.title() and len(sockets) == 2)
    return page, sockets


def segment(number, source, text, **fields):
    return json.dumps(
        {"type": "segment", "talk": "t", "language": "de", "segment": number, "source": source, "text": text}
        | fields
    )


def test_the_text_holds_still_through_corrections_and_changes_of_size(visit, url):
    with Client(url) as client, captioning(client) as stream:
        speak(stream, *(f"This is line {number}, which a phone has to wrap." for number in range(40)))
        viewer = visit(f"{url}/watch/hall")
        viewer.set_viewport_size(PHONE)
        expect(finished(viewer)).to_have_count(40)
        row = viewer.locator("#rows li", has_text="line 12,")
        row.evaluate("row => row.scrollIntoView()")
        expect(viewer.get_by_role("button", name="Back to live")).to_be_visible()
        place = row.bounding_box()["y"]

        def corrected(number, source):
            correct(stream, number, source)
            expect(viewer.locator("#rows")).not_to_contain_text(f"line {number},")

        changes = {
            "a longer row below": lambda: corrected(30, "Much more was said. " * 8),
            "a withdrawn row below": lambda: corrected(39, ""),
            "a longer row above": lambda: corrected(3, "Much more was said. " * 8),
            "larger text": lambda: press(viewer, "A+ Larger text"),
            "the original": lambda: press(viewer, "Show original"),
            "a turned phone": lambda: viewer.set_viewport_size({"width": 700, "height": 480}),
            "smaller text": lambda: press(viewer, "A− Smaller text"),
        }
        moves = {}
        for name, change in changes.items():
            change()
            viewer.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
            moves[name] = row.bounding_box()["y"] - place
        assert moves == pytest.approx(dict.fromkeys(changes, 0), abs=3)


def test_a_doubtful_segment_is_marked_until_it_is_corrected(visit, url):
    viewer, overlay = visit(f"{url}/watch/hall"), on_air(visit, f"{url}/overlay/hall?hold=3600")
    with Client(url) as client, client.stream("de", channel="hall", segment="manual") as stream:
        expect(viewer.get_by_label("Language")).to_have_value("de")
        speak(stream, "The house is small.", FRENCH)
        expect(viewer.locator(".doubt")).to_have_text(["", re.compile("May be wrong: .* another language")])
        expect(viewer.get_by_role("log")).to_contain_text("May be wrong")
        expect(overlay.locator("#lines p")).to_have_class(["", "doubtful"])
        expect_accessible(viewer)
        correct(stream, 1, "Thank you.")
        expect(viewer.locator(".doubt")).to_have_text(["", ""])
        expect(overlay.locator("#lines p")).to_have_class(["", ""])


def test_a_weak_model_is_mentioned_once_and_not_on_each_line(visit, url):
    page, sockets = scripted(visit, f"{url}/watch/hall")
    sockets[-1].send(segment(0, "Merci.", "Danke."))
    expect(page.locator("#rows .target")).to_have_text(["Danke."])
    expect(page.locator("#weak-model")).to_be_hidden()
    sockets[-1].send(segment(1, "Oui.", "Ja.", warnings=["weak_model"]))
    sockets[-1].send(segment(2, "Il pleut.", "Es regnet nicht.", warnings=["negation", "weak_model"]))
    expect(page.locator(".doubt")).to_have_text(["", "", re.compile("May be wrong: a “not”")])
    expect(page.locator(".doubtful")).to_have_count(1)
    expect(page.locator("#weak-model")).to_be_visible()


def test_an_untranslated_segment_shows_its_source_and_a_reworded_one_takes_its_row(visit, url):
    for path, lines in [("watch/hall", "#rows .target"), ("overlay/hall?hold=3600", "#lines p")]:
        page, sockets = scripted(visit, f"{url}/{path}")
        sockets[-1].send(segment(0, "Bonjour.", "", warnings=["untranslated"]))
        sockets[-1].send(segment(1, "Merci.", "Danke."))
        expect(page.locator(lines)).to_have_text(["Bonjour.", "Danke."])
        expect(page.locator(lines).first).to_have_attribute("lang", "fr")
        expect(page.locator(".untranslated")).to_have_count(1)
        sockets[-1].send(segment(0, "Bonsoir.", "Guten Abend."))
        expect(page.locator(lines)).to_have_text(["Guten Abend.", "Danke."])
        expect(page.locator(".untranslated")).to_have_count(0)


def test_a_phone_that_was_offline_learns_of_one_speakers_clear_and_of_corrections(visit, url):
    with (
        Cable(url) as cable,
        Client(url) as client,
        captioning(client, shared=True, speaker="Host") as host,
        captioning(client, shared=True, speaker="Guest") as guest,
    ):
        phone, viewer = visit(f"{cable.url}/watch/hall"), visit(f"{url}/watch/hall")
        overlay = on_air(visit, f"{url}/overlay/hall?hold=3600&lines=9")
        speak(host, "Welcome to the horse.")
        speak(guest, "Testing, testing.")
        expect(finished(phone)).to_have_count(2)
        cable.unplug()
        expect_state(phone, "Reconnecting")
        guest.clear()
        speak(guest, "Hello.")
        expect(overlay.locator("#lines p")).to_have_text(["Host: Welcome to the horse.", "Guest: Hello."])
        lines = [f"Line {number}." for number in range(49)]
        speak(host, *lines)
        correct(host, 0, "Welcome to the house.")
        cable.plug()
        for page in (phone, viewer):
            expect(finished(page)).to_have_text(["Welcome to the house.", "Hello.", *lines])
            expect(page.locator(".gap")).to_have_count(0)


def test_a_withdrawn_segment_leaves_no_gap_and_no_words(visit, url):
    with Cable(url) as cable, Client(url) as client, captioning(client) as stream:
        speak(stream, "Is this on?", "Welcome.")
        phone = visit(f"{cable.url}/watch/hall")
        stream.send_text("My password is ")
        expect(unfinished(phone, "target", "committed")).to_have_text("My password is")
        cable.unplug()
        expect_state(phone, "Reconnecting")
        stream.send_text("swordfish.", final=True)
        speak(stream, "Oh.", "Let us begin.")
        for number in (0, 2, 3):
            correct(stream, number, "")
        cable.plug()
        for page in (phone, visit(f"{url}/watch/hall")):
            expect(page.locator("#rows .target")).to_have_text(["Welcome.", "Let us begin."])
            expect(page.locator(".gap")).to_have_count(0)


@pytest.mark.parametrize("record", [False, True])
def test_half_a_sentence_does_not_pass_for_all_of_it_after_a_long_time_offline(visit, url, record):
    lines = [f"Line {number}." for number in range(52)]
    with Cable(url) as cable, Client(url) as client, captioning(client, record=record) as stream:
        phone = visit(f"{cable.url}/watch/hall")
        stream.send_text("The water is safe ")
        expect(unfinished(phone, "target", "committed")).to_have_text("The water is safe")
        cable.unplug()
        expect_state(phone, "Reconnecting")
        stream.send_text("only when boiled.", final=True)
        speak(stream, *lines)
        cable.plug()
        expect(finished(phone)).to_have_text(["The water is safe", *lines[2:]])
        expect(phone.locator(".doubtful")).to_contain_text("part of what was said may be missing")
        phone.locator(".gap").scroll_into_view_if_needed()
        if record:
            expect(finished(phone)).to_have_text(["The water is safe only when boiled.", *lines])
            expect(phone.locator(".gap, .doubtful")).to_have_count(0)
        else:
            expect(phone.locator(".gap")).to_have_text("Earlier captions are not available.")


def test_the_javascript_viewer_passes_on_each_clear_and_correction_once(url):
    with Cable(url) as cable, Client(url) as client, captioning(client) as stream:
        speak(stream, "Testing.")
        stream.clear()
        speak(stream, "The horse.", "A secret.", "The mouse.")
        correct(stream, 1, "The house.")
        correct(stream, 2, "")

        def cut():
            cable.cut()
            correct(stream, 3, "The roof.")

        first, again = script(
            cable.url,
            """const viewer = await new Client(url).follow("hall", { markCaughtUp: true });
            const first = await until(viewer, (event) => event.type === "caught_up");
            await ask("cut");
            const again = await until(viewer, (event) => event.text === "The roof.");
            await ask("cut_again");
            again.push(...await until(viewer, (event) => event.state === "reconnecting"));
            again.push(...await until(viewer, (event) => event.type === "caught_up"));
            viewer.close();
            const changes = (all) => all.filter(({ talk }) => talk).map(({ type, text }) => [type, text]);
            return [changes(first), changes(again)];""",
            cut=cut,
            cut_again=cable.cut,
        )
    corrections = [["correction", "The house."], ["correction", ""]]
    assert first == [["clear", None], *corrections, ["segment", "The house."], ["segment", "The mouse."]]
    assert again == [["correction", "The roof."]]


def test_only_a_new_sitting_empties_the_page(visit, url):
    with Cable(url) as cable, Client(url) as client:
        viewer = visit(f"{cable.url}/watch/Hall")
        with captioning(client) as stream:
            speak(stream, "The closed meeting.")
            expect(finished(viewer)).to_have_count(1)
            cable.cut()
            speak(stream, "It goes on.")
            expect(finished(viewer)).to_have_count(2)
            end(stream)
        expect_state(viewer, "No speaker")
        expect(finished(viewer)).to_have_text(["The closed meeting.", "It goes on."])
        expect(viewer.get_by_label("check its name")).to_be_hidden()
        with captioning(client) as stream:
            expect(viewer.locator("#rows li")).to_have_count(0)
            speak(stream, "The public talk.")
            expect(viewer.locator("#rows li .target")).to_have_text(["The public talk."])


def test_a_link_to_a_sitting_that_is_over_says_so(visit, guarded):
    with Client(guarded, api_key=KEY) as client:
        with captioning(client) as stream:
            query = f"?token={stream.ready.channel['viewer_token']}"
            viewer, overlay = (
                visit(f"{guarded}/watch/hall{query}"),
                on_air(visit, f"{guarded}/overlay/hall{query}"),
            )
            speak(stream, "The first talk.")
            expect(finished(viewer)).to_have_count(1)
            end(stream)
        with captioning(client) as stream:
            speak(stream, "The second talk.")
            for page in (viewer, overlay):
                expect(page.get_by_role("alert")).to_contain_text("has ended")
            expect(finished(viewer)).to_have_text(["The first talk."])
            viewer.get_by_label("Link").fill(
                f"{guarded}/watch/hall?token={stream.ready.channel['viewer_token']}"
            )
            press(viewer, "Open")
            expect(finished(viewer)).to_have_text(["The second talk."])


def test_a_recorded_talk_is_there_after_a_restart(visit, translator, settings):
    lines = [f"Line {number}." for number in range(3)]
    with Cable("") as cable, Cable("") as wifi, Client(cable.url) as client, ExitStack() as streams:
        with serving_here(translator.engine, **settings) as first:
            cable.upstream = wifi.upstream = first.url
            stream = streams.enter_context(captioning(client, record=True))
            speak(stream, "Lime 0.")
            phone = visit(f"{wifi.url}/watch/hall")
            expect(finished(phone)).to_have_count(1)
            wifi.unplug()
            correct(stream, 0, lines[0])
            speak(stream, *lines[1:])
            stayed = visit(f"{cable.url}/watch/hall")
            expect(finished(stayed)).to_have_text(lines)
            cable.unplug()
        with serving_here(translator.engine, **settings) as second, streams:
            early = visit(f"{second.url}/watch/hall")
            expect_state(early, "No speaker")
            cable.upstream = second.url
            cable.plug()
            expect(finished(early)).to_have_text(lines)
            late = visit(f"{second.url}/watch/hall")
            wifi.upstream = second.url
            wifi.plug()
            for page in (late, phone):
                expect(finished(page)).to_have_text(lines)
            speak(stream, "We are back.")
            for page in (stayed, early, late, phone, visit(late.url)):
                expect(finished(page)).to_have_text([*lines, "We are back."])
                expect(page.locator(".gap")).to_have_count(0)


def test_what_was_said_before_a_language_was_added_is_marked_as_not_translated(visit, url):
    options = {"channel": "hall", "record": True, "shared": True}
    with Client(url) as client, client.stream("de", speaker="Host", **options) as host:
        speak(host, "Good morning.")
        with client.stream("fr", speaker="Guest", **options):
            viewer = visit(f"{url}/watch/hall?language=fr")
            expect(viewer.locator(".untranslated .target")).to_have_text(["Good morning."])
            expect(viewer.locator(".doubt")).to_contain_text("Not translated")


def test_a_typed_name_on_a_server_with_keys_leads_to_a_link_or_a_key(visit, guarded):
    with Client(guarded, api_key=KEY) as client, captioning(client) as stream:
        speak(stream, "Good morning.")
        link = f"{guarded}/watch/hall?token={stream.ready.channel['viewer_token']}"
        viewer = visit(f"{guarded}/watch")
        viewer.get_by_label("type the channel's name").fill(" HALL ")
        press(viewer, "Go")
        expect(viewer.get_by_role("alert")).to_contain_text("Ask the speaker")
        expect_accessible(viewer)
        viewer.get_by_label("API key").fill("wrong")
        press(viewer, "Connect")
        expect(viewer.get_by_role("alert")).to_contain_text("does not accept")
        expect(finished(viewer)).to_have_count(0)
        viewer.get_by_label("API key").fill(KEY)
        press(viewer, "Connect")
        expect(finished(viewer)).to_have_text(["Good morning."])
        expect(viewer.get_by_role("button", name="QR code")).to_be_hidden()
        assert KEY not in viewer.evaluate("JSON.stringify([location.href, localStorage, sessionStorage])")

        viewer.goto(f"{guarded}/watch")
        viewer.get_by_label("type the channel's name").fill(f"Read along at {link}.")
        press(viewer, "Go")
        expect(finished(viewer)).to_have_text(["Good morning."])


def test_another_machine_is_told_why_a_server_without_keys_refuses_it(visit, url):
    with Client(url) as client, captioning(client) as stream:
        speak(stream, "The closed meeting.")
        page = visit(f"{url}/watch/")
        page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.7"})
        for path in ("overlay/hall", "rooms", "v1/channels", "watch/hall"):
            page.goto(f"{url}/{path}")
            expect(page.locator(".problem, #problem").filter(has_text="--allow-network")).to_be_visible()
            expect(page.locator("input:visible")).to_have_count(0)
            expect(page.locator("body")).not_to_contain_text("closed meeting")
        expect_accessible(page)


def test_the_overlay_takes_any_tag_for_a_language_that_the_channel_has(visit, url):
    with Client(url) as client, client.stream("de", channel="hall", languages=["fr"]) as stream:
        texts = {"de-CH": "Haus", "DEU": "Haus", "fr_ca": "maison", "fr-Latn": "maison"}
        overlays = {tag: on_air(visit, f"{url}/overlay/hall?hold=3600&language={tag}") for tag in texts}
        speak(stream, "The house is small.")
        for tag, overlay in overlays.items():
            expect(overlay.locator("#lines")).to_contain_text(texts[tag])
            expect(overlay.get_by_role("alert")).to_be_empty()


def test_a_wrong_overlay_address_says_what_is_wrong(visit, guarded):
    with Client(guarded, api_key=KEY) as client, captioning(client) as stream:
        token = stream.ready.channel["viewer_token"]
        other = httpx.post(
            f"{guarded}/v1/tokens",
            json={"role": "viewer", "channel": "hal"},
            headers={"Authorization": f"Bearer {KEY}"},
        ).json()["token"]
        for address, sign in {
            f"hal?token={other}": "Nobody is speaking on the channel “hal”",
            f"hall?token={token}&language=fr": "does not offer French. It has English",
            f"hall?token={token}&language=not-a-language": "language=not-a-language",
            f"hall?token={token}&lang=en": "“lang” is not a setting",
            f"hall?token={token}&size=big": "size must be a number",
            f"hall?token={token[:-1]}": "token",
            f"hall?token={other}": "this token is for another channel",
            "hall": "token",
        }.items():
            expect(visit(f"{guarded}/overlay/{address}").get_by_role("alert")).to_contain_text(sign)
        right = on_air(visit, f"{guarded}/overlay/HALL?token={token}&language=EN_gb&size=4.5")
        expect(right.get_by_role("alert")).to_be_empty()


def test_the_overlay_keeps_passing_faults_off_the_air(visit, url):
    overlay, sockets = scripted(visit, f"{url}/overlay/hall?language=de&hold=3600")
    sockets[0].send(segment(0, "Merci.", "Danke."))
    expect(overlay.locator("#lines p")).to_have_text(["Danke."])
    overlay.evaluate(
        "new MutationObserver(() => (window.hasSpoken = true)).observe(problem, { childList: true })"
    )
    sockets[0].send('{"type": "channel", "live": true, "source": "fr", "languages": ["en"], "sitting": "a"}')
    sockets[0].send('{"type": "channel", "live": false, "source": null, "languages": []}')
    sockets[0].send('{"type": "error", "code": "internal_error", "message": "the server failed"}')
    sockets[0].close(code=1011)
    expect(overlay.locator("body")).to_have_attribute("data-state", "reconnecting")
    expect(overlay.locator("body")).to_have_attribute("data-caught-up", "")
    sockets[1].send(segment(1, "Oui.", "Ja."))
    expect(overlay.locator("#lines p")).to_have_text(["Danke.", "Ja."])
    assert not overlay.evaluate("window.hasSpoken")
    expect(on_air(visit, overlay.url).get_by_role("alert")).to_be_empty()  # Loaded again, in a break.


def test_languages_that_the_browser_does_not_know_have_names(visit, url):
    with Client(url) as client, client.stream("gsw", source="gsw", channel="hall"):
        viewer = visit(f"{url}/watch/hall?language=pap")
        expect(viewer.get_by_role("option")).to_have_text([re.compile("(Swiss German|Schwiizertüütsch)")])
        expect(viewer.locator("#notice")).to_contain_text("not offering Papiamento now")
        expect(visit(f"{url}/rooms").locator("#channel-rows")).to_contain_text("Swiss German")


def test_a_browser_gets_a_page_for_an_error_and_a_program_gets_json(visit, guarded):
    page = visit(f"{guarded}/wach/hall")
    expect(page.get_by_role("heading")).to_have_text("There is no page at this address")
    expect_accessible(page)
    page.get_by_role("link", name="Read along").click()
    expect(page.get_by_label("type the channel's name")).to_be_visible()
    assert page.goto(f"{guarded}/v1/talks/1").status == 401
    expect(page.locator("main")).to_contain_text("API key")

    headers = {"Accept": "text/html,application/xhtml+xml", "Authorization": f"Bearer {KEY}"}
    answer = httpx.get(f"{guarded}/v1/talks/{MARKUP[:28]}", headers=headers)
    assert "&lt;img src=x" in answer.text
    assert "<img src=x" not in answer.text
    for accepted in ("*/*", "text/html, image/gif, */*"):  # The second is Java's.
        answer = httpx.get(f"{guarded}/wach/hall", headers={"Accept": accepted})
        assert (answer.status_code, answer.json()["error"]["code"]) == (404, "not_found")
