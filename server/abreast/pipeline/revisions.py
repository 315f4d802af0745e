"""Finds the segments whose words were committed from partials, and then contradicted by the final result."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from abreast.pipeline.resume import ResumePoint, Unsettled
from abreast.text.segmenting.alignment import shared_start
from abreast.text.segmenting.partials import Revision
from abreast.text.words import Attached

_MARKS = ' .,;:!?…¿¡"“”„«»()、。，！？：；'
_MOST_COMPARED = 300
"""Matching words costs the square of their number."""


class Reviser:
    """Each committed word has a slot, which holds what the recognizer last said that it was."""

    def __init__(self, start: ResumePoint) -> None:
        self._slots = [word for segment in start.unsettled for word in segment.words]
        self._base = offset = start.offset - len(self._slots)
        """How many of the stream's words came before the first slot."""
        self._finished: dict[int, range] = {}
        self._changed: set[int] = set()
        for number, segment in enumerate(start.unsettled, start.segment - len(start.unsettled)):
            self._finished[number] = range(offset, offset := offset + len(segment.words))
            self._changed.update(self._finished[number] if segment.is_changed else ())

    def add(self, word: str) -> None:
        self._slots.append(_spaced(word))

    def finish(self, number: int, words: range) -> None:
        self._finished[number] = words

    def revise(self, revision: Revision) -> None:
        if (first := len(self._slots) - revision.back) < 0:
            return
        old, new = self._slots[first : first + revision.length], list(map(_spaced, revision.words))
        for place, slot in enumerate(_fit(new, old), first):
            if _forms([slot]) != _forms([self._slots[place]]):
                self._changed.add(self._base + place)
            self._slots[place] = slot

    def take_corrections(self) -> Iterator[tuple[int, str]]:
        """Each finished segment that needs a correction, with its new source."""
        for number, words in list(self._finished.items()) if self._changed else ():
            if not self._changed.isdisjoint(words):
                self._changed.difference_update(words)
                yield number, "".join(self._slots_of(words)).strip()

    def unsettled(self, point: ResumePoint) -> tuple[Unsettled, ...]:
        """What a stream that resumes from there must know. Earlier segments are forgotten."""
        settled = min([point.offset - point.skip - point.unconfirmed, *self._changed])
        for number, words in list(self._finished.items()):
            if words.stop <= settled:
                del self._finished[number], self._slots[: words.stop - self._base]
                self._base = words.stop
        return tuple(
            Unsettled(tuple(self._slots_of(words)), not self._changed.isdisjoint(words))
            for words in self._finished.values()
        )

    def _slots_of(self, words: range) -> list[str]:
        return self._slots[words.start - self._base : words.stop - self._base]


def _fit(new: list[str], old: list[str]) -> list[str]:
    """Shares the new words out among the slots of the old ones."""
    old_forms, new_forms = ([_form(word) for word in words] for words in (old, new))
    same = shared_start([old_forms, new_forms])
    slots = new[:same] + [""] * (len(old) - same)
    matcher = SequenceMatcher(None, old_forms[same:], new_forms[same:], autojunk=False)
    is_long = max(len(old), len(new)) - same > _MOST_COMPARED
    whole = [("replace", 0, len(old) - same, 0, len(new) - same)]
    for _, old_at, old_end, new_at, new_end in whole if is_long else matcher.get_opcodes():
        for index, word in enumerate(new[same + new_at : same + new_end]):
            place = same + min(old_at + index, old_end - 1)
            if old_at == old_end and (place < 0 or not slots[place][-1:].isalnum()):
                place += place + 1 < len(old) and not slots[place + 1]  # It opens the next sentence.
                place = max(place, 0)
            slots[place] += word
    return slots


def _spaced(word: str) -> str:
    return word if isinstance(word, Attached) else f" {word}"


def _form(word: str) -> str:
    """A recognizer adds capitals and punctuation late, and they contradict nothing."""
    return word.strip(_MARKS).casefold()


def _forms(words: Sequence[str]) -> list[str]:
    return [form for word in words if (form := _form(word))]
