"""Translation inside a Python program, with no server."""

import time
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Literal, Self, TypedDict, Unpack, overload

from abreast.engine import Engine
from abreast.options import GlossaryEntry, Options, Segmentation, StreamOptions
from abreast.pipeline.detection import by_language, is_auto_source
from abreast.pipeline.events import (
    Correction,
    Delta,
    Done,
    Draft,
    Drained,
    Event,
    Failed,
    Flushed,
    Loading,
    Refused,
    Segment,
    SoundEvent,
    VoiceEvent,
    joined_text,
)
from abreast.pipeline.jobs import Documents
from abreast.registry.model import load_model
from abreast.registry.settings import CatalogueSettings
from abreast.registry.waiting import block_on
from abreast.text.formats.lines import Lines
from abreast.text.segmenting.segmenter import DEFAULT_MAX_WORDS
from abreast_models import DEFAULT_MODEL
from abreast_models.runtime import DeviceName

_POLL_SECONDS = 0.02


class TranslateKeywords(TypedDict, total=False):
    source: str | None
    model: str | None
    k: int | Literal["full"]
    policy: str
    beam: int
    glossary: Mapping[str, GlossaryEntry]
    backward_weight: float | None
    context: str | None
    formality: Literal["formal", "informal"] | None


class StreamKeywords(TranslateKeywords, total=False):
    between: str | Sequence[str] | None
    segment: Segmentation
    idle_flush_ms: int | None
    drafts: bool
    second_look: bool | None
    stable_partials: int
    speaker: str | None
    audio: Literal["pcm16"] | None
    sample_rate: int
    recognizer: str | None
    pace: Literal["live", "recording"]
    voice: str | None


class LanguageModelKeywords(TypedDict, total=False):
    llm_url: str | None
    llm_model: str | None
    llm_key: str | None
    llm_role: Literal["live", "second-look"]
    llm_timeout_seconds: float
    llm_batch_requests: int


LocalEvent = Delta | Draft | Segment | Correction | Refused | SoundEvent | VoiceEvent | Flushed | Done


class Translator:
    """Runs a model, or several: each a hub name, a checkpoint folder or a bundle. Threads may share one.

    With no model named, it takes any pair in the catalogue, and fetches its best model at first use.
    """

    def __init__(
        self,
        model: str | Path | Sequence[str | Path] | None = None,
        *,
        device: DeviceName = "cpu",
        threads: int | None = None,
        max_segment_words: int = DEFAULT_MAX_WORDS,
        recognizer: str | Path | None = None,
        **language_model: Unpack[LanguageModelKeywords],
    ) -> None:
        """`recognizer` is audio streams' default: `tiny`, `base`, `small`, a hub name or a folder.

        With `llm_url` and `llm_model`, that language model translates, and `model` takes over if it fails.
        """
        if unknown := language_model.keys() - LanguageModelKeywords.__annotations__.keys():
            raise TypeError(f"Translator got an unexpected keyword argument {min(unknown)!r}")
        given = {"recognizer": str(recognizer)} if recognizer else {}
        settings = CatalogueSettings.from_environment(**given, **language_model)
        names = [DEFAULT_MODEL] if model is None else [model] if isinstance(model, str | Path) else model
        self.engine = Engine(
            [load_model(name, device, settings.fusion) for name in names],
            threads=threads,
            max_segment_words=max_segment_words,
            catalogue=model is None,
            settings=settings,
        )
        # Also at exit: a worker that is still inside ONNX Runtime then would abort the process.
        self._close = weakref.finalize(self, self.engine.close)

    @overload
    def translate(self, texts: str, target: str, **options: Unpack[TranslateKeywords]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(
        self, texts: Iterable[str], target: str, **options: Unpack[TranslateKeywords]
    ) -> list[str]: ...
    def translate(
        self, texts: str | Iterable[str], target: str, **options: Unpack[TranslateKeywords]
    ) -> str | list[str]:
        """Translate finished texts, sentence by sentence. One string gives one string."""
        every, parsed = (
            [texts] if isinstance(texts, str) else list(texts),
            Options.parse({"target": target, **options}),
        )
        groups = [(parsed, list(range(len(every))))]
        if is_auto_source(parsed):
            guesses = block_on(self.engine.detector(parsed)).guess_in_turn(every)
            groups = by_language(parsed, [guess.language for guess in guesses])
        for settled, places in groups:
            lines = Lines([every[place] for place in places])
            documents = Documents(lines.per_line(places))
            translated = self.engine.submit(lines.lines, settled, documents=documents).result()
            for place, text in zip(places, lines.rejoin(map(joined_text, translated)), strict=True):
                every[place] = text
        return every[0] if isinstance(texts, str) else every

    def stream(self, target: str | None = None, **options: Unpack[StreamKeywords]) -> "LocalStream":
        """Open a stream, with the WebSocket's options. A conversation has `between` in place of `target`."""
        return LocalStream(self, StreamOptions.parse({"target": target, **options}))

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class LocalStream:
    """Sending text never blocks. Iterating, on any one thread, gives events as they come, up to `Done`."""

    def __init__(self, translator: Translator, options: StreamOptions) -> None:
        self._translator = translator  # Its engine stops when it is collected.
        self._events: SimpleQueue[Event | None] = SimpleQueue()
        self._finished = False
        stream = self._stream = translator.engine.open_stream(options, self._events.put)
        self.send_words, self.send_text = stream.send_words, stream.send_text
        self.send_partial, self.flush, self.end = stream.send_partial, stream.flush, stream.end
        self.correct = stream.correct
        weakref.finalize(self, stream.close)

    def send_audio(self, pcm: bytes | bytearray | memoryview) -> None:
        """Little-endian 16-bit mono samples, cut anywhere. It waits while half a minute of them is queued."""
        while not self._stream.input.has_room:
            time.sleep(_POLL_SECONDS)
        if self._stream.error:
            raise self._stream.error
        self._stream.send_audio(pcm)

    def __iter__(self) -> Iterator[LocalEvent]:
        while not self._finished:
            event = self._events.get()
            self._finished = event is None or isinstance(event, Done | Failed)
            if isinstance(event, Failed):
                raise event.error
            if isinstance(event, Drained):
                return
            if event is not None and not isinstance(event, Loading):
                yield event

    def drain(self) -> list[LocalEvent]:
        """Wait until the input so far is dealt with, and return the events not yet seen. No segment ends."""
        self._stream.mark()
        return list(self)

    def close(self) -> None:
        """Drop unfinished work, and end iteration."""
        self._stream.close()
        self._events.put(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
