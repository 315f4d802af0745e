"""Choosing among the catalogue's languages, and right-to-left text, in Chromium."""

from playwright.sync_api import expect

from abreast_client import Client
from tests.support.pages import download, expect_accessible, expect_state, finished, say
from tests.support.sources import stand_in_sources

ARABIC = "Abreast يترجم الكلام مباشرة."


def test_the_page_offers_the_catalogue_and_keeps_words_while_a_model_is_fetched(
    visit, tmp_path, default_bundle, tiny_bundle
):
    with stand_in_sources(tmp_path, default_bundle) as sources, sources.serving(tiny_bundle) as client:
        sources.firefox.gate.clear()
        page = visit(client.url)
        page.get_by_label("Wait only where needed").uncheck()  # The stand-in can copy only whole sentences.
        page.get_by_label("From", exact=True).select_option("Italian")
        target = page.get_by_label("To", exact=True)
        expect(target.get_by_role("option", name="Vietnamese")).to_have_count(1)
        target.select_option("English")
        say(page, "La casa.")
        expect_state(page, "Loading")
        expect(page.get_by_label("Fetching firefox/it-en")).to_be_visible()
        expect_accessible(page)
        sources.firefox.gate.set()
        expect(finished(page)).to_have_text(["La casa."])  # The stand-in copies its source.
        expect(page.get_by_role("progressbar")).to_be_hidden()

        page.get_by_label("From", exact=True).select_option("Detect the language")
        say(page, "Questa casa e molto piccola, ma il giardino e grande.")
        expect(finished(page, "source").nth(1)).to_have_attribute("lang", "it")


def test_text_runs_in_its_languages_direction_whatever_its_first_letter(visit, server):
    with Client(server) as client, client.stream("ar", source="ar-EG", channel="majlis") as stream:
        viewer, overlay = visit(f"{server}/watch/majlis"), visit(f"{server}/overlay/majlis?hold=3600")
        expect(overlay.locator("body")).to_have_attribute("data-caught-up", "")
        stream.send_text(ARABIC, final=True)
        for line in (finished(viewer), overlay.locator("#lines p")):
            expect(line).to_have_text([ARABIC])
            expect(line).to_have_css("direction", "rtl")


def test_words_wait_in_one_row_for_a_model_that_cannot_be_fetched(
    visit, tmp_path, default_bundle, tiny_bundle
):
    with stand_in_sources(tmp_path, default_bundle) as sources, sources.serving(tiny_bundle) as client:
        page = visit(client.url)
        page.get_by_label("To", exact=True).select_option("Spanish")
        sources.firefox.failing = True
        box = page.get_by_label("Text to translate")
        for word in ("The ", "house ", "is "):
            box.fill(word)
            expect(page.locator("#outage")).to_contain_text("could not get a model")
        expect(page.locator("#rows .source")).to_have_text(["The house is"])
        expect(page.locator("#outage")).not_to_contain_text("http")
        page.get_by_label("To", exact=True).select_option("English (captions)")
        say(page, "small.")
        expect(finished(page)).to_have_text(["The house is small."])
        expect(page.locator("#outage")).to_be_empty()


def test_a_detected_language_without_its_model_is_not_shown_as_translated(
    visit, tmp_path, default_bundle, tiny_bundle
):
    italian = "Questa casa e molto piccola, ma il giardino e grande."
    with stand_in_sources(tmp_path, default_bundle) as sources, sources.serving(tiny_bundle) as client:
        page = visit(client.url)
        page.get_by_label("From", exact=True).select_option("Detect the language")
        page.get_by_label("To", exact=True).select_option("English")
        sources.firefox.failing = True
        say(page, italian)
        expect(page.locator("#rows .doubt")).to_have_text(["Not translated: this is the original."])
        expect(finished(page)).to_have_attribute("lang", "it")
        expect(page.locator("main")).not_to_contain_text("http")
        assert download(page, "Text")[1] == f"[not translated] {italian}\n"
