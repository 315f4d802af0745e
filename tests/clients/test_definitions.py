"""The clients and the manual each have a copy of the options and messages. They must be the server's."""

import json
import re
from dataclasses import fields, is_dataclass, replace
from types import UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import pytest

import abreast_client
from abreast.api.channels.messages import encode as encode_for_viewers
from abreast.api.live.commands import Ready, Reply
from abreast.api.live.identity import Identity
from abreast.api.live.json_codec import COMMANDS, JsonCodec
from abreast.api.schemas import SocketOptions
from abreast.channels.events import CaughtUp, ChannelEvent
from abreast.errors import BusyError, EngineError, InputError
from abreast.options import Options, Stamp
from abreast.pipeline.events import Event
from abreast.pipeline.resume import ResumePoint
from abreast.text.segmenting.segmenter import Reason
from abreast.text.warnings import WarningCode
from abreast_client import protocol
from tests.support.javascript import ROOT
from tests.support.node import node_tools
from tests.support.running import route_of, run

# The clients look after these themselves, and do not show them to their callers.
HANDLED_OPTIONS = {"setup", "resume", "token"}
HANDLED_TYPES = {"pong"}
HANDLED_FIELDS = {"resume"}

EXAMPLES = {
    bool: True,
    int: 1,
    float: 1.0,
    str: "a",
    ResumePoint: ResumePoint(),
    InputError: BusyError("overloaded", "a"),
    EngineError: EngineError("a"),
}


def filled(kind):
    """A value with every field set, so that an encoder leaves none out."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in EXAMPLES:
        return EXAMPLES[kind]
    if origin is Literal:
        return arguments[0]
    if origin in (Union, UnionType):
        return filled(arguments[0])
    if origin is tuple:
        return (filled(arguments[0]),)
    if issubclass(kind, tuple) or is_dataclass(kind):
        return kind(**{name: filled(each) for name, each in get_type_hints(kind).items()})
    return kind()


def fields_by_type(frames):
    found = {}
    for message in map(json.loads, frames):
        found.setdefault(message.pop("type"), {}).update(message)
    return found


def names(messages, without=frozenset()):
    return {kind: message.keys() - without for kind, message in messages.items()}


@pytest.fixture
def to_speakers(tiny_translator):
    """Each type of message that the codec makes, with all of its fields."""
    route = route_of(tiny_translator.engine, target="de")

    class Pivot(list):
        pairs = (route.pair,)

    options = SocketOptions(target="de", channel="a", record=True, audio="pcm16")
    ready = Ready(options, Pivot([replace(route, hops=route.hops * 2)]), ResumePoint(), Identity(), "a", "a")
    notices = [ready, *(filled(kind) for kind in get_args(Event | Reply) if kind is not Ready)]
    codec = JsonCodec()
    messages = fields_by_type(frame for notice in notices for frame in codec.encode(notice))
    return {kind: message for kind, message in messages.items() if kind not in HANDLED_TYPES}


@pytest.fixture
def to_viewers():
    kinds = [kind for kind in get_args(ChannelEvent) if kind is not CaughtUp]
    return fields_by_type(encode_for_viewers(filled(kind)) for kind in kinds)


def rows(page, *headings):
    """The names in code in the first two cells, for each row of the tables whose first heading is given."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    for heading, body in re.findall(r"^\| ([^|]+) \|.*\n\| --- .*\n((?:\|.*\n)+)", text, re.MULTILINE):
        for row in body.splitlines() if heading in headings else ():
            yield [re.findall(r"`(\w+)`", cell) for cell in row.split("|")[1:3]]


def documented(page, *headings):
    return {kind: set(listed) for (kind,), listed in rows(page, *headings)}


