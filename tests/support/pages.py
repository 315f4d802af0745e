"""Reads and works the web pages."""

from pathlib import Path

from playwright.sync_api import expect

from tests.support.firefox import IN_FIREFOX, take_download
from tests.support.node import node_tools

PHONE = {"width": 360, "height": 700}
MARKUP = "<img src=x onerror=alert(1)> <b>Tom</b> &amp; <script>alert(2)</script>"


def finished(page, side="target"):
    return page.locator(f"#rows li:not(.open) .{side}")


def unfinished(page, side, part):
    return page.locator(f"#rows .open .{side} .{part}")


def say(page, text):
    box = page.get_by_label("Text to translate")
    box.fill(text)
    box.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def download(page, name):
    if IN_FIREFOX:
        press(page, name)
        return take_download(page.context.browser)
    with page.expect_download() as started:
        press(page, name)
    return started.value.suggested_filename, Path(started.value.path()).read_text("utf-8")


def publish(page, name, without=()):
    press(page, "Audience")
    page.get_by_label("Channel name").fill(name)
    for language in without:
        page.get_by_role("checkbox", name=language).uncheck()
    press(page, "Publish")


def links(page):
    expect(page.locator("#links")).to_be_visible()
    return [page.locator(f"#{name}-link").get_attribute("href") for name in ("watch", "overlay")]


def expect_state(page, label):
    expect(page.get_by_role("status")).to_have_text(label)


def expect_accessible(page):
    """By axe-core's rules: dark on a desktop, and light on a phone, where nothing may stick out."""
    page.evaluate((node_tools() / "node_modules/axe-core/axe.min.js").read_text("utf-8"))
    for theme, size in [("dark", {"width": 1280, "height": 800}), ("light", PHONE)]:
        if IN_FIREFOX:  # It cannot be told the system's theme.
            page.evaluate("theme => document.documentElement.dataset.theme = theme", theme)
        else:
            page.emulate_media(color_scheme=theme)
        page.set_viewport_size(size)
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        violations = page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })")["violations"]
        found = [(each["id"], node["html"]) for each in violations for node in each["nodes"]]
        assert not found, found
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], "it sticks out"
