"""LibreTranslate's `/translate` and `/languages`."""

from typing import Annotated, Literal

from fastapi import APIRouter, Request
from pydantic import AfterValidator, BeforeValidator, FailFast, Field

from abreast.api.dropin.documents import Document, translate_documents
from abreast.api.dropin.errors import router_with_errors
from abreast.api.dropin.fields import Fields, as_list, read_authorized
from abreast.api.dropin.languages import list_languages
from abreast.api.schemas import LanguageInfo
from abreast.api.service import Service
from abreast.options import Options
from abreast.pipeline.detection import Guess, is_auto_source
from abreast.text.formats.markup import Dialect

_OWN_CODES = {"pb": "pt-BR", "zt": "zh-Hant"}
_OTHER_SEARCHES = ({"beam": 4}, {"k": 8}, {"k": 5}, {"k": 3})
"""Where alternatives come from, best first."""

_Code = Annotated[str, AfterValidator(lambda code: _OWN_CODES.get(code.lower(), code))]


class LibreFields(Fields):
    q: Annotated[list[str], FailFast(), BeforeValidator(as_list)]
    source: _Code = "auto"
    target: _Code
    format: Literal["text", "html"] = "text"
    alternatives: int = Field(0, ge=0)


def libretranslate_routes(service: Service) -> APIRouter:
    router = router_with_errors(service, "error")

    @router.post("/translate")
    async def translate(request: Request) -> dict[str, object]:
        values = await read_authorized(service, request, "api_key")
        fields = LibreFields.parse(values)
        options = Options(source=fields.source, target=fields.target)
        dialect = Dialect(is_html=True) if fields.format == "html" else None
        documents = await translate_documents(service, request, fields.q, options, dialect)

        answer: dict[str, list[object]] = {"translatedText": [each.text for each in documents]}
        if is_auto_source(options):
            answer["detectedLanguage"] = [_detected(each.source) for each in documents]
        if fields.alternatives:
            answer["alternatives"] = [*await _alternatives(service, request, fields, options, documents)]
        is_batch = isinstance(values["q"], list)
        return {name: each if is_batch else each[0] for name, each in answer.items()}

    @router.api_route("/languages", methods=["GET", "POST"])
    async def languages() -> list[LanguageInfo]:
        return list_languages(await service.offers())

    return router


async def _alternatives(
    service: Service, request: Request, fields: LibreFields, options: Options, documents: list[Document]
) -> list[list[str]]:
    """Other translations of each text, none of them doubtful. LibreTranslate has none for HTML."""
    found: list[list[str]] = [[] for _ in documents]
    sources = [each.source.language for each in documents]
    for search in _OTHER_SEARCHES:
        if fields.format == "html" or all(len(each) >= fields.alternatives for each in found):
            break
        others = await service.translate_and_warn(
            request, fields.q, options.model_copy(update=search), sources
        )
        for document, known, other in zip(documents, found, others, strict=True):
            if not other.warnings and other.text not in (document.text, *known):
                known.append(other.text)
    return [each[: fields.alternatives] for each in found]


def _detected(guess: Guess) -> dict[str, object]:
    return {"language": guess.language, "confidence": round(100 * guess.confidence)}
