"""The shapes of OpenAI's audio answers and errors."""

import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from http import HTTPStatus
from typing import Literal, NamedTuple

from fastapi.responses import JSONResponse, PlainTextResponse, Response

from abreast.api.errors import status_of
from abreast.errors import EngineError, InputError
from abreast.speech.recognition.events import Evidence
from abreast.text.formats.timed import Sentence, TimedWord
from abreast.text.formats.transcripts import TranscriptFormat, write_transcript
from abreast.text.warnings import UNHEARD
from abreast.text.words import is_unspaced, join_sentences, segment_separator
from abreast_models import tags

ResponseFormat = Literal["json", "text", "srt", "vtt", "verbose_json"]
Granularity = Literal["word", "segment"]

_CODES = {"unauthorized": "invalid_api_key", "unknown_model": "model_not_found"}
_OPENAI_RECOGNIZERS = re.compile(r"whisper-1|gpt-(?:realtime-whisper|[\w.-]*transcribe)[0-9-]*")
"""But for the one that tells speakers apart."""
_LANGUAGE_NAMES = {
    "bn": "bengali",
    "fil": "tagalog",
    "mi": "maori",
    "my": "myanmar",
    "nb": "norwegian",
    "nn": "nynorsk",
}
"""Whisper's, where they are not CLDR's."""
_SEEK_FRAMES_A_SECOND = 100
_AROUND_A_WORD = ' .,;:!?¿¡…"“”„«»、。，！？'


class AudioResult(NamedTuple):
    task: Literal["transcribe", "translate"]
    language: str | None
    duration: float
    sentences: Sequence[Sentence]
    evidence: Mapping[TimedWord, Evidence]


def answer(result: AudioResult, kind: ResponseFormat, granularities: Collection[Granularity]) -> Response:
    if kind in ("srt", "vtt"):
        return PlainTextResponse(write_transcript(result.sentences, TranscriptFormat(kind)))
    unheard = [{"start": each.start, "end": each.end} for each in result.sentences if each.text == UNHEARD]
    text = join_sentences(each.text for each in result.sentences)
    result = result._replace(sentences=[each for each in result.sentences if each.text != UNHEARD])
    if kind == "text":
        return PlainTextResponse(text + "\n")
    if kind == "json":
        return JSONResponse({"text": text})
    name = result.language and language_name(result.language)
    body: dict[str, object] = {"task": result.task, "language": name, "duration": result.duration}
    body |= {"text": text, "unheard": unheard}
    if "word" in granularities:
        body["words"] = [
            {"word": word.text.strip(_AROUND_A_WORD), "start": word.start, "end": word.end}
            for sentence in result.sentences
            for word in sentence.spoken
        ]
    if "segment" in granularities or not granularities:
        space = "" if is_unspaced(result.language or "und") else " "
        body["segments"] = [
            _segment(number, each, space, [result.evidence[word] for word in each.spoken])
            for number, each in enumerate(result.sentences)
        ]
    return JSONResponse(body)


def language_name(tag: str) -> str:
    return _LANGUAGE_NAMES.get(tag) or tags.name_of(tag).lower()


def _segment(number: int, sentence: Sentence, space: str, evidence: list[Evidence]) -> dict[str, object]:
    """The tokens and probabilities are the recognizer's, so a translation has those of what was said."""
    data, tokens = sentence.text.encode(), [piece for each in evidence for piece in each.pieces]
    return {
        "id": number,
        "seek": round(evidence[0].window * _SEEK_FRAMES_A_SECOND),
        "start": sentence.start,
        "end": sentence.end,
        "text": space + sentence.text,
        "tokens": tokens,
        "temperature": 0.0,
        "avg_logprob": sum(each.log_probability for each in evidence) / len(tokens),
        "no_speech_prob": evidence[0].no_speech,
        "compression_ratio": len(data) / len(zlib.compress(data)),
    }


def refusal(error: InputError | EngineError) -> object:
    return {"error": error_details(error)}


def error_details(error: InputError | EngineError) -> dict[str, object]:
    kind = "server_error" if status_of(error) >= HTTPStatus.INTERNAL_SERVER_ERROR else "invalid_request_error"
    return {"message": str(error), "type": kind, "param": None, "code": _CODES.get(error.code, error.code)}


def recognizer_named(model: str) -> str | None:
    """None is the server's default, for which OpenAI's names stand."""
    return None if _OPENAI_RECOGNIZERS.fullmatch(model) else model


class RunningText:
    """OpenAI's deltas are joined as they are, so each brings its own space."""

    def __init__(self) -> None:
        self._last = ""

    def add(self, text: str, opens_sentence: bool = True) -> str:
        delta = segment_separator(self._last) + text.lstrip() if opens_sentence else text
        self._last = delta or self._last
        return delta
