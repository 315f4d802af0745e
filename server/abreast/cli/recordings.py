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
from abreast.errors import InputError
from abreast.options import Options
from abreast.pipeline.detection import is_auto_source, named_sources
from abreast.pipeline.events import joined_text
from abreast.pipeline.jobs import Documents
from abreast.speech.media.file import MediaFile
from abreast.speech.recognition import Recognizer, SpeechOptions
from abreast.speech.recognition.options import hints_from
from abreast.speech.transcription import Transcription
from abreast.text.formats.timed import Sentence
from abreast.text.warnings import NOT_TRANSLATED, UNHEARD
from abreast_models import tags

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
    engine: Engine,
    file: Path,
    options: Options,
    on_progress: Callable[[float], None],
    only_translated: bool = False,
) -> list[Sentence]:
    def result_of(future: Future[Result]) -> Result:
        while wait([future], timeout=0.25).not_done:
            on_progress(_LISTENING_SHARE * transcription.share_done)
        return future.result()

    with open_recording(file, options.source) as recording, ExitStack() as leases:
        recognizer = wait_with_bars(engine.recognizer())
        leases.callback(recognizer.release)
        transcription = Transcription(recognizer.model, recording, _listening(recognizer.model, options))
        leases.callback(transcription.future.cancel)
        transcription.start(engine.scheduler)

        def from_language(language: str) -> Options:
            """As the user spelled it, since a recognizer names no region or script."""
            given = [*named_sources(options), options.source or ""]
            named = (each for each in given if tags.key(each)[0] == tags.key(language)[0])
            return options.model_copy(update={"source": next(named, language)})

        main = from_language(result_of(transcription.language) or options.target)
        if _needs_translating(main):
            with transcription.naming_language():  # Refuse now, or fetch while the rest is being heard.
                leases.enter_context(lease(engine, main))
        sentences, by_language = result_of(transcription.future).sentences()
        if not sentences:
            logger.warning("No speech was heard in %s", recording.name)
        for start in (each.start for each in sentences if each.text == UNHEARD):
            logger.warning("No words were recognized in the speech %s of %s", moment(start), recording.name)
        done, translated = 0, set[int]()

        def report(share: float) -> None:
            on_progress(1 - (1 - _LISTENING_SHARE) * (1 - (done + share * len(places)) / len(sentences)))

        for language, places in by_language.items():
            if _needs_translating(own := from_language(language)):
                texts = _translate(engine, [sentences[at] for at in places], own, recording.name, report)
                for place, text in zip(places, texts, strict=True):
                    sentences[place] = sentences[place]._replace(text=text)
                translated.update(places)
            done += len(places)
    return [each for at, each in enumerate(sentences) if at in translated or not only_translated]


def _listening(recognizer: Recognizer, options: Options) -> SpeechOptions:
    given = None if is_auto_source(options) else options.source
    named = tuple(map(recognizer.code_for, named_sources(options)))
    return SpeechOptions(
        language=given and recognizer.code_for(given),
        candidates=named,
        familiar=named or tuple(recognizer.tags_by_code([tags.ENGLISH, options.target])),
        hints=hints_from(options.glossary),
    )


def _needs_translating(options: Options) -> bool:
    return not tags.is_same_language(options.source or "", options.target)


def _translate(
    engine: Engine, sentences: list[Sentence], options: Options, name: str, report: Callable[[float], None]
) -> list[str]:
    """A turn in a language that has no model does not cost the rest of the recording."""
    try:
        routes = lease(engine, options)
    except InputError as error:
        logger.warning("Some of %s is left in %s: %s", name, tags.name_of(options.source or ""), error)
        return [f"{NOT_TRANSLATED} {each.text}" for each in sentences]
    with routes:
        texts = [each.text for each in sentences]
        translated = engine.submit(texts, options, warn=True, documents=Documents.one(texts)).result(report)
    for sentence, segments in zip(sentences, translated, strict=True):
        for segment in segments:
            report_doubt(segment, f"{name}, {moment(sentence.start)}")
    return list(map(joined_text, translated))
