"""How many processes a server has, and which of them gets a new connection."""

import math
import sys
from time import monotonic

from abreast.api.operations.usage import Figure
from abreast.errors import InputError
from abreast.scheduling.cores import usable_cores

_THREADS_A_PROCESS = 4
"""About a quarter of the work holds the interpreter's lock."""
_MOST_DEFAULT_THREADS = 32
"""They carry about as many speakers as the default limit on streams. More would only take memory."""

_SILENT_SECONDS = 1.5
# What each counts for, beside the speakers. A connection that has only just come may turn out to be anything.
_REQUEST, _NEW_CONNECTION, _OPEN_SOCKET = 0.1, 0.05, 0.001
_NEW_SECONDS = 0.25


def share_threads(threads: int | None, processes: int | None, on_cpu: bool) -> list[int]:
    """The threads of each process. With an empty list, the server is one process."""
    if not (on_cpu or processes) or processes == 1:
        return []
    if sys.platform != "linux":
        if processes:
            raise InputError("invalid_option", "several processes need Linux")
        return []
    cores = usable_cores() if on_cpu else 1
    if not processes:
        threads = threads or min(cores, _MOST_DEFAULT_THREADS)
        processes = math.ceil(min(threads, cores) / _THREADS_A_PROCESS)
    if (threads := threads or max(cores, processes)) < processes:
        problem = f"--threads counts those of all {processes} processes, and each needs one"
        raise InputError("invalid_option", problem)
    return [(threads + place) // processes for place in reversed(range(processes))] if processes > 1 else []


class Burden:
    """How busy one process is, by its row of the `Usage`."""

    def __init__(self, row: "memoryview[float]") -> None:
        self._row, self._new, self._counted_at = row, 0.0, 0.0

    @property
    def is_ready(self) -> bool:
        return bool(self._row[Figure.READY]) and monotonic() - self._row[Figure.REPORTED_AT] < _SILENT_SECONDS

    def add_connection(self) -> None:
        self._new, self._counted_at = self._new_connections() + 1, monotonic()

    def rank(self) -> tuple[bool, float]:
        """The lowest is best. Other work yields to speakers, so it fills only a share of what they leave.

        So a process that would refuse a speaker never comes before one that has room.
        """
        row = self._row
        speakers = (row[Figure.SPEAKING] + row[Figure.OPENING]) / (row[Figure.CAPACITY] or 1)
        others = (
            _REQUEST * max(0, row[Figure.WORK] - row[Figure.STREAMS])
            + _NEW_CONNECTION * self._new_connections()
            + _OPEN_SOCKET * (row[Figure.STREAMS] + row[Figure.VIEWERS])
        )
        return not self.is_ready, speakers + max(1 - speakers, _OPEN_SOCKET) * others / (1 + others)

    def _new_connections(self) -> float:
        return self._new * math.exp((self._counted_at - monotonic()) / _NEW_SECONDS)