def test_the_manual_has_the_servers_options_and_messages(to_speakers, to_viewers):
    options = [name for listed, _ in rows("protocol.md", "Option") for name in listed]
    assert sorted(options) == sorted(SocketOptions.model_fields)
    assert set(options[: len(Options.model_fields)]) == set(Options.model_fields), "HTTP's table comes first"
    assert documented("protocol.md", "Server sends", "Server also sends") == names(to_speakers)
    assert documented("channels.md", "Server sends") == names(to_viewers)

    # The text below the table has the stamp, and `resume` has a section of its own.
    commands = {name: kind.model_fields for name, kind in COMMANDS.items() if name != "resume"}
    assert documented("protocol.md", "Client sends") == names(commands, without=Stamp.model_fields.keys())


def test_the_python_client_has_the_servers_options_and_messages(to_speakers):
    def fields_of(kind):
        return {each.name for each in fields(kind)}

    assert set(protocol.Options.__annotations__) == Options.model_fields.keys() - {"target"}
    stream_options = SocketOptions.model_fields.keys() - HANDLED_OPTIONS - {"target"}
    assert set(protocol.StreamOptions.__annotations__) == stream_options
    assert set(protocol.Stamp.__annotations__) == set(Stamp.model_fields)

    events = get_args(abreast_client.Event | abreast_client.Loading)
    assert {kind.__name__.lower(): fields_of(kind) for kind in events} == names(to_speakers, HANDLED_FIELDS)
    assert fields_of(abreast_client.Latency) == set(to_speakers["segment"]["latency"])
    assert fields_of(abreast_client.HeardWord) == set(to_speakers["heard"]["words"][0])


def test_the_javascript_client_has_the_servers_options_and_messages(to_speakers, to_viewers, tmp_path):
    events = to_speakers.keys() - {"ready", "loading"}
    own_options = {"after", "resumeFrom", "onLoading"}
    unions = {
        "keyof Options": Options.model_fields.keys() - {"target"},
        "keyof StreamOptions": SocketOptions.model_fields.keys() - HANDLED_OPTIONS - {"target"} | own_options,
        "keyof Stamp": Stamp.model_fields,
        "(typeof EVENT_TYPES)[number]": events,
        'StreamEvent["type"]': events | {"connection"},
        'ChannelEvent["type"]': to_viewers.keys() | {"connection", "caught_up"},
        'keyof Segment["latency"]': to_speakers["segment"]["latency"],
        'keyof Heard["words"][number]': to_speakers["heard"]["words"][0],
        'keyof NonNullable<Ready["channel"]>': to_speakers["ready"]["channel"],
        'Segment["reason"]': get_args(Reason),
        "Warning": get_args(WarningCode),
    }
    for union, messages in [("StreamEvent | Ready | Loading", to_speakers), ("ChannelEvent", to_viewers)]:
        for kind, listed in names(messages, HANDLED_FIELDS).items():
            unions[f'keyof Extract<{union}, {{ type: "{kind}" }}>'] = listed | {"type"}

    # A record's value must have each of its keys and no other, so the compiler names any that differs.
    declarations = (ROOT / "clients/js/types.d.ts").read_text(encoding="utf-8")
    imported = ", ".join(re.findall(r"^export (?:interface|type) (\w+)", declarations, re.MULTILINE))
    client = (ROOT / "clients/js").as_posix()
    lines = [
        f'import type {{ {imported} }} from "{client}/types.js";',
        f'import {{ EVENT_TYPES }} from "{client}/stream.js";',
        *(
            f"({json.dumps(dict.fromkeys(keys, 0))}) satisfies Record<{union}, 0>;"
            for union, keys in unions.items()
        ),
    ]
    (tmp_path / "server.ts").write_text("\n".join(lines), encoding="utf-8")
    flags = ["--noEmit", "--strict", "--allowJs", "--pretty", "--module", "es2022", "--target", "es2022"]
    result = run(*flags, "server.ts", command=[node_tools() / "node_modules/.bin/tsc"], cwd=tmp_path)
    assert result.returncode == 0, result.stdout
