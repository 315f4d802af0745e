"""Who may do what: API keys, their groups, the tokens that they sign, and the sites that may connect."""

import hashlib
import hmac
import re
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from abreast.api.operations.settings import Settings
from abreast.channels.sitting import Sitting, Ticket
from abreast.errors import InputError, quote
from abreast.text.formats.files import read_lines

_SCHEMES = ("bearer", "deepl-auth-key")
_KEY_LINE = re.compile(r"(?P<key>[!-~]+)(?:\s+group=(?P<group>[!-~]+))?")
_TOKEN = re.compile(
    r"(?P<claims>(?P<expires>[0-9]{1,12})\.(?P<channel>[\w-]*)(?:\.(?P<sitting>\w+))?)\.(?P<seal>[0-9a-f]{32})",
    re.ASCII,
)
_CLIENT_SECRET = re.compile(
    r"(?P<claims>ek_(?P<expires>[0-9]{1,12})\.(?P<settings>(?:[\w-]{4})*))\.(?P<seal>[0-9a-f]{32})", re.ASCII
)
"""OpenAI's clients know one by its first letters."""


@dataclass(frozen=True)
class Caller:
    key: int | None = None
    """Its key's place among the server's; None on a server without keys."""
    owner: str = ""
    """Stands for its key where talks are stored. It is the same on every replica."""
    group: str = ""
    """Stands for the keys that share channels with it."""
    has_token: bool = False
    channel: str | None = None
    """The one channel that a viewer's token is for."""
    sitting: str | None = None
    is_stranger: bool = False
    """Whether it has come over the network to a server without keys."""

    def require_trust(self) -> None:
        if self.is_stranger:
            raise InputError(
                "forbidden",
                "a server without API keys opens channels and talks only to its own machine: "
                "start it with --api-key-file, or with --allow-network if you trust all who can reach it",
            )


class Access:
    """A token is signed with the key that asked for it: any replica can check it, and they die together."""

    def __init__(self, settings: Settings) -> None:
        groups = _read_keys(settings)
        self._keys = [key.encode() for key in groups]
        self._digests = [hashlib.sha256(key).digest() for key in self._keys]
        self._callers = [
            Caller(place, owner := _seal(key, "owner"), f"group {group}" if group else owner)
            for place, (key, group) in enumerate(zip(self._keys, groups.values(), strict=True))
        ]
        self.origins = [origin.rstrip("/").lower() for origin in settings.allow_origin]
        self._hosts = {"localhost", *(_host_name(host.rpartition("://")[2]) for host in settings.allow_host)}
        self._trusts_network = settings.allow_network

    @property
    def is_open(self) -> bool:
        return not self._keys

    @property
    def key_count(self) -> int:
        return len(self._keys)

    def speaker(self, connection: HTTPConnection, key: str | None = None) -> Caller:
        """Someone who may translate. `key` is one that came some other way than in a header."""
        if (caller := self._identify(connection, key)).channel:
            raise InputError("forbidden", "a viewer's token cannot be used to translate")
        return caller

    def viewer(self, connection: HTTPConnection, channel: str) -> Ticket:
        (caller := self._identify(connection)).require_trust()
        if caller.channel not in (None, channel):
            raise InputError("forbidden", "this token is for another channel")
        return Ticket(caller.group, caller.sitting)

    def token(self, caller: Caller, seconds: int, channel: str | None = None) -> str:
        """A speaker's token, or with `channel` a viewer's."""
        return self._sealed(caller, f"{int(time.time()) + seconds}.{channel or ''}")

    def client_secret(self, caller: Caller, expires_at: int, settings: bytes) -> str:
        """A token for OpenAI's realtime sockets alone. It holds their JSON, so any replica can take it."""
        padded = settings + b" " * (-len(settings) % 3)  # A subprotocol may not have base64's "=".
        return self._sealed(caller, f"ek_{expires_at}.{urlsafe_b64encode(padded).decode()}")

    def realtime_speaker(self, connection: HTTPConnection, key: str | None) -> tuple[Caller, bytes]:
        """As `speaker`, but a client secret will do too. Also returns the settings in that."""
        given = _credential(connection, key) or connection.query_params.get("token", "")
        if not (secret := _CLIENT_SECRET.fullmatch(given)):
            return self.speaker(connection, key), b""
        caller = self._identify(connection) if self.is_open else self._issuer(secret)
        return caller, urlsafe_b64decode(secret["settings"])

    def sitting_token(self, caller: Caller, seconds: int, sitting: Sitting) -> str | None:
        return None if self.is_open else self.token(caller, seconds, f"{sitting.name}.{sitting.id}")

    def check_site(self, connection: HTTPConnection) -> None:
        """Any page can make a browser send a request, or point a name of its own at this machine."""
        host, origin = (connection.headers.get(name, "").lower() for name in ("host", "origin"))
        if self.is_open and host and not self._is_own_host(_host_name(host), connection):
            raise InputError("forbidden", f"this server is not known as {quote(host, 80)}: see --allow-host")
        if origin and origin.partition("://")[2] != host and not {origin, "*"} & set(self.origins):
            raise InputError(
                "forbidden", f"pages from {quote(origin, 80)} may not connect: see --allow-origin"
            )

    def _is_own_host(self, name: str, connection: HTTPConnection) -> bool:
        reached, _ = connection.scope.get("server") or ("", 0)
        if self._hosts & {name, "*"} or name == reached or name.endswith(".localhost"):
            return True
        return name in ("0.0.0.0", "::") or _is_loopback(name) is True

    def _identify(self, connection: HTTPConnection, key: str | None = None) -> Caller:
        if self.is_open:
            return Caller(is_stranger=_is_remote(connection) and not self._trusts_network)
        if key := _credential(connection, key):
            # Digests are all of one length, and every one is compared.
            digest = hashlib.sha256(key.encode(errors="replace")).digest()
            if any(matches := [hmac.compare_digest(digest, each) for each in self._digests]):
                return self._callers[matches.index(True)]
        if not (given := key or connection.query_params.get("token")):
            raise InputError("unauthorized", "an API key is needed: send it as Authorization: Bearer KEY")
        if not (token := _TOKEN.fullmatch(given)):
            raise _not_valid()
        return replace(
            self._issuer(token), channel=token["channel"].lower() or None, sitting=token["sitting"]
        )

    def _sealed(self, caller: Caller, claims: str) -> str:
        return f"{claims}.{_seal(b'' if caller.key is None else self._keys[caller.key], claims)}"

    def _issuer(self, token: re.Match[str]) -> Caller:
        matches = [hmac.compare_digest(token["seal"], _seal(key, token["claims"])) for key in self._keys]
        if not any(matches):
            raise _not_valid()
        if int(token["expires"]) < time.time():
            raise InputError("unauthorized", "the token has expired")
        return replace(self._callers[matches.index(True)], has_token=True)


