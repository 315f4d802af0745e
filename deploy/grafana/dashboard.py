"""Builds the Grafana dashboard. After a change, run `python deploy/grafana/dashboard.py`."""

from pathlib import Path
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, prometheus, stat, timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard, QueryVariable, Row
from grafana_foundation_sdk.builders.dashboard import FieldColor as Color
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import LegendDisplayMode, LegendPlacement
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DataSourceRef,
    FieldColorModeId,
    VariableOption,
    VariableRefresh,
)

OUTPUT = Path(__file__).parent / "dashboards/abreast.json"

_PROMETHEUS = DataSourceRef(type_val="prometheus", uid="prometheus")
_REPLICA = '{instance=~"$replica"}'
_PAIR = '{instance=~"$replica", source=~"$source", target=~"$target"}'
"""For the metrics that have a language pair. The others cover all that a replica does."""

_Query = tuple[str, str]
"""A legend and its PromQL."""


def _rate(counter: str, selector: str) -> str:
    return f"rate(abreast_{counter}{selector}[$__rate_interval])"


def _legend(by: str) -> str:
    return " → ".join("{{" + label + "}}" for label in by.split(", "))


def _sum(series: str, by: str) -> _Query:
    return _legend(by), f"sum by ({by}) ({series})"


def _percentile(percent: int, histogram: str, selector: str, by: str = "") -> _Query:
    labels = f"{by}, le" if by else "le"
    buckets = f"sum by ({labels}) ({_rate(f'{histogram}_bucket', selector)})"
    return _legend(by) if by else f"p{percent}", f"histogram_quantile({percent / 100}, {buckets})"


def _percentiles(histogram: str) -> list[_Query]:
    return [_percentile(percent, histogram, _PAIR) for percent in (50, 95, 99)]


def _mean(histogram: str, selector: str, by: str) -> _Query:
    total, count = (f"sum by ({by}) ({_rate(f'{histogram}_{part}', selector)})" for part in ("sum", "count"))
    return _legend(by), f"{total} / {count}"


