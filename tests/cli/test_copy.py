"""`wikkg collection copy`, and the calls behind it."""

import os
import shutil
import subprocess

import pytest

from tests.backends import on_opensearch
from tests.support import WIKKG, environment, ranking
from wikkg import AsyncClient, document
from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg.v1.collection_pb2 import OUTCOME_ADDED, OUTCOME_FAILED, Encoders
from wikkg_cli.launch.connection import connect
from wikkg_runtime.settings import Settings

LEXICAL = Encoders(dense="none", sparse="none")
QUERIES = ["Where was the author of Animal Farm born?", "spotted predator of the Amazon"]


def test_a_collection_goes_to_opensearch_and_to_a_backup_unchanged(
    wikkg, client, settings, opensearch, tmp_path
):
    server = on_opensearch(opensearch)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no-models")}
    wikkg("collection", "copy", "default", "--from", settings.home, env=offline, **server)
    wikkg("collection", "copy", "default", "kept", "--to", "backup", env=offline, **server)
    assert not (tmp_path / "home/retriever.sqlite").exists()

    with connect(settings.in_folder(tmp_path / "backup")) as backup:
        assert list(backup.export_documents("kept")) == list(client.export_documents("default"))
    with connect(settings.model_copy(update=server)) as copy:
        for query in QUERIES:
            assert ranking(copy.search(query)) == ranking(client.search(query))


def test_splade_weights_and_a_document_of_many_parts_survive(client, name, splade):
    encoders = client.create_collection(name, dense="none", sparse=splade).collection.encoders
    text = " ".join(f"Fact {number} is about foxes." for number in range(6000))
    client.ingest([document("long", text, metadata={"a": 1}, origin="/x")], collection=name)
    parts = list(client.export_documents(name))
    assert len(parts) > 1
    (status,) = client.import_documents(f"{name}-copy", encoders, parts)
    assert (status.outcome, list(client.export_documents(f"{name}-copy"))) == (OUTCOME_ADDED, parts)

    with pytest.raises(InvalidArgument, match="middle of a document"):
        list(client.import_documents(f"{name}-cut", encoders, parts[:-1]))
    assert client.get_collection(f"{name}-cut").documents == 0


def test_a_copy_overwrites_and_deletes_only_when_told_to(wikkg, tmp_path):
    def index(**texts):
        lines = [f'{{"id": "{id}", "text": "{text}"}}\n' for id, text in texts.items()]
        (tmp_path / "a.jsonl").write_text("".join(lines))
        wikkg("index", "a.jsonl", "--prune")

    copy = ("collection", "copy", "default", "--to", "backup")
    index(a="fox", b="hen", c="owl")
    assert "Copied 3 documents" in wikkg(*copy).stdout
    index(a="fox", b="duck")
    cautious = wikkg(*copy, status=1)
    assert "1 unchanged, 1 failed, 0 pruned" in cautious.stdout
    assert all(flag in cautious.stderr for flag in ("--replace", "--prune"))
    assert "1 unchanged, 0 failed, 1 pruned" in wikkg(*copy, "--replace", "--prune").stdout
    assert "duck" in wikkg("search", "duck", home=tmp_path / "backup").stdout


def test_mistaken_ends_are_named(wikkg, tmp_path):
    assert "new name" in wikkg("collection", "copy", "a", status=2).stderr
    assert "no collections" in wikkg("collection", "copy", "a", "--from", "typo", status=1).stderr
    assert not (tmp_path / "typo").exists()


def test_vectors_never_join_those_of_another_encoder(client, lexical):
    encoders = client.get_collection("default").encoders
    with pytest.raises(FailedPrecondition, match="other encoders"):
        list(client.import_documents(lexical, encoders, client.export_documents("default")))


@pytest.mark.parametrize(
    "damage",
    [
        lambda encoding: setattr(encoding, "token_vectors", encoding.token_vectors[:-1]),
        lambda encoding: setattr(encoding, "pooled", encoding.pooled[:8]),
        lambda encoding: setattr(encoding, "pooled", b"\xff" * len(encoding.pooled)),
        lambda encoding: setattr(encoding, "sparse", b"odd"),
        lambda encoding: setattr(encoding.passage, "text", "Not what the document says."),
    ],
)
def test_a_damaged_document_is_refused_and_the_rest_is_searchable(client, name, damage):
    good, bad, *_ = client.export_documents("default")
    damage(bad.passages[0])
    statuses = client.import_documents(name, client.get_collection("default").encoders, [good, bad])
    assert [status.outcome for status in statuses] == [OUTCOME_ADDED, OUTCOME_FAILED]
    assert len(client.search("anything", collection=name).hits) == 1


async def test_the_async_client_copies_too(mesh, client, lexical):
    client.ingest([document("a", "fox")], collection=lexical)
    async with AsyncClient(mesh.addresses["gateway"]) as other:
        statuses = other.import_documents(f"{lexical}-2", LEXICAL, other.export_documents(lexical))
        assert [status.id async for status in statuses] == ["a"]


def test_the_demo_stays_off_the_servers_in_the_settings(settings, tmp_path):
    servers = {"address": "a:1", "neo4j_url": "bolt://a:1", "opensearch_url": "http://a:1"}
    apart = settings.model_copy(update=servers).in_folder(tmp_path)
    assert [getattr(apart, name) for name in servers] == [None] * 3


def test_a_document_cannot_go_on_for_ever(client, name):
    first = next(iter(client.export_documents("default")))
    first.continued = True
    more = type(first)(passages=[*first.passages] * 2000, continued=True)
    encoders = client.get_collection("default").encoders
    with pytest.raises(InvalidArgument, match="too many passages for its text"):
        list(client.import_documents(name, encoders, [first, more]))


@pytest.mark.parametrize("left_out", [["*-wal", "*-shm", "kg.*"], [], ["*-shm"]])
def test_a_backup_that_is_read_only_is_restored(tmp_path, left_out):
    """The last two are copies of a home that was in use, whose latest writes are in the log."""
    live, backup = tmp_path / "live", tmp_path / "a back?up"
    with connect(Settings(home=live, dense_model="none")) as client:
        client.ingest([document("a", "fox")])
        if "*-wal" in left_out:
            client.delete("none")
        shutil.copytree(live, backup, ignore=shutil.ignore_patterns(*left_out))
    (backup / "server.json").write_text("{}")
    subprocess.run(["chmod", "-R", "a-w", backup], check=True)
    # Root may write anywhere, unless it gives that up.
    user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    restore = [*user, *WIKKG, "collection", "copy", "default", "--from", backup]
    before = sorted(backup.iterdir())
    shown = subprocess.check_output(restore, env=environment(home=tmp_path / "home"), text=True)
    assert (shown.startswith("Copied 1 document"), sorted(backup.iterdir())) == (True, before)
