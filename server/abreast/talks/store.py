"""Reads and writes talks. Every method blocks, and raises `DatabaseError` if the database fails."""

from collections.abc import Mapping
from pathlib import Path
from time import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, and_, func, select, tuple_
from sqlalchemy.dialects import postgresql, sqlite

from abreast.talks.database import Database
from abreast.talks.records import (
    Add,
    Amend,
    Begin,
    Change,
    Clear,
    Place,
    Recording,
    StoredSegment,
    Summary,
    unknown_talk,
)
from abreast.talks.schema import segments, talks, translations

_ID_KEPT_SECONDS = 7 * 24 * 3600
_ORDER = (segments.c.start, segments.c.stream, segments.c.segment)
_HAS_TEXT = segments.c.source != ""


class Store:
    def __init__(self, address: Path | str) -> None:
        self._database = Database(address)
        self._insert = sqlite.insert if self._database.is_sqlite else postgresql.insert
        self._put = {table: self._upsert(table) for table in (segments, translations)}

    def apply(self, recording: Recording, change: Change) -> None:
        """Applying a change twice does no harm."""
        with self._database.transaction() as connection:
            began = self._hold(connection, recording)
            match change:
                case Begin(first):
                    for table in (segments, translations):
                        connection.execute(
                            table.delete().where(_own(table, recording), table.c.segment >= first)
                        )
                case Add():
                    self._add(connection, recording, change, began)
                case Amend():
                    self._amend(connection, recording, change)
                case Clear():
                    _empty(connection, talks.c.id == recording.talk)
        if isinstance(change, Clear) or (isinstance(change, Amend) and not change.source):
            self._database.erase_leftovers()

    def summaries(self, owner: str, limit: int, before: str | None = None) -> list[Summary]:
        """The newest first, from after the talk `before`."""
        has_text = select(segments).where(segments.c.talk == talks.c.id, _HAS_TEXT).exists()
        query = select(talks).where(talks.c.owner == owner, has_text).limit(limit)
        with self._database.transaction() as connection:
            if before:
                last = _find(connection, owner, before)
                query = query.where(tuple_(talks.c.began, talks.c.id) < (last.began, last.id))
            found = connection.execute(query.order_by(talks.c.began.desc(), talks.c.id.desc())).all()
            return [_summarize(connection, talk) for talk in found]

    def summary(self, owner: str, talk: str) -> Summary:
        with self._database.transaction() as connection:
            return _summarize(connection, _find(connection, owner, talk))

    def read(self, talk: str, language: str | None, after: Place | None, limit: int) -> list[StoredSegment]:
        query = _select(language).where(segments.c.talk == talk).order_by(*_ORDER).limit(limit)
        with self._database.transaction() as connection:
            return list(
                map(_kept, connection.execute(query.where(tuple_(*_ORDER) > after) if after else query))
            )

    def read_back(
        self, sitting: str, stream: str | None, segment: int | None, language: str, limit: int
    ) -> list[StoredSegment]:
        """A sitting's segments, the latest first: from its end, or from before the one that is named."""
        published = segments.c.sitting == sitting
        query = _select(language).where(published).order_by(*(x.desc() for x in _ORDER)).limit(limit)
        with self._database.transaction() as connection:
            if stream is not None and segment is not None:
                nearest = select(segments.c.start).order_by(segments.c.segment.desc()).limit(1)
                nearest = nearest.where(published, segments.c.stream == stream, segments.c.segment <= segment)
                if (start := connection.scalar(nearest)) is None:
                    return []
                query = query.where(tuple_(*_ORDER) < (start, stream, segment))
            return list(map(_kept, connection.execute(query)))

    def delete(self, owner: str, talk: str) -> list[str]:
        """Returns the channels that it was published on."""
        with self._database.transaction() as connection:
            _find(connection, owner, talk)
            channels = _distinct(connection, segments.c.channel, talk)
            _delete(connection, talks.c.id == talk)
        self._database.erase_leftovers()
        return channels

    def expire(self, seconds: float) -> None:
        """Delete the talks to which nothing has been added for so long."""
        with self._database.transaction() as connection:
            _delete(connection, and_(talks.c.updated < time() - seconds, ~talks.c.is_deleted))
        self._database.erase_leftovers()

    def close(self) -> None:
        self._database.close()

    def _upsert(self, table: Table) -> Any:
        insert = self._insert(table)
        values = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)

    def _hold(self, connection: Connection, recording: Recording) -> float:
        """Locks the talk against deletion until the transaction ends, and returns when it began."""
        touch = talks.update().where(_is_owners(recording.owner, recording.talk)).values(updated=time())
        if (began := connection.scalar(touch.returning(talks.c.began))) is None and recording.may_create:
            talk, owner, _, channel, began, *_ = recording
            values = {"id": talk, "owner": owner, "channel": channel, "began": began, "updated": began}
            connection.execute(self._insert(talks).on_conflict_do_nothing(), values | {"is_deleted": False})
            began = connection.scalar(touch.returning(talks.c.began))
        if began is None:
            raise unknown_talk(recording.talk)
        return float(began)

    def _add(self, connection: Connection, recording: Recording, change: Add, began: float) -> None:
        shift = 0 if change.zero is None else max(change.zero - began, 0)
        times = [(round(start + shift, 3), round(end + shift, 3)) for start, end in change.word_times]
        values = {
            "channel": recording.channel,
            "sitting": recording.sitting,
            "start": min(start for start, _ in times),
            "end": max(end for _, end in times),
            "word_times": times,
            "speaker": change.speaker,
            "language": change.language,
            "source": _storable(change.source),
            "is_cut": change.is_cut,
            "is_corrected": False,
        }
        connection.execute(self._put[segments], _key(recording, change.segment) | values)
        self._translate(connection, recording, change.segment, change.translations)

    def _amend(self, connection: Connection, recording: Recording, change: Amend) -> None:
        def is_it(table: Table) -> ColumnElement[bool]:
            return and_(_own(table, recording), table.c.segment == change.segment)

        values = {"source": _storable(change.source), "language": change.language, "is_corrected": True}
        connection.execute(translations.delete().where(is_it(translations)))
        if (
            connection.execute(segments.update().where(is_it(segments)).values(values)).rowcount
            and change.source
        ):
            self._translate(connection, recording, change.segment, change.translations)

    def _translate(
        self, connection: Connection, recording: Recording, segment: int, texts: Mapping[str, str]
    ) -> None:
        rows = [_key(recording, segment) | {"language": x, "text": _storable(texts[x])} for x in texts]
        connection.execute(self._put[translations], rows)


