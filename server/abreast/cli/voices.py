"""The voices in `abreast models`."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from abreast.registry.entries import Entry
from abreast.registry.registry import Registry
from abreast.speech.synthesis.voices import PIPER_VOICES, language_of_voice
from abreast_models import tags
from abreast_models.voices import licence_of

_CARDS_AT_ONCE = 8


def listed_voices(registry: Registry, language: str | None, every: bool) -> list[Entry]:
    """Unless it is `every` one, each language's default and those on disk."""
    by_language: dict[object, list[Entry]] = {}
    for name, entry in PIPER_VOICES.items():
        by_language.setdefault(tags.key(language_of_voice(name)), []).append(entry)
    groups = [by_language.get(tags.key(language), [])] if language else by_language.values()
    return [
        each for group in groups for each in group if every or each is group[0] or each.name in registry.store
    ]


def with_licences(registry: Registry, voices: Sequence[Entry]) -> list[Entry]:
    """Each voice has its own, which only its card tells."""
    is_offline = Event()

    def licensed(entry: Entry) -> Entry:
        may_fetch, licence = registry.settings.fetch and not is_offline.is_set(), None
        try:
            licence = licence_of(entry.name, registry.fetcher.folder(entry), may_fetch)
        except ConnectionError:
            is_offline.set()
        return entry.model_copy(update={"licence": licence or "unknown: its card could not be had"})

    with ThreadPoolExecutor(_CARDS_AT_ONCE) as readers:
        return list(readers.map(licensed, voices))
