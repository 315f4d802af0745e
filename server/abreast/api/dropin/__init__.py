"""LibreTranslate's, DeepL's and OpenAI's batch APIs, so that their clients work with a changed URL."""

from fastapi import APIRouter

from abreast.api.dropin.deepl import deepl_routes
from abreast.api.dropin.libretranslate import libretranslate_routes
from abreast.api.dropin.openai import openai_routes
from abreast.api.dropin.openai_speech import speech_routes
from abreast.api.service import Service

__all__ = ["dropin_routes"]


def dropin_routes(service: Service) -> APIRouter:
    router = APIRouter(include_in_schema=False)  # Their owners publish their schemas.
    router.include_router(libretranslate_routes(service))
    router.include_router(deepl_routes(service))
    router.include_router(openai_routes(service))
    router.include_router(speech_routes(service))
    return router
