"""Applies a stream's changes to its talk, so that resuming loses nothing and every loss leaves a gap.

A segment that has to give up its number stays in the talk, set aside under the stream id `STREAM-CONNECTION`.
"""

from time import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, and_, func, select, tuple_
from sqlalchemy.dialects import postgresql, sqlite

from abreast.talks.records import (
    AddSegment,
    AmendSegment,
    BeginRecording,
    Change,
    ClearSegments,
    EndRecording,
    Recording,
    RewordSegment,
    unknown_talk,
)
from abreast.talks.schema import segments, streams, talks, translations


class StreamWriter:
    """Lasts for one transaction. Applying a change twice does no harm."""

    def __init__(self, connection: Connection, recording: Recording) -> None:
        self._connection, self._recording = connection, recording
        self._key = {"talk": recording.talk, "stream": recording.stream}
        if recording.may_create:
            values = {"id": recording.talk, "owner": recording.owner, "channel": recording.channel}
            _insert(connection, talks, **values, began=recording.began, updated=time(), is_deleted=False)
        self._began = lock_talk(connection, recording.owner, recording.talk)
        start = {"connection": recording.connection, "next_segment": 0, "has_ended": False}
        _insert(connection, streams, **self._key, **start)
        self._state = connection.execute(select(streams).filter_by(**self._key)).one()
        self._next: int = max(self._state.next_segment, recording.first_segment)
        self._is_latest = self._state.connection == recording.connection
        self._is_aside = segments.c.stream.startswith(f"{recording.stream}-")
        self._is_own = (segments.c.talk == recording.talk) & (
            (segments.c.stream == recording.stream) | self._is_aside
        )
        self.loss: str | None = None
        """What the change has shown to be missing from the talk."""

    def apply(self, change: Change) -> None:
        match change:
            case BeginRecording(segment, afresh):
                is_one_open = afresh and segment == self._next + 1 and not self._state.has_ended
                self._reach(segment)
                if is_one_open:  # The last connection has yet to salvage it. If it cannot, the gap stays.
                    self.loss = None
                if afresh:
                    self._set_aside(segments.c.segment >= segment)
                    self._connection.execute(segments.update().where(self._is_own), {"replaced_at": None})
                latest = {"connection": self._recording.connection, "is_afresh": afresh, "has_ended": False}
                self._note(**latest, next_segment=segment, seen_at=time())
            case AddSegment():
                self._add(change)
            case AmendSegment(segment, source):
                is_stored = amend(self._connection, self._key, change)
                if source and not is_stored and segment >= self._recording.first_segment:
                    self.loss = f"segment {segment} is not in it, so its correction is not either"
            case RewordSegment():
                self._reword(change)
            case ClearSegments(before):
                is_earlier = (segments.c.segment < before) | self._is_aside & segments.c.replaced_at.is_(None)
                self._delete(is_earlier, segments.c.sitting == self._recording.sitting)
                self._note(next_segment=max(self._next, before))
            case EndRecording(next_segment) if self._is_latest:
                self._reach(next_segment)
                self._note(has_ended=True)

    def lose(self, change: AddSegment | AmendSegment) -> None:
        """Leaves a gap in its place. What a correction was to replace is known to be wrong."""
        if isinstance(change, AmendSegment):
            blank = AmendSegment(change.segment, "", "und", {})
            amend(self._connection, self._key, blank, missing_until=change.segment + 1)
        else:
            self._reach(change.segment + 1)

    def _reach(self, segment: int) -> None:
        """All segments below this one have been said, so any that never came are a gap."""
        if segment > self._next:
            if self._mark_gap(self._next, segment):
                self.loss = (
                    f"it lacks {segment - self._next} of this stream's segments, from number {self._next}"
                )
            self._next = segment
            self._note(next_segment=segment)

    def _add(self, change: AddSegment) -> None:
        connection, number, recording = self._connection, change.segment, self._recording
        aside = f"{recording.stream}-{recording.connection}"
        rivals = select(segments).filter_by(talk=recording.talk, segment=number)
        rows = connection.execute(rivals.where(segments.c.stream.in_([recording.stream, aside]))).all()
        gap = next((row for row in rows if row.missing_until and not row.is_corrected), None)
        kept = (row for row in rows if row is not gap)
        own = next((row for row in kept if change.is_late or row.connection == recording.connection), None)
        key = self._key | {"segment": number}
        if own:  # Another language came first, and may have been corrected since.
            key["stream"] = own.stream
        elif gap:
            self._delete(segments.c.stream == gap.stream, segments.c.segment == number)
            self._insert_segment(key, change)
        elif not self._is_latest and self._state.is_afresh:  # Nothing will say it again.
            key["stream"] = aside
            self._insert_segment(key, change, replaced_at=None)
        elif self._is_latest or not change.is_salvage:
            self._reach(number)
            is_replayed = segments.c.replaced_at.between(change.words.start, change.words.stop - 1)
            self._delete(is_replayed, segments.c.connection != recording.connection)
            self._set_aside(segments.c.segment == number)
            self._insert_segment(key, change)
            self._note(next_segment=max(self._next, number + 1))
        else:
            return
        if change.said and not (own and change.is_late):
            connection.execute(segments.update().filter_by(**key), self._timing(change))
        if gap and gap.missing_until > number + 1:
            self._mark_gap(number + 1, gap.missing_until)
        if not own or (own.source, own.language) == (storable(change.source), change.language):
            _put_translations(connection, key, change, overwrite=False)

    def _reword(self, change: RewordSegment) -> None:
        """The segment may have been set aside, or replaced by a replay with other words."""
        untouched = select(*segments.c["talk", "stream", "segment"]).where(self._is_own)
        untouched = untouched.filter_by(
            segment=change.segment, source=storable(change.source), is_corrected=False
        )
        text, warnings = change.translation
        for key in self._connection.execute(untouched).mappings().all():
            update = translations.update().filter_by(**key, language=change.target)
            self._connection.execute(update, {"text": storable(text), "warnings": warnings})

    def _insert_segment(self, key: dict[str, Any], change: AddSegment, **values: Any) -> None:
        # A salvage may end in guessed words, which a replay would never get to.
        replaced_at = change.words.start if change.is_salvage else change.words.stop - 1
        text = {"source": storable(change.source), "language": change.language, "is_cut": change.is_cut}
        row = self._blank(change.segment) | key | text | {"replaced_at": replaced_at} | values
        _insert(self._connection, segments, **row)

    def _mark_gap(self, first: int, until: int) -> bool:
        return _insert(self._connection, segments, **self._blank(first), missing_until=until)

    def _blank(self, segment: int) -> dict[str, Any]:
        """A row with no words, placed after the stream's last segment, or else after the talk's."""
        ends, recording = select(segments.c.end).filter_by(talk=self._key["talk"]).limit(1), self._recording
        own = (
            ends.filter_by(**self._key)
            .where(segments.c.segment < segment)
            .order_by(segments.c.segment.desc())
        )
        latest = ends.order_by(segments.c.start.desc())
        at = self._connection.scalar(
            select(func.coalesce(own.scalar_subquery(), latest.scalar_subquery(), 0))
        )
        origin = {
            "channel": recording.channel,
            "sitting": recording.sitting,
            "connection": recording.connection,
        }
        empty = {"source": "", "language": "und", "word_times": [], "is_cut": False, "is_corrected": False}
        return {**self._key, "segment": segment, "start": at, "end": at, **origin, **empty}

    def _timing(self, change: AddSegment) -> dict[str, Any]:
        zero = change.said[-1].zero
        shift = 0 if zero is None else max(zero - self._began, 0)
        times = [(round(word.start + shift, 3), round(word.end + shift, 3)) for word in change.said]
        start, end = min(start for start, _ in times), max(end for _, end in times)
        return {"start": start, "end": end, "word_times": times, "speaker": change.said[0].speaker}

    def _set_aside(self, which: ColumnElement[bool]) -> None:
        found = select(segments.c.segment, segments.c.connection).filter_by(**self._key).where(which)
        for number, connection in self._connection.execute(found).all():
            for table in (segments, translations):
                move = table.update().filter_by(**self._key, segment=number)
                self._connection.execute(move.values(stream=f"{self._recording.stream}-{connection}"))

    def _delete(self, *conditions: ColumnElement[bool]) -> None:
        keys = select(*segments.c["talk", "stream", "segment"]).where(self._is_own, *conditions)
        is_theirs = tuple_(*translations.c["talk", "stream", "segment"]).in_(keys)
        self._connection.execute(translations.delete().where(is_theirs))
        self._connection.execute(segments.delete().where(self._is_own, *conditions))

    def _note(self, **values: Any) -> None:
        self._connection.execute(streams.update().filter_by(**self._key), values)


