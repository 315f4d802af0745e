"""Sound in, committed words out."""

import numpy as np

from abreast.pipeline.events import Tail, Unheard
from abreast.pipeline.resume import SpeechPlace
from abreast.scheduling.tasks import Steps
from abreast.speech.recognition.blocks import BLOCK, Block, Blocks
from abreast.speech.recognition.events import Pause, Recognized, Transcribed
from abreast.speech.recognition.loudness import Gain, declipped
from abreast.speech.recognition.options import SpeechOptions
from abreast.speech.recognition.prompter import Prompter
from abreast.speech.recognition.recognizer import Recognizer
from abreast.speech.recognition.resuming import check_place
from abreast.speech.recognition.turns import Turns
from abreast.speech.recognition.utterance import Utterance
from abreast.speech.recognition.window import to_frames
from abreast_models.families.whisper.features import FRAME, SAMPLE_RATE
from abreast_models.voice_activity import SLICE, VoiceState

_SPEECH, _ONSET_FRAMES = 0.5, 3
"""Speech starts in a block that has so many frames with at least this probability."""
_ROUNDING = 0.001
_BLOCK_SECONDS = BLOCK / SAMPLE_RATE
_SLICE_OF_FRAME = np.arange(FRAME // 2, BLOCK, FRAME) // SLICE


class Listener:
    def __init__(self, recognizer: Recognizer, options: SpeechOptions) -> None:
        place = options.place
        candidates = [options.language] if options.language else options.candidates or recognizer.languages
        last = place.language if place.language in candidates else None
        self._turns = Turns(recognizer, candidates, options.familiar, last, options.is_conversation)
        self._recognizer, self._prompter = recognizer, Prompter(recognizer, options, self._turns.language)
        self._last_language = last
        """That of the last words."""
        self._events: list[Recognized] = []
        self.pace = options.pace
        """It may be replaced at any time, as with a larger step when the server is behind."""
        self._blocks, self._voice = Blocks(options.sample_rate, options.offset), VoiceState()
        self._gain = Gain()
        self._lead: list[Block] = []
        """The last block of silence, in which speech may have begun softly."""
        self._utterance: Utterance | None = None
        self._is_speaking, self._has_words = place.is_speaking, place.has_words
        self._tail, self._last_end = "", max([options.offset, *(end for *_, end in place.words)])
        self._heard_to, self._heard_before = options.offset, place.end
        if place.end > place.start:
            check_place(place, recognizer)
            self._utterance = Utterance(recognizer, self._prompter, self._add_words, options.offset)
            self._utterance.restore(place.words)

    @property
    def time(self) -> float:
        """How far into the sound it has got."""
        return self._blocks.time

    @property
    def is_catching_up(self) -> bool:
        """Whether it is still hearing again what the listener that it goes on from had heard."""
        return bool(self._utterance) and self._heard_to < self._heard_before - _ROUNDING

    def seemed_foreign(self, start: float, end: float) -> bool:
        """Whether some of that sound was in a language that it may not choose. Any thread may ask."""
        return any(max(start, first) < min(end, last) for first, last in self._turns.foreign.copy())

    def place(self) -> SpeechPlace:
        """Between two inputs: from where a new listener would lose no word, and repeat none."""
        prompter, utterance, lead = self._prompter, self._utterance, self._lead
        start = utterance.window.start if utterance else lead[0].start if lead else self._heard_to
        end, words = (
            (max(self._heard_to, self._heard_before), utterance.committed) if utterance else (start, ())
        )
        flags = self._is_speaking, self._has_words
        language = prompter.language if utterance else self._last_language
        return SpeechPlace(start, end, words, prompter.earlier_text, language, *flags)

    def hear(self, pcm: bytes) -> Steps[list[Recognized]]:
        """Little-endian 16-bit mono samples, cut anywhere."""
        self._events = []
        for block in self._blocks.add(pcm):
            yield from self._hear(block)
        return self._events

    def flush(self) -> Steps[list[Recognized]]:
        """Commit all that has been said so far."""
        self._events = []
        for block in self._blocks.flush():
            yield from self._hear(block)
        yield from self._recognize((yield from self._turns.flush()))
        if self._utterance and not self.is_catching_up:
            yield from self._pause(self._utterance)
        self.close()
        self._lead, self._heard_to, self._heard_before = [], self.time, 0
        return self._events

    def close(self) -> None:
        if self._utterance:
            self._utterance.close()
            self._utterance = None

    def _hear(self, block: Block) -> Steps[None]:
        samples = np.pad(declipped(block.samples), (0, BLOCK - len(block.samples)))
        self._voice, found = yield self._recognizer.detect_voice(self._voice, self._gain.apply(samples))
        block = Block(block.start, samples, found[_SLICE_OF_FRAME])
        if self._utterance and block.start + _BLOCK_SECONDS <= self._heard_before + _ROUNDING:
            self._utterance.window.extend(block.samples, block.voice)
            self._heard_to = block.start + _BLOCK_SECONDS
        else:
            yield from self._recognize((yield from self._turns.take(block)))

    def _recognize(self, blocks: list[Block]) -> Steps[None]:
        if self._turns.language != self._prompter.language:
            if self._utterance:
                yield from self._pause(self._utterance)
                self.close()
            self._lead = [each for each in self._lead if each.voice.max() < _SPEECH]
            if self._last_language:  # Or the model would go on in the language of that text.
                self._prompter.forget()
            self._prompter.language = self._turns.language
        for block in blocks:
            yield from self._take(block)

    def _take(self, block: Block) -> Steps[None]:
        self._heard_to = block.start + _BLOCK_SECONDS
        self._is_speaking |= bool(np.count_nonzero(block.voice >= _SPEECH) >= _ONSET_FRAMES)
        blocks = [*([] if self._utterance else self._lead), block]
        self._lead = blocks[-1:]
        if self._is_speaking and not self._utterance:
            self._utterance = Utterance(self._recognizer, self._prompter, self._add_words, blocks[0].start)
        if not (utterance := self._utterance):
            return
        window, pace = utterance.window, self.pace
        for each in blocks:
            window.extend(each.samples, each.voice)
        if self._is_speaking and window.silence >= to_frames(pace.pause):
            yield from self._pause(utterance)
        elif self._is_speaking and utterance.is_due(pace):
            yield from utterance.step(pace)
            self._note_tail(utterance)
        if not (self._is_speaking or utterance.can_go_on(pace)):
            self.close()

    def _pause(self, utterance: Utterance) -> Steps[None]:
        if self._is_speaking:
            yield from utterance.settle(self.pace)
            self._note_tail(utterance)
        if self._has_words:
            self._events.append(Pause(round(self.time, 3)))
        self._is_speaking = self._has_words = False

    def _note_tail(self, utterance: Utterance) -> None:
        if (tail := "".join(word.text for word in utterance.transcript.tail)) != self._tail:
            self._tail = tail
            self._events.append(Tail(tail))

    def _add_words(self, new: Transcribed | Unheard) -> None:
        """Each guess aligns its words afresh, so it may put one a little before the last one's end."""
        if isinstance(new, Unheard):
            self._events.append(Unheard(new.start, min(new.end, round(self.time, 3))))
            return
        words = []
        for word in new.words:
            start, end = (min(max(each, self._last_end), round(self.time, 3)) for each in word[1:])
            words.append(word._replace(start=start, end=end))
            self._last_end = end
        self._has_words, self._tail, self._last_language = True, "", new.language
        self._events.append(new._replace(words=tuple(words)))
