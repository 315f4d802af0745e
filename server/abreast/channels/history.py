"""A sitting's recent captions in one language, for a viewer who joins or comes back."""

from collections.abc import Callable
from dataclasses import replace

from abreast.channels.events import Caption, ChannelCorrection, ChannelDelta, ChannelSegment, Published

HISTORY_SEGMENTS = 50
_MOST_CORRECTIONS = 500
_MOST_REPLAYED = 1000

Place = tuple[str, int]


class History:
    def __init__(self) -> None:
        self._segments: dict[Place, list[Published]] = {}
        """Each segment's deltas so far, or else the finished segment."""
        self._corrections: dict[Place, Published] = {}
        """Those that people have made."""
        self._reworded: set[Place] = set()
        """The segments whose text is a second look's."""

    def add(self, entry: Published) -> bool:
        """Returns whether it is news: a speaker that resumes publishes its open segment again."""
        caption = entry.caption
        place = (caption.stream, caption.segment)
        if isinstance(caption, ChannelCorrection):
            if caption.second_look:
                return self._reword(place, caption)
            self._correct(place, entry, caption)
            return True
        if place in self._corrections and place not in self._segments:
            return False
        entries = self._segments.setdefault(place, [])
        match entries[-1].caption if entries else None, caption:
            case ChannelSegment() as old, ChannelSegment():
                is_same = old.source == caption.source and (
                    old.text == caption.text or place in self._reworded
                )
                if place in self._corrections or is_same:
                    return False
            case ChannelSegment(), _:
                return False
            case ChannelDelta() as last, ChannelDelta() if caption.index <= last.index:
                return False
        is_open = isinstance(caption, ChannelDelta)
        if not is_open:
            entries.clear()
        entries.append(entry)
        self._reworded.discard(place)
        while len(self._segments) > HISTORY_SEGMENTS + is_open:
            del self._segments[next(iter(self._segments))]
        return True

    def erase(self, is_doomed: Callable[[Published], bool]) -> None:
        self._segments = {place: each for place, each in self._segments.items() if not is_doomed(each[0])}
        self._corrections = {place: each for place, each in self._corrections.items() if not is_doomed(each)}

    def replay(self) -> list[Caption]:
        """The corrections are for a viewer who comes back with the old words."""
        recent = [entry.caption for entries in self._segments.values() for entry in entries]
        return [entry.caption for entry in self._corrections.values()] + recent[-_MOST_REPLAYED:]

    def _reword(self, place: Place, look: ChannelCorrection) -> bool:
        """Only a segment that is here is known to be one that no person has changed."""
        entries = self._segments.get(place)
        if place in self._corrections or not (
            entries and isinstance(old := entries[0].caption, ChannelSegment)
        ):
            return False
        if old.source != look.source or old.text == look.text:
            return False
        entries[:] = [replace(entries[0], caption=replace(old, text=look.text, warnings=look.warnings))]
        self._reworded = self._reworded & self._segments.keys() | {place}
        return True

    def _correct(self, place: Place, entry: Published, new: ChannelCorrection) -> None:
        self._corrections.pop(place, None)
        self._corrections[place] = entry
        if len(self._corrections) > _MOST_CORRECTIONS:
            del self._corrections[next(iter(self._corrections))]
        entries = self._segments.get(place)
        if entries and new.source and isinstance(old := entries[0].caption, ChannelSegment):
            language = old.source_language if new.source_language is None else new.source_language
            mended = replace(
                old, source=new.source, text=new.text, source_language=language, warnings=new.warnings
            )
            entries[:] = [replace(entry, caption=mended)]
        elif entries:
            del self._segments[place]
