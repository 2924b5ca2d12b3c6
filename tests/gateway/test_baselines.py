"""Standard RAG, HyDE and REPLUG."""

import json
import math

import pytest

from tests.support import ids
from wikkg.v1.retriever_pb2 import ChannelScore, Hit
from wikkg_generator.evidence.passages import ensemble_weights

QUESTION = "Who designed the Mini?"


def stages(reply):
    return [timed.stage for timed in reply.explanation.times]


def test_standard_rag_is_colbert_alone_and_reads_ten_passages(client):
    reply = client.ask("Where was Eric Blair born?", pipeline="rag")
    alone = client.search("Where was Eric Blair born?", channels=["colbert"], expand=False)
    assert (ids(reply), list(reply.expansions)) == (ids(alone), [])
    assert (len(reply.explanation.passages_read), reply.abstained) == (10, False)


def test_hyde_searches_with_what_the_generator_made_up(client):
    reply = client.ask(QUESTION, pipeline="hyde")
    (searched,) = reply.explanation.readings
    assert searched.text.startswith(QUESTION)
    assert searched.text.removeprefix(QUESTION).strip()
    assert ids(reply) == ids(client.search(searched.text, pipeline="rag"))
    assert (stages(reply)[0], "Issigonis" in reply.answer) == ("hypothesis", True)


def test_replug_follows_the_passage_that_scores_best(client):
    reply = client.ask(QUESTION, pipeline="replug")
    assert ("Issigonis" in reply.answer, reply.citations[0].document_id) == (True, "mini")
    assert len(reply.explanation.passages_read) == 10


def test_replugs_weights_are_a_softmax_that_never_reaches_zero():
    hits = [Hit(channels=[ChannelScore(raw=raw, weight=1)]) for raw in (21, 20, -9000)]
    best, second, last = ensemble_weights(hits)
    assert (second / best, 0 < last < 1e-30) == (pytest.approx(1 / math.e), True)


@pytest.mark.slow
def test_one_command_compares_them(wikkg, mesh, tmp_path):
    (tmp_path / "q.csv").write_text(f"question,answer,document\n{QUESTION},Alec Issigonis,mini\n")
    shown = wikkg("eval", "q.csv", "--baselines", address=mesh.addresses["gateway"]).stdout
    header, *rows = (line.split() for line in shown.splitlines()[2:8])
    assert [row[0] for row in rows] == ["rag", "hyde", "replug", "paper", "default"]
    assert {"nDCG@10", "EM", "F1", "BLEU"} <= set(header)
    assert json.loads((tmp_path / "wikkg-eval/q/report.json").read_text())["baseline"] == "rag"
