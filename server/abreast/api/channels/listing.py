"""What an operator is told of the live channels, and a viewer of what came before the history."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, Field

from abreast.api.errors import REFUSALS
from abreast.api.schemas import VIEWER_TOKEN_SECONDS, Channel
from abreast.api.service import Service
from abreast.channels.sitting import Sitting, Ticket, sitting_over
from abreast.errors import InputError
from abreast.options import LanguageTag
from abreast.talks.records import StoredSegment
from abreast.text.warnings import WarningCode

_EARLIER_SEGMENTS = 50


class ChannelInfo(BaseModel):
    name: str
    live: bool = Field(description="False while its last speaker has dropped, and may be back.")
    source: str
    languages: list[str]
    speakers: list[str] = Field([], description="Those who gave a label.")
    recorded: bool = False
    talk: str | None = Field(description="The recorded talk's id, if it is this key's.")
    viewers: int
    viewer_token: str | None
    since: float = Field(description="When its earliest speaker connected, as Unix time.")
    spoke_at: float | None = Field(description="When a segment last began or ended.")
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
    warnings: list[WarningCode]


class EarlierSegments(BaseModel):
    segments: list[EarlierSegment]
    more: bool


def listing_routes(service: Service) -> APIRouter:
    router, channels = APIRouter(prefix="/v1/channels", responses=REFUSALS), service.channels

    @router.get("")
    async def open_channels(request: Request) -> ChannelList:
        """The channels on which this key, or one in its group, has an open sitting, on any replica."""
        caller = service.authorize_key(request)

        def describe(sitting: Sitting, viewers: int) -> ChannelInfo:
            speakers = sitting.present_or_last(channels.now())
            return ChannelInfo(
                **vars(sitting.status(channels.now())),
                talk=next((each.talk for each in speakers if each.talk and each.owner == caller.owner), None),
                viewers=viewers,
                viewer_token=service.access.sitting_token(caller, VIEWER_TOKEN_SECONDS, sitting),
                since=sitting.speakers[0].since,
                spoke_at=max(filter(None, (each.spoke_at for each in speakers)), default=None),
                latency_ms=max(filter(None, (each.latency_ms for each in speakers)), default=None),
            )

        found = await channels.listed_sittings()
        return ChannelList(channels=[describe(*each) for each in found if each[0].group == caller.group])

    async def ticket_for(request: Request) -> Ticket:
        return service.access.viewer(request, request.path_params["name"].lower())

    @router.get("/{name}/earlier")
    async def earlier(
        ticket: Annotated[Ticket, Depends(ticket_for)],
        name: Channel,
        language: LanguageTag,
        talk: Annotated[str | None, Query(pattern="^[0-9a-f-]{8,40}$")] = None,
        segment: Annotated[int | None, Query(ge=0, lt=2**53)] = None,
    ) -> EarlierSegments:
        """Up to 50 recorded segments of the open sitting: those before the one named, or else the latest."""
        if (talk is None) != (segment is None):
            raise InputError("invalid_option", "give both `talk` and `segment`, or neither")
        language, found = service.engine.registry.offers.spelling(language) or language, list[StoredSegment]()
        if ticket.is_spent(sitting := await channels.sitting(name)):
            raise sitting_over()
        if (
            sitting
            and sitting.is_open(channels.now())
            and ticket.admits(sitting)
            and not service.archive.is_unused
        ):
            found = await service.archive.ask(
                lambda store: store.read_back(sitting.id, talk, segment, language, _EARLIER_SEGMENTS + 1)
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
        warnings=list(kept.warnings),
    )
