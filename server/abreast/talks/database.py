"""Connections to SQLite or PostgreSQL."""

import logging
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, SQLAlchemyError

from abreast.talks.records import DatabaseError, UnstorableError
from abreast.talks.schema import set_up

_TIMEOUT_SECONDS = 5
_RESERVE_BYTES, _LOG_BYTES = 4 << 20, 256 << 10
_OUTAGES = ("08", "25", "28", "3D", "3F", "40", "42", "53", "55", "57", "58", "F0", "XX")
"""The classes of PostgreSQL's error codes that are no fault of the record: its connection, disk, rights…"""

logger = logging.getLogger(__name__)


class Database:
    """Any thread may use it. Nothing is created before its first transaction."""

    def __init__(self, address: Path | str) -> None:
        self._address = address
        self._path = address if isinstance(address, Path) else None
        self._engine: Engine | None = None
        self._file: os.stat_result | None = None
        self._opened, self._lock = ExitStack(), threading.Lock()

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self._open().begin() as connection:
                yield connection
        except (SQLAlchemyError, OSError, UnicodeError) as error:
            raise (UnstorableError if _is_for_good(error) else DatabaseError)(_cause(error)) from None

    def empty_log(self) -> None:
        """SQLite's log would keep its room, and deleted text until that was overwritten."""
        if self._path:
            with self.transaction() as connection:
                _checkpoint(connection)

    def free_log(self) -> None:
        """On a full disk, the file may lack the room to take in the log, though that frees as much."""
        try:
            self.empty_log()
        except DatabaseError:
            with self.using_reserve(only_borrowing=True):
                self.empty_log()

    @contextmanager
    def using_reserve(self, only_borrowing: bool = False) -> Iterator[None]:
        """SQLite needs room to open and to delete, so a file beside it keeps some for a full disk."""
        if not self._path:
            yield
            return
        reserve, size = Path(f"{self._path}-reserve"), 0
        with suppress(OSError):
            size = reserve.stat().st_size
            reserve.unlink()
        try:
            yield
        finally:
            with suppress(OSError):
                room = min(max(shutil.disk_usage(reserve.parent).free - _LOG_BYTES, 0), _RESERVE_BYTES)
                reserve.write_bytes(os.urandom(size if only_borrowing else room))  # Zeros might take no room.

    def close(self) -> None:
        self._engine = self._file = None
        with suppress(SQLAlchemyError):
            self._opened.close()

    def _open(self) -> Engine:
        path = self._path
        with self._lock:
            if path and self._file and not (path.exists() and os.path.samestat(self._file, path.stat())):
                logger.error("The talks' database file was removed or replaced: its talks are gone with it")
                self.close()
            if not self._engine:
                with self.using_reserve(), ExitStack() as opened:
                    engine = _sqlite(path) if path else _postgresql(str(self._address))
                    opened.callback(engine.dispose)
                    with engine.begin() as connection:
                        set_up(connection)
                    if path:
                        # A log that was left behind would corrupt another file that took this one's place.
                        opened.callback(_checkpoint, opened.enter_context(engine.connect()))
                        self._file = path.stat()
                    self._engine, self._opened = engine, opened.pop_all()
            return self._engine


def _checkpoint(connection: Connection) -> None:
    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()


def _sqlite(path: Path) -> Engine:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    engine = create_engine(
        URL.create("sqlite", database=str(path)), connect_args={"timeout": _TIMEOUT_SECONDS}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # With a write-ahead log, an export blocks no speaker, and a commit outlives the process unsynced.
        connection.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON"
        )

    return engine


def _postgresql(url: str) -> Engine:
    timeouts = {"connect_timeout": _TIMEOUT_SECONDS, "tcp_user_timeout": 3000 * _TIMEOUT_SECONDS}
    arguments = {"client_encoding": "utf8", **timeouts}
    return create_engine(url, connect_args=arguments, pool_pre_ping=True, pool_timeout=_TIMEOUT_SECONDS)


def _is_for_good(error: Exception) -> bool:
    if isinstance(error, DBAPIError) and (code := getattr(error.orig, "sqlstate", None)):
        return not code.startswith(_OUTAGES)
    return isinstance(error, DataError | IntegrityError | UnicodeError)


def _cause(error: Exception) -> str:
    """Only the driver's first line. SQLAlchemy's own message would quote the statement's text."""
    if isinstance(error, DBAPIError):
        return str(error.orig).partition("\n")[0]
    return error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
