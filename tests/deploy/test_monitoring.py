"""The dashboard and the alerts, against a real Prometheus that scrapes two working replicas."""

import json
import math
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from string import Template

import httpx
import pytest
import yaml

from abreast_client import AbreastError, Client
from deploy.grafana import dashboard
from tests.support import needs
from tests.support.audio import play
from tests.support.running import PATIENCE, eventually, metric, run
from tests.support.speech import spoken, tiny_recognizer

CONFIG = Path(__file__).parent.parent.parent / "deploy/prometheus"
DASHBOARD = json.loads(dashboard.OUTPUT.read_text(encoding="utf-8"))
QUERIES = [(panel["title"], target) for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
ALERTS = yaml.safe_load((CONFIG / "alerts.yml").read_text())["groups"][0]["rules"]


def promtool(*arguments, **settings):
    result = run(*arguments, command=[needs.program("promtool")], **settings)
    assert result.returncode == 0, result.stdout + result.stderr


def work(replica):
    with Client(replica) as client, client.stream("de", k=2, second_look=True) as stream:
        stream.send_text("The house is small.", final=True)
        stream.end()
        list(stream)
        client.translate("The house is small.", "de")


def speak(replica):
    tiny_recognizer()
    with Client(replica) as client:
        play(client, [spoken("Good morning.")], recognizer="tiny", voice="auto")


def overload(replica):
    with Client(replica) as client, suppress(AbreastError), ExitStack() as held:
        for _ in range(100):
            held.enter_context(client.stream("de")).send_text("Hello ")  # A silent one would not count.
    eventually(lambda: metric(replica, "abreast_open_streams") == 0)


def query(prometheus, expression, **filters):
    """Each series that has a number, with Grafana's variables filled in as Grafana would."""
    variables = {variable["name"]: variable["allValue"] for variable in DASHBOARD["templating"]["list"]}
    expression = Template(expression).substitute(variables | filters, __rate_interval="10m")
    response = httpx.get(f"{prometheus}/api/v1/query", params={"query": expression}, timeout=PATIENCE)
    series = response.raise_for_status().json()["data"]["result"]
    return [each["metric"] for each in series if math.isfinite(float(each["value"][1]))]


@pytest.fixture(scope="module")
def prometheus(replicas, tmp_path_factory):
    overload(replicas[0])
    folder = shutil.copytree(CONFIG, tmp_path_factory.mktemp("prometheus") / "config")
    targets = [replica.removeprefix("http://") for replica in replicas]
    sooner = {"__scrape_interval__": "1s", "__scrape_timeout__": "1s"}
    (folder / "replicas.yml").write_text(yaml.safe_dump([{"targets": targets, "labels": sooner}]))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    url, program = f"http://{address}", needs.program("prometheus")
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn"]
    process = subprocess.Popen([program, *options, f"--web.listen-address={address}"], cwd=folder)

    def has_seen_both_work():
        assert process.poll() is None
        for replica in replicas:
            work(replica)
        try:
            return len(query(url, "rate(abreast_lag_words_count[10m]) > 0")) == len(replicas)
        except httpx.HTTPError:
            return False

    try:
        eventually(has_seen_both_work)
        speak(replicas[0])
        eventually(lambda: query(url, "rate(abreast_speech_latency_seconds_count[10m]) > 0"))
        eventually(lambda: query(url, "rate(abreast_voice_lag_seconds_count[10m]) > 0"))
        eventually(
            lambda: work(replicas[0]) or query(url, "rate(abreast_llm_request_seconds_count[10m]) > 0")
        )
        yield url
    finally:
        process.terminate()
        process.wait(PATIENCE)


def test_the_dashboard_file_is_current():
    assert json.loads(dashboard.render()) == DASHBOARD, "run python deploy/grafana/dashboard.py"


def test_promtool_accepts_the_configuration_and_every_alert_fires_in_its_test():
    promtool("check", "config", CONFIG / "prometheus.yml")
    promtool("test", "rules", CONFIG / "alerts.test.yml")
    tests = yaml.safe_load((CONFIG / "alerts.test.yml").read_text())["tests"]
    fired = {case["alertname"] for test in tests for case in test["alert_rule_test"] if "exp_alerts" in case}
    assert fired == {alert["alert"] for alert in ALERTS}


def test_every_alert_is_documented():
    page = (CONFIG.parent.parent / "docs/deploying.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `(Abreast\w+)`", page, re.MULTILINE) == [alert["alert"] for alert in ALERTS]


def test_promtool_accepts_the_metrics_of_a_replica_at_work(replicas):
    work(replicas[0])
    promtool("check", "metrics", text=httpx.get(f"{replicas[0]}/metrics").text)


def test_every_query_returns_data_with_the_labels_of_its_legend(prometheus):
    for title, target in QUERIES:
        series = query(prometheus, target["expr"])
        assert series, title
        assert set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) == series[0].keys(), title


def test_every_query_follows_the_filters(prometheus, replicas):
    first = replicas[0].removeprefix("http://")
    of_a_pair = re.compile(r"abreast_(word|first_word|speech|heard|lag|open_streams|second_look|warnings)")
    for title, target in QUERIES:
        expression = target["expr"].removesuffix(" or vector(0)")
        series = query(prometheus, expression, replica=first, source="en", target="de")
        assert {each.get("instance", first) for each in series} == {first}, title
        assert not query(prometheus, expression, replica="none"), title
        for side in ("source", "target"):
            assert bool(query(prometheus, expression, **{side: "none"})) != bool(of_a_pair.search(expression))


def test_the_filters_offer_the_languages_and_replicas(prometheus, replicas):
    offered = {}
    for variable in DASHBOARD["templating"]["list"]:
        name, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
        offered[variable["name"]] = {series[label] for series in query(prometheus, name)}
    addresses = {replica.removeprefix("http://") for replica in replicas}
    assert offered == {"source": {"en"}, "target": {"de"}, "replica": addresses}


def test_the_alerts_are_loaded_and_watch_series_that_exist(prometheus):
    (group,) = httpx.get(f"{prometheus}/api/v1/rules").json()["data"]["groups"]
    assert len(group["rules"]) == len(ALERTS)
    for alert in ALERTS:
        for selector in re.findall(r"\b(?:abreast_\w+|up)(?:{.*?})?", alert["expr"]):
            assert query(prometheus, selector), selector
