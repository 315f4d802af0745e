"""Finds speech that has no words. Whisper skips a turn, or stops early, and gives no sign of it."""

from collections.abc import Sequence

from abreast.speech.recognition.transcript import Guessed
from abreast.speech.recognition.window import Window, to_frames

_BETWEEN_WORDS = to_frames(0.8)
"""So much speech between two words is more than an error of the alignment."""
_SOUNDLESS_RUN = 3
_SHORTEST_WORD = to_frames(0.24)
_LONGEST_WORD, _LONGEST_LIVE_WORD, _FRAMES_A_BYTE = to_frames(1), to_frames(2), 4
"""A word may take so many frames, and a few more for each byte of its spelling."""


def first_omission(
    window: Window, words: Sequence[Guessed], first: int, end: int, is_strict: bool
) -> int | None:
    """How many of the `words` can be trusted, if they leave out speech between those two frames.

    A large step `is_strict`. A small one seldom skips speech, so there a long or broken word is more
    often one with a breath or an "um" before it.
    """
    phrases, longest = window.phrases(), _LONGEST_WORD if is_strict else _LONGEST_LIVE_WORD
    for place, word in enumerate(words):
        # A round too many of something that was repeated has no sound, and hides where the true ones are.
        run = words[place : place + _SOUNDLESS_RUN]
        is_soundless = len(run) == _SOUNDLESS_RUN and run[-1].end - word.start < _SOUNDLESS_RUN
        if is_soundless and word.start < window.encoded - _SHORTEST_WORD:
            return place
        if lacks_words(window, first, min(word.start, end)):
            return place
        # The alignment gives every frame to some word, so a word may have taken in what was left out.
        parts = [min(each.stop, word.end) - max(each.start, word.start) for each in phrases]
        is_long = len(window.voiced(word.start, word.end)) > longest + _FRAMES_A_BYTE * len(
            word.text.encode()
        )
        if is_long or (is_strict and sum(part >= _SHORTEST_WORD for part in parts) > 1):
            return place
        first = word.end
    return len(words) if lacks_words(window, first, end) else None


def lacks_words(window: Window, first: int, end: int) -> bool:
    """Whether those frames hold a long stretch of speech, or a whole phrase."""
    return len(voiced := window.voiced(first, end)) >= _BETWEEN_WORDS or (
        len(voiced) >= _SHORTEST_WORD
        and any(first <= x.start and x.stop <= end and len(x) >= _SHORTEST_WORD for x in window.phrases())
    )
