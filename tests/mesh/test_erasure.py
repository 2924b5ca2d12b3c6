"""What is deleted or replaced is gone from the disk, while the server still runs."""

import random
import sqlite3
from contextlib import closing

import pytest

from wikkg import document
from wikkg.errors import Unavailable
from wikkg.v1.kg_pb2 import Term
from wikkg_cli.launch.connection import connect
from wikkg_runtime.settings import Settings


@pytest.fixture
def own(tmp_path):
    with connect(Settings(home=tmp_path, dense_model="none", lock_timeout_seconds=0.2)) as client:
        yield client


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_no_file_of_the_home_keeps_text_that_has_gone(own, tmp_path):
    chance, secrets, gone = random.Random(0), {}, []
    for step in range(60):
        id = str(chance.randrange(12))
        if id in secrets:
            gone.append(secrets.pop(id))
        if step and chance.random() < 0.3:
            own.delete(id)
        else:
            secrets[id] = f"secret{step}word"
            own.ingest([document(id, f"A {secrets[id]} is here. " * chance.choice([1, 40, 900]))])
        held = on_disk(tmp_path)
        assert [word for word in [*gone, *secrets.values()] if word.encode() in held] == [
            *secrets.values()
        ]
    own.put_glossary([Term(name="secret term")])
    own.drop_collection("default")
    assert b"secret" not in on_disk(tmp_path)


def test_a_delete_says_so_if_a_reader_keeps_the_text_on_disk(own, tmp_path):
    own.ingest([document("a", "secret")])
    with closing(sqlite3.connect(tmp_path / "retriever.sqlite", isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM documents").fetchall()
        with pytest.raises(Unavailable, match=r"stays in .*-wal"):
            own.delete("a")
    own.delete("a")
    assert b"secret" not in on_disk(tmp_path)
