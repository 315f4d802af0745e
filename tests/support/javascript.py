"""Runs scripts in Node that use the JavaScript client."""

import json
import subprocess
import threading
from pathlib import Path

from tests.support import needs
from tests.support.running import PATIENCE

ROOT = Path(__file__).parent.parent.parent
KEY = "a-key-for-the-tests"
TALK = (
    "The house is small. Dr. Smith lives there with two children. They walk to school every morning. "
    "We need clean water and better roads. Thank you for coming."
)
PRELUDE = f"""
import {{ once }} from "node:events";
import {{ AbreastError, Client }} from "{(ROOT / "clients/js/abreast.js").as_uri()}";
const url = process.argv[1], apiKey = "{KEY}", words = "{TALK}".split(" ");

/** Has the test run one of its actions, and waits until it has. */
async function ask(action) {{
  console.log(action);
  await once(process.stdin, "data");
}}

async function until(events, isLast = () => false) {{
  const seen = [];
  for await (const {{ compute_ms, ...event }} of events) {{
    seen.push(event);
    if (isLast(event)) break;
  }}
  return seen;
}}

const failure = (promise) => promise.then(() => "no error", (e) => (
  {{ isOurs: e instanceof AbreastError, code: e.code, message: e.message }}
));
"""


def node_command(flags=("--experimental-websocket",)):
    return [needs.program("node"), *flags, "--input-type=module", "--eval"]


def script(url, body, **actions):
    """What `body` returns. Node must then exit by itself, so no timer or socket may be left behind."""
    code = f"{PRELUDE} console.log(JSON.stringify(await (async () => {{ {body} }})()));"
    code += "process.stdin.destroy();"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*node_command(), code, url], **pipes) as node:
        watchdog = threading.Timer(PATIENCE, node.kill)
        watchdog.start()
        try:
            while (line := node.stdout.readline().strip()) in actions:
                actions[line]()
                print(file=node.stdin, flush=True)
            assert node.wait() == 0
        finally:
            watchdog.cancel()
            node.kill()
    return json.loads(line)
