"""The real clients of LibreTranslate and DeepL, on loopback."""

import json
import re
from pathlib import Path
from urllib.error import HTTPError

import deepl
import httpx
import pytest
from deep_translator import LibreTranslator
from deep_translator.exceptions import AuthorizationException, ServerException
from libretranslatepy import LibreTranslateAPI

from tests.support.node import node_tools
from tests.support.running import PATIENCE, metric, run, serving
from tests.support.sources import stand_in_sources

HOUSE, HAUS = "The house is small.", "Das Haus ist klein."
MORNING, MORGEN = "Good morning.", "Guten Morgen."
KEY = "right-key"

NODE_SCRIPT = """
const deepl = require("deepl-node");
const [serverUrl, key] = process.argv.slice(1);
const client = new deepl.DeepLClient(key, { serverUrl, maxRetries: 0 });
const outcome = (call) => call.catch((error) => ({ error: error.constructor.name, message: error.message }));
Promise.all([
  client.translateText(["The house is small.", "Good morning."], null, "de", { splitSentences: "on" }),
  client.translateText("<p>The house is small.</p><k>Thank you.</k><j>Hello.</j>", "en", "de", {
    tagHandling: "xml", ignoreTags: ["k", "j"], preserveFormatting: false,
  }),
  client.translateText("Hello.", null, "de", { formality: "more" }),
  client.getSourceLanguages(),
  client.getTargetLanguages(),
  client.getUsage().then((usage) => [usage.character.limit, usage.anyLimitReached()]),
  client.getLanguagesForResource("translate_text", { include: ["beta", "external"] }),
  client.getLanguageResources(),
].map(outcome)).then((results) => console.log(JSON.stringify(results)));
"""


@pytest.fixture(scope="module")
def guarded(tiny_bundle):
    limits = ["--max-body-bytes", 2000, "--max-batch-lines", 4, "--max-speakers", 4]
    with serving(tiny_bundle, "--api-key", KEY, *limits) as url:
        yield url


@pytest.fixture
def variants(tmp_path, default_bundle, tiny_bundle):
    """A server whose models for these pairs copy their source."""
    with stand_in_sources(tmp_path, default_bundle) as sources:
        for pair in ("en-pt", "zh_hant-en"):
            sources.firefox.add(pair)
        with sources.serving(tiny_bundle) as client:
            yield client.url


def deepl_client(url, key="any"):
    return deepl.DeepLClient(key, server_url=url)


def node_results(url, key):
    result = run("-e", NODE_SCRIPT, url, key, command=["node"], cwd=node_tools())
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_libretranslatepy(server):
    client = LibreTranslateAPI(server)
    assert client.translate(HOUSE, "en", "de") == client.translate(HOUSE, "auto", "de") == HAUS
    assert client.languages() == [
        {"code": "de", "name": "German", "targets": []},
        {"code": "en", "name": "English", "targets": ["de", "fr", "ro"]},
        {"code": "fr", "name": "French", "targets": []},
        {"code": "ro", "name": "Romanian", "targets": []},
    ]
    with pytest.raises(HTTPError) as refusal:
        client.translate(HOUSE, "en", "es")
    assert json.load(refusal.value) == {"error": "unsupported target language 'es'; supported: de, fr, ro"}


def test_libretranslates_own_codes(variants):
    assert LibreTranslateAPI(variants).translate("town", "zt", "pb") == "town"
    assert metric(variants, "abreast_words_in_total", source="zh-Hant", target="pt") > 0


def test_libretranslates_alternatives(server):
    def translate(q, **fields):
        return httpx.post(
            f"{server}/translate", json={"q": q, "target": "de"} | fields, timeout=PATIENCE
        ).json()

    text = "We have been told that the old bridge over the river will finally be taken down next year."
    plain, batch = translate(text), translate([text, ""], alternatives=2)
    assert "alternatives" not in plain
    assert batch["translatedText"] == [plain["translatedText"], ""]
    others, none = batch["alternatives"]
    assert (len({plain["translatedText"], *others}), none) == (3, [])
    assert translate(text, alternatives=1)["alternatives"] == others[:1]
    assert translate(text, alternatives=3, format="html")["alternatives"] == []


