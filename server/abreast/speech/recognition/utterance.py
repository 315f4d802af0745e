"""Recognizes one stretch of speech, of any length, through a window that moves along it."""

import math
from collections.abc import Callable, Iterable
from itertools import takewhile
from statistics import geometric_mean

from abreast.pipeline.events import Unheard
from abreast.scheduling.tasks import Steps
from abreast.speech.recognition.events import Evidence, Transcribed
from abreast.speech.recognition.omissions import first_omission, lacks_words
from abreast.speech.recognition.options import LIVE, Pace
from abreast.speech.recognition.prompter import Prompter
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
_GRACE = to_frames(1.6)
"""A live guess may lack the words of so much of the newest sound, since the next one usually has them."""
_RETRIES = 3
_SURE = 0.7
"""A word that is so likely needs no margin of sound after it."""
_LEAD_IN = to_frames(1)
_NO_SPEECH, _UNLIKELY = 0.6, 0.3
"""A window's first words are dropped if the model thinks that nobody speaks, and also doubts them."""
_FEW_WORDS, _UNLIKELY_AT_RETRY = 4, 0.45
"""Asked again about laughter or a murmur, the model makes up a few words, such as "Thank you"."""


class Utterance:
    def __init__(
        self,
        recognizer: Recognizer,
        prompter: Prompter,
        on_commit: Callable[[Transcribed | Unheard], None],
        start: float,
    ) -> None:
        self._prompter, self._on_commit, self._vocabulary = prompter, on_commit, recognizer.vocabulary
        self.window = Window(recognizer, start)
        self.transcript = Transcript(recognizer, self.window)
        self._no_speech = 0.0
        self._is_window_judged = False
        """Whether `_no_speech` is about the window as it now starts."""
        self._is_retry = False
        """Whether the window starts where the model had left something out."""
        self._done = 0
        """The frames whose speech has its committed words, or has been reported as unheard."""
        self._heard = 0
        """The frames that the last guess covers."""

    @property
    def committed(self) -> tuple[TimedWord, ...]:
        return self._timed(self.transcript.committed)

    def restore(self, words: Iterable[tuple[str, float, float]]) -> None:
        """Take these for committed already, in the sound that is to come."""
        start = self.window.start
        self.transcript.restore((text, to_frames(a - start), to_frames(b - start)) for text, a, b in words)
        self._done = self.transcript.committed_end

    def is_due(self, pace: Pace) -> bool:
        return len(self.window) - self._heard >= to_frames(pace.step) or len(self.window) >= _FULL

    def can_go_on(self, pace: Pace) -> bool:
        """Asked in a pause. The model hears better with more sound, but a new window costs least here."""
        is_short = len(self.window) < _longest(pace) * 3 / 4
        return is_short and self.window.silence < _LONGEST_SILENCE

    def step(self, pace: Pace) -> Steps[None]:
        """Guess again, commit what is safe, and move the window on if it is full."""
        window = self.window
        if (yield from self._guess(len(window), pace, is_final=False)):
            self._commit(self.count_safe(len(window) - to_frames(pace.margin)))
        if len(window) >= _longest(pace):
            self._restart_at(window.quietest(len(window) - _LONGEST_OVERLAP, len(window) - _SHORTEST_OVERLAP))

    def count_safe(self, deadline: int) -> int:
        """A word is safe if the model is sure of it, or if cross-attention puts its end before that frame.

        The last word always waits, because its punctuation depends on what follows it.
        """
        words = self.transcript.tail[:-1]
        return len(list(takewhile(lambda x: x.end <= deadline or math.prod(x.probabilities) >= _SURE, words)))

    def settle(self, pace: Pace) -> Steps[None]:
        """Commit everything."""
        end = min(max(self.window.speech_end + _AFTER_SPEECH, self.transcript.end), len(self.window))
        yield from self._guess(max(end, self._heard), pace, is_final=True)
        self._commit(len(self.transcript.tail))
        self._account_for(len(self.window))
        self.transcript.end_sentence()

    def close(self) -> None:
        self._prompter.remember(pieces_of(self.transcript.committed))
        self.window.state.clear()

    def _guess(self, end: int, pace: Pace, is_final: bool) -> Steps[bool]:
        """Returns whether the tail is a guess at this pace. Speech that it leaves out is heard again."""
        window, transcript = self.window, self.transcript
        self._heard = end
        for retries in range(_RETRIES, -1, -1):
            if self._heard > window.encoded:
                yield from window.encode(self._heard, to_frames(pace.revise))
            yield from self._decode(is_final)
            if (count := self._trusted(len(window) if is_final else self._heard - _GRACE, pace)) is None:
                break
            # By their count, since the words after them may have no sound, and so end at the same frame.
            words = transcript.tail[:count]
            trusted = words[-1].end if words else self._done
            if pace.step > LIVE.step:
                self._commit(count)
                yield from self._go_over(trusted, LIVE._replace(window=pace.window), is_final)
                return False
            if not (retries and (trusted or self._prompter.has_earlier_words)):
                break
            # With no text before it, the model goes by the sound alone. A word that was really said
            # again is then heard again, and a loop is not.
            transcript.tail = words
            self._restart_at((transcript.has_looped and self._lead_in()) or trusted)
            self._prompter.forget()
            self._is_retry = True
        return True

    def _trusted(self, end: int, pace: Pace) -> int | None:
        """How many words of the guess can be trusted, unless it has all the speech before `end`."""
        transcript = self.transcript
        if not transcript.has_looped:
            return first_omission(
                self.window, transcript.tail, self._done, max(end, 0), pace.step > LIVE.step
            )
        # A loop's words may be aligned with any amount of speech, and earlier text is its usual cause.
        return 0 if transcript.committed or self._prompter.has_earlier_words else len(transcript.tail)

    def _lead_in(self) -> int:
        """Where the last committed words start. A window that opens inside a phrase may miss a word."""
        start = self.transcript.committed[-1].start if self.transcript.committed else 0
        near = (each.start for each in self.window.phrases() if start - _LEAD_IN <= each.start <= start)
        return max(near, default=start)

    def _go_over(self, frame: int, pace: Pace, is_final: bool) -> Steps[None]:
        """Hear the sound from that frame on as if it were live, so that a large step never loses more."""
        window, transcript = self.window, self.transcript
        transcript.tail, self._heard, is_speaking = [], frame, False
        for block in window.take_back(frame):
            window.extend(block.samples, block.voice)
            is_speaking |= window.silence < len(block.voice)
            if is_speaking and window.silence >= to_frames(pace.pause):
                is_speaking = False
                yield from self.settle(pace)
            elif is_speaking and self.is_due(pace):
                yield from self.step(pace)
        if is_speaking and is_final:
            yield from self.settle(pace)

    def _decode(self, is_final: bool) -> Steps[None]:
        prompter, transcript = self._prompter, self.transcript
        if not (transcript.committed and self._is_window_judged):
            self._no_speech = float((yield from self.window.first_impression())[self._vocabulary.no_speech])
        self._is_window_judged = True
        yield from transcript.guess(prompter.prompt, prompter.language, is_final)
        if transcript.tail and not transcript.committed and self._is_made_up(transcript.tail):
            transcript.tail = []

    def _is_made_up(self, words: list[Guessed]) -> bool:
        likelihood = geometric_mean(min(word.probabilities) for word in words)
        if self._is_retry and len(words) <= _FEW_WORDS:
            return likelihood < _UNLIKELY_AT_RETRY
        return likelihood < _UNLIKELY and self._no_speech > _NO_SPEECH

    def _commit(self, count: int) -> None:
        run: list[Guessed] = []
        for word in self.transcript.commit(count):
            if lacks_words(self.window, self._done, word.start):
                self._give_out(run)
                self._account_for(word.start)
                run = []
            run.append(word)
            self._done = max(self._done, word.end)
        self._give_out(run)

    def _give_out(self, words: list[Guessed]) -> None:
        if words:
            evidence = tuple(map(self._evidence, words))
            self._on_commit(Transcribed(self._timed(words), evidence, self._prompter.language))

    def _account_for(self, end: int) -> None:
        """No more words will come for the frames before it."""
        window = self.window
        if lacks_words(window, self._done, end):
            self._on_commit(Unheard(*map(window.time_of, window.without_silence(self._done, end))))
        self._done = max(self._done, end)

    def _evidence(self, word: Guessed) -> Evidence:
        log_probability, start = sum(map(math.log, word.probabilities)), self.window.time_of(0)
        return Evidence(tuple(word.pieces), log_probability, word.confidence, start, self._no_speech)

    def _timed(self, words: list[Guessed]) -> tuple[TimedWord, ...]:
        return tuple(
            TimedWord(word.text, *map(self.window.time_of, (word.start, word.end))) for word in words
        )

    def _restart_at(self, frame: int) -> None:
        """The committed words after the frame open the new window's text, so none is lost or doubled."""
        self._commit(sum(word.start + word.end <= 2 * frame for word in self.transcript.tail))
        self._account_for(frame)
        self._prompter.remember(pieces_of(self.transcript.restart_at(frame)))
        self.window.restart_at(frame)
        self._heard, self._done = max(self._heard - frame, 0), self._done - frame
        self._is_window_judged = self._is_retry = False


def _longest(pace: Pace) -> int:
    return min(max(to_frames(pace.window), _LONGEST_OVERLAP + _SHORTEST_OVERLAP), _FULL)
