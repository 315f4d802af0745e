"""Leases the models for a request: the operator's own, or the catalogue's, fetched and loaded on demand."""

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from abreast.errors import BusyError, InputError
from abreast.options import Options
from abreast.registry import entries
from abreast.registry.catalogue import Catalogue
from abreast.registry.entries import Entry, ListedPair, Rank
from abreast.registry.fetcher import Fetcher, StillFetchingError
from abreast.registry.model import Model, load_model, memory_needed
from abreast.registry.offers import Offer, Offers, Way
from abreast.registry.pool import MEGABYTE, Lease, Pool
from abreast.registry.settings import CatalogueSettings
from abreast.registry.store import Store
from abreast.registry.waiting import Waiting, result_of
from abreast_models import DEFAULT_MODEL, ModelError, tags
from abreast_models.config import LanguagePair
from abreast_models.runtime import Device, DeviceName, SentenceEndFinder

State = Literal["loaded", "cached", "remote"]
Choices = dict[str, str]
"""The model that each pair has had, by name, so that a better one does not take over in the middle."""

logger = logging.getLogger(__name__)


class Leased(NamedTuple):
    model: Model
    pair: LanguagePair
    """As the model has it, with its task prefix."""
    listed: ListedPair
    """As the catalogue spells it, whichever model serves it."""
    name: str
    """The catalogue's name for the model."""


