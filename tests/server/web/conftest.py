import shutil
from contextlib import closing
from unittest.mock import patch

import pytest
from playwright.sync_api import expect, sync_playwright

from abreast.api.schemas import LanguageInfo
from abreast.engine import Engine
from abreast.registry.model import load_model
from abreast.registry.settings import CatalogueSettings
from tests.support import needs
from tests.support.firefox import CHANGE_AFTER_FILL, CHROMIUM_ONLY, IN_FIREFOX, firefox, is_browsers_own
from tests.support.remote import Shouter
from tests.support.running import PATIENCE, serving_here
from tests.support.voices import fake_voices

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def pytest_runtest_setup(item):
    if IN_FIREFOX and (lack := CHROMIUM_ONLY.get(item.originalname)):
        pytest.skip(f"in Firefox, Playwright cannot {lack}")


@pytest.fixture(scope="module")
def browser_flags():
    return []


@pytest.fixture(scope="module")
def browser(browser_flags):
    """Not for the session: Playwright keeps an event loop running, and other tests need their own."""
    expect.set_options(timeout=PATIENCE * 1000)
    # The shell is twice as quick, but has no microphone and cannot share a tab.
    shell = None if browser_flags else shutil.which("chromium-headless-shell")
    with sync_playwright() as playwright:
        if IN_FIREFOX:
            values = dict(flag.partition("=")[::2] for flag in browser_flags)
            with firefox(playwright, values.get("--use-file-for-fake-audio-capture")) as browser:
                yield browser
            return
        yield playwright.chromium.launch(
            executable_path=shell or needs.program("chromium"),
            args=QUIET + browser_flags,
            ignore_default_args=["--mute-audio"],  # A muted tab shares only silence.
        )


@pytest.fixture
def url(translator, tmp_path):
    with serving_here(translator.engine, database=f"sqlite:///{tmp_path}/talks.sqlite") as server:
        yield server.url


@pytest.fixture
def visit(browser):
    """Opens pages, and fails the test if one throws, breaks its policy or asks another host for anything."""
    context = browser.new_context(locale="en-US")
    context.set_default_timeout(PATIENCE * 1000)
    if IN_FIREFOX:
        context.add_init_script(CHANGE_AFTER_FILL)
    faults = []
    context.on("weberror", lambda event: is_browsers_own(event.error) or faults.append(event.error))
    context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    context.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))

    def visit(url, script=None):
        page = context.new_page()
        if script:  # Firefox would run it on the blank page too.
            page.add_init_script(f"if (location.host) {{{script}}}" if IN_FIREFOX else script)
        page.goto(url)
        return page

    yield visit
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def voiced_engine(tiny_bundle, tmp_path_factory):
    """It translates into capitals, between English and German or French. French has no voice."""
    voices = fake_voices(tmp_path_factory.mktemp("voices"))
    settings = CatalogueSettings(fetch=False, voices=voices, recognizer="tiny")
    backends = [lambda pair, _: Shouter(pair) if pair.source != pair.target else None]
    reach = {"de": ["en"], "en": ["de", "fr", "ro"], "fr": ["en"], "ro": []}
    listed = [LanguageInfo(code=code, name=code, targets=targets) for code, targets in reach.items()]
    with (
        patch("abreast.api.rest.routes.list_languages", return_value=listed),
        closing(Engine([load_model(tiny_bundle)], threads=2, settings=settings, backends=backends)) as engine,
    ):
        yield engine
