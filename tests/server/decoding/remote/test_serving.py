"""A language model behind the server's routes and the commands."""

import json
from itertools import permutations

import deepl
import httpx
import pytest
from typer.testing import CliRunner

from abreast import InputError
from abreast.api.operations.metrics import Metrics
from abreast.cli import app
from abreast_client import AbreastError, Client, Segment
from abreast_models import export_model
from abreast_models.config import LanguagePair
from tests.support import tiny
from tests.support.llm import DUTCH, GERMAN, HANG_UP, SENTENCE, Status, interpreting, speak
from tests.support.running import PATIENCE, deltas, eventually, metric, segments, server_process, serving_here
from tests.support.sockets import open_socket, receive_until


@pytest.fixture
def url(interpreter):
    with serving_here(interpreter.engine) as server:
        yield server.url


def system_message(llm):
    return llm.requests[-1].body["messages"][0]["content"]


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_the_server_starts_without_it_and_its_metrics_and_log_tell_what_happens(
    llm, tiny_bundle, monkeypatch
):
    monkeypatch.setenv("ABREAST_LLM_KEY", "sk-very-secret")
    llm.fail(HANG_UP)
    flags = ("--llm-url", llm.url, "--llm-model", "fake", "--llm-timeout-seconds", PATIENCE)
    with server_process(tiny_bundle, *flags) as server, Client(server.url) as client:
        assert client.translate(SENTENCE, "de") != GERMAN
        with pytest.raises(AbreastError) as caught:
            client.translate(SENTENCE, "nl")
        assert (caught.value.code, caught.value.retry_after) == ("model_unavailable", 5)
        assert metric(server.url, "abreast_llm_up") == 0
        assert metric(server.url, "abreast_llm_fallbacks_total", reason="unreachable") == 2

        llm.fail(None)
        eventually(lambda: metric(server.url, "abreast_llm_up", model="fake"))
        with client.stream("nl", k=3, context="A tour", formality="formal") as stream:
            stream.send_text(SENTENCE, final=True)
            stream.end()
            assert [each.text for each in stream if isinstance(each, Segment)] == [DUTCH]
        assert (stream.ready.model, stream.ready.options["formality"]) == ("fake", "formal")
        assert "A tour" in system_message(llm)
        assert metric(server.url, "abreast_llm_requests_total", outcome="ok") > 0
        log = server.read_log()
        public = "".join(httpx.get(f"{server.url}/{path}").text for path in ("metrics", "v1/models"))
    assert llm.requests[-1].headers["Authorization"] == "Bearer sk-very-secret"
    assert (log.count("is unavailable: the connection failed"), log.count("answers again")) == (1, 1)
    assert "sk-very-secret" not in log + public
    assert llm.url not in public


def test_it_is_listed_with_its_languages_and_serves_each_of_a_channels(url):
    listed = httpx.get(f"{url}/v1/models").json()["language_model"]
    assert listed == {"name": "fake", "role": "live", "available": True}
    languages = {x["code"]: x["targets"] for x in httpx.get(f"{url}/v1/languages").json()["languages"]}
    assert "ko" in languages["sw"]
    with (
        Client(url) as client,
        client.stream("de", channel="hall", languages=["nl"]) as stream,
        open_socket(
            url, f"language=nl&token={stream.ready.channel['viewer_token'] or ''}", "/v1/channels/hall"
        ) as viewer,
    ):
        stream.send_text(SENTENCE, final=True)
        assert receive_until(viewer, "segment")[-1]["text"] == DUTCH


def test_clients_cannot_make_metrics_for_ever_more_pairs(interpreter):
    metrics, languages = Metrics(interpreter.engine), interpreter.engine.registry.offers.targets[:20]
    kept = {metrics.for_pair(LanguagePair(source=x, target=y)) for x, y in permutations(languages, 2)}
    assert len(kept) <= 201
    assert (
        metrics.registry.get_sample_value("abreast_open_streams", {"source": "other", "target": "other"}) == 0
    )


def test_deepls_formality_and_context_reach_it(llm, url):
    client = deepl.Translator("key", server_url=url)
    assert all(each.supports_formality for each in client.get_target_languages())
    for formality, told in (("less", " informally"), ("prefer_more", " formally")):
        options = {"formality": formality, "context": "long " * 1000 + "A tour."}
        assert client.translate_text(SENTENCE, target_lang="DE", **options).text == GERMAN
        assert told in system_message(llm)
        assert "A tour." in system_message(llm)


def test_a_pivot_takes_over_even_from_a_source_without_spaces(llm, tmp_path):
    bundles = []
    for pair in ("zh-en", "en-nl"):
        tiny.save_marian(tmp_path / f"opus-mt-{pair}")
        bundles.append(export_model(tmp_path / f"opus-mt-{pair}", tmp_path / pair).folder)
    llm.misbehave = lambda request: " Het huis is" if len(llm.requests) == 1 else Status(500)
    with interpreting(llm, bundles) as translator:
        events = speak(translator, "这个房子很小， 但是花园非常漂亮。", source="zh", target="nl")
    (segment,) = segments(events)
    assert deltas(events)[0][0].startswith("Het")
    assert len(segment.text) > len("Het huis is")
    assert "".join(text for text, _ in deltas(events)) == segment.text
    assert (segment.source, translator.fallbacks) == ("这个房子很小， 但是花园非常漂亮。", ["error"])


def test_translate_takes_it_from_flags_or_variables(llm, tiny_bundle, monkeypatch, tmp_path):
    (file := tmp_path / "talk.txt").write_text(SENTENCE, encoding="utf-8")
    common = ("translate", file, "--model", tiny_bundle, "--to", "nl", "--formality", "informal")
    assert command(*common, "--llm-url", llm.url, "--llm-model", "fake").strip() == DUTCH
    with pytest.raises(InputError, match="formality needs a language model"):
        command(*common)
    monkeypatch.setenv("ABREAST_LLM_URL", llm.url)
    monkeypatch.setenv("ABREAST_LLM_MODEL", "fake")
    assert command(*common).strip() == DUTCH


def test_evaluate_scores_it_and_never_passes_the_local_model_off_as_it(llm, tiny_bundle, tmp_path):
    (source := tmp_path / "en").write_text(f"{SENTENCE}\nWe like it very much.\n", encoding="utf-8")
    (reference := tmp_path / "de").write_text(f"{GERMAN}\nWir mögen es wirklich sehr.\n", encoding="utf-8")

    def evaluate(*more):
        files = ("--source", source, "--reference", reference, "--model", tiny_bundle, "--to", "de")
        return command("evaluate", *files, "--llm-url", llm.url, "--llm-model", "fake", "--k", 3, *more)

    report = json.loads(evaluate("--json"))
    (score,) = report["results"]
    assert (report["model"], round(score["bleu"]), score["al"], score["fell_back"]) == ("fake", 100, 3, 0)
    (score,) = json.loads(evaluate("--json", "--llm-role", "second-look"))["results"]
    assert (round(score["bleu"]), score["corrected"]) == (100, 1)
    llm.misbehave = lambda request: " I can't help with that." if "house" in request.source else None
    assert "50.0%" in evaluate()
    with pytest.raises(InputError, match="counts words"):
        evaluate("--unit", "piece")
    llm.fail(Status(500))
    with pytest.raises(InputError, match="cannot be scored"):
        evaluate()
