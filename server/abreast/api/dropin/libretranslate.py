"""LibreTranslate's `/translate` and `/languages`."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Request
from pydantic import AfterValidator, BeforeValidator, FailFast, Field

from abreast.api.dropin.documents import translate_documents
from abreast.api.dropin.errors import router_with_errors
from abreast.api.dropin.fields import Fields, as_list, read_authorized
from abreast.api.dropin.languages import list_languages
from abreast.api.schemas import LanguageInfo
from abreast.api.service import Service
from abreast.options import Options
from abreast.pipeline.detection import Guess, is_auto_source
from abreast.text.formats.markup import HTML
from abreast.text.warnings import own_warnings

_EXAMPLE = {"q": ["The house is small."], "source": "en", "target": "de"}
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
    router = router_with_errors(service, lambda error: {"error": str(error)})

    @router.post("/translate", openapi_extra=LibreFields.in_docs(_EXAMPLE))
    async def translate(request: Request) -> dict[str, object]:
        """Translate texts or HTML. `q` may also be one string."""
        values = await read_authorized(service, request, "api_key")
        fields = LibreFields.parse(values)
        options = Options(source=fields.source, target=fields.target)
        dialect = HTML if fields.format == "html" else None
        texts, sources = await translate_documents(service, request, fields.q, options, dialect)

        answer: dict[str, Sequence[object]] = {"translatedText": texts}
        if is_auto_source(options):
            answer["detectedLanguage"] = [
                {"language": each.language, "confidence": round(100 * each.confidence)} for each in sources
            ]
        if fields.alternatives:
            answer["alternatives"] = await _alternatives(service, request, fields, texts, sources)
        is_batch = isinstance(values["q"], list)
        return {name: each if is_batch else each[0] for name, each in answer.items()}

    @router.get("/languages")
    @router.post("/languages", include_in_schema=False)
    async def languages() -> list[LanguageInfo]:
        return list_languages(await service.offers())

    return router


async def _alternatives(
    service: Service, request: Request, fields: LibreFields, texts: list[str], guesses: list[Guess]
) -> list[list[str]]:
    """Other translations of each text, none of them doubtful. LibreTranslate has none for HTML."""
    found: list[list[str]] = [[] for _ in texts]
    sources = [each.language for each in guesses]
    for search in _OTHER_SEARCHES:
        if fields.format == "html" or all(len(each) >= fields.alternatives for each in found):
            break
        options = Options.parse({"source": fields.source, "target": fields.target, **search})
        others = await service.translate_and_warn(request, fields.q, options, sources)
        for text, known, other in zip(texts, found, others, strict=True):
            if not own_warnings(other.warnings) and other.text not in (text, *known):
                known.append(other.text)
    return [each[: fields.alternatives] for each in found]
