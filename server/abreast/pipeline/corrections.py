"""Translates a finished segment's new source, whole, into each of a stream's languages."""

from contextlib import closing

from abreast.errors import InputError
from abreast.options import Segmentation
from abreast.pipeline.events import Correction, joined_text
from abreast.pipeline.resume import MOST_CORRECTED_CHARACTERS, Correct
from abreast.pipeline.routes import Routes
from abreast.pipeline.translation import along_route
from abreast.scheduling.tasks import TURN, Steps
from abreast.text.words import WordSplitter

_SENTENCES_AT_ONCE = 3


def checked_source(source: str) -> str:
    if len(source) > MOST_CORRECTED_CHARACTERS:
        raise InputError(
            "invalid_message", f"a correction may have at most {MOST_CORRECTED_CHARACTERS} characters"
        )
    return " ".join(WordSplitter().split(source))


def translate_correction(request: Correct, routes: Routes, mode: Segmentation) -> Steps[list[Correction]]:
    sentences = list(routes.segmenter(mode).split(routes.splitter().split(request.source)))
    corrections = []
    for route in routes:
        segments = []
        for number, reads in enumerate(sentences):
            if number >= _SENTENCES_AT_ONCE:  # They may need no model, and so never leave the worker.
                yield TURN
            with closing(along_route(route, warn=True)) as chain:
                segments += [each.segment for each in (yield from chain.feed(*reads)) if each.segment]
        warnings = tuple(dict.fromkeys(code for each in segments for code in each.warnings))
        content = request.source, joined_text(segments), route.pair.source, warnings
        corrections.append(Correction(request.segment, *content, language=route.language))
    return corrections
