"""Keeps one stream's segments before they are delivered, and says when it cannot."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Mapping

from abreast.errors import InputError
from abreast.pipeline.events import Correction, Segment
from abreast.talks.archive import Archive
from abreast.talks.records import (
    AddSegment,
    AmendSegment,
    BeginRecording,
    Change,
    ClearSegments,
    EndRecording,
    Recording,
    RewordSegment,
    StoredText,
)

_FIRST_PATIENCE = 5
"""The first change may have to make the tables, and no caption waits for it."""

logger = logging.getLogger(__name__)


class Recorder:
    def __init__(
        self, archive: Archive, recording: Recording, report: Callable[[InputError | None], None]
    ) -> None:
        """`report` is given each new problem, and None when all has been stored after a delay."""
        self._archive, self.recording, self._report = archive, recording, report
        self._latest: asyncio.Future[InputError | None] | None = None
        self._problem: InputError | None = None
        self._start = self._cleared_before = 0
        self._corrections: defaultdict[int, list[tuple[int, set[str]]]] = defaultdict(list)
        """For each segment in order, a hash of each new source and the languages that have had it."""

    async def begin(self, segment: int, *, afresh: bool, must_exist: bool) -> None:
        """A stream that resumes goes on even if its talk has been deleted."""
        self._start, self._archive.live[self.recording.connection] = segment, self.recording
        outcome = self._latest = self._archive.write(self.recording, BeginRecording(segment, afresh))
        await self._archive.wait_briefly(outcome, _FIRST_PATIENCE)
        if must_exist and outcome.done() and (refusal := outcome.result()) and refusal.code == "unknown_talk":
            raise refusal
        self._follow(outcome)

    async def keep(
        self, source: str, events: Mapping[str, Segment | Correction], *, is_salvage: bool = False
    ) -> None:
        """`events` has one segment, or its correction, in some languages. Others may be ahead or behind."""
        first = next(iter(events.values()))
        if first.segment < self._cleared_before:
            return
        texts = {
            language: StoredText(each.text, each.warnings)
            for language, each in events.items()
            if each.text or "untranslated" not in each.warnings
        }
        content = (first.segment, first.source, first.source_language or source, texts)
        if isinstance(first, Segment):
            words = range(first.offset, first.offset + first.source_length)
            said = max((each.said for each in events.values() if isinstance(each, Segment)), key=len)
            is_cut, is_late = first.reason in ("idle", "length"), first.segment < self._start
            await self._write(AddSegment(*content, words, said, is_cut, is_salvage, is_late))
        elif self._is_current(first, set(events)):
            await self._write(AmendSegment(*content))

    async def reword(self, language: str, look: Correction) -> None:
        text = StoredText(look.text, look.warnings)
        await self._write(RewordSegment(look.segment, look.source, language, text))

    async def clear(self, before: int) -> None:
        self._cleared_before = max(self._cleared_before, before)
        await self._write(ClearSegments(before))

    async def end(self, next_segment: int) -> None:
        """The stream has said all the segments below that one, and no more."""
        await self._write(EndRecording(next_segment))

    def close(self) -> None:
        """Unless it has ended, the talk is now unfinished."""
        self._archive.live.pop(self.recording.connection, None)

    def _is_current(self, correction: Correction, languages: set[str]) -> bool:
        """A language that is behind must not bring back a source that has been corrected again."""
        history, source = (
            self._corrections[correction.segment],
            hash((correction.source, correction.source_language)),
        )
        passed = max((at + 1 for at, (_, seen) in enumerate(history) if seen & languages), default=0)
        if known := [seen for each, seen in history[passed:] if each == source]:
            known[0].update(languages)
        else:
            history.append((source, languages))
        return history[-1][0] == source

    async def _write(self, change: Change) -> None:
        outcome = self._latest = self._archive.write(self.recording, change)
        await self._archive.wait_briefly(outcome)
        self._follow(outcome)

    def _follow(self, outcome: asyncio.Future[InputError | None]) -> None:
        if outcome.done():
            self._settled(outcome)
        else:
            if not self._problem:
                self._complain(
                    "recording_delayed",
                    f"the talk is held in memory for now, because {self._archive.failure}",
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
        if message != str(self._problem):
            self._problem = InputError(code, message)
            if code == "recording_failed":
                logger.error(
                    "Some of a talk is lost",
                    extra={"fields": {"talk": self.recording.talk, "error": message}},
                )
            self._report(self._problem)
