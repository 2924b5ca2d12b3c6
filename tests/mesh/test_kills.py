"""Kills at random moments of indexing, filling, migrating and deleting lose no acknowledged write.

Each worker is forked from a process that has done its imports, so that there can be many.
"""

import asyncio
import itertools
import multiprocessing
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest

from wikkg import document
from wikkg_retriever.ingest import filler
from wikkg_retriever.ingest.indexer import Indexer
from wikkg_retriever.records import EVERY_DOCUMENT, EncoderNames
from wikkg_retriever.scoring.terms import phrase
from wikkg_retriever.stores.embedded import EmbeddedStore, files, segments
from wikkg_runtime.models import Models
from wikkg_runtime.settings import Settings

_IDS = 120
_IMPORTS = ["pytest", "wikkg_retriever.service", "wikkg_runtime.models.colbert"]
_IMPORTS += ["wikkg_runtime.models.bi_encoder", "huggingface_hub._snapshot_download"]


@pytest.fixture(scope="module")
def small_colbert(tmp_path_factory):
    """MiniLM's real network under a projection, since ColBERTv2 takes a second to load."""
    import torch
    from safetensors.torch import load_file, save_file

    from wikkg_runtime.models.hub import locate

    source, folder = locate(Settings().similarity_model), tmp_path_factory.mktemp("colbert")
    for name in ("config.json", "tokenizer.json"):
        (folder / name).write_bytes((source / name).read_bytes())
    weights = load_file(source / "model.safetensors") | {"linear.weight": torch.eye(32, 384)}
    save_file(weights, folder / "model.safetensors")
    return str(folder)


def text_of(version):
    return f"# One\n\nThe v{version} fox runs.\n\n# Two\n\nThe v{version} hen sits."


def work(path, job, first, pipe):
    """Announce each write before it is made, and acknowledge it after."""
    files.FILE_ROWS, segments.SEGMENT_ROWS = 8, 64
    filler._PASSAGES_AT_ONCE = 4
    store, models = EmbeddedStore(path, 10), Models(Settings(precision="float32"))

    async def index(version):
        pipe.send(("begun", id := str(version % _IDS), version))
        await Indexer(store, models).upsert("c", [document(id, text_of(version))], False)
        pipe.send(("done", id, version))

    async def run():
        if job in ("indexing", "filling"):
            await models.dense(store.encoders("c").dense)
        pipe.send("ready")
        for version in itertools.count(first):
            if job == "migrating":
                store.names()
                time.sleep(1)
            elif job == "deleting":
                pipe.send(("begun", id := str(random.Random(version).randrange(_IDS)), None))
                store.delete("c", [id])
                pipe.send(("done", id, None))
            elif job == "indexing" or not store.backlog("c"):
                await index(version)
                store.tidy("c")
            else:
                async for _ in filler.Filler(store, models).fill("c"):
                    store.tidy("c")

    asyncio.run(run())


def as_format_3(path):
    """It had no backlog and no files, so documents that wait cannot be put back into it."""
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            """DROP TRIGGER passages_spoil; DROP TABLE encoded; DROP TABLE unencoded;
               DROP TABLE segments; PRAGMA user_version = 3"""
        )


def check(path, possible):
    with closing(EmbeddedStore(path, 10)) as store, store.view("c", ()) as view:
        listed = [it.id for it in store.documents("c", EVERY_DOCUMENT, "", _IDS)]
        stored = {whole.id: (whole, it.passages) for whole, it in store.read("c", listed)}
        for id, versions in possible.items():
            version = int(stored[id][0].text.split()[3][1:]) if id in stored else None
            assert version in versions
            possible[id] = {version}
            if version is not None:
                assert view.count([[phrase(f"v{version}")]], [])[0] == [len(stored[id][1])] == [2]
        vectors = [it.pooled for _, passages in stored.values() for it in passages]
        encoded = [vector for vector in vectors if vector is not None]
        assert (view.size, view.backlog) == (len(vectors), len(vectors) - len(encoded))
        if encoded:
            assert len(view.nearest(encoded[0], len(vectors))) == len(encoded)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


async def encode_all(path):
    with closing(EmbeddedStore(path, 10)) as store:
        async for _ in filler.Filler(store, Models(Settings())).fill("c"):
            pass
        assert not store.backlog("c")


@pytest.mark.parametrize("kills", [8, pytest.param(200, marks=pytest.mark.slow)])
def test_no_kill_loses_a_write_or_leaves_the_index_wrong(tmp_path, small_colbert, kills):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_IMPORTS)
    path, chance, acknowledged = tmp_path / "retriever.sqlite", random.Random(kills), Counter()
    with closing(EmbeddedStore(path, 10)) as store:
        store.create("c", EncoderNames(small_colbert, "none"))
    possible = {str(id): {None} for id in range(_IDS)}
    jobs = {"indexing": 0.25, "filling": 0.25, "migrating": 0.006, "deleting": 0.15}
    for number, job in zip(range(kills), itertools.cycle(jobs), strict=False):
        if job == "migrating":
            asyncio.run(encode_all(path))
            as_format_3(path)
        ours, theirs = context.Pipe()
        worker = context.Process(target=work, args=(path, job, 1037 * number, theirs))
        worker.start()
        theirs.close()
        assert ours.recv() == "ready"
        time.sleep(chance.uniform(0, jobs[job]))
        worker.kill()
        worker.join()
        assert worker.exitcode == -9
        with pytest.raises(EOFError):  # noqa: PT012
            while True:
                state, id, version = ours.recv()
                possible[id] = {version} | (possible[id] if state == "begun" else set())
                acknowledged[job] += state == "done"
        check(path, possible)
    asyncio.run(encode_all(path))
    check(path, possible)
    assert acknowledged["indexing"]
    assert acknowledged["deleting"]