def _credential(connection: HTTPConnection, key: str | None) -> str | None:
    scheme, _, credential = connection.headers.get("authorization", "").partition(" ")
    return credential.strip() if scheme.lower() in _SCHEMES else key


def _not_valid() -> InputError:
    return InputError("unauthorized", "the API key or token is not valid")


def _host_name(host: str) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname or host
    return host


def _is_remote(connection: HTTPConnection) -> bool:
    """A client that has reset its connection has no address any more, but its request can be read."""
    if connection.client:
        return _is_loopback(connection.client.host) is False
    reached, _ = connection.scope.get("server") or ("", 0)
    return _is_loopback(reached) is not None


def _is_loopback(host: str) -> bool | None:
    """None for what is not an IP address, such as a Unix socket."""
    with suppress(ValueError):
        address = ip_address(host)
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback
    return None


def _seal(key: bytes, claims: str) -> str:
    return hmac.new(key, f"abreast token {claims}".encode(), "sha256").hexdigest()[:32]


def _read_keys(settings: Settings) -> dict[str, str | None]:
    """Each key with its group."""
    lines = [key.get_secret_value() for key in settings.api_key]
    if path := settings.api_key_file:
        listed = [line for line in map(str.strip, read_lines(path)) if line and not line.startswith("#")]
        if not listed:
            raise InputError("invalid_option", f"{path} holds no key, and would leave the server open")
        lines += listed
    groups: dict[str, str | None] = {}
    for number, line in enumerate(lines, 1):
        if not (found := _KEY_LINE.fullmatch(line)):
            problem = "must be printable ASCII without spaces, and only group=NAME may follow it"
            raise InputError("invalid_option", f"API key {number} {problem}")
        if groups.setdefault(found["key"], found["group"]) != found["group"]:
            raise InputError("invalid_option", f"API key {number} is given twice, with different groups")
    return groups
