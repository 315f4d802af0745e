"""A channel as a live WebVTT rendition for HLS players (RFC 8216).

Segment N begins at N times its length in Unix time, so no request depends on an earlier one, or on a replica.
"""

from datetime import UTC, datetime
from itertools import groupby
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, Field

from abreast.api.channels.viewers import admit
from abreast.api.errors import REFUSALS
from abreast.api.schemas import Channel
from abreast.api.service import Service
from abreast.channels.timeline import Timeline
from abreast.errors import InputError
from abreast.text.formats.subtitling import Cue, wrapped
from abreast.text.formats.transcripts import TranscriptFormat, write_clock, write_cue

_PLAYLIST, _WEBVTT = "application/vnd.apple.mpegurl", "text/vtt"
_LISTED_SECONDS = 60
_SETTLING_SECONDS = 0.25
"""A segment is listed so long after its end, by when all of its words have reached Redis."""
_TICKS_A_SECOND = 5
_MPEG_RATE, _MPEG_WRAP = 90_000, 2**33
_PRIVATE = {"Cache-Control": "no-store"}


class Rendition(BaseModel):
    language: str | None = None
    seconds: int = Field(2, ge=1, le=12, description="A segment's length: the video's target duration.")
    origin: float = Field(
        0, ge=0, le=1e11, description="The Unix time at which the video's timestamps were 0."
    )
    token: str | None = Field(None, max_length=200)


def hls_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1/channels/{name}", responses=REFUSALS)

    async def timeline_for(request: Request, name: str, rendition: Rendition) -> tuple[Timeline, int]:
        """With the number of the first segment that is not complete."""
        ticket, language = admit(request, service, name, rendition.language)
        timeline = await service.channels.timeline(name, ticket, language)
        return timeline, int((service.channels.now() - _SETTLING_SECONDS) // rendition.seconds)

    @router.get("/captions.m3u8", response_class=Response, responses={200: {"content": {_PLAYLIST: {}}}})
    async def playlist(request: Request, name: Channel, rendition: Annotated[Rendition, Query()]) -> Response:
        """The live playlist of a channel's subtitles, for the `EXT-X-MEDIA` of a video's."""
        _, end = await timeline_for(request, name, rendition)
        return Response(write_playlist(end, rendition), headers=_PRIVATE, media_type=_PLAYLIST)

    @router.get(
        "/captions/{number}.vtt", response_class=Response, responses={200: {"content": {_WEBVTT: {}}}}
    )
    async def segment(
        request: Request,
        name: Channel,
        number: Annotated[int, Path(ge=0)],
        rendition: Annotated[Rendition, Query()],
    ) -> Response:
        """One of that playlist's segments."""
        timeline, end = await timeline_for(request, name, rendition)
        if number > end:  # Another replica's clock may be a moment ahead.
            raise InputError("unknown_segment", "that segment of the captions has not been spoken yet")
        return Response(write_segment(timeline, number, rendition), headers=_PRIVATE, media_type=_WEBVTT)

    return router


def write_playlist(end: int, rendition: Rendition) -> str:
    seconds, query = rendition.seconds, urlencode(rendition.model_dump(exclude_defaults=True))
    first = end - _LISTED_SECONDS // seconds
    lines = [
        "#EXTM3U",
        "#EXT-X-VERSION:3",
        f"#EXT-X-TARGETDURATION:{seconds}",
        f"#EXT-X-MEDIA-SEQUENCE:{first}",
    ]
    for number in range(first, end):
        date = datetime.fromtimestamp(number * seconds, UTC).isoformat(timespec="milliseconds")
        address = f"captions/{number}.vtt?{query}".rstrip("?")
        lines += [f"#EXT-X-PROGRAM-DATE-TIME:{date}", f"#EXTINF:{seconds}.000,", address]
    return "\n".join(lines) + "\n"


def write_segment(timeline: Timeline, number: int, rendition: Rendition) -> str:
    """Its cues are on the video's clock themselves, for players that ignore the map."""
    start = number * rendition.seconds
    stamp = round((start - rendition.origin) * 1000) * (_MPEG_RATE // 1000) % _MPEG_WRAP
    local = stamp / _MPEG_RATE
    text = f"WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:{stamp},LOCAL:{write_clock(local, TranscriptFormat.VTT)}\n\n"
    offsets = [tick / _TICKS_A_SECOND for tick in range(rendition.seconds * _TICKS_A_SECOND)]
    for shown, group in groupby(offsets, lambda offset: timeline.shown_at(start + offset)):
        if lines := [line for sentence in shown for line in wrapped(sentence)][-2:]:
            during = list(group)
            cue = Cue(local + during[0], local + during[-1] + 1 / _TICKS_A_SECOND, tuple(lines))
            text += write_cue(cue, TranscriptFormat.VTT)
    return text
