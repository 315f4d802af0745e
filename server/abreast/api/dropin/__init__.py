"""LibreTranslate's, DeepL's and OpenAI's APIs, so that their clients work with a changed URL."""

from fastapi import APIRouter

from abreast.api.dropin.deepl import deepl_routes
from abreast.api.dropin.libretranslate import libretranslate_routes
from abreast.api.dropin.openai import openai_routes
from abreast.api.dropin.openai_speech import speech_routes
from abreast.api.dropin.realtime.routes import realtime_routes
from abreast.api.errors import KEY_FIELD_IN_DOCS
from abreast.api.service import Service

__all__ = ["dropin_routes"]


def dropin_routes(service: Service) -> APIRouter:
    router = APIRouter(dependencies=[] if service.access.is_open else [KEY_FIELD_IN_DOCS])
    router.include_router(libretranslate_routes(service), tags=["LibreTranslate"])
    router.include_router(deepl_routes(service), tags=["DeepL"])
    router.include_router(openai_routes(service), tags=["OpenAI"])
    router.include_router(speech_routes(service), tags=["OpenAI"])
    router.include_router(realtime_routes(service), tags=["OpenAI"])
    return router
