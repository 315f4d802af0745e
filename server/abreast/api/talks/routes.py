"""`/v1/talks`"""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from abreast.api.errors import REFUSALS
from abreast.api.rest.body import read_body
from abreast.api.service import Service
from abreast.api.talks.editing import NO_MODEL, EditedSegment, SegmentEdit, show_to_viewers, translate
from abreast.api.waiting import wait_for
from abreast.errors import BusyError, InputError
from abreast.options import LanguageTag, Options
from abreast.talks.export import Export, ExportFormat
from abreast.talks.records import StoredText, Summary, unknown_talk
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
        return service.authorize_key(request).owner

    Owner = Annotated[str, Depends(key_owner)]  # noqa: N806

    @router.get("")
    async def talks(
        owner: Owner, limit: Annotated[int, Query(ge=1, le=200)] = 50, before: str | None = None
    ) -> TalkList:
        """The talks that this key recorded, the newest first. For more, give the last id as `before`."""
        return TalkList(talks=await archive.summaries(owner, limit, before))

    content: dict[str, object] = {media_type: {} for media_type in _MEDIA_TYPES.values()}

    @router.get("/{talk}", response_class=Response, responses={200: {"content": content}})
    async def export(
        owner: Owner,
        talk: str,
        language: LanguageTag | None = None,
        kind: Annotated[ExportFormat, Query(alias="format")] = "json",
        retranslate: bool = False,
    ) -> Response:
        """A talk in its original, or in `language`. What was not recorded in that is translated now."""
        summary = await archive.summary(owner, talk)
        if language and (retranslate or not tags.closest(language, summary.languages)):
            await _check_routes(service, summary.source_languages, language)
        parts = Export(
            archive, summary, language, partial(_translate_for_export, service), retranslate
        ).write(kind)
        name = ".".join(filter(None, ["talk", summary.id, language, kind]))
        headers = {
            "Content-Disposition": f'attachment; filename="{name}"',
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
        }
        file = _after(await anext(parts), parts)
        return StreamingResponse(file, headers=headers, media_type=f"{_MEDIA_TYPES[kind]}; charset=utf-8")

    body = {"required": True, "content": {"application/json": {"schema": SegmentEdit.model_json_schema()}}}

    @router.patch("/{talk}/segments/{stream}/{number}", openapi_extra={"requestBody": body})
    async def correct(
        owner: Owner, talk: str, stream: str, number: Annotated[int, Path(ge=0, lt=2**53)], request: Request
    ) -> EditedSegment:
        """Replace a segment's source and translate it again, or replace one of its translations."""
        edit = SegmentEdit.parse(await read_body(request, service.settings))
        summary = await archive.summary(owner, talk)
        stored = await archive.ask(lambda store: store.segment(talk, stream, number))
        change = await edit.as_change(service, stored, summary.languages)
        await archive.ask(
            lambda store: store.correct(owner, talk, stream, change, keeps_source=edit.source is None)
        )
        edited = await archive.ask(lambda store: store.segment(talk, stream, number))
        await show_to_viewers(service, talk, stream, edited)
        return EditedSegment.of(edited)

    @router.delete("/{talk}", status_code=204)
    async def delete(owner: Owner, talk: str) -> None:
        """Remove a talk from the database, and from its channel's history."""
        if archive.is_unused:
            raise unknown_talk(talk)
        for channel in await archive.ask(lambda store: store.delete(owner, talk)):
            await service.channels.forget(channel, talk)

    return router


async def _translate_for_export(
    service: Service, texts: list[str], source: str, target: str
) -> list[StoredText]:
    """A download can only be cut off, so it waits out a busy spell, and marks what has no model."""
    tries = 0
    while True:
        try:
            return await translate(service, texts, source, target)
        except InputError as error:
            if error.code in NO_MODEL:
                return [StoredText(text, ["untranslated"]) for text in texts]
            if not isinstance(error, BusyError) or (tries := tries + 1) > _BUSY_TRIES:
                raise
        service.require_ready()
        await asyncio.sleep(1)


async def _check_routes(service: Service, sources: list[str], target: str) -> None:
    for source in sources:
        (await wait_for(service.engine.route(Options(source=source, target=target)))).release()


async def _after(first: str, rest: AsyncIterator[str]) -> AsyncIterator[str]:
    yield first
    async for part in rest:
        yield part