def amend(connection: Connection, stream: dict[str, str], change: AmendSegment, **values: Any) -> bool:
    """Returns whether there is such a segment. Translations of another source go."""
    key = stream | {"segment": change.segment}
    text = {"source": storable(change.source), "language": change.language}
    if not (stored := connection.execute(select(segments).filter_by(**key)).first()):
        return False
    if (stored.source, stored.language) != tuple(text.values()):
        connection.execute(translations.delete().filter_by(**key))
    values = text | {"is_corrected": True, "missing_until": None} | values
    connection.execute(segments.update().filter_by(**key), values)
    if change.source:
        _put_translations(connection, key, change, overwrite=True)
    return True


def lock_talk(connection: Connection, owner: str, talk: str) -> float:
    """Nothing else changes the talk until the transaction ends. Returns when it began."""
    connection.execute(talks.update().where(is_owners(owner, talk)), {"updated": time()})
    if (began := connection.scalar(select(talks.c.began).where(is_owners(owner, talk)))) is None:
        raise unknown_talk(talk)
    return float(began)


def is_owners(owner: str, talk: str) -> ColumnElement[bool]:
    return and_(talks.c.id == storable(talk), talks.c.owner == owner, ~talks.c.is_deleted)


def storable(text: str) -> str:
    """PostgreSQL refuses a null character."""
    return text.replace("\0", "\ufffd")


def _put_translations(
    connection: Connection, key: dict[str, Any], change: AddSegment | AmendSegment, overwrite: bool
) -> None:
    for language, (text, warnings) in change.translations.items():
        if overwrite:
            connection.execute(translations.delete().filter_by(**key, language=language))
        _insert(connection, translations, **key, language=language, text=storable(text), warnings=warnings)


def _insert(connection: Connection, table: Table, /, **values: Any) -> bool:
    """Leaves a row that is there already. Returns whether this one is new."""
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    statement = insert(table).on_conflict_do_nothing().execution_options(preserve_rowcount=True)
    return bool(connection.execute(statement, values).rowcount)
