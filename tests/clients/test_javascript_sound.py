"""Sending sound with the JavaScript client, in Node."""

import json
import re
import subprocess

import pytest

from tests.support.cable import Cable
from tests.support.javascript import ROOT, node_command, script
from tests.support.running import PATIENCE, serving
from tests.support.speech import silence, spoken, tiny_recognizer

SENTENCES = ["Good morning, and thank you for coming.", "We need clean water and better schools."]

# Each sentence is disturbed once its first words are heard, and the sound that follows is sent into the void.
DISTURBED_SPEECH = """
const stream = await new Client(url).stream("de", { audio: "pcm16", k: 2, idle_flush_ms: 0 });
const events = [];
for (const [index, path] of paths.entries()) {
  const sound = (await import("node:fs")).readFileSync(path), cut = sound.length - 32_001;
  await stream.sendAudio(sound.subarray(0, cut));
  if (!index) await stream.sendAudio(sound.subarray(cut));
  if (!index) events.push(...await until(stream, (event) => event.type === "heard"));
  await ask("disturb");
  if (index) await stream.sendAudio(sound.subarray(cut));
  if (expectsDrop) events.push(...await until(stream, (event) => event.state === "connected"));
}
stream.end();
return [...events, ...await until(stream)];
"""

# A server that takes everything, and says only what the test has it say.
STAND_IN = """
let socket;
class WebSocket {
  OPEN = 1; readyState = 1; frames = [];
  constructor() {
    socket = this;
    const options = { audio: "pcm16", sample_rate: 8000 };
    setTimeout(() => (this.onopen(), this.say({ type: "ready", options, resume: { message: 0 } })));
  }
  send(frame) { this.frames.push(frame); }
  say(message) { this.onmessage({ data: JSON.stringify(message) }); }
  close() {}
  get seconds() { return this.frames.reduce((sum, frame) => sum + (frame.byteLength ?? 0), 0) / 16000; }
}
const stream = await new Client(url, { WebSocket, bufferSeconds: 100 }).stream("de", { audio: "pcm16" });
const { setTimeout: later } = await import("node:timers/promises");
const isDone = (promise) => Promise.race([promise.then(() => true), later(0, false)]);
const refusal = async (sound) => (await failure((async () => stream.sendAudio(sound))())).code;
"""


@pytest.fixture(scope="module")
def listening(default_bundle):
    tiny_recognizer()
    with serving("--recognizer", "tiny", "--max-speakers", 100, "--drain-seconds", 0) as url:
        yield url


def with_approximate_times(value, name=None):
    if isinstance(value, dict):
        return {key: with_approximate_times(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(with_approximate_times, value))
    tolerance = {"start": 0.05, "end": 0.05, "confidence": 0.2}.get(name)
    return pytest.approx(value, abs=tolerance) if tolerance else value


def test_a_cut_connection_changes_no_word_and_keeps_the_clock(listening, tmp_path):
    paths = [tmp_path / f"{number}.pcm" for number in range(len(SENTENCES))]
    for path, sentence in zip(paths, SENTENCES, strict=True):
        path.write_bytes(spoken(sentence) + silence(1.5))

    def speak(cable, disturb=None):
        given = (
            f"const paths = {json.dumps(list(map(str, paths)))}, expectsDrop = {json.dumps(bool(disturb))};"
        )
        events = script(cable.url, given + DISTURBED_SPEECH, disturb=disturb or (lambda: None))
        found = {kind: [x for x in events if x["type"] == kind] for kind in ("heard", "delta", "segment")}
        return found | {"heard": [word for each in found["heard"] for word in each["words"]]}

    with Cable(listening) as cable:
        undisturbed, disturbed = speak(cable), speak(cable, cable.cut)
    # The sound that is sent again is encoded in one piece, which can move a word by a frame or two,
    # and change its confidence a little. It may then come in the message before or after.
    assert disturbed == with_approximate_times(undisturbed)
    heard, segments = undisturbed["heard"], undisturbed["segment"]
    assert "".join(each["text"] for each in heard) == " ".join(each["source"] for each in segments)
    assert "water" in segments[-1]["source"]
    assert (segments[0]["start"], segments[-1]["end"]) == (heard[0]["start"], heard[-1]["end"])


def test_the_manuals_example_captions_raw_samples(listening):
    example = re.search(
        r"## Sound.*?```js\n(.*?)```", (ROOT / "docs/javascript.md").read_text("utf-8"), re.S
    )[1]
    example = example.replace("abreast-client", (ROOT / "clients/js/abreast.js").as_uri())
    command = [*node_command(), example.replace("http://127.0.0.1:8000", listening)]
    result = subprocess.run(command, input=spoken(SENTENCES[1]), capture_output=True, timeout=PATIENCE)
    assert re.match(r"[\d.]+ [\d.]+ .*water.*Wasser", result.stdout.decode()), result.stderr


def test_sound_waits_for_the_recognizer_within_a_bound_and_is_forgotten_once_heard():
    steps = script(
        "stand-in",
        STAND_IN
        + """const steps = [], second = new Int16Array(8000);
        let room;
        for (let count = 0; count <= 100; count++) room = stream.sendAudio(second);
        stream.flush();
        steps.push([socket.seconds, await isDone(room), await refusal(second)]);
        socket.say({ type: "progress", time: 30, resume: { message: 20 } });
        steps.push([socket.seconds, await isDone(room)]);
        socket.onclose({ code: 1006 });
        await until(stream, (event) => event.state === "connected");
        steps.push([socket.seconds, JSON.parse(socket.frames[0]).point]);
        socket.say({ type: "progress", time: 42, resume: { message: 20 } });
        steps.push([socket.seconds, await isDone(room), socket.frames.at(-1)]);
        room = stream.sendAudio(new Int16Array(80_000));
        stream.close();
        return [...steps, [await isDone(room), await refusal(second)]];""",
    )
    assert steps == [
        [61, False, "buffer_full"],
        [91, False],
        [71, {"message": 20}],
        [81, True, '{"type":"flush"}'],
        [True, "stream_ended"],
    ]


def test_each_kind_of_sound_becomes_the_same_samples_and_is_copied():
    frames, refusal = script(
        "stand-in",
        STAND_IN
        + """const samples = Int16Array.of(7, 16384, -32768, 32767).subarray(1);
        const bytes = Buffer.from(samples.buffer, 2);
        for (const sound of [samples, bytes, samples.buffer.slice(2), Float32Array.of(0.5, -1, 3)]) {
          await stream.sendAudio(sound);
        }
        samples.fill(0);
        const code = await refusal([0.5]);
        stream.close();
        return [socket.frames.map((frame) => Buffer.from(frame).toString("hex")), code];""",
    )
    assert (frames, refusal) == (["00400080ff7f"] * 4, "invalid_audio")
