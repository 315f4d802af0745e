"""Sound in, committed words out."""

import numpy as np

from abreast.pipeline.events import Tail
from abreast.pipeline.resume import SpeechPlace
from abreast.scheduling.tasks import Steps
from abreast.speech.recognition.blocks import BLOCK, Block, Blocks
from abreast.speech.recognition.events import Pause, Recognized, Transcribed
from abreast.speech.recognition.options import SpeechOptions
from abreast.speech.recognition.prompter import Prompter
from abreast.speech.recognition.recognizer import Recognizer
from abreast.speech.recognition.resuming import check_place
from abreast.speech.recognition.utterance import Utterance
from abreast.speech.recognition.window import to_frames
from abreast_models.families.whisper.features import FRAME, SAMPLE_RATE, Floats
from abreast_models.voice_activity import SLICE, VoiceState

_SPEECH, _ONSET_FRAMES = 0.5, 3
"""Speech starts in a block that has so many frames with at least this probability."""
_ROUNDING = 0.001
_SLICE_OF_FRAME = np.arange(FRAME // 2, BLOCK, FRAME) // SLICE


class Listener:
    def __init__(self, recognizer: Recognizer, options: SpeechOptions) -> None:
        self._recognizer, self._prompter = recognizer, Prompter(recognizer, options)
        self._events: list[Recognized] = []
        self.pace = options.pace
        """It may be replaced at any time, as with a larger step when the server is behind."""
        self._blocks, self._voice = Blocks(options.sample_rate, options.offset), VoiceState()
        self._lead: list[tuple[Block, Floats]] = []
        """The last block of silence, in which speech may have begun softly, and each frame's voice."""
        self._utterance: Utterance | None = None
        place = options.place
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

    def place(self) -> SpeechPlace:
        """Between two inputs: from where a new listener would lose no word, and repeat none."""
        prompter, utterance, lead = self._prompter, self._utterance, self._lead
        start = utterance.window.start if utterance else lead[0][0].start if lead else self._heard_to
        end, words = (
            (max(self._heard_to, self._heard_before), utterance.committed) if utterance else (start, ())
        )
        flags = self._is_speaking, self._has_words
        return SpeechPlace(start, end, words, prompter.earlier_text, prompter.language, *flags)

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
        block = block._replace(samples=np.pad(block.samples, (0, BLOCK - len(block.samples))))
        self._voice, found = yield self._recognizer.detect_voice(self._voice, block.samples)
        voice, self._heard_to = found[_SLICE_OF_FRAME], block.start + BLOCK / SAMPLE_RATE
        if self._utterance and self._heard_to <= self._heard_before + _ROUNDING:
            self._utterance.window.extend(block.samples, voice)
            return
        self._is_speaking |= bool(np.count_nonzero(voice >= _SPEECH) >= _ONSET_FRAMES)
        blocks = [*([] if self._utterance else self._lead), (block, voice)]
        self._lead = blocks[-1:]
        if self._is_speaking and not self._utterance:
            self._utterance = Utterance(self._recognizer, self._prompter, self._add_words, blocks[0][0].start)
        if not (utterance := self._utterance):
            return
        window, pace = utterance.window, self.pace
        for each, its_voice in blocks:
            window.extend(each.samples, its_voice)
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

    def _add_words(self, new: Transcribed) -> None:
        """Each guess aligns its words afresh, so it may put one a little before the last one's end."""
        words = []
        for word in new.words:
            start, end = (min(max(each, self._last_end), round(self.time, 3)) for each in word[1:])
            words.append(word._replace(start=start, end=end))
            self._last_end = end
        self._has_words, self._tail = True, ""
        self._events.append(new._replace(words=tuple(words)))
