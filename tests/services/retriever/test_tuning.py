"""Depths, weights and stages in the request, and the reranker."""

import json

import numpy as np
import pytest
from sentence_transformers import CrossEncoder

from tests.support import ids, ranking
from wikkg import document
from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg_runtime.models import Models
from wikkg_runtime.settings import Settings

QUESTION = "Who approves expenses?"
TEXTS = {
    "words": "Nobody approves of long meetings at the expense of lunch.",
    "answer": "Expenses are approved by the finance director, Ada Quill, in the first week of May.",
    "near": "Travel expenses rose in the spring, as did the price of paper.",
    "other": "The canteen serves soup.",
}


@pytest.fixture
def search(client, lexical):
    client.ingest([document(id, text) for id, text in TEXTS.items()], collection=lexical)
    return lambda **options: client.search(QUESTION, collection=lexical, **options)


async def test_the_reranker_agrees_with_sentence_transformers(exact_models):
    texts = [*TEXTS.values(), "word " * 600]
    expected = CrossEncoder(Settings().reranker_model).predict([(QUESTION, text) for text in texts])
    ours = await (await exact_models.reranker()).relevance(QUESTION, texts)
    np.testing.assert_allclose(ours, expected, atol=2e-3)


async def test_a_model_that_is_no_reranker_is_refused():
    with pytest.raises(FailedPrecondition, match="not a reranker"):
        await Models(Settings(reranker_model=Settings().nli_model)).reranker()


def test_reranking_trades_scores_among_the_passages_that_it_reads(search):
    plain, reranked = search(hop=False), search(stages=["rerank"])
    assert (ids(plain), ids(reranked)) == (["words", "answer", "near"], ["answer", "words", "near"])
    assert [hit.score for hit in reranked.hits] == pytest.approx([hit.score for hit in plain.hits])
    assert reranked.hits[0].reranking.gain == pytest.approx(
        plain.hits[0].score - plain.hits[1].score
    )
    assert ranking(search(stages=["rerank"], rerank_depth=1)) == ranking(plain)


def test_reranking_does_not_undo_a_hop(client, lexical):
    documents = [
        document(str(n), f"A firm that made lamp {n} was founded long ago.") for n in range(30)
    ]
    documents += [
        document("lamp", "The Zorbo lamp was made by the firm Quillex.", title="Zorbo lamp"),
        document("firm", "Quillex was founded by Ada Roe.", title="Quillex"),
    ]
    client.ingest(documents, collection=lexical)
    question = "Who founded the firm that made the Zorbo lamp?"
    both = client.search(question, collection=lexical, stages=["rerank", "hops"])
    assert (ids(both)[:2], both.hits[1].hop.entity) == (["lamp", "firm"], "Quillex")
    assert "firm" not in ids(client.search(question, collection=lexical, stages=["rerank"]))[:2]


def test_weights_and_depth_reach_fusion(client):
    hit = client.search("jaguar", weights={"bm25": 1.8}).hits[0]
    assert [channel.weight for channel in hit.channels] == pytest.approx([0.25, 0.75])
    shallow, usual = (client.search("jaguar", top_k=1, hop=False, depth=n) for n in (1, 100))
    assert shallow.explanation.candidates < usual.explanation.candidates


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stages": ["sort"]}, "no stage 'sort'"),
        ({"stages": ["hops", "hops"]}, "unique"),
        ({"weights": {"colbert": 1}}, "colbert has a weight"),
        ({"weights": {"bm25": float("nan")}}, "weight"),
        ({"depth": 0}, "depth"),
        ({"rerank_depth": 201}, "rerank_depth"),
    ],
)
def test_bad_tuning_is_named(search, options, cause):
    with pytest.raises(InvalidArgument, match=cause):
        search(**options)


@pytest.mark.slow
def test_the_command_line_tunes_a_search_and_measures_it_against_the_default(wikkg, tmp_path):
    lines = [json.dumps({"id": id, "text": text}) for id, text in TEXTS.items()]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    (tmp_path / "q.csv").write_text(f"question,document\n{QUESTION},answer\n")
    wikkg("index", "a.jsonl")
    assert "reranker" in wikkg("search", QUESTION, "--stages", "rerank", "--explain").stdout
    assert "colbert=0.6" in wikkg("search", QUESTION, "--weights", "bm25", status=2).stderr
    systems = json.loads(wikkg("eval", "q.csv", "--stages", "rerank", "--json").stdout)["systems"]
    means = {name: system["measures"]["RR@10"]["mean"] for name, system in systems.items()}
    assert means == {"default": 0.5, "tuned": 1}
