"""Where a feed comes from, and how FFmpeg is to open it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from abreast.errors import InputError

_URL = re.compile(r"(?P<scheme>[a-zA-Z][\w+]*)://(?P<rest>.*)", re.DOTALL)
_HOST = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]*)(:\d+)?(?=[/?#]|$)")
RAW_PCM = re.compile(r"[suf]\d+([lb]e)?|alaw|mulaw")
_LISTENS = re.compile(r"(^|[?&])((rtmp_)?listen(=[12])?|mode=listener|rtsp_flags=listen)(&|$)")
_STALL_SECONDS, _HLS_STALL_SECONDS = 10, 30
"""HLS comes a segment at a time, and a segment may last ten seconds."""


@dataclass(frozen=True)
class FeedSource:
    address: str = field(repr=False)
    format: str | None = None
    """FFmpeg's name, for what it cannot tell by itself: a device, or raw PCM."""
    options: dict[str, str] = field(default_factory=dict, repr=False)
    language: str | None = None
    """It chooses among sound tracks that are tagged with theirs."""

    @classmethod
    def parse(
        cls, address: str, format: str | None, options: Iterable[str], language: str | None
    ) -> "FeedSource":
        pairs = [option.partition("=") for option in options]
        if not all(re.fullmatch(r"\w+", name) and equals for name, equals, _ in pairs):
            raise InputError("invalid_option", "--feed-option takes NAME=VALUE, such as sample_rate=48000")
        given = {name: value for name, _, value in pairs}
        if RAW_PCM.fullmatch(format or "") and "sample_rate" not in given:  # FFmpeg would assume one.
            problem = "raw PCM does not say its rate: add it, as in --feed-option sample_rate=48000"
            raise InputError("invalid_option", problem)
        return cls(address, format, given, language)

    @property
    def name(self) -> str:
        return f"the feed at {origin}" if (origin := origin_of(self.address)) else "the feed"

    @property
    def is_standard_input(self) -> bool:
        return self.address in ("-", "pipe:", "pipe:0")

    @property
    def is_hls(self) -> bool:
        return self.format == "hls" or ".m3u8" in self.address.lower()

    @property
    def listens(self) -> bool:
        """Whether it waits for its sender to connect."""
        return any(map(_LISTENS.search, [self.address, *map("=".join, self.options.items())]))

    @property
    def stall_seconds(self) -> float:
        """After so long without sound, its connection is taken for dead."""
        return _HLS_STALL_SECONDS if self.is_hls else _STALL_SECONDS


def origin_of(address: str) -> str | None:
    """The scheme, host and port, which is all of a URL that cannot hold a password or a stream key."""
    if not (url := _URL.fullmatch(address)):
        return None
    # A password may have an unescaped / or ?, and a key an @. Where that is in doubt, no host is named.
    user, _, place = url["rest"].rpartition("@")
    host = None if re.search("[/?#]", user) else _HOST.match(place)
    return f"{url['scheme']}://{host[0] if host else '…'}"
