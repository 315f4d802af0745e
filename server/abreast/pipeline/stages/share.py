"""Lets a stream's routes share a first hop, so that its English is made once for all of them."""

import threading
from concurrent.futures import Future

from abreast.decoding.interface import Review
from abreast.pipeline.chain import Chain, Stage
from abreast.pipeline.stages.commit import Commit
from abreast.scheduling.tasks import Events, Steps, wait_for
from abreast.text.segmenting.segmenter import Read


class SharedHop:
    """One segment's translation. Its users get the same reads, and the first to get each runs the model."""

    def __init__(self, chain: Chain[Read, Commit]) -> None:
        self.chain, self._lock, self._users = chain, threading.Lock(), 0
        self._commits: list[Future[list[Commit]]] = []
        self.reviews: list[Review] = []
        """Taken at the segment's end, since the chain may be closed before its last user gets there."""

    def commits_of(self, number: int, read: Read) -> Steps[list[Commit]]:
        with self._lock:
            if is_first := number == len(self._commits):
                self._commits.append(Future())
        if is_first:
            commits = yield from self.chain.feed(read)
            if read.end:
                self.reviews = list(map(_run_once, self.chain.reviews()))
            self._commits[number].set_result(commits)
        return (yield from wait_for(self._commits[number]))

    def count_users(self, change: int) -> None:
        with self._lock:
            self._users += change
            if not self._users:  # One that comes later only reads what is there.
                self.chain.close()


def _run_once(review: Review) -> Review:
    """The first language to ask runs it, and the others get that verdict."""
    verdict, claim = Future[bool](), threading.Lock()

    def shared() -> Steps[bool]:
        if claim.acquire(blocking=False):
            is_regretted = False
            try:
                is_regretted = yield from review()
            finally:
                verdict.set_result(is_regretted)
        return (yield from wait_for(verdict))

    return shared


class ShareStage(Stage[Read, Commit]):
    def __init__(self, hop: SharedHop) -> None:
        self._hop, self._taken, self._is_user = hop, 0, True
        hop.count_users(1)

    def take(self, event: Read) -> Events[Commit]:
        self._taken += 1
        for commit in (yield from self._hop.commits_of(self._taken - 1, event)):  # noqa: UP028
            yield commit  # A list's iterator cannot be sent to.

    @property
    def cache_bytes(self) -> int:
        return self._hop.chain.cache_bytes

    def reviews(self) -> list[Review]:
        return self._hop.reviews

    def fork(self) -> "ShareStage":
        return ShareStage(SharedHop(self._hop.chain.fork()))

    def close(self) -> None:
        if self._is_user:
            self._is_user = False
            self._hop.count_users(-1)
