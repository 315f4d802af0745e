"""Recognizes a whole recording on the engine's workers, behind all live work."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from abreast.errors import EngineError, InputError
from abreast.pipeline.events import Unheard
from abreast.scheduling.scheduler import Scheduler
from abreast.scheduling.tasks import Call, Priority, Steps, Task
from abreast.speech.media.file import MediaFile
from abreast.speech.media.samples import SAMPLE_RATE
from abreast.speech.recognition.events import Evidence, Recognized, Transcribed
from abreast.speech.recognition.listener import Listener
from abreast.speech.recognition.options import RECORDING, SpeechOptions
from abreast.speech.recognition.recognizer import Recognizer
from abreast.text.formats.timed import Sentence, TimedWord, sentences_of
from abreast.text.warnings import UNHEARD
from abreast_models import tags

_PACKETS_A_CALL = 64
_WORDS_TO_DECIDE = 20
"""A recording's main language is that of most of its first words."""


class Stretch(NamedTuple):
    """Words in one language, or the mark for speech that gave none."""

    language: str | None
    words: list[TimedWord]


class RecognizedFile(NamedTuple):
    stretches: list[Stretch]
    duration: float
    evidence: dict[TimedWord, Evidence]

    def sentences(self) -> tuple[list[Sentence], dict[str, list[int]]]:
        """And for each language, where its sentences stand."""
        sentences, places = list[Sentence](), defaultdict[str, list[int]](list)
        for language, words in self.stretches:
            found = sentences_of(words, language or "und")
            if language:
                places[language] += range(len(sentences), len(sentences) + len(found))
            sentences += found
        return sentences, places


class Transcription:
    """`future` gives the transcript. Cancelling it stops the work."""

    def __init__(self, recognizer: Recognizer, recording: MediaFile, options: SpeechOptions) -> None:
        self.future: Future[RecognizedFile] = Future()
        self.language: Future[str | None] = Future()
        """A tag, long before the transcript is complete. None if none was given and nobody speaks."""
        self.on_words: list[Callable[[Stretch], None]] = []
        """Each is called on a worker, with the words as they are heard."""
        self._recording = recording
        self._listener = Listener(recognizer, replace(options, sample_rate=SAMPLE_RATE, pace=RECORDING))
        self._stretches: list[Stretch] = []
        self._evidence: dict[TimedWord, Evidence] = {}
        self._votes: Counter[str] = Counter()
        if options.language:
            self.language.set_result(_tag(options.language))

    def start(self, scheduler: Scheduler) -> None:
        task = Task(self._run(), self._fail, Priority.BATCH)
        scheduler.start(task)
        self.future.add_done_callback(lambda _: scheduler.cancel(task))

    @property
    def share_done(self) -> float:
        return self._listener.time / self._recording.duration if self._recording.duration else 0

    @contextmanager
    def naming_language(self) -> Iterator[None]:
        """An error about a language pair is puzzling unless it says what was heard."""
        try:
            yield
        except InputError as error:
            if language := self.language.result():
                error.args = (f"{self._recording.name} is in {tags.name_of(language)}: {error}",)
            raise

    def _run(self) -> Steps[None]:
        try:
            with closing(self._listener) as listener, closing(self._recording.sound()) as sound:
                while packets := (yield Call("media_decoder", 1, partial(_read, sound), None)):
                    if isinstance(packets, Exception):
                        raise packets
                    self._keep((yield from listener.hear(b"".join(packets))))
                self._keep((yield from listener.flush()))
        except InputError as error:
            self._fail(error)
            return
        self._decide_language()
        with suppress(InvalidStateError):  # Cancelled at the last moment.
            self.future.set_result(
                RecognizedFile(self._stretches, round(self._listener.time, 3), self._evidence)
            )

    def _keep(self, events: list[Recognized]) -> None:
        for event in events:
            if isinstance(event, Unheard):
                self._add(Stretch(None, [TimedWord(UNHEARD, event.start, event.end)]))
            elif isinstance(event, Transcribed):
                self._add(Stretch(_tag(event.language), list(event.words)))
                self._evidence.update(zip(event.words, event.evidence, strict=True))
                self._votes[event.language] += len(event.words)
        if self._votes.total() >= _WORDS_TO_DECIDE and not self.language.done():
            self._decide_language()

    def _add(self, new: Stretch) -> None:
        if not (new.language and self._stretches and self._stretches[-1].language == new.language):
            self._stretches.append(Stretch(new.language, []))
        self._stretches[-1].words.extend(new.words)
        for observer in self.on_words:
            observer(new)

    def _decide_language(self) -> None:
        with suppress(InvalidStateError):
            self.language.set_result(next((_tag(code) for code, _ in self._votes.most_common(1)), None))

    def _fail(self, error: InputError | EngineError) -> None:
        for future in (self.language, self.future):
            with suppress(InvalidStateError):
                future.set_exception(error)


def _read(sound: Iterator[bytes], requests: list[None]) -> list[list[bytes] | Exception]:
    """An error is returned, not raised: run again, the call would take the spent iterator for the end."""
    try:
        return [list(islice(sound, _PACKETS_A_CALL))]
    except Exception as error:
        return [error]


def _tag(code: str) -> str:
    return tags.standard(code) or code
