"""A talk as text, subtitles or JSON, a page of segments at a time."""

from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

from pydantic_core import to_json

from abreast.talks.archive import Archive
from abreast.talks.pacing import SentencePacer
from abreast.talks.records import Place, StoredSegment, StoredText, Summary
from abreast.text.formats.timed import Sentence
from abreast.text.formats.transcripts import TranscriptFormat, TranscriptWriter
from abreast.text.warnings import UNHEARD, own_warnings
from abreast.text.words import join_sentences
from abreast_models import tags

ExportFormat = Literal["txt", "srt", "vtt", "json"]
Translate = Callable[[list[str], str, str], Awaitable[list[StoredText]]]
"""From texts, their language and the target."""

_DOUBTFUL, _GAP, _UNFINISHED = "[?] ", "[part of the recording is missing]", "[the recording breaks off here]"
_UNHEARD = "[speech that was not recognized]"
_PAGE = 64
_LONGEST_JOINED_WORDS, _LONGEST_JOINED_PAUSE = 60, 15
_SENTENCE_ENDS = tuple(".!?…。！？؟।")


@dataclass(frozen=True)
class Export:
    archive: Archive
    talk: Summary
    language: str | None
    """None for the original."""
    translate: Translate
    afresh: bool = False
    """Whether to translate even what was translated live."""

    def write(self, kind: ExportFormat) -> AsyncIterator[str]:
        """The first part comes only once the first page is translated, so that a refusal precedes it."""
        return self._json() if kind == "json" else self._transcript(kind)

    async def _json(self) -> AsyncIterator[str]:
        about = {name: value for name, value in asdict(self.talk).items() if name != "segments"}
        opening = to_json({"version": 1, **about, "language": self.language}).decode()[:-1] + ',"segments":['
        separator = ""
        async for page in self._pages():
            yield opening + separator + ",".join("\n" + _as_json(each) for each in page)
            opening, separator = "", ","
        yield opening + "\n]}\n"

    async def _transcript(self, kind: str) -> AsyncIterator[str]:
        writer = TranscriptWriter(TranscriptFormat.TEXT if kind == "txt" else TranscriptFormat(kind))
        pacer, speaker = SentencePacer(), None
        async for page in self._pages():
            turns: list[list[Sentence]] = [[]]
            for each in page:
                if each.is_missing:
                    turns += [[pacer.pace(_GAP)], []]
                    continue
                name = self._speaker_of(each)
                label = f"{name}: " if name and name != speaker else ""
                if name != speaker:
                    turns.append([])
                mark = _DOUBTFUL if own_warnings(each.warnings) else ""
                text = _UNHEARD if each.source == UNHEARD else mark + (each.text or "")
                turns[-1].append(pacer.pace(label + text, each.word_times, each.source))
                speaker = name
            yield "".join(map(writer.add, turns))
        yield writer.add([pacer.pace(_UNFINISHED)] if self.talk.unfinished else []) + writer.finish()

    def _speaker_of(self, stored: StoredSegment) -> str | None:
        """Where people were translated for each other, their languages tell them apart."""
        spoken = self.talk.source_languages
        is_conversation = len(spoken) > 1 and all(tags.closest(each, self.talk.languages) for each in spoken)
        return stored.speaker or (tags.name_of(stored.language) if is_conversation else None)

    async def _pages(self) -> AsyncIterator[list[StoredSegment]]:
        language = self.language and (tags.closest(self.language, self.talk.languages) or self.language)
        after: Place | None = None
        while page := await self._read(None if self.afresh else language, after):
            after = page[-1].place
            page = [self._with_original(each) for each in page]
            sentences = list(_whole_sentences(page))
            if len(page) == _PAGE and len(sentences) > 1 and _may_go_on(sentences[-1]):
                last = sentences.pop().place  # The next page starts with it.
                after = max(each.place for each in page if each.place < last)
            yield await self._translated(sentences)

    async def _read(self, language: str | None, after: Place | None) -> list[StoredSegment]:
        return await self.archive.ask(lambda store: store.read(self.talk.id, language, after, _PAGE))

    def _with_original(self, stored: StoredSegment) -> StoredSegment:
        if stored.is_missing:  # Even a reader that knows nothing of gaps shows this.
            return replace(stored, source=_GAP, text=_GAP)
        is_original = not self.language or tags.is_same_language(stored.language, self.language)
        return replace(stored, text=stored.source, warnings=()) if is_original else stored

    async def _translated(self, page: list[StoredSegment]) -> list[StoredSegment]:
        missing = defaultdict(list)
        for place, each in enumerate(page):
            if each.text is None:
                missing[each.language].append(place)
        for source, places in missing.items():
            texts = await self.translate([page[at].source for at in places], source, self.language or source)
            for place, (text, warnings) in zip(places, texts, strict=True):
                page[place] = replace(page[place], text=text, warnings=warnings)
        return page


def _whole_sentences(page: Sequence[StoredSegment]) -> Iterator[StoredSegment]:
    """Segments that are yet to be translated are joined where a pause or a limit cut their sentence."""
    current = page[0]
    for each in page[1:]:
        is_same_voice = (each.place.stream, each.speaker, each.language, each.text) == (
            current.place.stream,
            current.speaker,
            current.language,
            None,
        )
        is_soon = each.place.start - current.end <= _LONGEST_JOINED_PAUSE
        if _may_go_on(current) and is_same_voice and is_soon and each.source != UNHEARD:
            current = replace(
                each,
                place=current.place,
                source=join_sentences([current.source, each.source]),
                word_times=current.word_times + each.word_times,
                is_corrected=current.is_corrected or each.is_corrected,
            )
        else:
            yield current
            current = each
    yield current


def _may_go_on(stored: StoredSegment) -> bool:
    is_open = stored.is_cut and not stored.source.endswith(_SENTENCE_ENDS)
    is_open &= stored.source != UNHEARD
    return stored.text is None and is_open and len(stored.word_times) < _LONGEST_JOINED_WORDS


def _as_json(stored: StoredSegment) -> str:
    fields = {
        "stream": stored.place.stream,
        "segment": stored.place.segment,
        "last_segment": stored.last_segment,
        "start": stored.place.start,
        "end": stored.end,
        "speaker": stored.speaker,
        "source_language": stored.language,
        "source": stored.source,
        "text": stored.text,
        "corrected": stored.is_corrected,
        "warnings": stored.warnings,
        "missing": stored.is_missing,
    }
    return to_json(fields).decode()
