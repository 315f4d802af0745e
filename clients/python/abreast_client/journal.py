"""What a client must remember to resume a stream: its recent messages, and the open segment's deltas."""

import json
from collections import deque
from typing import Any


class Journal:
    def __init__(self) -> None:
        self._point: dict[str, Any] | None = None
        self._messages: deque[str | bytes] = deque()
        self.size = 0
        """Of the messages that are kept."""
        self._first = 0
        self._committed: list[dict[str, Any]] = []
        self._spoken: dict[str, int] | None = None

    @property
    def can_resume(self) -> bool:
        return self._point is not None

    def note_sent(self, message: str | bytes) -> None:
        self._messages.append(message)
        self.size += len(message)

    def note_received(self, message: dict[str, Any]) -> None:
        if message["type"] == "delta":
            self._committed.append({"text": message["text"], "read": message["read"]})
        elif message["type"] in ("voice", "unspoken"):
            self._spoken = {"segment": message["segment"], "until": message["until"]}
        elif point := message.get("resume"):
            self._point, self._committed, self._spoken = point, [], None
            while self._first < point["message"]:
                self.size -= len(self._messages.popleft())
                self._first += 1

    def resume_message(self) -> str:
        since = {"committed": self._committed, "spoken": self._spoken}
        return json.dumps({"type": "resume", "point": self._point, **since})

    def replay(self) -> list[str | bytes]:
        return list(self._messages)
