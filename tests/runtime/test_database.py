import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from wikkg.errors import FailedPrecondition, ResourceExhausted, Unavailable
from wikkg_runtime.storage.database import Database
from wikkg_runtime.storage.formats import Format


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "home/store.sqlite"
    with closing(database(path)) as created, created.write() as db:
        db.execute("INSERT INTO notes VALUES ('kept')")
    return path


def database(path, version=2, then=(), lock_timeout=0.1):
    migrations = [*[lambda db: None] * (version - 1), *then]
    schema = "CREATE TABLE IF NOT EXISTS notes (text);"
    return Database(path, schema, Format(migrations), lock_timeout)


def appending(suffix):
    return lambda db: db.execute("UPDATE notes SET text = text || ?", [suffix])


def notes(path, **options):
    with closing(database(path, **options)) as opened, opened.read() as db:
        return [text for (text,) in db.execute("SELECT text FROM notes")]


def test_a_newer_format_is_refused_and_left_alone(path):
    with pytest.raises(FailedPrecondition, match=r"format 2.*Upgrade"), database(path, 1).write():
        pass
    assert notes(path) == ["kept"]


def test_migrations_run_in_order_and_once_whoever_opens_the_file(path):
    then = [appending("!"), appending("?")]
    with ThreadPoolExecutor(8) as pool:
        read = list(pool.map(lambda _: notes(path, then=then, lock_timeout=30), range(8)))
    assert read == [["kept!?"]] * 8


def test_a_migration_that_fails_is_undone_with_those_before_it(path):
    with pytest.raises(ZeroDivisionError):
        notes(path, then=[appending("!"), lambda db: 1 / 0])
    assert notes(path) == ["kept"]


def test_a_migration_that_is_killed_leaves_the_old_format_whole(path):
    script = """if True:
        import os, pathlib, sys
        from wikkg_runtime.storage.database import Database
        from wikkg_runtime.storage.formats import Format

        def spill_and_die(db):
            db.execute("ALTER TABLE notes RENAME text TO other")
            db.execute("UPDATE notes SET other = zeroblob(50000000)")
            os.kill(os.getpid(), 9)

        killing = Format([id, spill_and_die])
        Database(pathlib.Path(sys.argv[1]), "", killing, 1).read().__enter__()"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -9
    assert path.with_suffix(".sqlite-wal").stat().st_size > 1_000_000
    assert notes(path) == ["kept"]
    assert notes(path, then=[appending("!")]) == ["kept!"]


def test_a_file_that_cannot_be_written_is_migrated_in_a_copy(path, monkeypatch, tmp_path):
    before, scratch = path.read_bytes(), tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    monkeypatch.setattr("os.access", lambda *_: False)  # the tests may run as root
    assert notes(path, then=[appending("!")]) == ["kept!"]
    assert (path.read_bytes(), list(scratch.iterdir())) == (before, [])


def test_a_locked_file_is_explained_and_can_still_be_read(path):
    other = sqlite3.connect(path, isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    with pytest.raises(Unavailable, match="locked by another process"), database(path).write():
        pass
    assert notes(path) == ["kept"]


def test_a_full_disk_undoes_the_whole_transaction(path):
    def fill():
        with database(path).write() as db:
            db.execute("PRAGMA max_page_count = 10")
            db.execute("DELETE FROM notes")
            db.execute("INSERT INTO notes VALUES (zeroblob(1000000))")

    with pytest.raises(ResourceExhausted, match="Free some space"):
        fill()
    assert notes(path) == ["kept"]


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "junk").write_bytes(b"not a database" * 100)
    with pytest.raises(FailedPrecondition, match="junk is damaged"):
        notes(tmp_path / "junk")


def test_other_users_cannot_read_it(path):
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
