"""The histogram of calls' waits. The library's own takes one value at a time, which is dear for so many."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString


class QueueWaits(Collector):
    def __init__(self, name: str, text: str, buckets: Sequence[float]) -> None:
        self._name, self._text, self._bounds = name, text, np.array([*buckets, np.inf])
        self._graphs: dict[str, tuple[NDArray[np.intp], float]] = {}
        """The counts up to each bound, and the sum."""
        self._lock = threading.Lock()

    def observe(self, graph: str, waits: Sequence[float]) -> None:
        new = np.searchsorted(sorted(waits), self._bounds, side="right")
        with self._lock:
            counts, total = self._graphs.get(graph, (0, 0))
            self._graphs[graph] = counts + new, total + sum(waits)

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(self._name, self._text, labels=["graph"])
        for graph, (counts, total) in self._graphs.copy().items():
            buckets = zip(map(floatToGoString, self._bounds.tolist()), counts.tolist(), strict=True)
            family.add_metric([graph], list(buckets), total)
        yield family
