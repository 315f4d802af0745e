"""Reads and writes talks. Every method blocks, and raises `DatabaseError` if the database fails."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from time import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, and_, func, select, tuple_

from abreast.errors import InputError, quote
from abreast.talks.database import Database
from abreast.talks.records import (
    HEARTBEAT_SECONDS,
    AddSegment,
    AmendSegment,
    Change,
    ClearSegments,
    DatabaseError,
    Place,
    Recording,
    StoredSegment,
    StoredText,
    Summary,
    UnstorableError,
    unknown_talk,
)
from abreast.talks.schema import segments, streams, talks, translations
from abreast.talks.writing import StreamWriter, amend, is_owners, lock_talk, storable

_ID_KEPT_SECONDS = 7 * 24 * 3600
_ROWS_AT_ONCE = 100
_ORDER = (segments.c.start, segments.c.stream, segments.c.segment)
_HAS_TEXT, _IS_GAP = segments.c.source != "", segments.c.missing_until.is_not(None)


class TalkStore:
    def __init__(self, address: Path | str, started_at: float = 0) -> None:
        self._database, self._started_at = Database(address), started_at

    def apply(self, recording: Recording, change: Change) -> str | None:
        """Returns what is now known to be missing from the talk, if anything."""
        try:
            return self._apply(recording, change)
        except DatabaseError as error:
            if "full" not in error.cause:
                raise
        self._database.free_log()
        return self._apply(recording, change)

    def _apply(self, recording: Recording, change: Change) -> str | None:
        try:
            with self._database.transaction() as connection:
                writer = StreamWriter(connection, recording)
                writer.apply(change)
        except UnstorableError as refusal:
            if not isinstance(change, AddSegment | AmendSegment):
                raise
            if change.translations:  # An export can make them again.
                return self._apply(recording, replace(change, translations={}))
            with self._database.transaction() as connection:
                StreamWriter(connection, recording).lose(change)
            return f"segment {change.segment} is missing, as {refusal}"
        if isinstance(change, ClearSegments) or (isinstance(change, AmendSegment) and not change.source):
            self._database.empty_log()
        return writer.loss

    def correct(self, owner: str, talk: str, stream: str, change: AmendSegment, keeps_source: bool) -> None:
        with self._database.transaction() as connection:
            lock_talk(connection, owner, talk)
            key = {"talk": talk, "stream": stream}
            source = connection.scalar(select(segments.c.source).filter_by(**key, segment=change.segment))
            if keeps_source and source != change.source:
                raise InputError(
                    "invalid_request", "the segment's source has just been changed: read it again"
                )
            if not amend(connection, key, change):
                raise _unknown_segment(stream, change.segment)
        self._database.empty_log()

    def segment(self, talk: str, stream: str, number: int) -> AmendSegment:
        """A segment in all its languages, as the change that would leave it as it is."""
        key = {"talk": talk, "stream": storable(stream), "segment": number}
        with self._database.transaction() as connection:
            if not (found := connection.execute(select(segments).filter_by(**key)).first()):
                raise _unknown_segment(stream, number)
            rows = connection.execute(select(translations).filter_by(**key))
            texts = {row.language: StoredText(row.text, row.warnings) for row in rows}
            return AmendSegment(number, found.source, found.language, texts)

    def summaries(
        self, owner: str, limit: int, before: str | None = None, live: Collection[str] = ()
    ) -> list[Summary]:
        """The newest first, from after the talk `before`. `live` has the connections that are recording."""
        has_rows = select(segments).where(segments.c.talk == talks.c.id, _HAS_TEXT | _IS_GAP).exists()
        query = select(talks).where(talks.c.owner == owner, has_rows).limit(limit)
        with self._database.transaction() as connection:
            if before:
                last = _find(connection, owner, before)
                query = query.where(tuple_(talks.c.began, talks.c.id) < (last.began, last.id))
            found = connection.execute(query.order_by(talks.c.began.desc(), talks.c.id.desc())).all()
            return [_summarize(connection, talk, self._is_cut_off(live)) for talk in found]

    def summary(self, owner: str, talk: str, live: Collection[str] = ()) -> Summary:
        with self._database.transaction() as connection:
            return _summarize(connection, _find(connection, owner, talk), self._is_cut_off(live))

    def read(self, talk: str, language: str | None, after: Place | None, limit: int) -> list[StoredSegment]:
        query = _select(language).where(segments.c.talk == talk, _HAS_TEXT | _IS_GAP)
        if after:
            query = query.where(tuple_(*_ORDER) > after)
        with self._database.transaction() as connection:
            return list(map(_stored, connection.execute(query.order_by(*_ORDER).limit(limit))))

    def read_back(
        self, sitting: str, stream: str | None, segment: int | None, language: str, limit: int
    ) -> list[StoredSegment]:
        """A sitting's segments, the latest first: from its end, or from before the one that is named."""
        published = (segments.c.sitting == sitting) & (segments.c.talk == talks.c.id)
        order = (talks.c.began + segments.c.start, *_ORDER[1:])  # A backup speaker may have another talk.
        query = (
            _select(language).where(published, _HAS_TEXT).order_by(*(x.desc() for x in order)).limit(limit)
        )
        with self._database.transaction() as connection:
            if stream is not None and segment is not None:
                nearest = select(order[0]).order_by(segments.c.segment.desc()).limit(1)
                nearest = nearest.where(published, segments.c.stream == stream, segments.c.segment <= segment)
                if (start := connection.scalar(nearest)) is None:
                    return []
                query = query.where(tuple_(*order) < (start, stream, segment))
            return list(map(_stored, connection.execute(query)))

    def delete(self, owner: str, talk: str) -> list[str]:
        """Returns the channels that it was published on."""
        with self._database.transaction() as connection:
            _find(connection, owner, talk)
            channels = _distinct(connection, segments.c.channel, talk)
        self._delete(talk)
        return channels

    def expire(self, seconds: float) -> None:
        """Delete the talks to which nothing has been added for so long."""
        with self._database.transaction() as connection:
            is_old = and_(talks.c.updated < time() - seconds, ~talks.c.is_deleted)
            old = connection.scalars(select(talks.c.id).where(is_old)).all()
        for talk in old:
            self._delete(talk)

    def close(self) -> None:
        self._database.close()

    def note_alive(self, recordings: list[Recording]) -> None:
        keys = [(each.talk, each.connection) for each in recordings]
        with self._database.transaction() as connection:
            is_theirs = tuple_(streams.c.talk, streams.c.connection).in_(keys)
            connection.execute(streams.update().where(is_theirs), {"seen_at": time()})

    def _is_cut_off(self, live: Collection[str]) -> ColumnElement[bool]:
        """A stream that has not been seen since this server started may have died with the last one."""
        lately = max(time() - 3 * HEARTBEAT_SECONDS, self._started_at)
        return and_(~streams.c.has_ended, streams.c.connection.not_in(live), streams.c.seen_at < lately)

    def _delete(self, talk: str) -> None:
        """A little at a time, since a full disk has room for only a short log."""
        with self._database.using_reserve():
            has_more = True
            while has_more:
                with suppress(DatabaseError):  # A long log may not fit in the file before some has gone.
                    self._database.empty_log()
                with self._database.transaction() as connection:
                    has_more = _delete_some(connection, talk)
            with self._database.transaction() as connection:
                blank = {"owner": "", "channel": None, "began": 0, "updated": time(), "is_deleted": True}
                connection.execute(talks.update().filter_by(id=talk), blank)
                while _delete_some(connection, talk):  # A stream may have added to it meanwhile.
                    pass
                is_forgotten = talks.c.is_deleted & (talks.c.updated < time() - _ID_KEPT_SECONDS)
                connection.execute(talks.delete().where(is_forgotten))
            self._database.empty_log()


