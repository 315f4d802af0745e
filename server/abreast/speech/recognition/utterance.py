"""Recognizes one stretch of speech, of any length, through a window that moves along it."""

import math
from collections.abc import Callable, Iterable
from itertools import takewhile
from statistics import geometric_mean

from abreast.scheduling.tasks import Steps
from abreast.speech.recognition.events import Evidence, Transcribed
from abreast.speech.recognition.options import Pace
from abreast.speech.recognition.prompter import Impression, Prompter
from abreast.speech.recognition.recognizer import Recognizer
from abreast.speech.recognition.transcript import Guessed, Transcript, pieces_of
from abreast.speech.recognition.window import Window, to_frames
from abreast.text.formats.timed import TimedWord

_LONGEST_OVERLAP, _SHORTEST_OVERLAP = to_frames(6), to_frames(2.5)
"""How much of a full window the next one hears again."""
_FULL = to_frames(28)
"""One more block and the padding still fit in the encoder."""
_LONGEST_SILENCE = to_frames(2.5)
_AFTER_SPEECH = to_frames(0.2)
_SKIPPED_SPEECH = to_frames(3)
"""So much speech after the last word means that the decoder has given up, or was caught in a loop."""
_RETRIES = 3
_SURE = 0.9
_SPEECH_TO_DECIDE = to_frames(3)
"""The language is settled by so much speech, or by half as much if the model is `_SURE`."""
_NO_SPEECH, _UNLIKELY = 0.6, 0.3
"""A window's first words are dropped if the model thinks that nobody speaks, and also doubts them."""


class Utterance:
    def __init__(
        self,
        recognizer: Recognizer,
        prompter: Prompter,
        on_commit: Callable[[Transcribed], None],
        start: float,
    ) -> None:
        self._prompter, self._on_commit = prompter, on_commit
        self.window = Window(recognizer, start)
        self.transcript = Transcript(recognizer, self.window)
        self._impression = Impression("", 0, 0)
        self._is_window_judged = False
        """Whether `_impression.no_speech` is about the window as it now starts."""
        self._heard = 0
        """The frames that the last guess covers."""

    @property
    def committed(self) -> tuple[TimedWord, ...]:
        return self._timed(self.transcript.committed)

    def restore(self, words: Iterable[tuple[str, float, float]]) -> None:
        """Take these for committed already, in the sound that is to come."""
        self._impression = Impression(self._prompter.language or self._prompter.candidates[0], 1, 0)
        start = self.window.start
        self.transcript.restore((text, to_frames(a - start), to_frames(b - start)) for text, a, b in words)

    def is_due(self, pace: Pace) -> bool:
        return len(self.window) - self._heard >= to_frames(pace.step) or len(self.window) >= _FULL

    def can_go_on(self, pace: Pace) -> bool:
        """Asked in a pause. The model hears better with more sound, but a new window costs least here."""
        is_short = len(self.window) < _longest(pace) * 3 / 4
        return is_short and self.window.silence < _LONGEST_SILENCE and self._prompter.knows_language

    def step(self, pace: Pace) -> Steps[None]:
        """Guess again, commit what is safe, and move the window on if it is full."""
        window = self.window
        yield from self._guess(len(window), pace, is_final=False)
        if self._prompter.knows_language:
            self._commit(self.count_safe(len(window) - to_frames(pace.margin)))
        if len(window) >= _longest(pace):
            self._restart_at(window.quietest(len(window) - _LONGEST_OVERLAP, len(window) - _SHORTEST_OVERLAP))

    def count_safe(self, deadline: int) -> int:
        """A guessed word is safe if cross-attention puts its end before that frame.

        The last word always waits, because its punctuation depends on what follows it.
        """
        return sum(1 for _ in takewhile(lambda word: word.end <= deadline, self.transcript.tail[:-1]))

    def settle(self, pace: Pace) -> Steps[None]:
        """Commit everything."""
        end = min(max(self.window.speech_end + _AFTER_SPEECH, self.transcript.end), len(self.window))
        yield from self._guess(max(end, self._heard), pace, is_final=True)
        self._commit(len(self.transcript.tail))
        self.transcript.end_sentence()

    def close(self) -> None:
        self._prompter.remember(pieces_of(self.transcript.committed))
        self.window.state.clear()

    def _guess(self, end: int, pace: Pace, is_final: bool) -> Steps[None]:
        window, transcript = self.window, self.transcript
        self._heard = end
        for retries in range(_RETRIES, -1, -1):
            if self._heard > window.encoded:
                yield from window.encode(self._heard, to_frames(pace.revise))
            yield from self._decode(is_final)
            # A loop's words may be aligned with any amount of speech, and the prompt is its usual cause.
            is_misled = transcript.has_looped and self._prompter.has_earlier_words
            trusted = transcript.committed_end if is_misled else transcript.end
            can_differ = trusted or self._prompter.has_earlier_words
            if not (retries and can_differ and len(window.voiced(trusted)) > _SKIPPED_SPEECH):
                return
            if is_misled:
                transcript.tail = []
            self._restart_at(trusted)
            self._prompter.forget()

    def _decode(self, is_final: bool) -> Steps[None]:
        prompter, transcript = self._prompter, self.transcript
        if not transcript.committed:
            self._impression = yield from prompter.first_impression(self.window.state)
        elif not self._is_window_judged:
            fresh = yield from prompter.first_impression(self.window.state)
            self._impression = self._impression._replace(no_speech=fresh.no_speech)
        self._is_window_judged = True
        language, certainty, no_speech = self._impression
        yield from transcript.guess(prompter.prompt, language, is_final)
        weakest = [min(word.probabilities) for word in transcript.tail]
        is_doubted = weakest and geometric_mean(weakest) < _UNLIKELY
        if is_doubted and no_speech > _NO_SPEECH and not transcript.committed:
            transcript.tail = []
        if transcript.tail and len(self.window.voiced()) >= _SPEECH_TO_DECIDE / (1 + (certainty >= _SURE)):
            prompter.candidates = [language]

    def _commit(self, count: int) -> None:
        if words := self.transcript.commit(count):
            language = self._prompter.language = self._impression.language
            self._on_commit(Transcribed(self._timed(words), tuple(map(self._evidence, words)), language))

    def _evidence(self, word: Guessed) -> Evidence:
        log_probability = sum(map(math.log, word.probabilities))
        return Evidence(
            tuple(word.pieces), log_probability, self.window.time_of(0), self._impression.no_speech
        )

    def _timed(self, words: list[Guessed]) -> tuple[TimedWord, ...]:
        return tuple(
            TimedWord(word.text, *map(self.window.time_of, (word.start, word.end))) for word in words
        )

    def _restart_at(self, frame: int) -> None:
        """The committed words after the frame open the new window's text, so none is lost or doubled."""
        self._commit(sum(word.start + word.end <= 2 * frame for word in self.transcript.tail))
        self._prompter.remember(pieces_of(self.transcript.restart_at(frame)))
        self.window.restart_at(frame)
        self._heard -= frame
        self._is_window_judged = False


def _longest(pace: Pace) -> int:
    return min(max(to_frames(pace.window), _LONGEST_OVERLAP + _SHORTEST_OVERLAP), _FULL)
