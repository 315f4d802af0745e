"""What an operator is told of the live channels, and a viewer of what came before the history."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import BaseModel, Field

from abreast.api.channels.room import Presence, status_of
from abreast.api.errors import REFUSALS
from abreast.api.schemas import CHANNEL_NAME, VIEWER_TOKEN_SECONDS
from abreast.api.service import Service
from abreast.options import LanguageTag
from abreast.talks.records import StoredSegment

_EARLIER_SEGMENTS = 50


class ChannelInfo(BaseModel):
    name: str
    live: bool
    source: str
    languages: list[str]
    speakers: list[str] = Field([], description="Those who gave a label.")
    recorded: bool = False
    talk: str | None = Field(description="The recorded talk's id, if it is this key's.")
    viewers: int
    viewer_token: str | None
    since: float = Field(description="When its earliest speaker connected, as Unix time.")
    spoke_at: float | None = Field(description="When its last segment ended.")
    latency_ms: float | None = Field(description="The 95th percentile of the last 100 deltas' `compute_ms`.")


class ChannelList(BaseModel):
    channels: list[ChannelInfo]


class EarlierSegment(BaseModel):
    talk: str
    segment: int
    language: str
    text: str
    source: str
    source_language: str
    start: float
    end: float
    speaker: str | None


class EarlierSegments(BaseModel):
    segments: list[EarlierSegment]
    more: bool


def listing_routes(service: Service) -> APIRouter:
    router, access = APIRouter(prefix="/v1/channels", responses=REFUSALS), service.access

    @router.get("")
    async def channels(request: Request) -> ChannelList:
        """The channels that have a speaker, on any replica."""
        caller = service.authorize_key(request)

        def describe(name: str, speakers: list[Presence], viewers: int) -> ChannelInfo:
            own = [each.get("recording") for each in speakers if each["owner"] == access.owner(caller)]
            return ChannelInfo(
                name=name,
                **status_of(speakers),
                talk=next(filter(None, own), None),
                viewers=viewers,
                viewer_token=None if access.is_open else access.token(caller, VIEWER_TOKEN_SECONDS, name),
                since=speakers[0]["since"],
                spoke_at=max((each["spoke_at"] for each in speakers if "spoke_at" in each), default=None),
                latency_ms=max(
                    (each["latency_ms"] for each in speakers if "latency_ms" in each), default=None
                ),
            )

        return ChannelList(channels=[describe(*each) for each in await service.channels.live()])

    async def authorize_viewer(request: Request) -> None:
        access.viewer(request, request.path_params["name"])

    @router.get("/{name}/earlier", dependencies=[Depends(authorize_viewer)])
    async def earlier(
        name: Annotated[str, Path(pattern=CHANNEL_NAME)],
        language: LanguageTag,
        talk: Annotated[str, Query(pattern="^[0-9a-f]{8}$")],
        segment: Annotated[int, Query(ge=0, lt=2**53)],
    ) -> EarlierSegments:
        """Of a recorded talk, up to 50 segments that the channel carried before the one that is named."""
        language, found = service.engine.registry.offers.spelling(language) or language, list[StoredSegment]()
        if not service.archive.is_unused:
            found = await service.archive.ask(
                lambda store: store.read_back(name, talk, segment, language, _EARLIER_SEGMENTS + 1)
            )
        segments = [_for_viewers(each, language) for each in reversed(found[:_EARLIER_SEGMENTS])]
        return EarlierSegments(segments=segments, more=len(found) > _EARLIER_SEGMENTS)

    return router


def _for_viewers(kept: StoredSegment, language: str) -> EarlierSegment:
    """A viewer may not cause a translation, so what was not recorded in its language comes as it was said."""
    return EarlierSegment(
        talk=kept.place.stream,
        segment=kept.place.segment,
        language=kept.language if kept.text is None else language,
        text=kept.source if kept.text is None else kept.text,
        source=kept.source,
        source_language=kept.language,
        start=kept.place.start,
        end=kept.end,
        speaker=kept.speaker,
    )
