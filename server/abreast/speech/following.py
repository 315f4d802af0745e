"""A recording's transcription, as the event loop follows it."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from time import perf_counter

from abreast.speech.media.file import MediaFile
from abreast.speech.recognition import Recognizer, SpeechOptions
from abreast.speech.transcription import RecognizedFile, Stretch, Transcription
from abreast.text.formats.timed import Sentence, TimedWord, sentences_of

logger = logging.getLogger(__name__)


class FollowedTranscription(Transcription):
    def __init__(
        self,
        recognizer: Recognizer,
        recording: MediaFile,
        options: SpeechOptions,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        super().__init__(recognizer, recording, options)
        self._loop, self._started = loop, perf_counter()
        self._news: asyncio.Queue[Stretch | None] = asyncio.Queue()
        """Words as they are heard, and then None."""
        self.on_words.append(self._report)
        self.future.add_done_callback(lambda _: self._report(None))

    async def finished(self) -> RecognizedFile:
        found = await asyncio.wrap_future(self.future)
        seconds = round(perf_counter() - self._started, 3)
        about = {"duration": found.duration, "words": len(found.evidence), "seconds": seconds}
        logger.info("Transcribed a recording", extra={"fields": about})
        return found

    async def sentences(self) -> AsyncIterator[tuple[str | None, list[Sentence]]]:
        """As they are heard, with their language. The newest is held back, since it may go on."""
        language, held = None, list[TimedWord]()
        while new := await self._news.get():
            if held and not (language and language == new.language):
                yield language, sentences_of(held, language or "und")
                held = []
            language = new.language
            found = await asyncio.to_thread(sentences_of, held + new.words, language or "und")
            held = list(found.pop().spoken) if found else []
            if found:
                yield language, found
        await self.finished()
        if held:
            yield language, sentences_of(held, language or "und")

    def _report(self, news: Stretch | None) -> None:
        with suppress(RuntimeError):  # The loop has closed, at shutdown.
            self._loop.call_soon_threadsafe(self._news.put_nowait, news)
