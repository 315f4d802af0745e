"""Adds up the metrics of a server's processes, as if one had made them all."""

import math
import re
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample

from abreast.api.operations.replicas import Scrape

_CUMULATIVE = ("counter", "histogram")
_MEMORY = "abreast_process_resident_memory_bytes"
_NOT_ADDED: dict[str, Callable[[Iterable[float]], float]] = {
    "abreast_ready": max,
    "abreast_build_info": max,
    "abreast_llm_up": min,
    "abreast_models_loaded": max,
    "abreast_model_memory_bytes": max,
    "abreast_process_start_time_seconds": max,  # So that the alert on restarts sees a child's too.
}


class Scrapes(Collector):
    def __init__(self) -> None:
        self._own, self._retired = CollectorRegistry(), Scrape()
        ProcessCollector(namespace="abreast", registry=self._own)
        self.latest: dict[Hashable, Scrape] = {}
        """Of each child. One that does not answer in time is shown as it was."""

    def retire(self, child: Hashable) -> None:
        """What it has counted stays in the totals, which must never go back."""
        counted = [family for family in self.latest.pop(child, ()) if family.type in _CUMULATIVE]
        self._retired = _added([self._retired, counted])

    def collect(self) -> Scrape:
        return _added([*self.latest.values(), self._retired, scrape_of(self._own, share_of_memory())])

    def exposition(self) -> bytes:
        return generate_latest(self)


def scrape_of(registry: CollectorRegistry, memory: int | None) -> Scrape:
    scrape = list(registry.collect())
    for family in scrape:
        if family.name == _MEMORY and memory:
            family.samples = [Sample(_MEMORY, {}, memory)]
    return scrape


def share_of_memory() -> int | None:
    """This process's proportional set size. Resident sizes would add up to the weights many times over."""
    with suppress(OSError):
        if found := re.search(r"^Pss: +(\d+) kB", Path("/proc/self/smaps_rollup").read_text(), re.MULTILINE):
            return int(found[1]) << 10
    return None


def _added(scrapes: Iterable[Scrape]) -> Scrape:
    families: dict[str, Metric] = {}
    values: dict[tuple[str, str, tuple[tuple[str, str], ...]], list[float]] = {}
    for family in (family for scrape in scrapes for family in scrape):
        families.setdefault(family.name, Metric(family.name, family.documentation, family.type))
        for sample in family.samples:
            values.setdefault((family.name, sample.name, tuple(sample.labels.items())), []).append(
                sample.value
            )
    for (family_name, name, labels), each in values.items():
        combine = min if name.endswith("_created") else _NOT_ADDED.get(name, math.fsum)
        families[family_name].add_sample(name, dict(labels), combine(each))
    return list(families.values())