class Registry:
    def __init__(
        self,
        models: Iterable[Model] = (),
        *,
        device: DeviceName = "cpu",
        catalogue: bool = False,
        settings: CatalogueSettings | None = None,
    ) -> None:
        """`models` are always loaded, and come first. With `catalogue`, its models follow.

        The default model takes its place among the catalogue's, by merit.
        """
        self.settings = settings or CatalogueSettings.from_environment()
        self.on_load: list[Callable[[Model], None]] = []
        """Each is called on the loading thread, before a model's first use."""
        self.pool = Pool(self.settings.max_model_memory_mb * MEGABYTE)
        self.store = Store(Device(device).best_precision)
        self.fetcher = Fetcher(self.store, self.settings.max_model_disk_mb * MEGABYTE, self.pool.names)
        self._default_rank = Rank.DEFAULT if catalogue and not self.settings.prefer_default else Rank.OWN
        default, failures = (
            entries.DEFAULT.model_copy(update={"rank": self._default_rank}),
            self.fetcher.failures,
        )
        self._catalogue = Catalogue(self.store, failures, default, self.settings.fetch) if catalogue else None
        self._choices: Choices = {}
        self._fallbacks: set[tuple[str, str]] = set()
        self.device = device
        self._finder: Lease[SentenceEndFinder] | None = None
        self.own_models: list[Model] = []
        """The list is replaced rather than changed, so any thread may read it."""
        self._offers: tuple[object, object, Offers] | None = None
        self._lock = threading.Lock()
        for model in models:
            self.add(model)

    @property
    def models(self) -> list[Model]:
        """Those that are loaded now, the operator's own first."""
        return [*self.own_models, *(each for each in self.pool.loaded if isinstance(each, Model))]

    @property
    def offers(self) -> Offers:
        """What is known now. See `complete_offers`."""
        own, listed, known = self.own_models, self._catalogue and self._catalogue.entries, self._offers
        if not known or known[0] is not own or known[1] is not listed:
            bases = [_entry(each, each.base_name, Rank.BY_NAME) for each in own if each.base_name]
            by_name: dict[str, Entry] = {}
            ranks = {DEFAULT_MODEL: self._default_rank}
            for entry in [
                *(_entry(x, x.name, ranks.get(x.name, Rank.OWN)) for x in own),
                *bases,
                *(listed or ()),
            ]:
                by_name.setdefault(entry.name, entry)
            remote = self.settings.llm_model if self.settings.llm_role == "live" else None
            known = self._offers = (own, listed, Offers(list(by_name.values()), len(own), remote))
        return known[2]

    def refresh(self) -> None:
        """Read the catalogue's lists, in the background, unless that was done lately."""
        if self._catalogue:
            self._catalogue.refresh()

    def complete_offers(self) -> Waiting[Offers]:
        """The first call may wait a few seconds for Firefox's list."""
        self.refresh()
        if self._catalogue:
            yield from result_of(self._catalogue.is_complete)
        return self.offers

    def state(self, entry: Entry) -> State:
        if any(model.name == entry.name for model in self.models):
            return "loaded"
        return "cached" if self.fetcher.folder(entry) else "remote"

    def add(self, model: Model) -> None:
        with self._lock:
            if any(each.name == model.name for each in self.own_models):
                problem = f"two models are named {model.name}, so a request could not choose"
                raise InputError("invalid_option", problem)
            self.own_models = [*self.own_models, model]

    def remove(self, name: str) -> None:
        """Work that has begun keeps the model, which is freed when the last of that work is."""
        with self._lock:
            self.own_models = [model for model in self.own_models if model.name != name]
            self._offers = None

    def offers_for(
        self, source: str | None, targets: Sequence[str], model: str | None, chosen: Iterable[str] = ()
    ) -> Waiting[Offers]:
        """What a built-in model serves waits little for the network, unless a `chosen` model is unknown."""
        offers, source = self.offers, source or tags.ENGLISH
        unsettled = [target for target in targets if not offers.is_settled(source, target, model)]
        if not unsettled or not self._catalogue:
            return offers
        is_built_in = all(offers.is_built_in(source, target, model) for target in unsettled)
        if not is_built_in or any(name not in offers.entries for name in chosen):
            return (yield from self.complete_offers())
        self.refresh()
        yield from result_of(self._catalogue.has_had_time)
        return self.offers

    def new_choices(self) -> Choices:
        """A server's next request may get a better model. A program keeps those that it has used."""
        return {} if self.fetcher.is_live else self._choices

    def lease(
        self, ways: Sequence[Way], leases: ExitStack, options: Options, choices: Choices
    ) -> Waiting[list[Leased]]:
        """The first of `ways` whose models can be had. They stay loaded until `leases` is closed.

        A pair keeps the model that it has in `choices`, and gets its place there otherwise.
        """
        problems: dict[str, ModelError] = {}
        must_fuse = bool(options.backward_weight) and self.settings.fusion
        for way in ways:
            with ExitStack() as taken:
                hops = []
                for offers in way:
                    chosen = _chosen(offers, choices, must_fuse)
                    if not (hop := (yield from self._first_available(offers, chosen, taken, problems))):
                        break
                    hops.append(hop)
                else:
                    leases.push(taken.pop_all())
                    if self._catalogue and not must_fuse:
                        choices |= {str(x.listed): x.name for x in hops if x.name != options.model}
                    self._log_fallback(" and ".join(hop.name for hop in hops), problems)
                    return hops
        reasons = "; ".join(f"{name} could not be loaded: {error}" for name, error in problems.items())
        retry_after = min(map(self.fetcher.seconds_until_retry, problems))
        raise BusyError("model_unavailable", reasons, max(1, retry_after))

    def english_sentence_ends(self) -> Waiting[SentenceEndFinder | None]:
        """The default model's finder, for English that another model translates."""
        for model in self.own_models:
            if model.name == DEFAULT_MODEL:
                return model.sentence_ends
        if not self._finder and (self._catalogue or self.settings.fetch):
            with suppress(ModelError, BusyError):  # Without it, such text is cut by its length.
                yield from self.fetcher.obtain(entries.DEFAULT, announce=False, is_needed=False)
                self._finder = yield from self.pool.lease("sentence ends", 0, SentenceEndFinder.for_english)
        return self._finder.model if self._finder else None

    def close(self) -> None:
        self.fetcher.close()
        self.pool.close()

    def _log_fallback(self, serving: str, problems: dict[str, ModelError]) -> None:
        """Once in a server's log. A command would say it at every run."""
        for name, error in problems.items():
            if self.fetcher.is_live and (serving, name) not in self._fallbacks:
                self._fallbacks.add((serving, name))
                logger.info("Serving %s in place of %s: %s", serving, name, error)

    def _first_available(
        self, offers: Sequence[Offer], chosen: Rank | None, leases: ExitStack, problems: dict[str, ModelError]
    ) -> Waiting[Leased | None]:
        """Offers of the `chosen` rank come first, and are waited for."""
        waiting = sorted(offers, key=lambda offer: offer.entry.rank not in (Rank.OWN, chosen))
        while waiting:
            entry, pair = waiting.pop(0)
            at_hand = [each for each in waiting if each.entry.is_built_in or each.entry.name in self.store]
            is_needed = entry.rank is chosen or not at_hand
            try:
                with ExitStack() as taken:
                    model = yield from self._model(entry, taken, is_needed)
                    hop = Leased(model, _own_pair(model, pair), pair, entry.name)
                    leases.push(taken.pop_all())
                return hop
            except ModelError as error:
                problems[entry.name] = error
                # No weaker model is worth a download if this one is on its way, or only lacks memory.
                if isinstance(error, StillFetchingError) or (not is_needed and entry.name in self.store):
                    waiting = at_hand
            except BusyError as error:
                if is_needed:
                    raise
                problems[entry.name], waiting = ModelError(str(error)), at_hand
        return None

    def _model(self, entry: Entry, leases: ExitStack, is_needed: bool) -> Waiting[Model]:
        if own := next((model for model in self.own_models if model.name == entry.name), None):
            return own
        if not (lease := (yield from self.pool.renew(entry.name))):
            if not (entry.is_built_in or self.settings.fetch or self.fetcher.folder(entry)):
                raise ModelError("it is no longer in the cache, and fetching is off")
            folder = yield from self.fetcher.obtain(entry, not entry.is_built_in, is_needed)
            lease = yield from self._load(entry, folder)
        leases.callback(lease.release)
        self.store.note_use(entry.name)
        model: Model = lease.model
        return model

    def _load(self, entry: Entry, folder: Path) -> Waiting[Lease[Model]]:
        def load() -> Model:
            try:
                # By its name, a damaged built-in model is exported again.
                model = load_model(
                    entry.name if entry.is_built_in else folder, self.device, self.settings.fusion
                )
            except ModelError as error:
                self.fetcher.failures.note(entry.name, error, is_needed=True)
                if self.settings.fetch:
                    self.store.remove_if_damaged(entry.name)
                raise
            for observer in self.on_load:
                observer(model)
            logger.log(logging.DEBUG if entry.is_built_in else logging.INFO, "Loaded %s", entry.name)
            return model

        return (yield from self.pool.lease(entry.name, memory_needed(folder), load))


