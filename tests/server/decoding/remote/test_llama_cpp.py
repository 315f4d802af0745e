"""The protocol, against a real server. A model this small says nothing of quality."""

import re

import httpx

from tests.support.llama import llama_server
from tests.support.llm import interpreting, speak
from tests.support.running import PATIENCE, deltas, segments

KEY = "sesame"


def prompt_tokens_computed(server):
    url, headers = server.url.replace("/v1", "/metrics"), {"Authorization": f"Bearer {KEY}"}
    metrics = httpx.get(url, headers=headers, timeout=PATIENCE).text
    return float(re.search(r"^llamacpp:prompt_tokens_total (\S+)", metrics, re.MULTILINE)[1])


def test_llama_cpp_goes_on_from_the_committed_text_and_keeps_the_prompt_in_its_cache(tiny_bundle, tmp_path):
    with llama_server(tmp_path, KEY) as server, interpreting(server, tiny_bundle, llm_key=KEY) as translator:
        assert translator.model.abilities.continues
        assert translator.model.abilities.has_logprobs
        totals = []

        def note(number):
            totals.append(prompt_tokens_computed(server))

        # The model is sure enough of these words for no processor's rounding to change them.
        events = speak(translator, "Paris est une ville.", note, source="fr", target="en", k=3)
        note(4)
    assert deltas(events)[0] == ("Paris", 3)
    assert (segments(events)[0].text, translator.fallbacks) == ("Paris is a city.", [])
    assert 0 < totals[4] - totals[3] < (totals[3] - totals[2]) / 3
