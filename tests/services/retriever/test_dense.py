"""A bi-encoder as a collection's dense model."""

import json

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from tests.backends import on_opensearch
from tests.support import ids, ranking
from wikkg import document
from wikkg.errors import FailedPrecondition
from wikkg.v1.collection_pb2 import OUTCOME_ADDED, OUTCOME_FAILED
from wikkg.v1.retriever_pb2 import CHANNEL_BM25, CHANNEL_DENSE
from wikkg_cli.launch.connection import connect
from wikkg_runtime.models.hub import locate

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PARAPHRASE = "doctor gave medicine"
TEXTS = {
    "ward": "The physician administered the drugs.",
    "leave": "Staff may carry five days of leave into the next year.",
    "canteen": "The canteen serves soup.",
}
DOCUMENTS = [document(id, text) for id, text in TEXTS.items()]


@pytest.fixture
def dense(client, name):
    client.create_collection(name, dense=MINILM)
    client.ingest(DOCUMENTS, collection=name)
    return name


@pytest.fixture(scope="module")
def unusual(tmp_path_factory):
    """A model with prompts, max pooling, a short window, and vectors of any length."""
    transformer, pooling, _ = SentenceTransformer(str(locate(MINILM)))
    model = SentenceTransformer(
        modules=[transformer, type(pooling)(384, pooling_mode="max")],
        prompts={"query": "query: ", "document": "passage: "},
        similarity_fn_name="dot",
    )
    model.max_seq_length = 48
    model.save(folder := str(tmp_path_factory.mktemp("unusual")))
    return folder


def test_it_finds_a_paraphrase_and_answers_from_it(client, dense):
    best = client.search(PARAPHRASE, collection=dense).hits[0]
    channels = [score.channel for score in best.channels]
    assert (best.document_id, channels) == ("ward", [CHANNEL_BM25, CHANNEL_DENSE])
    assert not client.search(PARAPHRASE, collection=dense, channels=["bm25"]).hits
    assert "five" in client.ask("How many days of leave may staff carry?", collection=dense).answer


def test_scores_are_those_of_sentence_transformers(client, name, unusual):
    client.create_collection(name, dense=unusual)
    client.ingest(DOCUMENTS, collection=name)
    hits = client.search(PARAPHRASE, collection=name, channels=["dense"], expand=False).hits
    model = SentenceTransformer(unusual)
    expected = model.encode_document([hit.text for hit in hits]) @ model.encode_query(PARAPHRASE)
    assert len(hits) == len(TEXTS)
    np.testing.assert_allclose([hit.channels[0].raw for hit in hits], expected, rtol=0.01)


def test_passages_fit_a_short_window_with_their_title_and_prompt(client, name, unusual):
    client.create_collection(name, dense=unusual)
    text = " ".join(f"Fact {number} is about foxes." for number in range(60))
    client.ingest([document("long", text, title="On Foxes")], collection=name)
    (part,) = client.export_documents(name)
    texts = [encoding.passage.text for encoding in part.passages]
    tokenizer = SentenceTransformer(unusual).tokenizer
    assert " ".join(texts) == text
    assert max(len(tokenizer.encode(f"passage: On Foxes {text}")) for text in texts) <= 48


def test_a_copy_on_opensearch_ranks_alike(client, dense, settings, opensearch):
    encoders = client.get_collection(dense).encoders
    with connect(settings.model_copy(update=on_opensearch(opensearch))) as copy:
        list(copy.import_documents(dense, encoders, client.export_documents(dense)))
        found = copy.search(PARAPHRASE, collection=dense)
    assert ranking(found) == ranking(client.search(PARAPHRASE, collection=dense))


def test_a_document_without_token_vectors_stays_out_of_a_colbert_collection(client, name):
    good, bad, *_ = client.export_documents("default")
    bad.passages[0].token_vectors = b""
    statuses = client.import_documents(name, client.get_collection("default").encoders, [good, bad])
    assert [status.outcome for status in statuses] == [OUTCOME_ADDED, OUTCOME_FAILED]


def test_a_collection_has_one_kind_of_dense_channel(client, dense):
    with pytest.raises(FailedPrecondition, match="no colbert channel"):
        client.search(PARAPHRASE, collection=dense, channels=["colbert"])
    with pytest.raises(FailedPrecondition, match="no dense channel"):
        client.search(PARAPHRASE, channels=["dense"])
    client.reindex(dense, dense=client.get_collection("default").encoders.dense)
    assert ids(client.search(PARAPHRASE, collection=dense, channels=["colbert"]))[0] == "ward"


@pytest.mark.slow
def test_an_ablation_takes_the_dense_channel(wikkg, tmp_path):
    lines = [json.dumps({"id": id, "text": text}) for id, text in TEXTS.items()]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    (tmp_path / "q.csv").write_text(f"question,document\n{PARAPHRASE},ward\n")
    wikkg("index", "a.jsonl", "--dense", MINILM)
    systems = json.loads(wikkg("eval", "q.csv", "--ablate", "--json").stdout)["systems"]
    means = {name: system["measures"]["RR@10"]["mean"] for name, system in systems.items()}
    assert (means["bm25"], means["dense"], "colbert" in means) == (0, 1, False)
