"""A client of Mozilla's list of Firefox's models, or of a mirror of it."""

import hashlib
import logging
import os
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urljoin

from pydantic import AliasPath, BaseModel, Field, StringConstraints, ValidationError

from abreast_models import tags
from abreast_models.checkpoint import Checkpoint
from abreast_models.config import LanguagePair, Record
from abreast_models.errors import ModelError
from abreast_models.families.firefox.importer import import_model, pairs_for
from abreast_models.storage import cache_folder, first_problem

ADDRESS_SETTING = "ABREAST_FIREFOX_REGISTRY"
PUBLIC_ADDRESS = (
    "https://storage.googleapis.com/moz-fx-translations-data--303e-prod-translations-data/db/models.json"
)
LICENCE = "MPL-2.0"
NAME_PREFIX = "firefox/"

_PREFERRED = ("base-memory", "base", "tiny")
"""Mozilla's own choice for Firefox comes first: it is close to `base`, and smaller."""
_CONNECT_SECONDS, _SILENT_SECONDS = 5, 20
_LARGEST_SIDE_FILE = 32 << 20
"""For the list and the vocabularies, whose sizes are not published. They take about a megabyte."""
_LARGEST_MODEL = 1 << 30

Progress = Callable[[int, int], None]
"""Told how many bytes of the weights have come, and how many there are."""
_Code = Annotated[str, StringConstraints(pattern=tags.PATTERN)]

logger = logging.getLogger(__name__)


class FirefoxModel(Record):
    source: str
    target: str
    """Both are tags, or Mozilla's code for several languages."""
    architecture: str
    size: int
    """Of its weights, unpacked."""
    checksum: str
    """Their SHA-256. The list has none for the vocabularies, which only gzip's own check protects."""
    weights_url: str
    vocabulary_urls: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{NAME_PREFIX}{self.source}-{self.target}"

    @property
    def pairs(self) -> tuple[LanguagePair, ...]:
        return pairs_for(self.source, self.target)

    def __str__(self) -> str:
        return self.name

    def download(self, on_progress: Progress | None = None) -> Checkpoint:
        vocabularies = [b"".join(_unpacked(url, _LARGEST_SIDE_FILE)) for url in self.vocabulary_urls]
        weights = bytearray()
        for part in _unpacked(self.weights_url, self.size):
            weights += part
            if on_progress:
                on_progress(len(weights), self.size)
        if hashlib.sha256(weights).hexdigest() != self.checksum:
            raise ModelError(f"{self.weights_url} does not match its checksum in the registry")
        return import_model(self.name, self.pairs, bytes(weights), vocabularies)


class _List(BaseModel):
    base: str = Field(alias="baseUrl")
    models: dict[str, list[Any]]


class _Entry(BaseModel):
    source: _Code = Field(alias="sourceLanguage")
    target: _Code = Field(alias="targetLanguage")
    architecture: str
    status: str = Field(alias="releaseStatus", pattern="^Release")
    """The others are experiments, or are still being tried in Firefox Nightly."""
    path: str = Field(validation_alias=AliasPath("files", "model", "path"))
    size: int = Field(
        gt=0, le=_LARGEST_MODEL, validation_alias=AliasPath("files", "model", "uncompressedSize")
    )
    checksum: str = Field(validation_alias=AliasPath("files", "model", "uncompressedHash"))
    shared: str = Field("", validation_alias=AliasPath("files", "vocab", "path"))
    of_source: str = Field("", validation_alias=AliasPath("files", "srcVocab", "path"))
    of_target: str = Field("", validation_alias=AliasPath("files", "trgVocab", "path"))

    @property
    def vocabularies(self) -> list[str]:
        return [self.of_source, self.of_target] if self.of_source and self.of_target else [self.shared]


def configured_address() -> str | None:
    """None if the registry is turned off."""
    address = os.environ.get(ADDRESS_SETTING) or PUBLIC_ADDRESS
    return None if address.lower() == "off" else address


def fetch_list(address: str) -> list[FirefoxModel]:
    """The best released model of each pair. A copy of the list is kept for `remembered_list`."""
    content = b"".join(_limited(address, _received(address), _LARGEST_SIDE_FILE))
    models, path = _read_list(address, content), _copy_path(address)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    with suppress(OSError):  # The cache may be read-only.
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    return models


