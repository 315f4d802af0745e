"""The first stage of an audio stream: sound in, committed words out."""

from typing import NamedTuple

import numpy as np

from abreast.errors import InputError
from abreast.pipeline.chain import Stage
from abreast.pipeline.resume import SpeechPlace
from abreast.scheduling.tasks import Events, Steps
from abreast.speech.recognition.blocks import BLOCK, Block, Blocks
from abreast.speech.recognition.committing import Rule, attention_rule
from abreast.speech.recognition.context import Context
from abreast.speech.recognition.events import Flush, Heard, Language, Pause, Recognized, Sound, Tail, Word
from abreast.speech.recognition.options import SpeechOptions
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


class _Judged(NamedTuple):
    start: float
    samples: Floats
    voice: Floats
    """Each frame's probability of speech."""


class RecognizeStage(Stage[Sound | Flush, Recognized]):
    def __init__(self, recognizer: Recognizer, options: SpeechOptions, rule: Rule = attention_rule) -> None:
        self._recognizer, self._context, self._rule = recognizer, Context(recognizer, options), rule
        self.pace = options.pace
        """It may be replaced at any time, as with a larger step when the server is behind."""
        self._blocks, self._voice = Blocks(options.sample_rate, options.offset), VoiceState()
        self._lead: list[_Judged] = []
        """The last block of silence, in which speech may have begun softly."""
        self._utterance: Utterance | None = None
        place = options.place
        self._is_speaking, self._has_words = place.is_speaking, place.has_words
        self._tail, self._last_end = "", max([options.offset, *(end for *_, end in place.words)])
        self._heard_to, self._heard_before = options.offset, place.end
        if place.end > place.start:
            check_place(place, recognizer)
            self._utterance = Utterance(recognizer, self._context, rule, options.offset)
            self._utterance.restore(place.words)

    @property
    def time(self) -> float:
        """How far into the sound it has got."""
        return self._blocks.time

    @property
    def is_catching_up(self) -> bool:
        """Whether it is still hearing again what the stage that it goes on from had heard."""
        return bool(self._utterance) and self._heard_to < self._heard_before - _ROUNDING

    def place(self) -> SpeechPlace:
        """Between two inputs: from where a new stage would lose no word, and repeat none."""
        context, utterance = self._context, self._utterance
        start = utterance.window.start if utterance else self._lead[0].start if self._lead else self._heard_to
        end, words = (
            (max(self._heard_to, self._heard_before), utterance.committed) if utterance else (start, ())
        )
        flags = self._is_speaking, self._has_words
        return SpeechPlace(start, end, words, context.earlier_text, context.language, *flags)

    def take(self, event: Sound | Flush) -> Events[Recognized]:
        for block in self._blocks.add(event.pcm) if isinstance(event, Sound) else self._blocks.flush():
            yield from self._hear((yield from self._judge(block)))
        if isinstance(event, Flush):
            if self._utterance and not self.is_catching_up:
                yield from self._pause(self._utterance)
            self.close()
            self._lead, self._heard_to, self._heard_before = [], self.time, 0
            if event.is_end and self._blocks.has_half_a_sample:
                raise InputError("invalid_audio", "the sound ends in half a sample: PCM16 has two bytes each")

    def close(self) -> None:
        if self._utterance:
            self._utterance.close()
            self._utterance = None

    def _judge(self, block: Block) -> Steps[_Judged]:
        samples = np.pad(block.samples, (0, BLOCK - len(block.samples)))
        self._voice, found = yield self._recognizer.detect_voice(self._voice, samples)
        return _Judged(block.start, samples, found[_SLICE_OF_FRAME])

    def _hear(self, block: _Judged) -> Events[Recognized]:
        self._heard_to = block.start + BLOCK / SAMPLE_RATE
        if self._utterance and self._heard_to <= self._heard_before + _ROUNDING:
            self._utterance.window.extend(block.samples, block.voice)
            return
        self._is_speaking |= bool(np.count_nonzero(block.voice >= _SPEECH) >= _ONSET_FRAMES)
        blocks, self._lead = [block] if self._utterance else [*self._lead, block], [block]
        if self._is_speaking and not self._utterance:
            self._utterance = Utterance(self._recognizer, self._context, self._rule, blocks[0].start)
        if not (utterance := self._utterance):
            return
        window, pace = utterance.window, self.pace
        for each in blocks:
            window.extend(each.samples, each.voice)
        if self._is_speaking and window.silence >= to_frames(pace.pause):
            yield from self._pause(utterance)
        elif self._is_speaking and utterance.is_due(pace):
            yield from self._give_out(utterance, utterance.step(pace))
        if not (self._is_speaking or utterance.can_go_on(pace)):
            self.close()

    def _pause(self, utterance: Utterance) -> Events[Recognized]:
        if self._is_speaking:
            yield from self._give_out(utterance, utterance.settle(self.pace))
        if self._has_words:
            yield Pause(round(self.time, 3))
        self._is_speaking = self._has_words = False

    def _give_out(self, utterance: Utterance, work: Events[Heard | Language]) -> Events[Recognized]:
        answer = None
        while True:
            try:
                item = work.send(answer)
            except StopIteration:
                break
            answer = yield self._in_order(item) if isinstance(item, Heard) else item
        if (tail := "".join(word.text for word in utterance.transcript.tail)) != self._tail:
            self._tail = tail
            yield Tail(tail)

    def _in_order(self, heard: Heard) -> Heard:
        """Each guess aligns its words afresh, so it may put one a little before the last one's end."""
        words = []
        for word in heard.words:
            start, end = (min(max(each, self._last_end), round(self.time, 3)) for each in word[1:])
            words.append(Word(word.text, start, end))
            self._last_end = end
        self._has_words, self._tail = True, ""
        return heard._replace(words=tuple(words))
