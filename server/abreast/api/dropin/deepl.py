"""DeepL's `/v2/translate`, `/v2/usage` and lists of languages."""

from typing import Annotated, Literal

from fastapi import APIRouter, Request
from pydantic import BeforeValidator, FailFast

from abreast.api.dropin.documents import translate_documents
from abreast.api.dropin.errors import router_with_errors
from abreast.api.dropin.fields import Fields, as_list, read_authorized
from abreast.api.service import Service
from abreast.errors import InputError
from abreast.options import MOST_ABOUT_CHARACTERS, Options
from abreast.registry.offers import Offers
from abreast.text.formats.markup import Dialect
from abreast_models import tags

NO_LIMIT = 10**12
"""There is no quota, but clients discard a count that comes without a limit."""
_EXAMPLE = {"text": ["The house is small."], "source_lang": "EN", "target_lang": "DE"}
_FORMALITIES = {"more": "formal", "less": "informal"}
_TARGET_VARIANTS = {
    "en": {"en-GB": "English (British)", "en-US": "English (American)"},
    "pt": {"pt-BR": "Portuguese (Brazilian)", "pt-PT": "Portuguese (European)"},
    "zh": {"zh": "Chinese (simplified)", "zh-Hans": "Chinese (simplified)"},
}
"""DeepL lists these in the language's place, and its clients refuse a plain `EN` or `PT` as a target."""


def _split_at_commas(value: object) -> object:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def _as_digit(value: object) -> object:
    return str(int(value)) if isinstance(value, int) else value


TagNames = Annotated[frozenset[str], BeforeValidator(_split_at_commas)]


class DeepLFields(Fields):
    text: Annotated[list[str], FailFast(), BeforeValidator(as_list)]
    source_lang: str | None = None
    target_lang: str
    split_sentences: Annotated[Literal["0", "1", "nonewlines"] | None, BeforeValidator(_as_digit)] = None
    preserve_formatting: bool = False
    formality: Literal["default", "more", "less", "prefer_more", "prefer_less"] = "default"
    context: str | None = None
    model_type: Literal["latency_optimized", "prefer_quality_optimized", "quality_optimized"] | None = None
    show_billed_characters: bool = False
    tag_handling: Literal["html", "xml"] | None = None
    tag_handling_version: Literal["v1", "v2"] = "v1"
    outline_detection: bool = True
    splitting_tags: TagNames = frozenset()
    non_splitting_tags: TagNames = frozenset()
    ignore_tags: TagNames = frozenset()
    enable_beta_languages: bool = False
    """It has no effect at DeepL either."""

    def refuse_what_cannot_be_honoured(self, has_language_model: bool) -> None:
        """The `prefer_` values allow a fallback, so they pass."""
        tag_lists = self.splitting_tags | self.non_splitting_tags | self.ignore_tags
        for is_asked, problem in (
            (self.split_sentences == "0", "split_sentences=0 is not supported: texts are cut into sentences"),
            (self.preserve_formatting, "preserve_formatting is not supported: the model sets its own"),
            (
                self.formality in ("more", "less") and not has_language_model,
                f"formality={self.formality} is not supported without a language model",
            ),
            (self.context and not has_language_model, "'context' is not supported without a language model"),
            (self.model_type == "quality_optimized", "model_type=quality_optimized is not supported"),
            (
                tag_lists and not self.tag_handling,
                "ignore_tags, splitting_tags and non_splitting_tags need tag_handling",
            ),
        ):
            if is_asked:
                raise InputError("invalid_option", problem)

    def options(self, has_language_model: bool) -> Options:
        values = {"source": self.source_lang or tags.AUTO, "target": self.target_lang}
        if not has_language_model:
            return Options.parse(values)
        # DeepL sets no limit. The end of a long context is nearest to the text.
        context = self.context and self.context[-MOST_ABOUT_CHARACTERS:]
        formality = _FORMALITIES.get(self.formality.removeprefix("prefer_"))
        return Options.parse({**values, "context": context, "formality": formality})

    @property
    def texts(self) -> list[str]:
        if self.split_sentences == "nonewlines" and not self.tag_handling:
            return [" ".join(text.splitlines()) for text in self.text]
        return self.text

    @property
    def dialect(self) -> Dialect | None:
        if not self.tag_handling:
            return None
        is_html = self.tag_handling == "html"
        return Dialect(
            is_html=is_html,
            splits_lines=self.split_sentences == "1" if self.split_sentences else not is_html,
            detects_outline=self.outline_detection,
            splitting=self.splitting_tags,
            non_splitting=self.non_splitting_tags,
            ignored=self.ignore_tags,
        )


