"""The voices that clients may name: the operator's own, and Piper's, each fetched at its first use."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from time import monotonic

from abreast.errors import BusyError, InputError, quote
from abreast.registry.entries import Entry, Rank
from abreast.registry.fetcher import FAILURE_SECONDS
from abreast.registry.pool import MEGABYTE, Lease
from abreast.registry.registry import Registry
from abreast.registry.waiting import Waiting
from abreast.speech.pooled import PooledModels
from abreast.speech.synthesis.synthesizer import Synthesizer, VoiceError
from abreast_models import ModelError, tags
from abreast_models.tags import AUTO

_EXTRAS = {"ja": "pyopenjtalk", "th": "tltk"}
"""Piper reads these languages only with its extra of that name, which brings this module."""
_OVERHEAD_BYTES = 200 * MEGABYTE
"""The process and its working memory."""


def _entry(name: str, megabytes: str = "0") -> Entry:
    return Entry(
        name=name,
        pairs=(),
        rank=Rank.VOICE,
        licence="the licence in its card",
        size=int(megabytes) * MEGABYTE,
    )


_LINES = files(__package__).joinpath("voices.txt").read_text(encoding="utf-8").splitlines()
PIPER_VOICES = {line.split()[0]: _entry(*line.split()) for line in _LINES if not line.startswith("#")}


def language_of_voice(name: str) -> str:
    """`en-US` for `en_US-ljspeech-medium`."""
    return tags.normalized(name.partition("-")[0])


class Voices(PooledModels[Synthesizer]):
    def __init__(self, registry: Registry, threads: int) -> None:
        super().__init__(registry, Synthesizer)
        self._threads = threads
        self._retry_at: dict[str, float] = {}
        """Each clause asks for its voice, and a broken one must not start a process for each."""
        self._own = _voices_in(folder.expanduser()) if (folder := registry.settings.voices) else {}
        self.entries = {name: _entry(name) for name in self._own} | PIPER_VOICES
        self._by_language: dict[tuple[str, str | None], list[Entry]] = defaultdict(list)
        for name, entry in self.entries.items():
            self._by_language[tags.key(language_of_voice(name))].append(entry)

    def offered(self) -> list[Entry]:
        """Those that can be had. Of a language's, the first is its default."""
        return [entry for entry in self.entries.values() if not self._obstacle(entry)]

    def path(self, entry: Entry) -> Path | None:
        """Its ONNX file, if that is on disk."""
        folder = self._registry.fetcher.folder(entry)
        return self._own.get(entry.name) or (folder and folder / f"{entry.name}.onnx")

    def check(self, name: str, languages: Sequence[str]) -> None:
        """Refuse a voice that would speak none of the languages."""
        if name != AUTO:
            spoken = language_of_voice(self.find(name).name)
            if not any(tags.is_same_language(spoken, each) for each in languages):
                wanted = " or ".join(map(tags.name_of, languages))
                raise InputError(
                    "invalid_option", f"the voice {name} speaks {tags.name_of(spoken)}, not {wanted}"
                )
            languages = [spoken]
        for language in languages[1:]:
            with suppress(InputError):
                self._candidates(name, language)
                return
        self._candidates(name, languages[0])

    def find(self, name: str) -> Entry:
        if entry := self.entries.get(name):
            return entry
        raise InputError(
            "unknown_model", f"unknown voice {quote(name)}: give auto, or one that /v1/models lists"
        )

    def lease(self, name: str, language: str) -> Waiting[Lease[Synthesizer]]:
        """The voice of that name if it speaks the language, and otherwise the language's default."""
        best, *others = self._candidates(name, language)
        try:
            return (yield from self._lease(best))
        except VoiceError:
            if not (at_hand := next(filter(self.path, others), None)):
                raise
        return (yield from self._lease(at_hand))

    def close(self) -> None:
        for synthesizer in self.loaded:
            synthesizer.close()

    def _candidates(self, name: str, language: str) -> list[Entry]:
        fitting = self._by_language.get(tags.key(language), [])
        if not (fitting := [each for each in fitting if each.name == name] or fitting):
            raise InputError("no_voice", f"there is no voice for {tags.name_of(language)}")
        if not (offered := [each for each in fitting if not self._obstacle(each)]):
            raise InputError(
                "no_voice", f"{tags.name_of(language)} cannot be spoken: {self._obstacle(fitting[0])}"
            )

        def merit(entry: Entry) -> tuple[bool, bool]:
            is_elsewhere = tags.region(language) != tags.region(language_of_voice(entry.name))
            return entry.name not in self._own, is_elsewhere

        return sorted(offered, key=merit)

    def _obstacle(self, entry: Entry) -> str | None:
        language = tags.base_language(language_of_voice(entry.name))
        if not _is_installed("piper"):
            return 'voices need pip install "abreast[voice]"'
        if language in _EXTRAS and not _is_installed(_EXTRAS[language]):
            return f'its voice needs pip install "piper-tts[{language}]"'
        if not (self._registry.settings.fetch or self.path(entry)):
            return f"the voice {entry.name} is not in the cache, and fetching is off"
        return None

    def _lease(self, entry: Entry) -> Waiting[Lease[Synthesizer]]:
        try:
            return (yield from self._lease_from_pool(entry))
        except VoiceError:
            raise
        except (ModelError, BusyError, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise VoiceError(f"the voice {entry.name} could not be loaded: {reason}") from None

    def _obtain(self, entry: Entry) -> Waiting[tuple[Path, int]]:
        if not (path := self._own.get(entry.name)):
            path = (yield from self._registry.fetcher.obtain(entry)) / f"{entry.name}.onnx"
            self._registry.store.note_use(entry.name)
        return path, path.stat().st_size + _OVERHEAD_BYTES

    def _open(self, entry: Entry, path: Path) -> Synthesizer:
        if monotonic() < self._retry_at.get(entry.name, 0):
            raise VoiceError(f"the voice {entry.name} could not be loaded: the log says why")
        try:
            return Synthesizer(entry.name, language_of_voice(entry.name), path, self._threads)
        except VoiceError:
            self._retry_at[entry.name] = monotonic() + FAILURE_SECONDS
            raise


def _voices_in(folder: Path) -> dict[str, Path]:
    found = {path.stem: path for path in sorted(folder.glob("*.onnx"))}
    if not found:
        raise InputError("invalid_option", f"voices: {folder} has no .onnx file")
    for name in found:
        if not tags.standard(name.partition("-")[0]):
            raise InputError(
                "invalid_option", f"voices: {name} must begin with its language, as en_US-{name} does"
            )
    return found


@cache
def _is_installed(module: str) -> bool:
    return find_spec(module) is not None