def _number(title: str, expression: str) -> stat.Panel:
    return (
        stat.Panel()
        .title(title)
        .datasource(_PROMETHEUS)
        .with_target(prometheus.Dataquery().ref_id("A").expr(expression).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .color_scheme(Color().mode(FieldColorModeId.FIXED).fixed_color("text"))
        .decimals(0)
        .span(6)
        .height(4)
    )


def _graph(title: str, unit: str, description: str, *queries: _Query) -> timeseries.Panel:
    legend = common.VizLegendOptions().display_mode(LegendDisplayMode.LIST).placement(LegendPlacement.BOTTOM)
    panel = timeseries.Panel().title(title).description(description).datasource(_PROMETHEUS)
    for letter, (name, expression) in zip(ascii_uppercase, queries, strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(name).range())
    return panel.legend(legend.show_legend(True)).unit(unit).min(0).span(8).height(8)


def _filter(name: str, metric: str, label: str) -> QueryVariable:
    return (
        QueryVariable(name)
        .label(name.title())
        .datasource(_PROMETHEUS)
        .query(f"label_values({metric}, {label})")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(VariableOption(text="All", value="$__all"))
    )


def _overview() -> list[stat.Panel]:
    return [
        _number("Ready replicas", f"sum(abreast_ready{_REPLICA}) or vector(0)"),
        _number("Speakers", f"sum(abreast_speakers{_REPLICA})"),
        _number("Speaker capacity", f"sum(abreast_speaker_capacity{_REPLICA} and abreast_ready == 1)"),
        _number("Viewers", f"sum(abreast_viewers{_REPLICA})"),
    ]


def _latency() -> list[timeseries.Panel]:
    word = "From a word's arrival to sending the text that it allowed."
    first = "From a segment's first word to its first text. It includes the speaker's k words."
    lag = "How many words the translation is behind the speaker (LAAL)."
    return [
        _graph("Word latency", "s", word, *_percentiles("word_latency_seconds")),
        _graph(
            "Word latency p95 by language pair",
            "s",
            word,
            _percentile(95, "word_latency_seconds", _PAIR, "source, target"),
        ),
        _graph(
            "Word latency p95 by replica",
            "s",
            word,
            _percentile(95, "word_latency_seconds", _PAIR, "instance"),
        ),
        _graph("First-word latency", "s", first, *_percentiles("first_word_latency_seconds")),
        _graph("Mean lag in words", "short", lag, _mean("lag_words", _PAIR, "source, target")),
        _graph(
            "Queue wait p95",
            "s",
            "A model call's wait for a batch.",
            _percentile(95, "queue_wait_seconds", _REPLICA, "instance"),
        ),
    ]


def _speech() -> list[timeseries.Panel]:
    translated = "From a spoken word's last sound to its translation. It includes the speaker's k words."
    heard = "From a spoken word's last sound until the recognizer commits the word."
    return [
        _graph("From sound to translation", "s", translated, *_percentiles("speech_latency_seconds")).span(6),
        _graph("From sound to words", "s", heard, *_percentiles("heard_latency_seconds")).span(6),
        _graph(
            "Seconds of sound a second",
            "short",
            "Each open microphone adds 1.",
            _sum(_rate("sound_seconds_total", _REPLICA), "instance"),
        ).span(6),
        _graph(
            "Streams behind",
            "short",
            "Audio streams that are heard in larger steps, because the replica cannot keep up.",
            _sum(f"abreast_streams_behind{_REPLICA}", "instance"),
        ).span(6),
    ]


def _voice() -> list[timeseries.Panel]:
    lag = "From committing a clause's first word to its sound. Add the time from sound to translation."
    lags = [(f"p{rank}", _percentile(rank, "voice_lag_seconds", _REPLICA)[1]) for rank in (50, 95)]
    return [
        _graph("Voice lag", "s", lag, *lags),
        _graph(
            "Unspoken text a minute",
            "short",
            "Pieces that a voice left out, because it was behind or had failed.",
            _sum(f"60 * {_rate('unspoken_total', _REPLICA)}", "reason"),
        ),
        _graph("Listeners", "short", "Viewers of a voice.", _sum(f"abreast_listeners{_REPLICA}", "instance")),
    ]


def _language_model() -> list[timeseries.Panel]:
    times = [(f"p{rank}", _percentile(rank, "llm_request_seconds", _REPLICA)[1]) for rank in (50, 95)]
    return [
        _graph(
            "Language model up",
            "short",
            "At 0, local models translate in its place.",
            _sum(f"abreast_llm_up{_REPLICA}", "instance"),
        ).span(6),
        _graph("Language model's answer time", "s", "From a request to its answer's end.", *times).span(6),
        _graph(
            "Language model requests a second",
            "short",
            "A cancelled one had become stale, which is no fault.",
            _sum(_rate("llm_requests_total", _REPLICA), "outcome"),
        ).span(6),
        _graph(
            "Fallbacks a minute",
            "short",
            "Segments that went without the language model.",
            _sum(f"60 * {_rate('llm_fallbacks_total', _REPLICA)}", "reason"),
        ).span(6),
    ]


def _load() -> list[timeseries.Panel]:
    streams, words = f"abreast_open_streams{_PAIR}", "Words of finished segments, live and batch."
    words_in, words_out = _rate("words_in_total", _PAIR), _rate("words_out_total", _PAIR)
    return [
        _graph("Streams by language pair", "short", "Open WebSockets.", _sum(streams, "source, target")),
        _graph("Streams by replica", "short", "Open WebSockets.", _sum(streams, "instance")),
        _graph(
            "Queued words",
            "short",
            "Words received and not yet read. Live ones should stay near zero.",
            _sum(f"abreast_queued_words{_REPLICA}", "kind"),
        ),
        _graph("Words a second", "short", words, ("in", f"sum({words_in})"), ("out", f"sum({words_out})")),
        _graph("Source words a second by language pair", "short", words, _sum(words_in, "source, target")),
        _graph(
            "Mean batch size",
            "short",
            "Model calls that share a batch. It grows with the load.",
            _mean("batch_size", _REPLICA, "graph"),
        ),
    ]


def _health() -> list[timeseries.Panel]:
    return [
        _graph(
            "Errors a second",
            "short",
            "Errors sent to clients, refusals included.",
            _sum(_rate("errors_total", _REPLICA), "code"),
        ),
        _graph(
            "Warnings a minute",
            "short",
            "Segments that are probably not translations. A rise may be a speaker who has changed language.",
            _sum(f"60 * {_rate('warnings_total', _PAIR)}", "warning"),
        ),
        _graph(
            "Resumed streams a second",
            "short",
            "Clients that lost a connection and came to this replica.",
            _sum(_rate("resumes_total", _REPLICA), "instance"),
        ),
        _graph(
            "CPU cores in use",
            "short",
            "Compare it with the replica's threads.",
            _sum(_rate("process_cpu_seconds_total", _REPLICA), "instance"),
        ),
        _graph(
            "Memory",
            "bytes",
            "Resident memory. It levels off after the busiest moment.",
            _sum(f"abreast_process_resident_memory_bytes{_REPLICA}", "instance"),
        ),
        _graph(
            "Cache pages",
            "short",
            "Attention state in use. It is 0 when no segment is open.",
            _sum(f"abreast_cache_pages{_REPLICA}", "instance"),
        ),
        _graph(
            "Unstored changes to talks",
            "short",
            "Recorded text that waits in memory. It grows only while the database fails.",
            _sum(f"abreast_unstored_changes{_REPLICA}", "instance"),
        ).span(12),
        _graph(
            "Second looks a minute",
            "short",
            "Finished segments that were checked against their whole source, and those that were corrected.",
            ("checked", f"60 * sum({_rate('second_looks_total', _PAIR)})"),
            ("corrected", f"60 * sum({_rate('second_look_corrections_total', _PAIR)})"),
        ).span(12),
    ]


def render() -> str:
    dashboard = (
        Dashboard("Abreast")
        .uid("abreast")
        .time("now-30m", "now")
        .refresh("5s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(_filter("source", "abreast_open_streams", "source"))
        .with_variable(_filter("target", "abreast_open_streams", "target"))
        .with_variable(_filter("replica", "abreast_ready", "instance"))
    )
    for number in _overview():
        dashboard.with_panel(number)
    rows = {
        "Latency": _latency(),
        "Speech": _speech(),
        "Voice": _voice(),
        "Language model": _language_model(),
        "Load": _load(),
        "Health": _health(),
    }
    for title, graphs in rows.items():
        dashboard.with_row(Row(title))
        for graph in graphs:
            dashboard.with_panel(graph)
    built = dashboard.build()
    for identifier, panel in enumerate(built.panels or [], 1):
        panel.id_val = identifier
    return JSONEncoder(sort_keys=True, indent=2).encode(built) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(render(), encoding="utf-8")
