"""The local models that take over from a remote one. Nothing waits for them until they are needed."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

from abreast.errors import EngineError, InputError
from abreast.pipeline.route import Route
from abreast.pipeline.waiting import as_steps
from abreast.registry.waiting import Waiting
from abreast.scheduling.scheduler import Scheduler
from abreast.scheduling.tasks import Steps, Task


class Standby:
    def __init__(self, lease: Callable[[ExitStack], Waiting[Route]]) -> None:
        self._lease, self._leases = lease, ExitStack()
        self._lock = threading.RLock()  # The garbage collector may release it on any thread.
        self._route: Route | None = None
        self._is_released = False

    def route(self) -> Waiting[Route | None]:
        """None if no model has the pair, or none can be had now."""
        if not self._route:
            with suppress(InputError), ExitStack() as leases:
                route = yield from self._lease(leases)
                with self._lock:
                    if not (self._route or self._is_released):
                        self._leases.push(leases.pop_all())
                    self._route = self._route or route
        return self._route

    def prepare(self, scheduler: Scheduler) -> None:
        """Fetch and load them in the background, since a live stream could not wait for that later."""

        def lease() -> Steps[None]:
            yield from as_steps(self.route())

        self._leases.callback(scheduler.cancel, task := Task(lease(), on_failure=lambda _: None))
        with suppress(EngineError):  # The engine is closing, and will tell the stream so.
            scheduler.start(task)

    def release(self) -> None:
        with self._lock:
            self._is_released = True
        self._leases.close()
