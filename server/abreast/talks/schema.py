"""The database's tables. A change to them needs a new `VERSION`, and a migration from the last."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
    func,
    select,
    true,
)
from sqlalchemy.schema import CreateColumn

from abreast.talks.records import DatabaseError

VERSION = 2
_SETUP_LOCK = 0x41627265

metadata = MetaData()
versions = Table("abreast_version", metadata, Column("version", Integer, primary_key=True))
talks = Table(
    "abreast_talks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("channel", Text),
    Column("began", Double, nullable=False),
    Column("updated", Double, nullable=False, index=True),
    # A deleted talk leaves its id for a while, or a stream that is still recording would bring it back.
    Column("is_deleted", Boolean, nullable=False),
    Index("abreast_talks_by_owner", "owner", "began"),
)
segments = Table(
    "abreast_segments",
    metadata,
    Column("stream", Text, primary_key=True),
    Column("segment", BigInteger, primary_key=True),
    Column("talk", Text, primary_key=True),
    Column("channel", Text),
    Column("start", Double, nullable=False),
    Column("end", Double, nullable=False),
    Column("word_times", JSON, nullable=False),
    Column("speaker", Text),
    Column("language", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("is_cut", Boolean, nullable=False),
    Column("is_corrected", Boolean, nullable=False),
    Column("sitting", Text),
    Column("connection", Text, nullable=False, server_default="0"),
    # A replay replaces the segment when it gets to the word at this offset.
    Column("replaced_at", BigInteger),
    # If set, the row has no text, and stands for the lost segments from its own number to this one.
    Column("missing_until", BigInteger),
    Index("abreast_segments_in_order", "talk", "start", "stream", "segment"),
    Index("abreast_segments_by_sitting", "sitting", "start", "stream", "segment"),
    Index("abreast_segments_by_word", "talk", "replaced_at"),
)
translations = Table(
    "abreast_translations",
    metadata,
    Column("talk", Text, primary_key=True),
    Column("stream", Text, primary_key=True),
    Column("segment", BigInteger, primary_key=True),
    Column("language", Text, primary_key=True),
    Column("text", Text, nullable=False),
    Column("warnings", JSON, nullable=False, server_default="[]"),
)
streams = Table(
    "abreast_streams",
    metadata,
    Column("talk", Text, primary_key=True),
    Column("stream", Text, primary_key=True),
    Column("next_segment", BigInteger, nullable=False),
    # These describe the stream's latest connection.
    Column("connection", Text, nullable=False, server_default="0"),
    Column("is_afresh", Boolean, nullable=False, server_default=false()),
    Column("has_ended", Boolean, nullable=False, server_default=true()),
    # When a replica last said that it is still recording.
    Column("seen_at", Double, nullable=False, server_default="0"),
)


def set_up(connection: Connection) -> None:
    """Replicas may do this at the same time."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_SETUP_LOCK)))
    else:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    versions.create(connection, checkfirst=True)
    if (found := connection.scalar(select(versions.c.version))) is None:
        metadata.create_all(connection)
        connection.execute(versions.insert(), {"version": VERSION})
    elif found == 1:
        _migrate_from_1(connection)
    elif found != VERSION:
        raise DatabaseError(f"it has version {found}, and this Abreast reads only {VERSION}: upgrade Abreast")


def _migrate_from_1(connection: Connection) -> None:
    for column in (
        *segments.c["sitting", "connection", "replaced_at", "missing_until"],
        translations.c.warnings,
    ):
        definition = CreateColumn(column).compile(connection)
        connection.exec_driver_sql(f"ALTER TABLE {column.table.name} ADD COLUMN {definition}")
    for index in segments.indexes:
        index.create(connection, checkfirst=True)
    streams.create(connection)
    ends = select(*segments.c["talk", "stream"], func.max(segments.c.segment) + 1).group_by("talk", "stream")
    connection.execute(streams.insert().from_select(["talk", "stream", "next_segment"], ends))
    connection.execute(versions.update(), {"version": 2})
