"""A versioned SQLite file that threads and processes can share."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from wikkg.errors import FailedPrecondition, ResourceExhausted, Unavailable
from wikkg_runtime.storage.formats import Format


class Database:
    """Opened, and created or migrated if need be, by its first transaction."""

    def __init__(
        self, path: Path, schema: str, format: Format[sqlite3.Connection], lock_timeout: float
    ) -> None:
        self._path, self._schema, self._format = path, schema, format
        # Holds the migrated copy of an older file that cannot be written, such as a backup.
        self._scratch: TemporaryDirectory[str] | None = None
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
            if self._scratch:
                self._scratch.cleanup()
                self._scratch = None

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
        if os.access(self._path.parent, os.W_OK) and not self._path.exists():
            self._path.touch(mode=0o600)
        writable = os.access(self._path.parent, os.W_OK) and os.access(self._path, os.W_OK)
        with ExitStack() as on_failure:
            connection = self._open(self._path) if writable else self._open_to_read()
            on_failure.callback(connection.close)
            self._prepare(connection)
            connection.execute(f"PRAGMA query_only = {not writable}")
            on_failure.pop_all()
        return connection

    def _open(self, path: Path, mode: str = "") -> sqlite3.Connection:
        uri = path.absolute().as_uri() + mode
        return sqlite3.connect(
            uri, self._lock_timeout, isolation_level=None, check_same_thread=False, uri=True
        )

    def _open_to_read(self) -> sqlite3.Connection:
        if not self._scratch:
            original = self._open(self._path, self._read_only_mode())
            if not Path(f"{self._path}-shm").exists():
                original.execute("PRAGMA locking_mode = EXCLUSIVE")  # the log's index is ours
            if not 0 < _version(original) < self._format.version:
                return original
            scratch = TemporaryDirectory(prefix="wikkg-migrated-")
            with closing(original), closing(self._open(Path(scratch.name, "copy"))) as copy:
                original.backup(copy)
            self._scratch = scratch
        return self._open(Path(self._scratch.name, "copy"))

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
        self._format.check(found := _version(connection), self._path)
        stamp = f"PRAGMA user_version = {self._format.version}"
        if found == 0:
            # The schema says IF NOT EXISTS, since another process may be creating it too.
            connection.executescript(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;"
                f"{self._schema} {stamp}; COMMIT;"
            )
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            "PRAGMA cache_size = -32000; PRAGMA journal_size_limit = 64000000;"
        )
        if 0 < found < self._format.version:
            # One transaction, so a kill leaves the old format whole. Another process may have won.
            connection.execute("BEGIN IMMEDIATE")
            self._format.migrate(connection, _version(connection), self._path)
            connection.execute(stamp)
            connection.commit()
        # Only now, or a migration that rebuilds a table would delete the rows that refer to it.
        connection.execute("PRAGMA foreign_keys = ON")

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


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
