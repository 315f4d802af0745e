"""`abreast bench`"""

import asyncio
import json
import math
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from abreast.cli import parameters
from abreast.cli.files import progress_bar
from abreast.cli.load import Crowd, Load
from abreast.errors import InputError
from abreast.options import StreamOptions
from abreast.text.formats.files import read_lines
from abreast_client import AsyncClient

_PERCENTILES = (50, 95, 99)
_FIRST_SPEAKERS = 10
_MOST_SPEAKERS = 5120


def bench(
    url: parameters.ServerUrl,
    speakers: Annotated[
        list[int] | None,
        typer.Option(min=1, help="One or more loads. By default, it searches for the most that are carried."),
    ] = None,
    target: parameters.Target = "de",
    source: Annotated[
        Path | None, parameters.input_file("A sentence a line. By default, a short English talk.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.1, max=3600, help="How long each load is measured.")] = 20,
    words_a_minute: Annotated[
        float, typer.Option("--wpm", min=1, max=60_000, help="Each speaker's pace.")
    ] = 150,
    p95_ms: Annotated[
        float, typer.Option(help="A load is carried if its 95th percentile is within this.")
    ] = 250,
    k: Annotated[str, typer.Option(help="How many words behind the translation is, or `full`.")] = "5",
    model: parameters.ServedModel = None,
    backward_weight: parameters.BackwardWeight = None,
    api_key: parameters.ApiKey = None,
    encoding: parameters.Encoding = "utf-8",
    json_output: parameters.JsonOutput = False,
    plot: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Plot latency against load to this image.")
    ] = None,
    policy: parameters.Policy = "wait-k",
) -> None:
    """Load a running server with simulated speakers, and measure each word's latency from when it was due."""
    from abreast.evaluation.plot import check_plot_path, plot_latencies  # Matplotlib is slow to import.
    from abreast.evaluation.report import print_table

    if plot:
        check_plot_path(plot)
    lag = StreamOptions.parse({"target": target, "k": k}).k
    crowd = Crowd(
        _read_sentences(source, encoding),
        target,
        {"k": lag, "policy": policy, "model": model, "backward_weight": backward_weight},
        seconds,
        words_a_minute,
    )
    loads = asyncio.run(
        _measure(AsyncClient(url, api_key=api_key, resume_seconds=0), crowd, speakers, p95_ms)
    )
    carried = max((load.speakers for load in loads if load.is_carried(p95_ms)), default=0)
    if json_output:
        print(json.dumps({"carried": carried, "loads": list(map(_as_json, loads))}, indent=2))
    else:
        print_table(
            ("speakers", "refused", *(f"p{each} ms" for each in _PERCENTILES)),
            [
                (load.speakers, load.refused, *(f"{load.milliseconds(each):.0f}" for each in _PERCENTILES))
                for load in loads
            ],
        )
        print(f"Carried, with none refused and p95 within {p95_ms:g} ms: {carried} speakers")
    if plot:
        points = [
            (load.speakers - load.refused, load.milliseconds(50), load.milliseconds(95)) for load in loads
        ]
        plot_latencies({model or url: points}, p95_ms, plot)


async def _measure(client: AsyncClient, crowd: Crowd, counts: list[int] | None, p95_ms: float) -> list[Load]:
    loads: list[Load] = []
    planned = iter(counts or ())
    async with client:
        while count := next(planned, None) if counts else next_load(loads, p95_ms):
            with progress_bar(f"{count} speakers"):
                loads.append(await crowd.speak(client, count))
    return sorted(loads, key=lambda load: load.speakers)


def next_load(loads: list[Load], p95_ms: float) -> int | None:
    """Doubles the load until it is too much, and then halves the gap until that is under a tenth."""
    carried = max((load.speakers for load in loads if load.is_carried(p95_ms)), default=0)
    too_many = min((load.speakers for load in loads if not load.is_carried(p95_ms)), default=None)
    if too_many is None:
        return max(2 * carried, _FIRST_SPEAKERS) if carried < _MOST_SPEAKERS else None
    return (carried + too_many) // 2 if too_many - carried > max(1, carried / 10) else None


def _read_sentences(source: Path | None, encoding: str) -> list[list[str]]:
    if source:
        lines = read_lines(source, encoding)
    else:
        lines = files(__package__).joinpath("bench_text.txt").read_text(encoding="utf-8").splitlines()
    if not any(map(str.split, lines)):
        raise InputError("invalid_text", f"{source} has no words")
    return [words for line in lines if (words := line.split())]


def _as_json(load: Load) -> dict[str, float | None]:
    figures = {f"p{each}_ms": load.milliseconds(each) for each in _PERCENTILES}
    return {
        "speakers": load.speakers,
        "refused": load.refused,
        **{name: round(value, 1) if math.isfinite(value) else None for name, value in figures.items()},
    }
