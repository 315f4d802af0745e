"""One channel in this process: its recent captions, and the viewers that they go out to."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NoReturn, NotRequired, TypedDict

from abreast.api.channels.history import HISTORY_SEGMENTS as HISTORY_SEGMENTS
from abreast.api.channels.history import History
from abreast.api.live.messages import Message, encode
from abreast.errors import BusyError
from abreast_models.tags import AUTO

MOST_BEHIND = 2000
"""Messages that a viewer may have waiting before it is dropped."""
_LEFT: Message = {"live": False, "speakers": None}


class Entry(TypedDict):
    """What a speaker publishes. Each entry describes the speaker, so a reader can start at any."""

    source: str
    languages: list[str]
    shared: NotRequired[bool]
    recording: NotRequired[str | None]
    message: NotRequired[Message]
    forget: NotRequired[str]
    """A recording that has been deleted."""


class Presence(Entry, total=False):
    """A speaker who is there now. Times are Unix times."""

    speaker: str | None
    owner: str
    since: float
    spoke_at: float
    latency_ms: float


class Viewer:
    def __init__(self, language: str | None) -> None:
        """With no `language` it follows the speaker's own."""
        self.language = language
        self._waiting: deque[str] = deque()
        self._has_news, self._is_behind = asyncio.Event(), asyncio.Event()

    def offer(self, text: str) -> None:
        """Never waits, so that no viewer can slow the speaker or another viewer."""
        if len(self._waiting) >= MOST_BEHIND:
            self._is_behind.set()
        else:
            self._waiting.append(text)
            self._has_news.set()

    async def take(self) -> str:
        while not self._waiting:
            self._has_news.clear()
            await self._has_news.wait()
        return self._waiting.popleft()

    async def drop_when_behind(self) -> NoReturn:
        await self._is_behind.wait()
        raise BusyError("slow_reader", f"the viewer fell {MOST_BEHIND} messages behind")


class Room:
    def __init__(self, name: str) -> None:
        self.viewers: set[Viewer] = set()
        self._name = name
        self._status: Message = {"live": False, "source": None, "languages": []}
        self._histories: dict[str | None, History] = defaultdict(History)

    def join(self, viewer: Viewer) -> None:
        self.viewers.add(viewer)
        viewer.offer(self._status_message())
        history = self._histories.get(self._language_of(viewer), History())
        for text in history.messages()[-MOST_BEHIND // 2 :]:
            viewer.offer(text)

    def take(self, entry: Entry) -> None:
        if recording := entry.get("forget"):
            for history in self._histories.values():
                history.forget(recording)
            return
        if entry.get("shared"):  # It describes one speaker of several.
            self.describe(languages=list(dict.fromkeys([*self._status["languages"], *entry["languages"]])))
        elif (entry["source"], entry["languages"]) != (self._status["source"], self._status["languages"]):
            self.describe(source=entry["source"], languages=entry["languages"])
        if entry.get("recording") and "recorded" not in self._status:
            self.describe(recorded=True)
        if (message := entry.get("message")) and message["type"] == "clear":
            self._histories.clear()
            self._tell_all(encode(message))
        elif message:
            self._caption(message, entry)

    def attend(self, speakers: Sequence[Presence]) -> None:
        """With nobody there, the channel keeps the languages of its history."""
        self.describe(**{"speakers": None, "recorded": None} | status_of(speakers) if speakers else _LEFT)

    def describe(self, **changes: object) -> None:
        """A field that is changed to None is left out."""
        kept = {name: value for name, value in self._status.items() if changes.get(name, True) is not None}
        status = kept | {name: value for name, value in changes.items() if value is not None}
        if status != self._status:
            self._status = status
            self._tell_all(self._status_message())

    def _caption(self, message: Message, entry: Entry) -> None:
        """A speaker who lacks one of a shared channel's languages is shown there as it spoke."""
        languages, offered, text = [message["language"]], entry["languages"], encode(message)
        if entry.get("shared") and languages[0] == (
            entry["source"] if entry["source"] in offered else offered[0]
        ):
            languages += [each for each in self._status["languages"] if each not in offered]
        for language in languages:
            if self._histories[language].add(message, text, entry.get("recording")):
                for viewer in self.viewers:
                    if self._language_of(viewer) == language:
                        viewer.offer(text)

    def _status_message(self) -> str:
        return encode({"type": "channel", "name": self._name, **self._status})

    def _tell_all(self, text: str) -> None:
        for viewer in self.viewers:
            viewer.offer(text)

    def _language_of(self, viewer: Viewer) -> str | None:
        return viewer.language or next(iter(self._status["languages"]), None)


def status_of(speakers: Sequence[Presence]) -> Message:
    sources = {each["source"] for each in speakers}
    status: Message = {
        "live": True,
        "source": sources.pop() if len(sources) == 1 else AUTO,
        "languages": list(dict.fromkeys(code for each in speakers for code in each["languages"])),
    }
    if labels := [label for each in speakers if (label := each.get("speaker"))]:
        status["speakers"] = labels
    return status | ({"recorded": True} if any(each.get("recording") for each in speakers) else {})
