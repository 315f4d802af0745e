"""Works the speaker's page, and reads what the server has recorded of it."""

import json

from playwright.sync_api import expect

from abreast_client import Client
from tests.support.firefox import IN_FIREFOX
from tests.support.pages import links, press
from tests.support.running import eventually


def box(page):
    if IN_FIREFOX:  # In a tab without the focus, Playwright puts the caret at the start.
        page.bring_to_front()
    return page.get_by_label("Text to translate")


def type_in(page, text):
    """Key by key. Playwright does not wait for the box to show, and the first keys would be lost."""
    box(page).wait_for()
    box(page).press_sequentially(text)


def sources(page):
    """Of finished and unfinished rows alike."""
    return page.locator("#rows li .source")


def record(page, name):
    press(page, "Audience")
    page.get_by_label("Channel name").fill(name)
    page.get_by_label("Record this talk").check()
    press(page, "Publish")
    found = links(page)
    press(page, "Close")
    expect(page.locator("#on-air")).to_contain_text("recording")
    return found


def stop_publishing(page):
    for button in ("Audience", "Stop publishing", "Close"):
        press(page, button)


def edit(page, row, button, text=None):
    page.locator("#rows li").nth(row).get_by_role("button", name="Edit").click()
    if text:
        page.get_by_label("The sentence").fill(text)
    press(page, button)


def expect_recorded(url, *talks, language=None, api_key=None):
    """Each talk is the list of its segments' texts. The oldest comes first."""

    def texts(talk):
        export = json.loads(client.export_talk(talk["id"], "json", language))
        return [segment["text"] for segment in export["segments"]]

    with Client(url, api_key=api_key) as client:
        eventually(lambda: [texts(talk) for talk in reversed(client.talks())] == list(talks))
