"""The embedded index on disk, with limits so small that a few documents fill several files."""

import random
import shutil
from contextlib import closing

import numpy as np
import pytest

from tests.services.retriever.stores import DENSE, encode, search, with_vector
from wikkg import document
from wikkg.messages import make_filter
from wikkg_retriever.scoring.terms import phrase, query_phrases
from wikkg_retriever.stores.embedded import EmbeddedStore, files, segments, view
from wikkg_retriever.stores.embedded import store as embedded

WORDS = ["red", "fox", "hen", "ran", "far"]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(segments, "SEGMENT_ROWS", 16)
    monkeypatch.setattr(view, "_MANY_ROWS", 0)
    for module in (files, embedded):
        monkeypatch.setattr(module, "FILE_ROWS", 3)


def opened(folder):
    store = EmbeddedStore(folder / "retriever.sqlite", 5)
    store.create("c", DENSE)
    return store


def vector_of(text):
    vector = np.random.default_rng(list(text.encode())).normal(size=32).astype(np.float32)
    return vector / np.linalg.norm(vector)


def write(store, id, text):
    made = document(id, text, title=text.split()[0], metadata={"id": id})
    store.put("c", [(made, with_vector(encode(made, DENSE), vector_of(f"{id} {text}")))], False)


def findings(store):
    asked = [phrase(text) for text in ("red fox", "hen", "fox fox", "far red hen")]
    found = [search(store, "red fox", depth=depth) for depth in (2, 100)]
    for filters in ([], [make_filter("id", list("1234"))]):
        with store.view("c", filters) as seen:
            found += seen.mentions(asked, query_phrases("ran"), 2), seen.titled(asked, 3)
            found += seen.count([[words] for words in asked], [(0, 1)]), seen.size, seen.backlog
            found.append(seen.nearest(vector_of("query"), 3))
    return found


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("seed", range(3))
def test_any_history_finds_what_a_fresh_build_in_memory_does(tmp_path, monkeypatch, seed):
    chance, final = random.Random(seed), {}
    with closing(opened(tmp_path)) as live, closing(opened(tmp_path)) as other:
        for _ in range(150):
            id, step = str(chance.randrange(50)), chance.random()
            if step < 0.15:
                live.delete("c", [id])
                final.pop(id, None)
            elif step < 0.25:
                chance.choice([live, other]).tidy("c")
            elif step < 0.4:
                findings(live)
            else:
                final[id] = " ".join(chance.choices(WORDS, k=chance.randint(1, 6)))
                write(live, id, final[id])
        assert len([*(tmp_path / "retriever.index").iterdir()]) > 4
        followed = [findings(live), findings(other)]
    monkeypatch.setattr(embedded, "FILE_ROWS", 1000)
    with closing(opened(tmp_path / "fresh")) as fresh:
        for id in sorted(final, reverse=True):
            write(fresh, id, final[id])
        assert followed == [findings(fresh)] * 2
    assert not (tmp_path / "fresh/retriever.index").exists()


@pytest.mark.parametrize("shelves", [None, [0, 1], [0]])
def test_the_nearest_are_found_among_hundreds_of_near_copies(tmp_path, monkeypatch, shelves):
    monkeypatch.setattr(segments, "SEGMENT_ROWS", 500)
    chance = np.random.default_rng(0)
    vectors = np.repeat(chance.normal(size=(5, 32)), 300, 0) + chance.normal(0, 0.1, (1500, 32))
    vectors = vectors.astype(np.float16).astype(np.float32)
    made = [document(str(n), "fox", metadata={"shelf": n % 5}) for n in range(len(vectors))]
    passing = np.array([n for n in range(len(made)) if not shelves or n % 5 in shelves])
    with closing(opened(tmp_path)) as store:
        pairs = zip(made, vectors, strict=True)
        store.put("c", [(it, with_vector(encode(it, DENSE), row)) for it, row in pairs], False)
        with store.view("c", [make_filter("shelf", shelves)] if shelves else []) as seen:
            for query in chance.normal(size=(20, 32)).astype(np.float16).astype(np.float32):
                best = passing[np.argsort(-(vectors[passing] @ query))[:10]]
                assert {int(ref.document_id) for ref in seen.nearest(query, 10)} == set(best)


@pytest.fixture
def filled(tmp_path):
    with closing(opened(tmp_path)) as store:
        for number in range(40):
            write(store, str(number), f"red fox secret{number}")
        store.tidy("c")
        yield store


def test_a_deleted_passage_leaves_neither_its_terms_nor_its_vector(filled, tmp_path):
    term = np.array(phrase("secret7"), "<u8").tobytes()
    vector = vector_of("7 red fox secret7").astype("<f2").tobytes()
    index = on_disk(tmp_path / "retriever.index")
    assert (index.count(term), index.count(vector)) == (1, 1)
    filled.delete("c", ["7"])
    assert (term in on_disk(tmp_path), vector in on_disk(tmp_path)) == (False, False)
    filled.drop("c")
    assert not on_disk(tmp_path / "retriever.index")


@pytest.mark.parametrize("harm", ["removed", "cut short"])
def test_files_that_are_lost_are_made_again(filled, tmp_path, harm):
    expected, folder = findings(filled), tmp_path / "retriever.index"
    filled.close()
    shutil.copytree(tmp_path, copy := tmp_path / "copy")
    for path in (copy / folder.name).iterdir():
        path.unlink() if harm == "removed" else path.write_bytes(path.read_bytes()[:100])
    with closing(opened(copy)) as store:
        assert findings(store) == expected
        store.tidy("c")
    assert len(on_disk(copy / folder.name)) == pytest.approx(len(on_disk(folder)), rel=0.2)


def test_an_earlier_record_is_not_misled_by_later_files(filled, tmp_path):
    expected = findings(filled)
    filled.close()
    backup = (record := tmp_path / "retriever.sqlite").read_bytes()
    with closing(opened(tmp_path)) as store:
        for number in range(40):
            write(store, str(number), "hen ran")
        store.tidy("c")
    record.write_bytes(backup)
    with closing(opened(tmp_path)) as store:
        assert findings(store) == expected
