"""Translates an audio or video file, with no server."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from abreast.cli.doubts import moment, report_doubt
from abreast.cli.files import input_name, open_input
from abreast.cli.models import lease, wait_with_bars
from abreast.engine import Engine
from abreast.options import Options
from abreast.pipeline.detection import is_auto_source
from abreast.pipeline.events import joined_text
from abreast.pipeline.jobs import Documents
from abreast.speech.media.file import MediaFile
from abreast.speech.recognition import SpeechOptions
from abreast.speech.recognition.options import hints_from
from abreast.speech.transcription import Transcription
from abreast.text.formats.timed import Sentence, sentences_of
from abreast_models.tags import is_same_language

_LISTENING_SHARE = 0.9
"""About how much of the work is recognition. The rest is translation."""

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


@contextmanager
def open_recording(file: Path, language: str | None) -> Iterator[MediaFile]:
    with open_input(file) as stream:
        recording = MediaFile(stream, input_name(file), language=language)
        recording.check()
        yield recording


def translate_recording(
    engine: Engine, file: Path, options: Options, on_progress: Callable[[float], None]
) -> list[Sentence]:
    def result_of(future: Future[Result]) -> Result:
        while wait([future], timeout=0.25).not_done:
            on_progress(_LISTENING_SHARE * transcription.share_done)
        return future.result()

    with open_recording(file, options.source) as recording, ExitStack() as leases:
        recognizer = wait_with_bars(engine.recognizer())
        leases.callback(recognizer.release)
        given = None if is_auto_source(options) else options.source
        speech = SpeechOptions(
            language=given and recognizer.model.code_for(given), hints=hints_from(options.glossary)
        )
        transcription = Transcription(recognizer.model, recording, speech)
        leases.callback(transcription.future.cancel)
        transcription.start(engine.scheduler)

        language = given or result_of(transcription.language) or options.target
        options = options.model_copy(update={"source": language})
        if is_translated := not is_same_language(language, options.target):
            with transcription.naming_language():
                leases.enter_context(lease(engine, options))
        if not (sentences := sentences_of(result_of(transcription.future).words, language)):
            logger.warning("No speech was heard in %s", recording.name)
        if not is_translated:
            return sentences
        texts = [each.text for each in sentences]
        job = engine.submit(texts, options, warn=True, documents=Documents.one(texts))
        translated = job.result(lambda share: on_progress(1 - (1 - _LISTENING_SHARE) * (1 - share)))
    for sentence, segments in zip(sentences, translated, strict=True):
        for segment in segments:
            report_doubt(segment, f"{recording.name}, {moment(sentence.start)}")
    return [each._replace(text=joined_text(found)) for each, found in zip(sentences, translated, strict=True)]
