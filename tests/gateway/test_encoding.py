"""Searching and asking while vectors are still to come, with the real models."""

import json

import pytest

from tests.support import COLBERT, eventually, ids, ranking
from wikkg import document
from wikkg_cli.launch.connection import connect
from wikkg_retriever.ingest import filler
from wikkg_runtime.models.colbert import Colbert

BIRDS = [document(f"bird{n}", f"Bird {n} nests on the ledge in spring.") for n in range(30)]
WARD = document("ward", "The physician administered the drugs to the patient at noon.")


@pytest.fixture
def unhurried(monkeypatch):
    """Keeps the background from encoding anything."""
    monkeypatch.setattr(filler, "_PAUSE_SECONDS", 20)


@pytest.mark.usefixtures("unhurried")
def test_a_search_encodes_its_best_candidates_and_says_how_much_is_left(client, name):
    client.ingest([*BIRDS, WARD], collection=name, wait=False)
    assert client.get_collection(name).unencoded == 31
    reply = client.search("when did the physician give drugs", collection=name)
    assert (ids(reply)[0], reply.encoding.total) == ("ward", 31)
    assert 0 < reply.encoding.done == 31 - client.get_collection(name).unencoded < 12
    assert "still being encoded" in client.ask("Who owns a zebra?", collection=name).refusal_reason

    client.encode(name)
    whole = client.search("when did the physician give drugs", collection=name)
    assert not whole.HasField("encoding")
    assert whole.hits[0].channels[0].raw == reply.hits[0].channels[0].raw


@pytest.mark.usefixtures("unhurried")
def test_a_few_new_passages_are_found_by_meaning_at_once(client, name):
    client.ingest(BIRDS, collection=name)
    client.ingest([WARD], collection=name, wait=False)
    at_once = client.search("doctor gave medicine", collection=name)
    assert (ids(at_once)[0], at_once.HasField("encoding")) == ("ward", False)
    assert ranking(at_once) == ranking(client.search("doctor gave medicine", collection=name))


@pytest.mark.usefixtures("unhurried")
def test_a_passage_is_not_ranked_down_for_lacking_vectors(client, name):
    rivers = [document(f"river{n}", f"River {n} floods the meadow.") for n in range(30)]
    client.ingest(BIRDS, collection=name)
    client.ingest(rivers, collection=name, wait=False)
    found = ids(client.search("which river floods the meadow", collection=name, top_k=30))
    assert set(found) == {river.id for river in rivers}


@pytest.mark.usefixtures("unhurried")
def test_a_call_waits_for_its_own_documents_and_encodes_equal_ones_once(client, name, monkeypatch):
    client.ingest(BIRDS, collection=name, wait=False)
    read, encode = [], Colbert.encode_passages
    monkeypatch.setattr(
        Colbert, "encode_passages", lambda self, texts: read.extend(texts) or encode(self, texts)
    )
    for copy in "ab":
        client.ingest([document(f"{copy}{n}", WARD.text) for n in range(3)], collection=name)
    assert (client.get_collection(name).unencoded, read) == (30, [WARD.text])


@pytest.mark.usefixtures("unhurried")
def test_a_copy_of_what_waits_is_encoded_later(client, name):
    client.ingest(BIRDS[:2], collection=name)
    client.ingest([WARD], collection=name, wait=False)
    encoders, parts = client.get_collection(name).encoders, client.export_documents(name)
    assert not any(it.error for it in client.import_documents(f"{name}-copy", encoders, parts))
    assert client.get_collection(f"{name}-copy").unencoded == 1


def test_a_server_encodes_by_itself(client, name):
    client.ingest(BIRDS, collection=name, wait=False)
    eventually(lambda: not client.get_collection(name).unencoded)


def test_the_next_command_takes_up_what_one_has_left(wikkg, tmp_path, settings):
    lines = (json.dumps({"id": bird.id, "text": bird.text}) for bird in BIRDS)
    (tmp_path / "birds.jsonl").write_text("\n".join(lines))
    indexed = wikkg("index", "birds.jsonl", "--no-wait", dense_model=COLBERT)
    assert "30 passages still to encode" in indexed.stderr
    assert "to encode" not in wikkg("collection", "encode").stdout
    with connect(settings.in_folder(tmp_path / "home")) as client:
        assert client.get_collection("default").unencoded == 0
