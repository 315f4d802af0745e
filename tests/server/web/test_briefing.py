"""What the pages tell a language model, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.llm import GERMAN, SENTENCE, fake_server, interpreting
from tests.support.pages import expect_accessible, expect_state, finished, say
from tests.support.running import serving_here


@pytest.fixture
def interpreted(tiny_bundle):
    """The server's address, and the instructions of the latest request."""
    with (
        fake_server() as llm,
        interpreting(llm, tiny_bundle) as translator,
        serving_here(translator.engine) as server,
    ):
        yield server.url, lambda: llm.requests[-1].body["messages"][0]["content"]


def test_the_subject_and_the_formality_reach_the_model_and_outlast_a_reload(visit, interpreted):
    url, instructions = interpreted
    page = visit(url)
    page.get_by_label("Subject").fill("A talk on houses")
    page.get_by_label("Formality").select_option("Informal")
    expect_accessible(page)
    page.reload()
    expect_state(page, "Ready")
    say(page, SENTENCE)
    expect(finished(page)).to_have_text([GERMAN])
    assert "A talk on houses" in instructions()
    assert "informally" in instructions()


def test_only_a_server_with_a_language_model_offers_them(visit, interpreted, tiny_translator):
    page = visit(f"{interpreted[0]}/conversation")
    expect(page.locator("#briefing")).not_to_have_attribute("hidden", "")
    with serving_here(tiny_translator.engine) as server:
        page = visit(server.url)
        expect_state(page, "Ready")
        expect(page.get_by_label("Subject")).to_be_hidden()
        page.close()