@pytest.mark.parametrize("markup", [None, "html"])
@pytest.mark.parametrize("source", ["en", None])
def test_doubtful_segments_are_counted(guarded, markup, source):
    """The untrained model's translations are all doubtful."""
    texts = [f"<p>{HOUSE}</p>" if markup else HOUSE] * 2
    counts = [metric(guarded, "abreast_warnings_total")]
    deepl_client(guarded, KEY).translate_text(
        texts, source_lang=source, target_lang="DE", tag_handling=markup
    )
    counts.append(metric(guarded, "abreast_warnings_total"))
    body = {"q": texts, "source": source, "target": "de", "api_key": KEY, "format": markup}
    httpx.post(f"{guarded}/translate", json=body, timeout=PATIENCE).raise_for_status()
    counts.append(metric(guarded, "abreast_warnings_total"))
    assert counts[2] - counts[1] == counts[1] - counts[0] >= len(texts)


def test_deepls_targets_are_listed_as_its_clients_must_ask_for_them(variants):
    client = deepl_client(variants)
    sources = {each.code for each in client.get_source_languages()}
    targets = {each.code: each.name for each in client.get_target_languages()}
    assert {"EN", "PT"} <= sources - targets.keys()
    assert {"EN-GB", "EN-US", "PT-BR", "PT-PT", "ZH", "ZH-HANS"} <= targets.keys()
    assert targets["PT-PT"] == "Portuguese (European)"
    for source, target in (("ZH-HANT", "EN-GB"), ("ZH-HANT", "EN-US"), ("EN", "PT-BR"), ("EN", "PT-PT")):
        result = client.translate_text("town", source_lang=source, target_lang=target)
        assert (result.text, result.detected_source_lang) == ("town", source[:2])
    listed = httpx.get(f"{variants}/v3/languages", timeout=PATIENCE).json()
    uses = {each["lang"]: (each["usable_as_source"], each["usable_as_target"]) for each in listed}
    assert [uses[code] for code in ("en", "en-GB", "de")] == [(True, False), (False, True), (True, True)]


def test_deep_translator(server):
    client = LibreTranslator("en", "de", api_key="any", custom_url=f"{server}/")
    assert client.translate_batch([HOUSE, MORNING]) == [HAUS, MORGEN]
    with pytest.raises(ServerException):
        LibreTranslator("fr", "de", api_key="any", custom_url=f"{server}/").translate(HOUSE)


def test_deepl(server):
    client = deepl_client(server)
    before = client.get_usage().character.count
    results = client.translate_text([HOUSE, MORNING], target_lang="DE")
    assert [(each.text, each.detected_source_lang, each.billed_characters) for each in results] == [
        (HAUS, "EN", len(HOUSE)),
        (MORGEN, "EN", len(MORNING)),
    ]
    usage = client.get_usage()
    assert (usage.character.count - before, usage.any_limit_reached) == (len(HOUSE + MORNING), False)
    assert [(each.code, each.name) for each in client.get_source_languages()] == [("EN", "English")]
    assert [(each.code, each.supports_formality) for each in client.get_target_languages()] == [
        (code, False) for code in ("DE", "FR", "RO")
    ]


def test_deepl_options_that_allow_our_result(server):
    def translate(text, **options):
        return deepl_client(server).translate_text(text, **{"target_lang": "DE"} | options)

    assert translate(HOUSE, source_lang="EN-US", target_lang="DE-AT", formality="prefer_more").text == HAUS
    assert translate(HOUSE, model_type="prefer_quality_optimized").model_type_used == "latency_optimized"
    assert translate(f"{HOUSE}\n{MORNING}").text == f"{HAUS}\n{MORGEN}"
    assert translate("The house\nis small.", split_sentences="nonewlines").text == HAUS
    assert translate("<p>The house\n  is small.</p>", tag_handling="html").text == f"<p>{HAUS}</p>"
    assert translate(f"<a>{HOUSE}\n  {MORNING}</a>", tag_handling="xml").text == f"<a>{HAUS}\n  {MORGEN}</a>"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"formality": "less"}, "formality=less"),
        ({"context": "A doll's house."}, "'context'"),
        ({"glossary": "an-id", "source_lang": "EN"}, "'glossary_id'"),
        ({"custom_instructions": ["Be brief."]}, "'custom_instructions'"),
        ({"split_sentences": "0"}, "split_sentences=0"),
        ({"preserve_formatting": True}, "preserve_formatting"),
        ({"model_type": "quality_optimized"}, "model_type"),
        ({"ignore_tags": "x"}, "ignore_tags"),
        ({"tag_handling": "markdown"}, "tag_handling"),
        ({"target_lang": "JA"}, "supported: de, fr, ro"),
        ({"target_lang": "DE-Cyrl"}, "'DE-CYRL'"),
    ],
)
def test_deepl_is_told_what_cannot_be_honoured(server, options, named):
    with pytest.raises(deepl.DeepLException, match=f"Bad request, message: .*{named}"):
        deepl_client(server).translate_text(HOUSE, **{"target_lang": "DE"} | options)


