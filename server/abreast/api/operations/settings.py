"""What an operator can set, typed once for flags, variables and the docs."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)
from pydantic_settings import NoDecode

from abreast.registry.settings import EnvironmentSettings

_AT_COMMAS = BeforeValidator(
    lambda value: [each.strip() for each in value.split(",")] if isinstance(value, str) else value
)


class Settings(EnvironmentSettings):
    api_key: Annotated[list[SecretStr], NoDecode, _AT_COMMAS] = Field(
        [], description="A key that clients must give. Keys followed by the same group=NAME share channels."
    )
    api_key_file: Path | None = Field(None, description="A file of keys, one a line.")
    allow_origin: Annotated[list[str], NoDecode, _AT_COMMAS] = Field(
        [], description="Another site whose pages may connect, such as https://example.org, or *."
    )
    allow_host: Annotated[list[str], NoDecode, _AT_COMMAS] = Field(
        [], description="Without keys, another name by which the server is reached, or *."
    )
    allow_network: bool = Field(False, description="Without keys, open channels and talks to other machines.")
    redis_url: SecretStr | None = Field(None, description="Carries channels between replicas.")
    database: SecretStr | None = Field(
        None,
        description="For talks: sqlite:///FILE or postgresql://... By default, in the user's data.",
    )
    keep_talks_days: PositiveFloat | None = Field(
        None, description="A recorded talk is deleted so long after its last change. By default, never."
    )
    drain_seconds: NonNegativeFloat = Field(20, description="How long open work may go on after SIGTERM.")
    log_format: Literal["auto", "json", "text"] = Field("auto", description="auto is text on a terminal.")
    log_error_text: bool = Field(False, description="Log exceptions' messages, which may hold users' text.")

    max_speakers: PositiveInt | None = Field(
        None, description="Streams that are speaking. By default, what this machine is measured to carry."
    )
    max_streams: PositiveInt = Field(2000, description="Open streams, silent ones included.")
    max_streams_per_key: PositiveInt = Field(1000, description="Open streams of one key.")
    requests_per_minute: PositiveInt = Field(6000, description="Requests and new streams of one key.")
    max_viewers: PositiveInt = Field(10_000, description="Viewers of all channels.")
    max_message_bytes: PositiveInt = Field(1 << 20, description="A WebSocket message.")
    max_body_bytes: PositiveInt = Field(8 << 20, description="A request's body.")
    max_batch_lines: PositiveInt = Field(100_000, description="Lines in all of a request's texts.")
    max_queued_characters: PositiveInt = Field(32 << 20, description="Text of all unfinished requests.")
    max_queued_words: PositiveInt = Field(10_000, description="A stream this far ahead is not read from.")
    max_cache_mb: PositiveFloat = Field(4096, description="The attention state of all work in progress.")
    max_recording_seconds: PositiveFloat = Field(14_400, description="The length of a recording.")
    idle_seconds: PositiveFloat = Field(7200, description="A stream with no input for this long is closed.")
    stall_seconds: PositiveFloat = Field(30, description="A client that stalls a transfer is cut off.")
    max_upload_bytes: PositiveInt = Field(256 << 20, description="A request with an audio or video file.")
    max_recordings: PositiveInt = Field(8, description="Files that are being uploaded or transcribed.")
