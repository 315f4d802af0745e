"""How much more a server translates on several cores than on one. Run it on a quiet Linux machine.

The client is held to the same cores as the server, so every row pays for it alike.
"""

import os
import sys
from collections import defaultdict
from contextlib import closing
from statistics import median
from time import perf_counter, process_time
from typing import Annotated, NamedTuple

import typer

from abreast_models import DEFAULT_MODEL
from benchmarks.machine import processor
from benchmarks.server import Server
from benchmarks.workload import Source, Workload


class Run(NamedTuple):
    words_a_second: float
    server_cores: float
    client_cores: float
    megabytes: float


def main(
    source: Source,
    to: str = "de",
    model: str = DEFAULT_MODEL,
    cores: Annotated[int, typer.Option(min=2)] = 2,
    processes: Annotated[
        list[int] | None, typer.Option(help="Tried beside the default. By default, one for each core.")
    ] = None,
    streams: int = 64,
    lines: Annotated[int, typer.Option(help="How many evenly spaced lines are timed.")] = 360,
    rounds: Annotated[int, typer.Option(help="The servers take turns, and medians are reported.")] = 3,
) -> None:
    """Stream a text through `abreast serve` on one core and on several, and print a Markdown table."""
    workload, usable = Workload.read(source, to, 5).sample(lines), sorted(os.sched_getaffinity(0))
    if cores > len(usable):
        raise typer.BadParameter(f"only {len(usable)} cores can be used here")
    setups: list[tuple[int, int | None]] = [(1, None), (cores, None)]
    setups += [(cores, count) for count in processes or [cores]]
    runs: dict[tuple[int, int | None], list[Run]] = defaultdict(list)
    for turn in range(rounds):
        print(f"round {turn + 1} of {rounds}", file=sys.stderr)
        for pinned, count in setups:
            os.sched_setaffinity(0, usable[:pinned])  # The server inherits it, and picks its threads by it.
            runs[pinned, count].append(_measure(model, count, workload, streams))
    print("| Cores | Processes | Words/s | Against one core (range) | Cores busy: server, client | MB |")
    print("| --- " * 6 + "|")
    for (pinned, count), each in runs.items():
        ratios = [a.words_a_second / b.words_a_second for a, b in zip(each, runs[1, None], strict=True)]
        speed, server, client, megabytes = map(median, zip(*each, strict=True))
        spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        busy = f"{server:.2f}, {client:.2f}"
        print(f"| {pinned} | {count or 'default'} | {speed:.0f} | {spread} | {busy} | {megabytes:.0f} |")
    print(f"\n{model}, {streams} streams, {workload.words} words of {source.name}, on {processor()}.")


def _measure(model: str, processes: int | None, workload: Workload, streams: int) -> Run:
    with closing(Server(model, options=["--processes", str(processes)] if processes else [])) as server:
        server.stream(workload.sample(streams), streams)  # Its tables load, and its caches grow.
        started, server_cpu, client_cpu = perf_counter(), server.cpu_seconds, process_time()
        speed = server.stream(workload, streams)
        seconds = perf_counter() - started
        server_cpu, client_cpu = server.cpu_seconds - server_cpu, process_time() - client_cpu
        return Run(speed, server_cpu / seconds, client_cpu / seconds, server.proportional_bytes / 1e6)


if __name__ == "__main__":
    typer.run(main)
