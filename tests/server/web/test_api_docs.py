from playwright.sync_api import expect

from tests.support.running import serving


def test_the_api_docs_need_no_other_host(visit, tiny_bundle):
    with serving(tiny_bundle) as url:
        expect(visit(f"{url}/docs").locator("[data-path='/v1/translate']")).to_be_visible()
