"""One channel in this process: it follows the channel's log, and tells each viewer what that one may see."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable
from typing import NoReturn

from abreast.channels.events import ChannelClear, ChannelEvent, ChannelStatus, Published, TalkDeleted
from abreast.channels.history import History
from abreast.channels.sitting import Sitting, Ticket, sitting_over
from abreast.channels.timeline import Timeline
from abreast.errors import BusyError, InputError

MOST_BEHIND = 2000
"""Events that a viewer may have waiting before it is dropped."""

LogEntry = Sitting | Published | TalkDeleted


class Viewer:
    def __init__(self, ticket: Ticket, language: str | None, is_counted: bool = True) -> None:
        """With no `language` it follows the speaker's own. One that is not counted is the server's own."""
        self.ticket, self.language, self.is_counted = ticket, language, is_counted
        self.is_admitted = False
        """To the room's sitting. A viewer stays in when that ends, but nobody new gets in."""
        self._waiting: deque[ChannelEvent] = deque()
        self._has_news = asyncio.Event()
        self._dismissal: asyncio.Future[InputError] = asyncio.get_running_loop().create_future()

    def offer(self, event: ChannelEvent) -> None:
        """Never waits, so that no viewer can slow the speaker or another viewer."""
        if len(self._waiting) >= MOST_BEHIND:
            self.dismiss(BusyError("slow_reader", f"the viewer fell {MOST_BEHIND} messages behind"))
        else:
            self._waiting.append(event)
            self._has_news.set()

    async def take(self) -> ChannelEvent:
        while not self._waiting:
            self._has_news.clear()
            await self._has_news.wait()
        return self._waiting.popleft()

    def dismiss(self, reason: InputError) -> None:
        if not self._dismissal.done():
            self._dismissal.set_result(reason)

    async def wait_for_dismissal(self) -> NoReturn:
        raise await self._dismissal


class Room:
    def __init__(self, name: str, clock: Callable[[], float]) -> None:
        self.sitting: Sitting | None = None
        self.viewers: set[Viewer] = set()
        self._clock = clock
        self._timer: asyncio.TimerHandle | None = None
        self._status = self._blank = ChannelStatus(name)
        self._histories: defaultdict[str | None, History] = defaultdict(History)
        self._timelines: defaultdict[str | None, Timeline] = defaultdict(Timeline)
        self._cleared: dict[str, ChannelClear] = {}

    @property
    def audience(self) -> int:
        return sum(viewer.is_admitted and viewer.is_counted for viewer in self.viewers)

    def join(self, viewer: Viewer) -> None:
        if viewer.ticket.is_spent(self.sitting):
            raise sitting_over()
        self.refresh()
        self.viewers.add(viewer)
        if not self._admit(viewer):
            viewer.offer(self._blank)
            if self.sitting and viewer.ticket.admits(
                self.sitting
            ):  # It may have been offline with those words.
                for clear in self._cleared.values():
                    viewer.offer(clear)

    def timeline(self, viewer: Viewer) -> Timeline:
        return (
            self._timelines.get(self._language_of(viewer), Timeline()) if viewer.is_admitted else Timeline()
        )

    def apply(self, entry: LogEntry) -> None:
        match entry:
            case Sitting():
                self._follow(entry)
            case TalkDeleted(talk):
                self._erase(lambda each: each.talk == talk)
            case Published() if self.sitting and entry.sitting == self.sitting.id:
                if entry.caption.segment >= self._cleared_before(entry.caption.stream):
                    self._show(entry, self.sitting)

    def refresh(self) -> None:
        """Time alone changes a sitting, so this runs again at its next deadline."""
        if not (sitting := self.sitting):
            return
        if (now := self._clock()) >= sitting.forgotten_at:
            self._histories.clear()
            self._timelines.clear()
        if (status := sitting.status(now)) != self._status:
            self._status = status
            for viewer in self.viewers:
                if viewer.is_admitted:
                    viewer.offer(status)
                else:
                    self._admit(viewer)
        self.close()
        deadlines = (sitting.open_until, sitting.forgotten_at, *(each.until for each in sitting.speakers))
        if waits := [deadline - now for deadline in deadlines if deadline > now]:
            self._timer = asyncio.get_running_loop().call_later(min(waits), self.refresh)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _follow(self, sitting: Sitting) -> None:
        is_another = not self.sitting or self.sitting.id != sitting.id
        self.sitting = sitting
        if is_another:
            self._histories.clear()
            self._timelines.clear()
            self._cleared, self._status = {}, sitting.status(self._clock())
            for viewer in self.viewers:
                was_admitted, viewer.is_admitted = viewer.is_admitted, False
                if viewer.ticket.is_spent(sitting):
                    viewer.dismiss(sitting_over())
                elif not self._admit(viewer) and was_admitted:
                    viewer.offer(self._blank)
        for speaker in sitting.speakers:
            if speaker.cleared_before > self._cleared_before(speaker.stream):
                self._clear(ChannelClear(speaker.stream, speaker.cleared_before))
        self.refresh()

    def _admit(self, viewer: Viewer) -> bool:
        if self.sitting and self._status.sitting and viewer.ticket.admits(self.sitting):
            viewer.is_admitted = True
            history = self._histories.get(self._language_of(viewer), History())
            for event in (
                self._status,
                *self._cleared.values(),
                *history.replay(),
            ):
                viewer.offer(event)
        return viewer.is_admitted

    def _show(self, entry: Published, sitting: Sitting) -> None:
        """A speaker who lacks one of a shared channel's languages is shown there as it spoke."""
        languages, speaker = [entry.caption.language], sitting.speaker(entry.caption.stream)
        if speaker and speaker.is_shared:
            as_spoken = speaker.source if speaker.source in speaker.languages else speaker.languages[0]
            if languages[0] == as_spoken:
                languages += [each for each in self._status.languages if each not in speaker.languages]
        for language in languages:
            if self._histories[language].add(entry):
                self._timelines[language].add(entry)
                for viewer in self.viewers:
                    if viewer.is_admitted and self._language_of(viewer) == language:
                        viewer.offer(entry.caption)

    def _clear(self, clear: ChannelClear) -> None:
        self._cleared[clear.stream] = clear
        self._erase(clear.covers)
        for viewer in self.viewers:
            if viewer.is_admitted:
                viewer.offer(clear)

    def _cleared_before(self, stream: str) -> int:
        return self._cleared[stream].before if stream in self._cleared else 0

    def _erase(self, is_doomed: Callable[[Published], bool]) -> None:
        for history in self._histories.values():
            history.erase(is_doomed)
        for timeline in self._timelines.values():
            timeline.erase(is_doomed)

    def _language_of(self, viewer: Viewer) -> str | None:
        return viewer.language or next(iter(self._status.languages), None)
