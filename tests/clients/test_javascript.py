"""The JavaScript client, in Node, against real servers."""

import json
import re
from contextlib import ExitStack

import pytest

from tests.support import needs
from tests.support.cable import Cable
from tests.support.javascript import KEY, ROOT, TALK, node_command, script
from tests.support.node import node_tools
from tests.support.running import PATIENCE, run, server_process, serving

# Each sentence is disturbed twice: with output on its way, and with words sent into the void.
DISTURBED_TALK = """
const stream = await new Client(url, settings).stream("de", { k: 2, idle_flush_ms: 0 });
const events = [];
for (const [start, end] of [[0, 9], [9, 19]]) {
  words.slice(start, end - 2).forEach((word) => stream.sendText(`${word} `));
  events.push(...await until(stream, (event) => event.type === "delta" && event.segment > start / 9));
  await ask("disturb");
  stream.sendWords(words.slice(end - 2, end));
  if (expectsDrop) events.push(...await until(stream, (event) => event.state === "connected"));
}
stream.flush();
stream.sendText(words.slice(19).join(" "));
stream.end();
events.push(...await until(stream));
await ask("tidy");
return events;
"""


def talk(cable, disturb=None, **settings):
    given = f"const settings = {json.dumps(settings)}, expectsDrop = {json.dumps(bool(disturb))};"
    # A muted socket never finishes closing, and would keep Node from exiting.
    events = script(cable.url, given + DISTURBED_TALK, disturb=disturb or (lambda: None), tidy=cable.cut)
    states = [event["state"] for event in events if event["type"] == "connection"]
    for segment in (event for event in events if event["type"] == "segment"):
        assert segment.pop("start") <= segment.pop("end")  # The words' arrival, which an outage delays.
    return [event for event in events if event["type"] != "connection"], states


@pytest.fixture(scope="module")
def undisturbed(server):
    with Cable(server) as cable:
        events, states = talk(cable)
    assert " ".join(event["source"] for event in events if event["type"] == "segment") == TALK
    assert (events[0]["text"], events[-1], states) == ("Das", {"type": "done"}, [])
    return events


@pytest.fixture(scope="module")
def guarded(tiny_bundle):
    with serving(tiny_bundle, "--api-key", KEY) as url:
        yield url


def test_the_types_agree_with_the_client_and_the_pages():
    result = run("-p", node_tools() / "types", command=[node_tools() / "node_modules/.bin/tsc"])
    assert result.returncode == 0, result.stdout


def test_the_manuals_example_runs_from_an_installed_package(server, tmp_path):
    example = re.search(r"```js\n(.*?)```", (ROOT / "docs/javascript.md").read_text("utf-8"), re.DOTALL)[1]
    install = ["install", "--offline", "--install-links", "--prefix", tmp_path, ROOT / "clients/js"]
    assert run(*install, command=[needs.program("npm")]).returncode == 0
    result = run(example.replace("http://127.0.0.1:8000", server), command=node_command(), cwd=tmp_path)
    assert result.stdout == "La maison est petite.\nDas Haus ist klein.", result.stderr


def test_translating_and_listing_models(server):
    one, many, doubted, models = script(
        server.replace("http", "ws") + "/",
        """const client = new Client(url);
        return [
          await client.translate("The house is small.", "de", { glossary: { house: "Boot" } }),
          await client.translate(new Set(["The house is small.", ""]), "de"),
          await client.translations("Ich bin fast fertig.", "fr"),
          await client.models(),
        ];""",
    )
    assert [each["warnings"] for each in doubted] == [["wrong_source_language"]]
    assert "Boot" in one
    assert many == ["Das Haus ist klein.", ""]
    assert {"source": "en", "target": "ro"} in models[0]["pairs"]


def test_a_refused_message_is_an_event_and_the_stream_goes_on(server):
    ready, events, late = script(
        server,
        """const stream = await new Client(url).stream("de", { drafts: true, glossary: { Bonn: null } });
        stream.sendWords("x".repeat(2000));
        stream.sendPartial("The house");
        const events = await until(stream, (event) => event.type === "draft");
        stream.sendWords(["The house", "is", "small."], { final: true });
        stream.end();
        const late = await failure((async () => stream.flush())());
        return [stream.ready, [...events, ...await until(stream)], late];""",
    )
    assert ready["options"]["glossary"] == {"Bonn": None}
    assert (events[0]["code"], events[1]["type"]) == ("word_too_long", "draft")
    assert events[-2]["text"] == "Das Haus ist klein."
    assert late["code"] == "stream_ended"


def test_failures_name_their_cause(server):
    with Cable(server) as cable:
        failures = script(
            cable.url,
            """const client = new Client(url);
            const failures = [await failure(client.translate("Hi.", "xx"))];
            failures.push(await failure(client.stream("de", { k: 0 })));
            const tooBig = await client.stream("de");
            tooBig.sendText("word ".repeat(300_000));
            failures.push(await failure(until(tooBig)));
            const impatient = await new Client(url, { resumeSeconds: 0.2 }).stream("de");
            await ask("unplug");
            for (const step of [() => until(impatient), () => client.stream("de"), () => client.models()]) {
              failures.push(await failure(step()));
            }
            delete globalThis.WebSocket;
            return [...failures, await failure(client.stream("de"))];""",
            unplug=cable.unplug,
        )
    assert [failure["code"] for failure in failures if failure["isOurs"]] == [
        *("unsupported_language", "invalid_option", "message_too_big"),
        *("connection_lost", "connection_failed", "connection_failed", "no_websocket"),
    ]
    assert "--experimental-websocket" in failures[-1]["message"]


