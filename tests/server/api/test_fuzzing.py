"""Generated requests and message sequences: no 5xx, no hang and no crash."""

import json

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error

from abreast import Translator
from tests.support.running import eventually, metric, serving_here
from tests.support.sockets import open_socket, receive, send, until_closed

JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=5,
)
TEXT = st.text(max_size=20) | st.sampled_from(["The house ", "is small.", "<b>", "Dr. ", "12,5 ", "\ud800"])
MESSAGES = st.fixed_dictionaries(
    {"type": st.sampled_from(["words", "text", "text", "partial", "flush", "ping", "resume", "other"])},
    optional={"text": TEXT | JUNK, "words": st.lists(TEXT, max_size=4) | JUNK, "final": st.booleans() | JUNK},
) | st.fixed_dictionaries({"type": st.sampled_from(["text", "partial"]), "text": TEXT})
FRAMES = st.one_of(MESSAGES.map(json.dumps), JUNK.map(json.dumps), st.text(max_size=9), st.binary(max_size=9))
QUERIES = st.sets(
    st.sampled_from(["k=1", "drafts=true", "stable_partials=1", "idle_flush_ms=1", "segment=manual"])
)
SMALL = st.integers(0, 5)
RESUMES = st.fixed_dictionaries(
    {
        "point": st.fixed_dictionaries(
            {
                "talk": st.just("t"),
                "place": st.fixed_dictionaries(
                    {},
                    optional={
                        "skip": SMALL,
                        "unfinished": st.text("ab<", max_size=3),
                        "attached": st.booleans(),
                        "recent": st.lists(st.lists(st.text(max_size=3), max_size=2), max_size=2),
                        "early": st.lists(st.text(max_size=3), max_size=2),
                    },
                ),
            }
        ),
        "committed": st.lists(
            st.fixed_dictionaries({"text": st.text(min_size=1, max_size=9), "read": SMALL}), max_size=2
        ),
    }
)


@pytest.fixture(scope="module")
def url(tiny_bundle):
    with Translator(tiny_bundle, threads=2) as translator, serving_here(translator.engine) as server:
        yield server.url
        eventually(lambda: translator.engine.pages_in_use == metric(server.url, "abreast_speakers") == 0)


@given(QUERIES, st.none() | RESUMES, st.lists(FRAMES, max_size=12))
def test_any_messages_end_in_done(url, query, resume, frames):
    with open_socket(url, "&".join(["target=de", f"resume={bool(resume)}", *sorted(query)])) as socket:
        if resume:
            send(socket, "resume", **resume)
        assert receive(socket)["type"] == "ready"
        for frame in frames:
            socket.send(frame)
        send(socket, "end")
        messages, close_code = until_closed(socket)
    assert (messages[-1], close_code) == ({"type": "done"}, 1000)


def test_no_generated_request_is_a_server_error(url):
    schema = schemathesis.openapi.from_url(f"{url}/openapi.json")
    # A good request for events or sound is answered for ever.
    operations = [each.ok() for each in schema.exclude(path_regex="/(events|audio)$").get_all_operations()]
    assert {"/v1/translate", "/v1/tokens", "/v2/translate"} <= {operation.path for operation in operations}
    for operation in operations:
        modes = (
            list(schemathesis.GenerationMode) if operation.body else [schemathesis.GenerationMode.POSITIVE]
        )

        @settings(max_examples=10 if operation.tags else 40, suppress_health_check=list(HealthCheck))
        @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]), st.booleans())
        def ask(case, is_supported):
            if is_supported and isinstance(case.body, dict):  # Or hardly any would get past the language.
                case.body |= {key: "de" for key in ("target", "target_lang") if key in case.body}
            case.call_and_validate(checks=[not_a_server_error])

        ask()
