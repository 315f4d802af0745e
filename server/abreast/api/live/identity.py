"""What a client keeps so that its stream is the same one on the next connection."""

import hashlib
import secrets
from typing import Annotated

from pydantic import BaseModel, Field

from abreast.pipeline.resume import Count

_SECRET_LENGTH = 16

_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Membership(BaseModel):
    """A stream's part in a sitting. With it, the sitting outlasts a restart of the server."""

    channel: _Name
    secret: _Name
    first_segment: Count
    cleared_before: Count = 0


class Identity(BaseModel):
    token: _Name = Field(alias="talk", default_factory=lambda: secrets.token_hex(_SECRET_LENGTH // 2))
    """The stream's secret, followed by the id of the talk that it is recorded in."""
    recorded_from: Count | None = None
    sitting: Membership | None = None
    models: Annotated[dict[str, str], Field(max_length=1000)] | None = None
    """The catalogue's choice for each of its pairs."""

    @property
    def stream(self) -> str:
        """What viewers know it by. The secret itself would take its place on the channel."""
        return hashlib.sha256(self.token[:_SECRET_LENGTH].encode()).hexdigest()[:16]

    @property
    def recorded_in(self) -> str:
        return self.token[_SECRET_LENGTH:]

    def record_in(self, talk: str, segment: int) -> None:
        """From that segment on, unless it is recorded there already. An empty `talk` is none."""
        if talk != self.recorded_in or self.recorded_from is None:
            self.token = self.token[:_SECRET_LENGTH].ljust(_SECRET_LENGTH, "0") + talk
            self.recorded_from = segment if talk else None
