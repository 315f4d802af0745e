"""Gives a recording a voice-over, with no server."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import BinaryIO

from langcodes import Language

from abreast.cli.doubts import moment
from abreast.cli.models import wait_with_bars
from abreast.cli.recordings import translate_recording
from abreast.engine import Engine
from abreast.errors import InputError
from abreast.options import Options
from abreast.speech.media.dub_formats import DUB_FORMATS
from abreast.speech.synthesis.voice_over import Dub, dubs_of, mixed
from abreast.text.warnings import NOT_TRANSLATED
from abreast_models import tags

_TRANSLATING_SHARE = 0.7
"""About how much of the work is recognition and translation. The rest is speaking."""
_NOTICEABLY_LATE = 5

logger = logging.getLogger(__name__)


def write_voice_over(
    engine: Engine,
    file: Path,
    options: Options,
    voice: str,
    path: Path,
    out: BinaryIO,
    on_progress: Callable[[float], None],
) -> None:
    """`out` takes what is to become `path`. What was not translated is left as it was said."""
    from abreast.speech.media.dubbing import RATE, Dubber  # PyAV takes 20 MB, and text never needs it.

    def followed(dubs: Iterator[Dub]) -> Iterator[Dub]:
        worst = None
        for dub in dubs:
            on_progress(
                _TRANSLATING_SHARE + (1 - _TRANSLATING_SHARE) * dub.sentence.start / sentences[-1].end
            )
            worst = dub if dub.lateness > (worst.lateness if worst else _NOTICEABLY_LATE) else worst
            yield dub
        if worst:
            logger.warning(
                "The voice is %.0f s behind the speaker %s of %s", worst.lateness, moment(worst.start), path
            )

    if not file.is_file():
        raise InputError("invalid_option", "a voice-over reads its recording twice, so that must be a file")
    engine.voices.check(voice, [options.target])
    with ExitStack() as held:
        dubber = Dubber(file, options.source, out, DUB_FORMATS[path.suffix.lower()], str(path))
        held.enter_context(closing(dubber))
        held.callback((lease := wait_with_bars(engine.voices.lease(voice, options.target))).release)
        translated = translate_recording(
            engine, file, options, lambda share: on_progress(_TRANSLATING_SHARE * share), only_translated=True
        )
        if not (sentences := [each for each in translated if not each.text.startswith(NOT_TRANSLATED)]):
            raise InputError(
                "invalid_audio", f"{file} has no speech to put into {tags.name_of(options.target)}"
            )
        dubs = followed(dubs_of(sentences, lease.model))
        language = Language.get(lease.model.language).to_alpha3()
        dubber.write(lambda original: mixed(original, dubs, RATE), language)