def test_a_key_is_exchanged_for_tokens_and_stays_out_of_urls(guarded):
    with Cable(guarded) as cable:
        refusals, addresses, minted = script(
            cable.url,
            """const addresses = [], backend = new Client(url, { apiKey });
            class Recording extends WebSocket {
              constructor(address) { super(address); addresses.push(address); }
            }
            (await new Client(url, { apiKey, WebSocket: Recording }).stream("de")).close();

            let minted = 0;
            const stream = await new Client(url, { token: () => (minted++, backend.token()) }).stream("de");
            await ask("cut");
            stream.end();
            await until(stream);

            const viewer = new Client(url, { token: await backend.token({ role: "viewer", channel: "a" }) });
            (await viewer.follow("a")).close();
            const refusals = await Promise.all([
              new Client(url).translate("Hi.", "de"),
              new Client(url, { apiKey: "wrong" }).stream("de"),
              new Client(url, { apiKey: "schlüssel" }).stream("de"),
              viewer.stream("de"),
              viewer.follow("b"),
            ].map(failure));
            return [refusals.map(({ code }) => code), addresses, minted];""",
            cut=cable.cut,
        )
    assert refusals == ["unauthorized"] * 3 + ["forbidden"] * 2
    assert [("token=" in address, KEY in address) for address in addresses] == [(True, False)]
    assert minted == 2


def test_a_cut_connection_changes_nothing(server, undisturbed):
    with Cable(server) as cable:
        assert talk(cable, cable.cut) == (undisturbed, ["reconnecting", "connected"] * 2)


def test_the_heartbeat_finds_a_connection_that_died_silently(server, undisturbed):
    with Cable(server) as cable:
        events, states = talk(cable, cable.mute, heartbeatSeconds=0.2)
    assert events == undisturbed
    assert states[:4] == ["reconnecting", "connected"] * 2


def test_pings_keep_a_quiet_connection_and_are_not_input(server):
    events = script(
        server,
        """const answers = new EventTarget();
        class Counting extends WebSocket {
          pings = 0;
          send(frame) {
            super.send(frame);
            if (frame.includes("ping") && ++this.pings === 4) answers.dispatchEvent(new Event("enough"));
          }
        }
        const stream = await new Client(url, { heartbeatSeconds: 0.05, WebSocket: Counting }).stream("de");
        await once(answers, "enough");
        stream.end();
        return until(stream);""",
    )
    assert [event for event in events if event["type"] != "connection"] == [{"type": "done"}]


def test_a_killed_server_changes_nothing(default_bundle, undisturbed):
    with ExitStack() as servers, Cable(None) as cable:

        def start():
            process = servers.enter_context(server_process("--api-key", KEY, "--max-speakers", 10))
            cable.upstream = process.url
            return process

        def kill_and_restart():
            first.kill()
            start()

        first = start()
        disturbances = iter([kill_and_restart, cable.cut])
        events, states = talk(cable, lambda: next(disturbances)(), apiKey=KEY, resumeSeconds=PATIENCE)
    assert (events, states) == (undisturbed, ["reconnecting", "connected"] * 2)


def test_a_viewer_gets_each_piece_once_when_it_and_the_speaker_are_cut(server):
    with Cable(server) as cable:
        events, spoken = script(
            cable.url,
            """const client = new Client(url);
            const viewer = await client.follow("from-node", { language: "fr" });
            const options = { k: 2, idle_flush_ms: 0, second_look: false };
            const stream = await client.stream("de", { ...options, channel: "from-node", languages: ["fr"] });
            stream.sendWords(words.slice(0, 9));
            const events = await until(viewer, (event) => event.segment === 1 && event.index === 1);
            await ask("cut");
            events.push(...await until(viewer, (event) => event.state === "connected"));
            stream.sendWords(words.slice(9));
            stream.end();
            await until(stream);
            events.push(...await until(viewer, (event) => event.source === "Thank you for coming."));
            viewer.close();

            const direct = await client.stream("fr", options);
            direct.sendWords(words);
            direct.end();
            return [events, await until(direct)];""",
            cut=cable.cut,
        )

    def pieces(events):
        return [(event["type"], event["segment"], event["text"]) for event in events if "text" in event]

    assert (events[0]["type"], events[0]["live"]) == ("channel", False)
    assert pieces(events) == pieces(spoken)


def test_a_snapshot_carries_a_stream_on_in_mid_sentence(server):
    whole, carried = script(
        server,
        """const client = new Client(url), options = { k: 2, idle_flush_ms: 0 };
        async function speak(isInterrupted) {
          let stream = await client.stream("de", options);
          stream.sendWords(words.slice(0, 8));
          const events = await until(stream, (event) => event.segment === 1);
          if (isInterrupted) {
            const rest = until(stream);
            await new Promise((resolve) => setImmediate(resolve));
            const last = JSON.parse(JSON.stringify(stream.snapshot()));
            stream.close();
            events.push(...await rest);
            stream = await client.stream("de", { ...options, resumeFrom: last });
          }
          stream.sendWords(words.slice(8, 11));
          stream.end();
          return [...events, ...await until(stream)].map(({ type, text, source }) => [type, text, source]);
        }
        return [await speak(false), await speak(true)];""",
    )
    assert carried == whole


def test_a_stream_after_an_old_bookmark_is_told_its_next_number(server):
    numbers = script(
        server,
        """const client = new Client(url), channel = "numbered";
        const first = await client.stream("de", { channel });
        const after = first.bookmark;
        first.sendText("Good morning. Thank you.");
        first.end();
        await until(first);
        const second = await client.stream("fr", { channel, after });
        second.sendText("Goodbye.");
        second.end();
        const said = (await until(second)).find((event) => event.type === "segment");
        return [first.ready.segment, second.ready.segment, said.segment];""",
    )
    assert numbers == [0, 2, 2]
