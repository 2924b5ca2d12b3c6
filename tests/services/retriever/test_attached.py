"""Collections on indexes that colbert-ai and Pyserini built, against their own searchers."""

import gzip
import json
import shutil
import subprocess
import sys
from itertools import islice

import pytest

from tests.support import ROOT, ids
from wikkg import Client, document
from wikkg.errors import FailedPrecondition, InvalidArgument, NotFound
from wikkg.v1.kg_pb2 import Term
from wikkg_cli.collections import attach
from wikkg_cli.index.run import IndexOptions
from wikkg_cli.launch.mesh import in_background
from wikkg_retriever.attach.indexes import Given
from wikkg_retriever.stores.attached import colbert_library
from wikkg_runtime.settings import Settings

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("jdk")]


def save(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.fixture(scope="module")
def records(shared):
    """More than the 64 passages that PLAID scores in full for a top ten."""
    with gzip.open(shared / "data/beir/nq/corpus.jsonl.gz") as lines:
        found = [json.loads(line) for line in islice(lines, 120)]
    return [record | {"row": row} for row, record in enumerate(found)]


@pytest.fixture(scope="module")
def queries(shared):
    with (shared / "data/beir/nq/queries.jsonl").open() as lines:
        return [json.loads(line)["text"] for line in islice(lines, 40)]


@pytest.fixture(scope="module")
def built(jdk, tmp_path_factory, records, queries, splade):
    folder = tmp_path_factory.mktemp("indexes")
    (folder / "queries.json").write_text(json.dumps(queries))
    inputs = save(folder / "corpus.jsonl", records), folder / "queries.json"
    command = [sys.executable, ROOT / "tests/services/retriever/glued.py", *inputs, folder, splade]
    subprocess.run(command, check=True, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    return Settings(home=tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def client(place, built, splade):
    """The server is running before the collection is attached."""
    with in_background(place) as mesh, Client(mesh.addresses["gateway"]) as client:
        assert not client.list_collections()
        given = Given(built / "plaid", [built / "splade", built / "bm25"], sparse=splade)
        attach.attach(place, "default", given, built / "corpus.jsonl")
        yield client


@pytest.mark.parametrize("channel", ["colbert", "splade", "bm25"])
def test_one_channel_gives_its_own_searchers_top_ten(client, built, queries, channel):
    theirs = json.loads((built / "top_tens.json").read_text())[channel]
    for query, expected in zip(queries, theirs, strict=True):
        reply = client.search(query, channels=[channel], expand=False)
        assert ids(reply) == list(expected)
        scores = [hit.channels[0].raw for hit in reply.hits]
        assert scores == pytest.approx(list(expected.values()), abs=2e-3)


def test_filters_find_a_low_ranked_passage_in_every_channel(client, records, monkeypatch):
    for few in (2000, 0):  # the second takes the way for filters that leave many
        monkeypatch.setattr("wikkg_retriever.stores.attached.view._FEW", few)
        for channel in ("splade", "bm25", "colbert"):
            query = f"{records[3]['text'][:200]} {records[77]['title']}"
            reply = client.search(query, channels=[channel], filters={"row": 77}, expand=False)
            assert ids(reply) == [records[77]["_id"]]


def test_it_answers_with_every_stage(client, records):
    client.put_glossary([Term(name=records[5]["title"], aliases=["Zorblax"])])
    reply = client.ask("What is Zorblax?", always_answer=True)
    assert (ids(reply)[0], list(reply.degraded)) == (records[5]["_id"], [])
    assert len(reply.hits[0].channels) == 3
    assert reply.citations[0].text == records[5]["text"]


def test_it_cannot_be_changed_or_copied(client, records):
    assert client.get_collection("default").read_only
    for change in (
        lambda: client.ingest([document("new", "A fox.")]),
        lambda: client.delete(records[0]["_id"]),
        lambda: client.reindex("default", dense="none"),
        lambda: list(client.export_documents("default")),
    ):
        with pytest.raises(FailedPrecondition, match="cannot be changed, reindexed or copied"):
            change()
    assert client.get_collection("default").documents == len(records)


def test_either_index_serves_alone_and_dropping_leaves_it(client, place, built, records, tmp_path):
    lines = (
        f"{row}\t{' '.join(r['text'].split())}\t{r['title']}\n" for row, r in enumerate(records)
    )
    (tmp_path / "collection.tsv").write_text("".join(lines))
    attach.attach(place, "p", Given(built / "plaid", []), tmp_path / "collection.tsv")
    attach.attach(place, "l", Given(None, [built / "bm25"]), None)
    attach.attach(place, "both", Given(built / "plaid", [built / "bm25"]), None)
    for name, id in (("p", "9"), ("l", records[9]["_id"]), ("both", records[9]["_id"])):
        assert ids(client.search(records[9]["text"][:80], collection=name))[0] == id
    with pytest.raises(FailedPrecondition, match="Attach it again with an index"):
        client.search("fox", collection="l", channels=["colbert"])
    client.drop_collection("both")
    with pytest.raises(NotFound):
        client.search("fox", collection="both")
    assert ids(client.search(records[9]["title"], collection="p"))


def swapped(records):
    """Two passages that are not among the evenly spaced ones, and differ much in length."""
    inner = sorted(range(1, 16), key=lambda row: len(records[row]["text"]))
    changed = list(records)
    changed[inner[0]], changed[inner[-1]] = records[inner[-1]], records[inner[0]]
    return changed


def under_other_ids(records):
    return [record | {"_id": records[row - 1]["_id"]} for row, record in enumerate(records)]


@pytest.mark.parametrize(
    ("index", "change", "cause"),
    [
        ("plaid", lambda records: records[1:], "it has 120 passages, and the corpus 119"),
        (
            "plaid",
            lambda records: records[1:] + records[:1],
            "is its passage 1, and the corpus's 0",
        ),
        ("plaid", swapped, "do not line up"),
        ("bm25", lambda records: records[1:], "which the corpus lacks"),
        ("bm25", lambda records: [*records, {"_id": "x", "text": "fox"}], "it lacks 'x'"),
        ("bm25", under_other_ids, "lacks the words"),
        ("bm25", lambda records: [*records, records[0]], "twice"),
        ("splade", under_other_ids, "not those that"),
    ],
)
def test_ids_that_do_not_line_up_are_refused(
    built, records, splade, tmp_path, index, change, cause
):
    given = Given(built / index, []) if index == "plaid" else Given(None, [built / index])
    given = given._replace(sparse=splade if index == "splade" else "")
    corpus = save(tmp_path / "corpus.jsonl", change(records))
    with pytest.raises(FailedPrecondition, match=cause):
        attach.attach(Settings(home=tmp_path), "c", given, corpus)
    assert not [entry for entry in (tmp_path / "attached").iterdir() if entry.is_dir()]


def test_an_encoder_that_is_not_the_indexs_is_refused(built, tmp_path):
    from safetensors.torch import load_file, save_file

    from wikkg_runtime.models.hub import locate

    other = shutil.copytree(locate(Settings().dense_model), tmp_path / "other")
    weights = load_file(other / "model.safetensors")
    weights["linear.weight"] = weights["linear.weight"].flip(0)
    save_file(weights, other / "model.safetensors")
    for given in (
        Given(built / "plaid", [], dense=str(other)),
        Given(None, [built / "splade"], sparse="distilbert/distilbert-base-uncased"),
    ):
        with pytest.raises(FailedPrecondition, match=r"not those that .* --(dense|sparse)"):
            attach.attach(Settings(home=tmp_path), "c", given, built / "corpus.jsonl")


def test_texts_are_asked_for_and_a_changed_index_is_noticed(client, place, built, tmp_path):
    with pytest.raises(InvalidArgument, match="--corpus"):
        attach.attach(place, "c", Given(built / "plaid", []), None)
    copy = shutil.copytree(built / "bm25", tmp_path / "bm25")
    attach.attach(place, "moved", Given(None, [copy]), None)
    shutil.rmtree(copy)
    with pytest.raises(FailedPrecondition, match="changed or gone"):
        client.search("fox", collection="moved")


def test_the_engine_builds_what_is_searched_and_evaluated(wikkg, records, splade, tmp_path):
    long = {"_id": "long", "text": "The committee met again. " * 400 + "A zebra eats grass."}
    corpus = save(tmp_path / "corpus.jsonl", [*records[:25], long, {"_id": "blank", "text": ""}])
    (tmp_path / "q.csv").write_text("question,document\nWhat does a zebra eat?,long\n")
    models = {"dense_model": Settings().dense_model, "sparse_model": splade}
    built = wikkg("index", corpus, "--engine", "plaid", **models)
    assert built.stdout.split()[:4] == ["name", "default", "documents", "27"]

    assert "cannot be copied" in wikkg("collection", "copy", "default", "copy", status=1).stderr
    assert "copy" not in wikkg("collection", "list").stdout

    # What a build that was killed leaves behind.
    (lock := colbert_library.build_folder() / "filter_pids_cpp/lock").touch()
    report = json.loads(wikkg("eval", "q.csv", "--systems", "bm25,splade,colbert", "--json").stdout)
    assert [system["measures"]["RR@10"]["mean"] for system in report["systems"].values()] == [
        1,
        1,
        1,
    ]
    assert not lock.exists()


def test_a_corpus_too_small_to_cluster_is_refused(place, tmp_path):
    corpus = save(tmp_path / "one.jsonl", [{"_id": "a", "text": "A fox."}])
    with pytest.raises(FailedPrecondition, match="default engine takes any size"):
        attach.build(place, [corpus], IndexOptions("tiny"))


@pytest.mark.parametrize(
    ("says", "cause"),
    [(None, "holds none"), ('"17.0.15"', "holds JDK 17"), ('"1.8.0_2"', "holds JDK 8")],
)
def test_a_missing_or_old_jdk_is_named(wikkg, built, tmp_path, says, cause):
    if says:
        (java := tmp_path / "bin/java").parent.mkdir()
        java.write_text(f"#!/bin/sh\necho 'openjdk version {says}' >&2\n")
        java.chmod(0o755)
    attach = "collection", "attach", "c", "--lucene", built / "bm25"
    told = wikkg(*attach, status=1, env={"JAVA_HOME": str(tmp_path)}).stderr
    assert f"needs JDK 21 or later, and {tmp_path} {cause}" in told
