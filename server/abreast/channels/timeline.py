"""When a sitting's recent words in one language are on the screen, for players that go by the clock.

It depends only on the channel's log, so every replica has the same.
"""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field

from abreast.channels.events import Caption, ChannelCorrection, ChannelDelta, Published
from abreast.channels.history import Place
from abreast.text.warnings import as_caption

KEPT_SECONDS = 180
HOLD_SECONDS = 6
"""A sentence stays for so long after its last word."""
_LETTERS_A_SECOND, _MOST_DELAY = 30, 15
"""Words that come all at once are let out no faster than this, or they would scroll away unread."""
_MOST_SENTENCES = 500
_WORD = re.compile(r"\s*\S{1,20}")


@dataclass
class _Appearing:
    first: Published
    text: str = ""
    times: list[float] = field(default_factory=list)
    """One for each word."""


class Timeline:
    def __init__(self) -> None:
        self._sentences: dict[Place, _Appearing] = {}
        self._free_at = 0.0

    def add(self, entry: Published) -> None:
        caption = entry.caption
        place = (caption.stream, caption.segment)
        if isinstance(caption, ChannelCorrection) and not (caption.source and place in self._sentences):
            self._sentences.pop(place, None)
            return
        sentence = self._sentences.setdefault(place, _Appearing(entry))
        sentence.text = _text_after(sentence, caption)
        for word in _WORD.findall(sentence.text)[len(sentence.times) :]:
            if (
                isinstance(caption, ChannelCorrection) and sentence.times
            ):  # Its time on the screen is settled.
                sentence.times.append(sentence.times[-1])
            else:
                sentence.times.append(at := max(entry.at, min(self._free_at, entry.at + _MOST_DELAY)))
                self._free_at = at + len(word) / _LETTERS_A_SECOND
        for oldest in list(self._sentences)[:2]:
            times = self._sentences[oldest].times or [entry.at]
            if len(self._sentences) > _MOST_SENTENCES or times[-1] < entry.at - KEPT_SECONDS:
                del self._sentences[oldest]

    def erase(self, is_doomed: Callable[[Published], bool]) -> None:
        self._sentences = {place: x for place, x in self._sentences.items() if not is_doomed(x.first)}

    def shown_at(self, time: float) -> tuple[str, ...]:
        """The latest two sentences, as far as they have come."""
        shown: list[str] = []
        for sentence in reversed(self._sentences.values()):
            count = bisect_right(sentence.times, time)
            if count and sentence.times[count - 1] > time - HOLD_SECONDS:
                shown.insert(0, "".join(_WORD.findall(sentence.text)[:count]))
                if len(shown) == 2:
                    break
        return tuple(shown)


def _text_after(sentence: _Appearing, caption: Caption) -> str:
    first = sentence.first.caption
    label = f"{first.speaker}: " if isinstance(first, ChannelDelta) and first.speaker else ""
    if isinstance(caption, ChannelDelta):
        return (sentence.text or label) + caption.text
    return label + as_caption(caption.text, caption.source, caption.warnings)