def remembered_list(address: str) -> list[FirefoxModel]:
    """What `fetch_list` last gave, if anything."""
    try:
        return _read_list(address, _copy_path(address).read_bytes())
    except (OSError, ModelError):
        return []


def look_up(name: str) -> FirefoxModel:
    """The remembered list is asked first, so that a cached model starts without a network."""
    if not (address := configured_address()):
        raise ModelError(f"{name} cannot be found, since {ADDRESS_SETTING} is off")
    for read in (remembered_list, fetch_list):
        models = read(address)
        for model in models:
            by_pair = (f"{NAME_PREFIX}{pair.source}-{pair.target}" for pair in model.pairs)
            if name.lower() in map(str.lower, (model.name, *by_pair)):
                return model
    pairs = ", ".join(sorted(model.name.removeprefix(NAME_PREFIX) for model in models))
    raise ModelError(f"Firefox's registry has no {name}; its pairs are: {pairs}")


def _read_list(address: str, content: bytes) -> list[FirefoxModel]:
    try:
        listed = _List.model_validate_json(content)
        base = urljoin(address, f"{listed.base.rstrip('/') or '.'}/")  # A mirror may give it relatively.
    except ValueError as error:
        reason = first_problem(error) if isinstance(error, ValidationError) else error
        raise ModelError(f"{address} is not a list of Firefox's models: {reason}") from error
    best: dict[LanguagePair, FirefoxModel] = {}
    for entry in sorted(_usable_entries(listed), key=_rank):
        model = FirefoxModel(
            source=_spelled(entry.source),
            target=_spelled(entry.target),
            architecture=entry.architecture,
            size=entry.size,
            checksum=entry.checksum.lower(),
            weights_url=base + entry.path,
            vocabulary_urls=tuple(base + path for path in entry.vocabularies),
        )
        for pair in model.pairs:
            best.setdefault(pair, model)
    # Where a model for one pair is kept beside a model for several, it is the better one, and comes first.
    return sorted(set(best.values()), key=lambda model: (len(model.pairs), model.name))


def _spelled(code: str) -> str:
    language, *others = tags.covered_by(code)
    return code.lower() if others else language


def _usable_entries(listed: _List) -> Iterator[_Entry]:
    """One odd entry must not cost the user all the others."""
    for pair, entries in listed.models.items():
        for content in entries:
            try:
                entry = _Entry.model_validate(content)
            except ValidationError as error:
                logger.debug("Passing over an entry for %r: %s", pair, first_problem(error))
            else:
                if all(entry.vocabularies):
                    yield entry


def _rank(entry: _Entry) -> int:
    return _PREFERRED.index(entry.architecture) if entry.architecture in _PREFERRED else len(_PREFERRED)


def _copy_path(address: str) -> Path:
    return cache_folder() / f"firefox-list-{hashlib.sha256(address.encode()).hexdigest()[:12]}.json"


def _received(url: str, as_stored: bool = False) -> Iterator[bytes]:
    """`as_stored` keeps a file's gzip, even if its server calls that an encoding."""
    import httpx  # A cached start never needs it.

    timeout = httpx.Timeout(_SILENT_SECONDS, connect=_CONNECT_SECONDS)
    try:
        with httpx.stream("GET", url, timeout=timeout, follow_redirects=True) as response:
            if not response.is_success:
                raise ModelError(f"cannot fetch {url}: the answer was {response.status_code}")
            yield from response.iter_raw() if as_stored else response.iter_bytes()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ModelError(f"cannot fetch {url}: {str(error) or type(error).__name__}") from error


def _unpacked(url: str, limit: int) -> Iterator[bytes]:
    unpacker = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)  # gzip
    try:
        yield from _limited(
            url, (unpacker.decompress(part) for part in _received(url, as_stored=True)), limit
        )
    except zlib.error as error:
        raise ModelError(f"{url} is damaged: {error}") from error
    if not unpacker.eof:
        raise ModelError(f"{url} is damaged: it ends too early")


def _limited(url: str, parts: Iterator[bytes], limit: int) -> Iterator[bytes]:
    size = 0
    for part in parts:
        if (size := size + len(part)) > limit:
            raise ModelError(f"{url} is larger than the {limit} bytes that it may have")
        yield part
