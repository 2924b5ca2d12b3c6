import sqlite3
import stat

import pytest

from wikkg.errors import FailedPrecondition, ResourceExhausted, Unavailable
from wikkg_runtime.storage.database import Database


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "home/store.sqlite"
    with database(path, version=2).write() as db:
        db.execute("INSERT INTO notes VALUES ('kept')")
    return path


def database(path, version=2):
    return Database(path, "CREATE TABLE IF NOT EXISTS notes (text);", version, lock_timeout=0.1)


def notes(path):
    with database(path).read() as db:
        return [text for (text,) in db.execute("SELECT text FROM notes")]


def test_a_newer_format_is_refused_and_left_alone(path):
    with pytest.raises(FailedPrecondition, match=r"format 2.*Upgrade"), database(path, 1).write():
        pass
    assert notes(path) == ["kept"]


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