def _delete_some(connection: Connection, talk: str) -> bool:
    """Returns whether there may be more."""
    counts = []
    for table in (segments, translations, streams):
        keys = select(*table.primary_key).filter_by(talk=talk).limit(_ROWS_AT_ONCE)
        counts.append(connection.execute(table.delete().where(tuple_(*table.primary_key).in_(keys))).rowcount)
    return _ROWS_AT_ONCE in counts


def _find(connection: Connection, owner: str, talk: str) -> Row[Any]:
    if not (found := connection.execute(select(talks).where(is_owners(owner, talk))).first()):
        raise unknown_talk(talk)
    return found


def _unknown_segment(stream: str, number: int) -> InputError:
    return InputError("unknown_segment", f"this talk has no segment {number} of the stream {quote(stream)}")


def _select(language: str | None) -> Select[Any]:
    same = [translations.c[column.name] == column for column in segments.primary_key]
    joined = segments.outerjoin(translations, and_(*same, translations.c.language == language))
    return select(segments, translations.c.text, translations.c.warnings).select_from(joined)


def _stored(row: Row[Any]) -> StoredSegment:
    return StoredSegment(
        Place(row.start, row.stream, row.segment),
        row.end,
        row.speaker,
        row.source,
        row.language,
        row.text,
        [(start, end) for start, end in row.word_times],
        row.is_cut,
        row.is_corrected,
        row.warnings or (),
        is_missing=row.missing_until is not None,
        last_segment=row.missing_until - 1 if row.missing_until else row.segment,
    )


def _summarize(connection: Connection, talk: Row[Any], is_cut_off: ColumnElement[bool]) -> Summary:
    length = func.max(segments.c.end) - func.min(segments.c.start)
    totals = select(func.count(), length).where(segments.c.talk == talk.id, _HAS_TEXT)
    count, seconds = connection.execute(totals).one()
    sources = _distinct(connection, segments.c.language, talk.id, _HAS_TEXT)
    languages = _distinct(connection, translations.c.language, talk.id)
    speakers = _distinct(connection, segments.c.speaker, talk.id)
    gaps = connection.execute(select(func.count()).where(segments.c.talk == talk.id, _IS_GAP)).scalar_one()
    unended = _distinct(connection, streams.c.connection, talk.id, is_cut_off)
    about = (talk.id, talk.channel, talk.began, talk.updated, count, round(seconds or 0, 3))
    return Summary(*about, sources, languages, speakers, gaps, bool(unended))


def _distinct(connection: Connection, column: Any, talk: str, *conditions: Any) -> list[str]:
    query = select(column).distinct().where(column.table.c.talk == talk, column.is_not(None), *conditions)
    return sorted(connection.scalars(query))
