"""What was acknowledged survives `kill -9` at any moment, and a full disk."""

import itertools
import random
import resource
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager

import pytest

from tests.support import WIKKG, environment, eventually, free_address, ids, item
from wikkg import Client, document
from wikkg.errors import ResourceExhausted, WikKGError
from wikkg.v1.kg_pb2 import RELATION_INSTANCE_OF
from wikkg_cli.launch.discovery import running_server
from wikkg_kg.sqlite import SqliteGraph
from wikkg_retriever.scoring.terms import phrase
from wikkg_retriever.stores.embedded import EmbeddedStore

_IDS = 150


def text_of(number):
    """Several passages. Ids come round again, so that some writes replace a document."""
    return f"The v{number} fox runs over the hill. " * (20 + number % 5 * 25)


def item_of(number):
    return item(
        number, f"name {number}", aliases=[f"alias {number}"], edges=[(RELATION_INSTANCE_OF, 1)]
    )


@contextmanager
def serving(home):
    services = {f"{name}_address": free_address() for name in ("kg", "retriever")}
    env = environment(home=home, dense_model="none", log_level="error", **services)
    ports = "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"
    with subprocess.Popen(
        [*WIKKG, "serve", "kg", "retriever", "gateway", *ports], env=env
    ) as server:
        try:
            with Client(eventually(lambda: running_server(home)).address) as client:
                yield server, client
        finally:
            server.kill()


class Writes:
    """Indexes and imports until a call fails, and remembers what was acknowledged."""

    def __init__(self):
        self.documents, self.items, self._numbers = {}, [], itertools.count(1)
        self.acknowledged = threading.Event()

    def index(self, client):
        sent = []

        def documents():
            for number in itertools.islice(self._numbers, 16):
                sent.append(number)
                yield document(str(number % _IDS), text_of(number))

        def acknowledge(status):
            assert not status.error
            self.documents[status.id] = sent.pop(0)
            self.acknowledged.set()

        while True:
            client.ingest(documents(), on_status=acknowledge)

    def import_(self, client):
        for first in itertools.count(max(self.items, default=0) + 1, 200):
            client.put_items([item_of(number) for number in range(first, first + 200)])
            self.items += range(first, first + 200)
            self.acknowledged.set()
            if first % 1000 == 1:
                client.rank_items()

    def check(self, home):
        for file in home.glob("*.sqlite"):
            with closing(sqlite3.connect(file)) as db:
                assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        with closing(EmbeddedStore(home / "retriever.sqlite", 10)) as store:
            found = store.read("default", list(map(str, range(_IDS))))
            assert self.documents.keys() <= {whole.id for whole, _ in found}
            with store.view("default", ()) as view:
                for stored, encoded in found:
                    # A later version may have been stored without its reply arriving.
                    version = int(stored.text.split()[1][1:])
                    assert version >= self.documents.get(stored.id, 0)
                    whole = " ".join(passage.passage.text for passage in encoded.passages)
                    assert whole == text_of(version).strip()
                    assert view.count([[phrase(f"v{version}")]], [])[0] == [len(encoded.passages)]
        with closing(SqliteGraph(home / "kg.sqlite", 10)) as graph:
            names = [f"alias {number}" for number in self.items]
            assert graph.lookup(names, 1).keys() == set(names)
            items, edges = graph.size()
            assert items == edges >= len(self.items)


def kill_after(server, event, seconds):
    event.wait(60)
    time.sleep(seconds)
    server.kill()


@pytest.mark.parametrize("kills", [3, pytest.param(20, marks=pytest.mark.slow)])
def test_a_kill_at_any_moment_loses_nothing_that_was_acknowledged(tmp_path, kills):
    moments, writes = random.Random(kills), Writes()
    for _ in range(kills):
        for work in (writes.index, writes.import_):
            with serving(tmp_path) as (server, client):
                client.create_collection("default")
                writes.acknowledged.clear()
                later = server, writes.acknowledged, moments.uniform(0, 0.5)
                threading.Thread(target=kill_after, args=later).start()
                with pytest.raises(WikKGError):
                    work(client)
            writes.check(tmp_path)
    assert writes.documents
    assert writes.items


def fill_until_refused(client, writes):
    for work in (writes.index, writes.import_):
        with pytest.raises(ResourceExhausted, match="Free some space"):
            work(client)
    assert writes.documents


def test_a_file_that_cannot_grow_refuses_writes_and_recovers(tmp_path):
    writes = Writes()
    with serving(tmp_path) as (server, client):
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (2_000_000, resource.RLIM_INFINITY))
        fill_until_refused(client, writes)
        assert client.search("fox", expand=False).hits
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        client.ingest([document("later", "A hen.")])
        assert ids(client.search("hen", expand=False)) == ["later"]
    writes.check(tmp_path)


@pytest.mark.slow
def test_a_full_disk_loses_nothing_and_can_still_be_searched(tmp_path, wikkg):
    mount = ["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        writes = Writes()
        with serving(tmp_path) as (_, client):
            client.put_items([item_of(1)])
            fill_until_refused(client, writes)
            assert client.search("fox", expand=False).hits
        assert "fox" in wikkg("search", "fox", "--no-expand", home=tmp_path).stdout
        writes.check(tmp_path)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