class LanguagesFields(Fields):
    type: Literal["source", "target"] = "source"


def deepl_routes(service: Service) -> APIRouter:
    router = router_with_errors(service, lambda error: {"message": str(error)})
    has_language_model = bool(service.engine.registry.offers.language_model)
    features = ["tag_handling", *["formality"] * has_language_model]

    async def read(request: Request) -> dict[str, object]:
        return await read_authorized(service, request, "auth_key")

    @router.get("/v2/translate", include_in_schema=False)
    @router.post("/v2/translate", openapi_extra=DeepLFields.in_docs(_EXAMPLE))
    async def translate(request: Request) -> dict[str, object]:
        """Translate texts, or HTML or XML."""
        fields = DeepLFields.parse(await read(request))
        fields.refuse_what_cannot_be_honoured(has_language_model)
        options = fields.options(has_language_model)
        texts, sources = await translate_documents(service, request, fields.texts, options, fields.dialect)
        service.usage.bill(sum(map(len, fields.text)))
        about = {}
        if fields.model_type:
            about["model_type_used"] = "latency_optimized"
        if fields.tag_handling:
            about["tag_handling_version"] = fields.tag_handling_version
        return {
            "translations": [
                {
                    **about,
                    "detected_source_language": tags.base_language(source.language).upper(),
                    "text": translation,
                    "billed_characters": len(text),
                }
                for text, translation, source in zip(fields.text, texts, sources, strict=True)
            ]
        }

    @router.get("/v2/usage")
    @router.post("/v2/usage", include_in_schema=False)
    async def usage(request: Request) -> dict[str, int]:
        await read(request)
        return {"character_count": service.usage.bill(), "character_limit": NO_LIMIT}

    @router.get("/v2/languages")
    @router.post("/v2/languages", include_in_schema=False)
    async def list_languages(request: Request) -> list[dict[str, object]]:
        is_target = LanguagesFields.parse(await read(request)).type == "target"
        formality = {"supports_formality": has_language_model} if is_target else {}
        sources, targets = _names_by_code(await service.offers())
        names = targets if is_target else sources
        return [{"language": code.upper(), "name": name, **formality} for code, name in names.items()]

    @router.get("/v3/languages")
    async def list_languages_by_resource(request: Request) -> list[dict[str, object]]:
        """The Node client's route. No language has a glossary, or any other resource but text."""
        is_for_text = (await read(request)).get("resource", "translate_text") == "translate_text"
        sources, targets = _names_by_code(await service.offers())
        return [
            {
                "lang": code,
                "name": name,
                "usable_as_source": code in sources,
                "usable_as_target": code in targets,
                "status": "stable",
                "features": {name: {"status": "stable"} for name in features},
            }
            for code, name in sorted((targets | sources).items())
            if is_for_text
        ]

    @router.get("/v3/languages/resources")
    async def list_resources(request: Request) -> list[dict[str, object]]:
        await read(request)
        listed = [
            {"name": name, "needs_source_support": name == "tag_handling", "needs_target_support": True}
            for name in features
        ]
        return [{"name": "translate_text", "features": listed}]

    @router.get("/v2/glossary-language-pairs")
    @router.post("/v2/glossary-language-pairs", include_in_schema=False)
    async def list_glossary_pairs(request: Request) -> dict[str, list[object]]:
        await read(request)
        return {"supported_languages": []}

    return router


def _names_by_code(offers: Offers) -> tuple[dict[str, str], dict[str, str]]:
    """Of the sources and of the targets."""
    targets: dict[str, str] = {}
    for code in offers.targets:
        targets |= _TARGET_VARIANTS.get(tags.standard(code) or code, {code: tags.name_of(code)})
    return {code: tags.name_of(code) for code in offers.sources}, targets
