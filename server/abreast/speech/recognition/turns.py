"""Holds the start of each turn back until the model has told its language."""

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from abreast.scheduling.tasks import Steps
from abreast.speech.recognition.blocks import Block
from abreast.speech.recognition.options import LIVE
from abreast.speech.recognition.recognizer import Recognizer
from abreast.speech.recognition.window import GAP, STILL_SPEECH, Window, to_frames


class Test(NamedTuple):
    """What share of the probability a language needs, once a turn has so many seconds of speech."""

    seconds: float
    to_stay: float
    if_familiar: float
    if_new: float
    """A new language may start a download, so it needs the most."""


_NEVER = 2
_TESTS = [
    Test(0.6, 0.9, _NEVER, _NEVER),
    Test(0.9, 0.8, 0.99, _NEVER),
    Test(1.2, 0.7, 0.95, _NEVER),
    Test(2, 0.5, 0.8, 0.95),
    Test(3, 0, 0.6, 0.8),
    Test(6, 0, 0, 0.5),
]
_LONGEST_UNTESTED = to_frames(2)
"""One speaker may follow another with no gap."""
_LONGEST_HELD = to_frames(12)
_WEIGHT_OF_OTHERS = 0.3
"""The languages that cannot be chosen count a little: a model that thinks of those is not sure."""
_FOREIGN_SPEECH, _FOREIGN_SHARE = to_frames(1.2), 0.1
"""So much speech is in none of the candidates, if they have less than this share between them."""
_ENGLISH_BIAS = {0.9: 3.3, 2.0: 0.0}
"""By how much Whisper overrates the log probability of English, in so many seconds of speech."""


class Turns:
    def __init__(
        self,
        recognizer: Recognizer,
        candidates: Sequence[str],
        familiar: Collection[str],
        last: str | None,
        is_conversation: bool = False,
    ) -> None:
        """In a conversation, what follows a pause may well be an answer, however short it is."""
        self._is_conversation = self._may_answer = is_conversation
        self._recognizer, self._candidates = recognizer, list(dict.fromkeys(candidates))
        self._familiar = {each for each in [*familiar, last] if each in candidates}
        self._settled = last
        """That of the last turn that was long enough to tell."""
        self.language = last or candidates[0]
        """That of the blocks that were last given out."""
        self.foreign: deque[tuple[float, float]] = deque(maxlen=100)
        """The latest stretches, in seconds, that were given a language which they do not seem to be in."""
        self._held: list[Block] = []
        self._tests_taken = self._untested = 0
        self._silence = GAP

    def take(self, block: Block) -> Steps[list[Block]]:
        """Returns the blocks whose language is now known."""
        if len(self._candidates) == 1:
            return [block]
        voiced = np.flatnonzero(block.voice >= STILL_SPEECH)
        follows_gap = bool(len(voiced)) and np.diff(voiced, prepend=-1 - self._silence).max() > GAP
        if not self._held and self._silence >= to_frames(LIVE.pause):
            self._may_answer = self._is_conversation
        self._silence = len(block.voice) - 1 - voiced[-1] if len(voiced) else self._silence + len(block.voice)
        self._untested += len(voiced)
        if not (self._held or follows_gap or (len(voiced) and self._untested > _LONGEST_UNTESTED)):
            return [block]
        self._held.append(block)
        is_long = sum(len(each.voice) for each in self._held) >= _LONGEST_HELD
        return (yield from self._test(is_over=is_long or self._silence >= to_frames(LIVE.pause)))

    def flush(self) -> Steps[list[Block]]:
        blocks = (yield from self._test(is_over=True)) if self._held else []
        self._silence, self._may_answer = GAP, self._is_conversation
        return blocks

    def _test(self, is_over: bool) -> Steps[list[Block]]:
        speech = sum(int(np.count_nonzero(each.voice >= STILL_SPEECH)) for each in self._held)
        due = [test for test in _TESTS if to_frames(test.seconds) <= speech]
        is_over |= len(due) == len(_TESTS)
        if not is_over and len(due) == self._tests_taken:
            return []
        self._tests_taken = len(due)
        usual = None if self._may_answer else self._settled
        if due or (not usual and speech):
            shares = yield from self._shares()
            shares = _unbiased(shares, speech) if self._may_answer else shares
            if due and (language := self._passes(due[-1], shares)):
                self._settled = usual = language
                self._familiar.add(language)
            elif not is_over:
                return []
            if speech >= _FOREIGN_SPEECH and sum(shares.values()) < _FOREIGN_SHARE:
                self.foreign.append((self._held[0].start, self._held[-1].start))
            self.language = usual or max(
                (each for each in shares if each in (self._familiar or shares)), key=shares.__getitem__
            )
        held, self._held, self._tests_taken, self._untested = self._held, [], 0, 0
        self._may_answer = False
        return held

    def _passes(self, test: Test, shares: Mapping[str, float]) -> str | None:
        best = max(shares, key=shares.__getitem__)
        is_familiar = best in self._familiar
        stays = best == self._settled if self._settled else is_familiar
        # Between familiar languages it matters only which is likelier, as with a strong accent.
        to_return = test.if_familiar * sum(shares.values())
        needed = test.to_stay if stays else to_return if is_familiar else test.if_new
        return best if shares[best] >= needed else None

    def _shares(self) -> Steps[dict[str, float]]:
        """The turn is encoded alone, or the model would answer for the speech before it."""
        window, pieces = Window(self._recognizer, 0), self._recognizer.vocabulary.special.languages
        try:
            for block in self._held:
                window.extend(block.samples, block.voice)
            yield from window.encode(len(window), 0)
            found = yield from window.first_impression()
        finally:
            window.state.clear()
        own = {each: float(found[pieces[each]]) + 1e-30 for each in self._candidates}
        others = sum(float(found[piece]) for each, piece in pieces.items() if each not in own)
        total = sum(own.values()) + _WEIGHT_OF_OTHERS * others
        return {each: probability / total for each, probability in own.items()}


def _unbiased(shares: Mapping[str, float], speech: int) -> dict[str, float]:
    bias = np.exp(np.interp(speech, list(map(to_frames, _ENGLISH_BIAS)), list(_ENGLISH_BIAS.values())))
    weights = {each: share / bias if each == "en" else share for each, share in shares.items()}
    scale = sum(shares.values()) / sum(weights.values())
    return {each: float(weight * scale) for each, weight in weights.items()}