def _key(recording: Recording, segment: int) -> dict[str, Any]:
    return {"talk": recording.talk, "stream": recording.stream, "segment": segment}


def _own(table: Table, recording: Recording) -> ColumnElement[bool]:
    return and_(table.c.talk == recording.talk, table.c.stream == recording.stream)


def _is_owners(owner: str, talk: str) -> ColumnElement[bool]:
    return and_(talks.c.id == talk, talks.c.owner == owner, ~talks.c.is_deleted)


def _find(connection: Connection, owner: str, talk: str) -> Row[Any]:
    if not (found := connection.execute(select(talks).where(_is_owners(owner, _storable(talk)))).first()):
        raise unknown_talk(talk)
    return found


def _delete(connection: Connection, which: ColumnElement[bool]) -> None:
    blank = {"owner": "", "channel": None, "began": 0, "updated": time(), "is_deleted": True}
    for talk in connection.scalars(talks.update().where(which).values(blank).returning(talks.c.id)).all():
        _empty(connection, talks.c.id == talk)
    connection.execute(talks.delete().where(talks.c.is_deleted, talks.c.updated < time() - _ID_KEPT_SECONDS))


def _empty(connection: Connection, which: ColumnElement[bool]) -> None:
    for table in (segments, translations):
        connection.execute(table.delete().where(table.c.talk.in_(select(talks.c.id).where(which))))


def _select(language: str | None) -> Select[Any]:
    same = [translations.c[column.name] == column for column in segments.primary_key]
    joined = segments.outerjoin(translations, and_(*same, translations.c.language == language))
    return select(segments, translations.c.text).select_from(joined).where(_HAS_TEXT)


def _kept(row: Row[Any]) -> StoredSegment:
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
    )


def _summarize(connection: Connection, talk: Row[Any]) -> Summary:
    length = func.max(segments.c.end) - func.min(segments.c.start)
    totals = select(func.count(), length).where(segments.c.talk == talk.id, _HAS_TEXT)
    count, seconds = connection.execute(totals).one()
    lists = (segments.c.language, translations.c.language, segments.c.speaker)
    sources, languages, speakers = (_distinct(connection, column, talk.id) for column in lists)
    seconds = round(seconds or 0, 3)
    return Summary(
        talk.id, talk.channel, talk.began, talk.updated, count, seconds, sources, languages, speakers
    )


def _distinct(connection: Connection, column: Any, talk: str) -> list[str]:
    query = select(column).distinct().where(column.table.c.talk == talk, column.is_not(None))
    return sorted(connection.scalars(query))


def _storable(text: str) -> str:
    """PostgreSQL refuses a null character."""
    return text.replace("\0", "\ufffd")
