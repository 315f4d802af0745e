"""Runs a connection's tasks side by side, until one of them ends."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

Result = TypeVar("Result")


async def first_of(*racers: Awaitable[Result]) -> Result:
    """The result or the error of the first to finish. The others are cancelled."""
    tasks = [asyncio.ensure_future(racer) for racer in racers]
    try:
        finished, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return next(task for task in tasks if task in finished).result()
