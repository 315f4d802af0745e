"""Translates plain texts, HTML or XML."""

import math
from collections.abc import Sequence

from fastapi import Request

from abreast.api.racing import first_of
from abreast.api.rest.body import departure
from abreast.api.service import Service, size_for_bulk
from abreast.errors import InputError
from abreast.options import Options
from abreast.pipeline.detection import Guess, is_auto_source
from abreast.text.formats.markup import Dialect
from abreast.text.formats.passages import Passage, cut_into_passages


async def translate_documents(
    service: Service, request: Request, texts: Sequence[str], options: Options, dialect: Dialect | None
) -> tuple[list[str], list[Guess]]:
    """The translations, and each text's language as given or detected. Plain texts have no `dialect`."""
    return await first_of(_translate(service, texts, options, dialect), departure(request))


async def _translate(
    service: Service, texts: Sequence[str], options: Options, dialect: Dialect | None
) -> tuple[list[str], list[Guess]]:
    bulk, size = service.bulk, size_for_bulk(texts)
    characters = await bulk.run(size, lambda: _checked_size(service, texts, dialect))
    with service.admission.queue(characters, options):  # Parsing and detecting take memory and time too.
        documents: list[list[Passage | str]] = []
        prose = [[text] for text in texts]
        if dialect:
            parts = ((at, part) for at, text in enumerate(texts) for part in cut_into_passages(text, dialect))
            documents = [[] for _ in texts]
            for at, part in await bulk.collect(size, parts):
                documents[at].append(part)
            prose = [[part.text for part in each if isinstance(part, Passage)] for each in documents]
        guesses = [Guess(options.source or "", math.inf)] * len(texts)
        if is_auto_source(options):
            guesses = await service.detect(list(map(" ".join, prose)), options)
    passages = [passage for each in prose for passage in each]
    sources = [guess.language for guess, each in zip(guesses, prose, strict=True) for _ in each]
    numbers = [number for number, each in enumerate(prose) for _ in each]
    done = await service.translate_and_warn(None, passages, options, sources, numbers)
    translated = [each.text for each in done]
    if documents:
        found = iter(translated)
        restored = (
            "".join(part.restore(next(found)) if isinstance(part, Passage) else part for part in document)
            for document in documents
        )
        translated = await bulk.collect(size, restored)
    return translated, guesses


def _checked_size(service: Service, texts: Sequence[str], dialect: Dialect | None) -> int:
    if dialect and sum(text.count("<") for text in texts) > (limit := service.settings.max_batch_lines):
        raise InputError("batch_too_big", f"a request's texts may hold at most {limit} tags")
    return service.admission.size_of(texts)
