"""The shapes of OpenAI's audio answers and errors."""

import zlib
from collections.abc import Collection, Sequence
from http import HTTPStatus
from typing import Literal, NamedTuple

from fastapi.responses import JSONResponse, PlainTextResponse, Response

from abreast.api.errors import headers_of, status_of
from abreast.errors import EngineError, InputError
from abreast.text.formats.timed import Sentence, joined
from abreast.text.formats.transcripts import TranscriptFormat, write_transcript
from abreast.text.words import is_unspaced
from abreast_models import tags

ResponseFormat = Literal["json", "text", "srt", "vtt", "verbose_json"]
Granularity = Literal["word", "segment"]

_CODES = {"unauthorized": "invalid_api_key", "unknown_model": "model_not_found"}
_AROUND_A_WORD = ' .,;:!?¿¡…"“”„«»、。，！？'


class Result(NamedTuple):
    task: Literal["transcribe", "translate"]
    language: str | None
    duration: float
    sentences: Sequence[Sentence]


def answer(result: Result, kind: ResponseFormat, granularities: Collection[Granularity]) -> Response:
    if kind in ("srt", "vtt"):
        return PlainTextResponse(write_transcript(result.sentences, TranscriptFormat(kind)))
    text = joined(each.text for each in result.sentences)
    if kind == "text":
        return PlainTextResponse(text + "\n")
    if kind == "json":
        return JSONResponse({"text": text})
    name = result.language and tags.name_of(result.language).lower()
    body: dict[str, object] = {"task": result.task, "language": name, "duration": result.duration}
    body["text"] = text
    if "word" in granularities:
        body["words"] = [
            {"word": word.text.strip(_AROUND_A_WORD), "start": word.start, "end": word.end}
            for sentence in result.sentences
            for word in sentence.spoken
        ]
    if "segment" in granularities or not granularities:
        space = "" if is_unspaced(result.language or "und") else " "
        body["segments"] = [_segment(number, each, space) for number, each in enumerate(result.sentences)]
    return JSONResponse(body)


def _segment(number: int, sentence: Sentence, space: str) -> dict[str, object]:
    """OpenAI's other fields describe one pass of its decoder, and a sentence of ours has no such values."""
    data = sentence.text.encode()
    return {
        "id": number,
        "start": sentence.start,
        "end": sentence.end,
        "text": space + sentence.text,
        "temperature": 0.0,
        "compression_ratio": len(data) / len(zlib.compress(data)),
    }


def refusal(error: InputError | EngineError) -> Response:
    status = status_of(error)
    kind = "server_error" if status >= HTTPStatus.INTERNAL_SERVER_ERROR else "invalid_request_error"
    body = {"message": str(error), "type": kind, "param": None, "code": _CODES.get(error.code, error.code)}
    return JSONResponse({"error": body}, status, headers_of(error))
