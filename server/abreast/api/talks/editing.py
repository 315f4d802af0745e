"""A proofreader's change to one segment of a recorded talk."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from abreast.api.service import Service
from abreast.channels.events import ChannelCorrection, Published
from abreast.errors import BusyError, InputError, describe, quote
from abreast.options import LanguageTag, Options
from abreast.pipeline.resume import MOST_CORRECTED_CHARACTERS
from abreast.talks.records import AmendSegment, StoredText
from abreast.text.warnings import WarningCode
from abreast_models import tags

NO_MODEL = ("model_unavailable", "unsupported_language")

_Text = Annotated[str, Field(max_length=MOST_CORRECTED_CHARACTERS)]


class SegmentEdit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: _Text | None = Field(None, description="The new source. An empty one withdraws the segment.")
    source_language: LanguageTag | None = Field(None, description="That of `source`, if it has changed.")
    language: LanguageTag | None = Field(None, description="The recorded language that `text` is in.")
    text: _Text | None = Field(None, description="The new translation.")

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            code = "invalid_json" if error.errors()[0]["type"] == "json_invalid" else "invalid_request"
            raise InputError(code, describe(error.errors())) from None

    async def as_change(self, service: Service, stored: AmendSegment, languages: list[str]) -> AmendSegment:
        """`languages` are the talk's."""
        match self:
            case SegmentEdit(source=str(source), language=None, text=None):
                return await _with_source(
                    service, stored, " ".join(source.split()), self.source_language, languages
                )
            case SegmentEdit(source=None, source_language=None, language=str(language), text=str(text)):
                return _with_translation(stored, " ".join(text.split()), language, languages)
        raise InputError("invalid_request", "give either `source`, or both `language` and `text`")


class EditedSegment(BaseModel):
    source: str
    texts: dict[str, str]
    warnings: dict[str, list[WarningCode]]

    @classmethod
    def of(cls, stored: AmendSegment) -> Self:
        texts = {language: each.text for language, each in stored.translations.items()}
        warnings = {language: list(each.warnings) for language, each in stored.translations.items()}
        return cls(source=stored.source, texts=texts, warnings=warnings)


async def translate(service: Service, texts: list[str], source: str, target: str) -> list[StoredText]:
    done = await service.translate_and_warn(None, texts, Options(source=source, target=target))
    return [StoredText(each.text, each.warnings) for each in done]


async def show_to_viewers(service: Service, talk: str, stream: str, edit: AmendSegment) -> None:
    """Those of a sitting that carried the segment, in each of its languages."""
    with suppress(BusyError):  # The edit is stored, even if Redis is down.
        for sitting, _ in await service.channels.listed_sittings():
            speaker = sitting.speaker(stream.partition("-")[0])
            if speaker and speaker.talk == talk and edit.segment >= speaker.first_segment:
                for language in speaker.languages:
                    text, warnings = await _text_in(service, edit, language)
                    correction = ChannelCorrection(
                        stream, language, edit.segment, text, edit.source, edit.language, tuple(warnings)
                    )
                    await service.channels.append(sitting.name, Published(sitting.id, talk, correction))


async def _text_in(service: Service, edit: AmendSegment, language: str) -> StoredText:
    if language in edit.translations or not edit.source:
        return edit.translations.get(language, StoredText(""))
    try:
        return (await translate(service, [edit.source], edit.language, language))[0]
    except InputError:
        return StoredText("", ["untranslated"])


async def _with_source(
    service: Service, stored: AmendSegment, source: str, language: str | None, targets: list[str]
) -> AmendSegment:
    language = language and (service.engine.registry.offers.spelling(language) or language)
    if source and not language and stored.language == "und":
        raise InputError("invalid_request", "this segment is missing, so its `source_language` must be given")
    language, texts = language or stored.language, {}
    for target in targets if source else []:
        try:
            (texts[target],) = await translate(service, [source], language, target)
        except InputError as error:
            # A language that this segment never had must not stand in the way of correcting it.
            if error.code not in NO_MODEL or target in stored.translations or language != stored.language:
                raise
    return AmendSegment(stored.segment, source, language, texts)


def _with_translation(stored: AmendSegment, text: str, language: str, recorded: list[str]) -> AmendSegment:
    if not stored.source:
        raise InputError("invalid_request", "this segment is withdrawn or missing: give it a `source` first")
    if tags.is_same_language(language, stored.language):
        raise InputError(
            "invalid_request", f"this segment was said in {quote(language)}: correct its `source`"
        )
    if not (target := tags.closest(language, recorded)):
        raise InputError("unsupported_language", f"this talk was not recorded in {quote(language)}")
    if not text:
        raise InputError(
            "invalid_request", "`text` is empty: to withdraw the segment, give an empty `source`"
        )
    return replace(stored, translations={target: StoredText(text)})
