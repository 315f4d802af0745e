"""Keeps one stream's segments before they are delivered, and says when it cannot."""

import asyncio
from collections.abc import Callable, Mapping

from abreast.errors import InputError
from abreast.pipeline.events import Correction, Segment
from abreast.talks.archive import Archive
from abreast.talks.records import Add, Amend, Begin, Change, Clear, Recording

_FIRST_PATIENCE = 5
"""The first change may have to make the tables, and no caption waits for it."""


class Recorder:
    def __init__(
        self, archive: Archive, recording: Recording, report: Callable[[InputError | None], None]
    ) -> None:
        """`report` is given each new problem, and None when all has been stored after one."""
        self._archive, self.recording, self._report = archive, recording, report
        self._latest: asyncio.Future[InputError | None] | None = None
        self._problem: InputError | None = None

    async def begin(self, segment: int, *, afresh: bool, must_exist: bool) -> None:
        """A stream that resumes goes on even if its talk has been deleted."""
        outcome = self._latest = self._archive.write(self.recording, Begin(segment))
        await self._archive.wait_briefly(outcome, _FIRST_PATIENCE)
        if must_exist and outcome.done() and (refusal := outcome.result()) and refusal.code == "unknown_talk":
            raise refusal
        self._follow(outcome)

    async def keep(
        self, source: str, events: Mapping[str, Segment | Correction], *, is_salvage: bool = False
    ) -> None:
        """`events` has one segment, or its correction, in each language."""
        first, texts = next(iter(events.values())), {code: each.text for code, each in events.items()}
        language = first.source_language or source
        if isinstance(first, Correction):
            await self._write(Amend(first.segment, first.source, language, texts))
            return
        times, is_cut = [(word.start, word.end) for word in first.said], first.reason in ("idle", "length")
        await self._write(
            Add(
                first.segment,
                first.source,
                language,
                texts,
                first.speaker,
                times,
                first.said[-1].zero,
                is_cut,
            )
        )

    async def clear(self, before: int) -> None:
        await self._write(Clear())

    async def end(self, next_segment: int) -> None:
        """The recording is whole up to that segment."""

    async def _write(self, change: Change) -> None:
        outcome = self._latest = self._archive.write(self.recording, change)
        await self._archive.wait_briefly(outcome)
        self._follow(outcome)

    def _follow(self, outcome: asyncio.Future[InputError | None]) -> None:
        if outcome.done():
            self._settled(outcome)
        else:
            self._complain(
                "recording_delayed", f"the talk is held in memory for now, because {self._archive.failure}"
            )
            outcome.add_done_callback(self._settled)

    def _settled(self, outcome: asyncio.Future[InputError | None]) -> None:
        if refusal := outcome.result():
            cause = "it has been deleted" if refusal.code == "unknown_talk" else refusal
            self._complain("recording_failed", f"some of the talk is not stored, because {cause}")
        elif outcome is self._latest and self._problem and self._problem.code == "recording_delayed":
            self._problem = None
            self._report(None)

    def _complain(self, code: str, message: str) -> None:
        if not self._problem or self._problem.code not in (code, "recording_failed"):
            self._problem = InputError(code, message)
            self._report(self._problem)
