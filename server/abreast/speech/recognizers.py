"""The recognizers that clients may name: Whisper's listed sizes, and the operator's own."""

from contextlib import ExitStack, suppress
from pathlib import Path
from time import time
from typing import NamedTuple

from abreast.errors import BusyError, InputError, quote
from abreast.pipeline.routes import Routes
from abreast.registry.entries import Entry, Rank
from abreast.registry.pool import MEGABYTE, Lease
from abreast.registry.registry import Registry
from abreast.registry.waiting import Waiting
from abreast.speech.pooled import PooledModels
from abreast.speech.recognition import Recognizer
from abreast.speech.recognition.cost import cores_for_a_speaker
from abreast_models import ModelError
from abreast_models.families.whisper.sources import DEFAULT_RECOGNIZER, SHORT_NAMES
from abreast_models.storage import size_of

_DOWNLOADS = {"tiny": 148 * MEGABYTE, "base": 281 * MEGABYTE, "small": 926 * MEGABYTE}
LISTED = {
    name: Entry(name=name, pairs=(), rank=Rank.RECOGNIZER, licence="Apache-2.0", size=_DOWNLOADS[short])
    for short, name in SHORT_NAMES.items()
}
_OVERHEAD_BYTES = 60 * MEGABYTE
"""The tokenizer, the voice detector and the graphs' working memory."""


class Hearing(NamedTuple):
    """The recognizer that an audio stream holds."""

    name: str
    """As clients name it."""
    lease: Lease[Recognizer]
    languages: dict[str, str]
    """The tags of those that it listens for, by its codes."""
    familiar: tuple[str, ...]
    """The codes of those that are expected."""
    asked_at: float
    """In Unix time. A microphone may have been on since then, while the recognizer was loading."""


class Recognizers(PooledModels[Recognizer]):
    def __init__(self, registry: Registry) -> None:
        super().__init__(registry, Recognizer)
        self._costs: dict[str, float] = {}
        own = registry.settings.recognizer or DEFAULT_RECOGNIZER
        own = SHORT_NAMES.get(own, own)
        self._folder = path.resolve() if (path := Path(own).expanduser()).is_dir() else None
        self._own = self._folder.name if self._folder else own
        """A folder goes by its last name, so that clients learn no path."""
        unlisted = Entry(name=self._own, pairs=(), rank=Rank.RECOGNIZER)
        self.entries = LISTED | {self._own: LISTED.get(own, unlisted)}

    @property
    def default(self) -> str:
        """It looks at the disk."""
        return self._candidates(None)[0].name

    def find(self, name: str | None) -> Entry:
        """A client can never name a path or a repository that the operator did not."""
        name = self._own if name is None else name
        if entry := self.entries.get(name) or self.entries.get(SHORT_NAMES.get(name, name)):
            return entry
        available = ", ".join([*SHORT_NAMES, *(each for each in self.entries if each not in LISTED)])
        raise InputError("unknown_model", f"unknown recognizer {quote(name)}; available: {available}")

    def path(self, entry: Entry) -> Path | None:
        if self._folder and entry.name == self._own:
            return self._folder
        return self._registry.fetcher.folder(entry)

    def cost(self, recognizer: Recognizer) -> float:
        """The cores that a live speaker takes. It is measured once, in about half a second."""
        if recognizer.name not in self._costs:
            self._costs[recognizer.name] = cores_for_a_speaker(recognizer)
        return self._costs[recognizer.name]

    def lease(self, name: str | None) -> Waiting[Lease[Recognizer]]:
        return (yield from self._lease_best(name))[1]

    def lease_for(self, routes: Routes, name: str | None) -> Waiting[Hearing]:
        asked_at = time()
        (entry, lease), source = (yield from self._lease_best(name)), routes[0].pair.source
        with ExitStack() as on_failure:
            on_failure.callback(lease.release)
            detectable = routes.detector and lease.model.tags_by_code(routes.detector.languages)
            languages = detectable or {lease.model.code_for(source): source}
            on_failure.pop_all()
        familiar = lease.model.tags_by_code(routes.detector.familiar if routes.detector else ())
        return Hearing(entry.name, lease, languages, tuple(familiar), asked_at)

    def _candidates(self, name: str | None) -> list[Entry]:
        """Unless someone has chosen one, a smaller size that is on disk stands in for the default."""
        settings = self._registry.settings
        if name is not None or settings.recognizer:
            return [self.find(name)]
        best, *smaller = reversed(LISTED.values())
        at_hand = [each for each in smaller if self.path(each)]
        return [best, *at_hand] if settings.fetch or self.path(best) or not at_hand else at_hand

    def _lease_best(self, name: str | None) -> Waiting[tuple[Entry, Lease[Recognizer]]]:
        *better, last = self._candidates(name)
        for entry in better:
            with suppress(BusyError):
                return entry, (yield from self._lease(entry))
        return last, (yield from self._lease(last))

    def _lease(self, entry: Entry) -> Waiting[Lease[Recognizer]]:
        try:
            return (yield from self._lease_from_pool(entry))
        except ModelError as error:
            wait = max(1, self._registry.fetcher.seconds_until_retry(entry.name))
            raise BusyError("model_unavailable", f"{entry.name} could not be loaded: {error}", wait) from None

    def _obtain(self, entry: Entry) -> Waiting[tuple[Path, int]]:
        settings = self._registry.settings
        if not (folder := self.path(entry)):
            if not (settings.fetch or (settings.recognizer and entry.name == self._own)):
                raise ModelError("it is not in the cache, and fetching is off")
            folder = yield from self._registry.fetcher.obtain(entry)
        return folder, size_of(folder) + _OVERHEAD_BYTES

    def _open(self, entry: Entry, path: Path) -> Recognizer:
        # By its name, a damaged bundle is exported again.
        return Recognizer.load(path if path == self._folder else entry.name, self._registry.device)

    def _key(self, entry: Entry) -> str:
        return f"the recognizer {entry.name}"