def _chosen(offers: Sequence[Offer], choices: Choices, must_fuse: bool) -> Rank | None:
    """A rank, so that the region still decides among equals. Of the default's pairs, only it can fuse."""
    fusing = (entry.rank for entry, _ in offers if must_fuse and entry.is_built_in)
    kept = (entry.rank for entry, pair in offers if choices.get(str(pair)) == entry.name)
    return next(chain(fusing, kept), None)


def _entry(model: Model, name: str, rank: Rank) -> Entry:
    known = {each.name: each for each in (entries.DEFAULT, entries.STOCK)}
    pairs = tuple(ListedPair(pair.source, pair.target) for pair in model.manifest.task.pairs)
    return known.get(name, Entry(name=name, pairs=(), rank=rank)).model_copy(
        update={"pairs": pairs, "rank": rank}
    )


def _own_pair(model: Model, listed: ListedPair) -> LanguagePair:
    fitting = [
        (tags.distance(listed.source, pair.source) + tags.distance(listed.target, pair.target), pair)
        for pair in model.manifest.task.pairs
        if tags.is_same_language(listed.source, pair.source)
        and tags.is_same_language(listed.target, pair.target)
    ]
    if not fitting:
        raise ModelError(f"it does not translate {listed}, though the catalogue says so")
    return min(fitting, key=lambda each: each[0])[1]