def test_deepl_options_that_change_nothing(guarded):
    client, options = deepl_client(guarded, KEY), {"target_lang": "DE", "tag_handling": "html"}
    extras = {"tag_handling_version": "v2", "extra_body_parameters": {"enable_beta_languages": True}}
    assert (
        client.translate_text(HOUSE, **options, **extras).text == client.translate_text(HOUSE, **options).text
    )
    form = options | {
        "auth_key": KEY,
        "text": HOUSE,
        "enable_beta_languages": "1",
        "tag_handling_version": "v2",
    }
    answer = httpx.post(f"{guarded}/v2/translate", data=form, timeout=PATIENCE).json()
    assert answer["translations"][0]["tag_handling_version"] == "v2"
    assert client.get_glossary_languages() == []


def test_deepl_node(server):
    batch, markup, refusal, sources, targets, usage, languages, resources = node_results(server, "any")
    assert [(each["text"], each["detectedSourceLang"], each["billedCharacters"]) for each in batch] == [
        (HAUS, "en", len(HOUSE)),
        (MORGEN, "en", len(MORNING)),
    ]
    assert markup["text"] == f"<p>{HAUS}</p><k>Thank you.</k><j>Hello.</j>"
    assert "formality=more is not supported" in refusal["message"]
    assert sources == [{"name": "English", "code": "en"}]
    assert targets[0] == {"name": "German", "code": "de", "supportsFormality": False}
    assert usage == [10**12, False]
    assert {each["status"] for each in languages} == {"stable"}
    assert languages[0]["features"] == {"tag_handling": {"status": "stable"}}
    assert [(each["name"], *each["features"]) for each in resources] == [("translate_text", "tag_handling")]


def test_the_manuals_example(server, capsys):
    page = (Path(__file__).parents[4] / "docs/drop-in.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1].replace("http://127.0.0.1:8000", server), {})
    assert capsys.readouterr().out.splitlines() == [HAUS, HAUS]


def test_every_client_gets_in_with_the_key(guarded):
    expected = LibreTranslateAPI(guarded, KEY).translate("house", "en", "de")
    assert expected
    assert LibreTranslator("en", "de", api_key=KEY, custom_url=f"{guarded}/").translate("house") == expected
    assert deepl_client(guarded, KEY).translate_text("house", target_lang="DE").text == expected
    query = {"auth_key": KEY, "text": "house", "target_lang": "de"}
    answer = httpx.get(f"{guarded}/v2/translate", params=query, timeout=PATIENCE).json()
    assert answer["translations"][0]["text"] == expected
    assert len(node_results(guarded, KEY)[0]) == 2
    assert LibreTranslateAPI(guarded).languages()


def test_every_client_understands_a_wrong_key(guarded):
    for key in (None, "wrong"):
        with pytest.raises(HTTPError, match="403") as refusal:
            LibreTranslateAPI(guarded, key).translate(HOUSE, "en", "de")
        assert "API key" in json.load(refusal.value)["error"]
    with pytest.raises(AuthorizationException):
        LibreTranslator("en", "de", api_key="wrong", custom_url=f"{guarded}/").translate(HOUSE)
    client = deepl_client(guarded, "wrong")
    for call in (
        lambda: client.translate_text(HOUSE, target_lang="DE"),
        client.get_usage,
        client.get_target_languages,
    ):
        with pytest.raises(deepl.AuthorizationException):
            call()
    assert {each["error"] for each in node_results(guarded, "wrong")} == {"AuthorizationError"}


@pytest.mark.parametrize(
    ("texts", "is_html", "problem"),
    [
        (["word " * 500], False, "2000 bytes"),
        (["a"] * 5, False, "4 lines"),
        (["<b>" * 5], True, "4 tags"),
        (["a<br>b<br>c", "d<br>e"], True, "4 lines"),
    ],
)
def test_limits_hold_in_both_shapes(guarded, texts, is_html, problem):
    body = {"q": texts, "target": "de", "api_key": KEY, "format": "html" if is_html else "text"}
    response = httpx.post(f"{guarded}/translate", json=body, timeout=PATIENCE)
    assert response.status_code == 413
    assert problem in response.json()["error"]
    with pytest.raises(deepl.DeepLException, match=f'413.*"message":".*{problem}'):
        deepl_client(guarded, KEY).translate_text(
            texts, target_lang="DE", tag_handling="html" if is_html else None
        )
