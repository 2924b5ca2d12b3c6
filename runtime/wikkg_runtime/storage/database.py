"""A versioned SQLite file that threads and processes can share."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from wikkg.errors import FailedPrecondition, ResourceExhausted, Unavailable


class Database:
    """Opened, and created if need be, by its first transaction."""

    def __init__(self, path: Path, schema: str, version: int, lock_timeout: float) -> None:
        self._path, self._schema, self._version = path, schema, version
        self._lock_timeout = lock_timeout
        self._idle: list[sqlite3.Connection] = []
        self._pool_lock = threading.Lock()
        # SQLite makes writers poll, and can starve one. Those of this process queue here instead.
        self._write_lock = threading.Lock()

    def read(self) -> AbstractContextManager[sqlite3.Connection]:
        """Open a transaction that sees one state of the file, as of its first query."""
        return self._transaction("BEGIN")

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """Open a transaction that is on disk when the block ends, or undone if the block raises."""
        with self._write_lock, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def erase_log(self) -> None:
        """Empty the write-ahead log, which keeps earlier pages, and with them deleted text."""
        with self._write_lock, self._connection() as connection:
            busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise Unavailable(
                f"No search finds the old text now, but it stays in {self._path}-wal while "
                "another process holds that file. Let that one finish, then do this again."
            )

    def close(self) -> None:
        with self._pool_lock:
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection:
            connection.execute(begin)
            yield connection
            connection.commit()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            with self._pool_lock:
                connection = self._idle.pop() if self._idle else self._connect()
            try:
                yield connection
            finally:
                connection.rollback()
                self._idle.append(connection)

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        writable = os.access(self._path.parent, os.W_OK)
        if writable and not self._path.exists():
            self._path.touch(mode=0o600)
        connection = sqlite3.connect(
            self._path.absolute().as_uri() + ("" if writable else self._read_only_mode()),
            self._lock_timeout,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            if not (writable or Path(f"{self._path}-shm").exists()):
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # the log's index is ours
            self._prepare(connection)
            connection.execute(f"PRAGMA query_only = {not writable}")
        except BaseException:
            connection.close()
            raise
        return connection

    def _read_only_mode(self) -> str:
        """Even to read, SQLite would create its log beside the file, and a backup may forbid it."""
        if not self._path.exists():
            return "?mode=memory"
        log = Path(f"{self._path}-wal")
        if not log.exists():
            return "?immutable=1"
        # Without the log's index, nobody is writing, so no lock is needed.
        return "?mode=ro" if Path(f"{self._path}-shm").exists() else "?mode=ro&vfs=unix-none"

    def _prepare(self, connection: sqlite3.Connection) -> None:
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        if found > self._version:
            raise FailedPrecondition(
                f"{self._path} has format {found}, and this WikKG reads format {self._version}. "
                "Upgrade WikKG; the file has not been touched."
            )
        if found == 0:
            # The schema says IF NOT EXISTS, since another process may be creating it too.
            connection.executescript(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;"
                f"{self._schema} PRAGMA user_version = {self._version}; COMMIT;"
            )
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            "PRAGMA cache_size = -32000; PRAGMA journal_size_limit = 64000000;"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise FailedPrecondition(
                f"Cannot use {self._path}: {error.strerror}. Set WIKKG_HOME to a writable folder."
            ) from None
        except sqlite3.Error as error:
            match getattr(error, "sqlite_errorcode", 0) & 0xFF:
                case sqlite3.SQLITE_BUSY:
                    raise Unavailable(
                        f"{self._path} is locked by another process. Let that one finish, then try "
                        "again, or raise lock_timeout_seconds."
                    ) from None
                case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                    raise ResourceExhausted(
                        f"Cannot write {self._path}: {error}. Free some space, then try again."
                    ) from None
                case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                    raise FailedPrecondition(
                        f"{self._path} is damaged ({error}). Restore it, or move it away."
                    ) from None
                case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
                    raise FailedPrecondition(
                        f"Cannot use {self._path}: {error}. Check its permissions."
                    ) from None
            raise
