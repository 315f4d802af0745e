"""`/v1/talks`"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from abreast.api.errors import REFUSALS
from abreast.api.service import Service
from abreast.api.waiting import wait_for
from abreast.errors import BusyError
from abreast.options import LanguageTag, Options
from abreast.talks.export import Export, Format
from abreast.talks.records import Summary, unknown_talk
from abreast_models import tags

_MEDIA_TYPES = {
    "txt": "text/plain",
    "srt": "application/x-subrip",
    "vtt": "text/vtt",
    "json": "application/json",
}
_BUSY_TRIES = 30


class TalkList(BaseModel):
    talks: list[Summary]


def talk_routes(service: Service) -> APIRouter:
    router, archive = APIRouter(prefix="/v1/talks", responses=REFUSALS), service.archive

    async def key_owner(request: Request) -> str:
        return service.access.owner(service.authorize_key(request))

    Owner = Annotated[str, Depends(key_owner)]  # noqa: N806

    async def find(owner: str, talk: str) -> Summary:
        if archive.is_unused:
            raise unknown_talk(talk)
        return await archive.ask(lambda store: store.summary(owner, talk))

    @router.get("")
    async def talks(
        owner: Owner, limit: Annotated[int, Query(ge=1, le=200)] = 50, before: str | None = None
    ) -> TalkList:
        """The talks that this key recorded, the newest first. For more, give the last id as `before`."""
        if archive.is_unused:
            return TalkList(talks=[])
        return TalkList(talks=await archive.ask(lambda store: store.summaries(owner, limit, before)))

    content: dict[str, object] = {media_type: {} for media_type in _MEDIA_TYPES.values()}

    @router.get("/{talk}", response_class=Response, responses={200: {"content": content}})
    async def export(
        owner: Owner,
        talk: str,
        language: LanguageTag | None = None,
        kind: Annotated[Format, Query(alias="format")] = "json",
        retranslate: bool = False,
    ) -> Response:
        """A talk in its original, or in `language`. What was not recorded in that is translated now."""
        summary = await find(owner, talk)
        if language and (retranslate or not tags.closest(language, summary.languages)):
            await _check_routes(service, summary.source_languages, language)
        parts = Export(archive, summary, language, _Translator(service), retranslate).write(kind)
        name = ".".join(filter(None, ["talk", summary.id, language, kind]))
        headers = {
            "Content-Disposition": f'attachment; filename="{name}"',
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
        }
        body = _after(await anext(parts), parts)
        return StreamingResponse(body, headers=headers, media_type=f"{_MEDIA_TYPES[kind]}; charset=utf-8")

    @router.delete("/{talk}", status_code=204)
    async def delete(owner: Owner, talk: str) -> None:
        """Remove a talk from the database, and from its channel's history."""
        await find(owner, talk)
        for channel in await archive.ask(lambda store: store.delete(owner, talk)):
            await service.channels.forget(channel, talk)

    return router


class _Translator:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def __call__(self, texts: list[str], source: str, target: str) -> list[str]:
        """A download that has begun can only be cut off, so it waits out a busy spell."""
        for _ in range(_BUSY_TRIES):
            with suppress(BusyError):
                return await self._service.translate(None, texts, Options(source=source, target=target))
            self._service.require_ready()
            await asyncio.sleep(1)
        return await self._service.translate(None, texts, Options(source=source, target=target))


async def _check_routes(service: Service, sources: list[str], target: str) -> None:
    for source in sources:
        (await wait_for(service.engine.route(Options(source=source, target=target)))).release()


async def _after(first: str, rest: AsyncIterator[str]) -> AsyncIterator[str]:
    yield first
    async for part in rest:
        yield part
