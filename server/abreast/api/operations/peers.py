"""What one process of a server shares with the others, and how it asks them. This one has no others."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

from prometheus_client import generate_latest

from abreast.api.operations.access import Access
from abreast.api.operations.metrics import Metrics
from abreast.api.operations.usage import Usage
from abreast.channels.hub import Channels

Answer = TypeVar("Answer")
Question = Callable[..., Awaitable[Answer]]
"""A method of an object that each process has one of."""


class Peers:
    def __init__(self, access: Access, usage: Usage | None = None, channels: Channels | None = None) -> None:
        self.access, self.usage = access, usage or Usage(access.key_count)
        self.channels = channels or Channels()

    @property
    def is_alone(self) -> bool:
        return len(self.usage.rows) == 1

    def answer(self, *questions: Question[Any]) -> None:
        """Let the other processes ask these."""

    async def ask_all(self, question: Question[Answer], *arguments: object) -> list[Answer]:
        """The answers of all that are running, and of this one."""
        return [await question(*arguments)]

    async def ask_one(self, topic: Hashable, question: Question[Answer], *arguments: object) -> Answer:
        """Each topic goes to the same process, for as long as that runs."""
        return await question(*arguments)

    async def exposition(self, metrics: Metrics) -> bytes:
        """The whole server's metrics, in Prometheus's text format."""
        return generate_latest(metrics.registry)
