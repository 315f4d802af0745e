"""Finds out what a server can do, by having it translate a few words."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from itertools import product

from abreast.decoding.remote.exchange import Abilities, Answer, RemoteError
from abreast.decoding.remote.prompt import Briefing, Prompt

Ask = Callable[[Prompt, Abilities], Awaitable[Answer]]

_COUNT = "one, two, three, four"
TRIAL = Prompt(Briefing("English", "German"), _COUNT, earlier=[(_COUNT, "eins, zwei, drei, vier")], tokens=4)
"""Even the smallest model can copy the answer from the turn before."""
_GOES_ON = re.compile(r" (?!German|eins|one)\w", re.IGNORECASE)

_IN_TEMPLATE = {"chat_template_kwargs": {"enable_thinking": False}}  # vLLM and llama.cpp
_AS_EFFORT = {"reasoning_effort": "none"}  # Ollama. Some releases of vLLM refuse it.


async def find_abilities(ask: Ask) -> Abilities:
    abilities, answer = await _first_accepted(ask)
    if answer.has_reasoned or "think>" in answer.text or not answer.is_complete:
        abilities = abilities._replace(thinks=True)
    for wants_doubts in (True, False):
        continuing = abilities._replace(thinks=False, continues=True, has_logprobs=wants_doubts)
        try:
            answer = await ask(replace(TRIAL, written="eins, zwei,", wants_doubts=wants_doubts), continuing)
        except RemoteError as error:
            if error.reason not in ("rejected", "nonsense", "error"):  # A template's refusal may be a 500.
                raise
        else:
            # Without the leading space, a new word could not be told from the rest of the last.
            goes_on = _GOES_ON.match(answer.text) and not answer.has_reasoned
            return continuing._replace(has_logprobs=bool(answer.doubts)) if goes_on else abilities
    return abilities


async def _first_accepted(ask: Ask) -> tuple[Abilities, Answer]:
    switches: list[Mapping[str, object]] = [{**_IN_TEMPLATE, **_AS_EFFORT}, _IN_TEMPLATE, _AS_EFFORT, {}]
    for has_system_role, no_thinking in product((True, False), switches):
        abilities = Abilities(no_thinking, has_system_role)
        try:
            return abilities, await ask(TRIAL, abilities)
        except RemoteError as error:
            if error.reason != "rejected":
                raise
    raise RemoteError("error", "it rejects even the plainest request: check its name")
