"""The whole pipeline, with real models."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import ids
from wikkg import document
from wikkg.errors import InvalidArgument, NotFound
from wikkg.v1.collection_pb2 import OUTCOME_ADDED, OUTCOME_FAILED


@pytest.mark.parametrize(
    ("question", "answer", "source"),
    [
        ("What does the jaguar hunt in the rainforest?", "capybaras", "jaguar-cat"),
        ("Who founded the car company Jaguar?", "William Lyons", "jaguar-cars"),
        ("Where was Eric Blair born?", "Motihari", "orwell"),
        ("Which Hungarian mathematician published about 1,500 papers?", "Paul Erdős", "erdos"),
    ],
)
def test_the_examples_questions_are_answered_and_cited(client, question, answer, source):
    reply = client.ask(question)
    citation = reply.citations[0]
    assert answer in reply.answer
    assert (citation.document_id, citation.text[citation.start : citation.end]) == (
        source,
        reply.answer,
    )
    assert (reply.abstained, reply.answerer, reply.degraded) == (False, "reader", [])
    assert 0.5 < reply.confidence < 1


def test_without_its_alias_that_question_is_not_answered(client):
    assert "Motihari" not in client.ask("Where was Eric Blair born?", expand=False).answer


@pytest.mark.parametrize("place", ["Tromsø", "Győr", "北京"])
def test_letters_that_the_model_cannot_write_are_restored(client, lexical, place):
    client.ingest(
        [document("a", f"The conference was held in {place} last year.")], collection=lexical
    )
    assert client.ask("Where was the conference held?", collection=lexical).answer == place


def test_the_paper_pipeline_appends_expansions_and_reads_ten_passages(client):
    question = "Who created the language Java?"
    reply = client.ask(question, pipeline="paper")
    kept = [expansion.text for expansion in reply.expansions if expansion.kept]
    assert kept
    assert [reading.text for reading in reply.explanation.readings] == [" ".join([question, *kept])]
    assert len(reply.explanation.passages_read) == 10
    assert [round(score.weight, 2) for score in reply.hits[0].channels] == [0.6, 0.4]
    assert "Gosling" in reply.answer


def test_with_ten_long_passages_the_question_survives_and_only_those_read_are_cited(
    client, lexical
):
    text = "The gate's keeper is Zelda Quill. " + "Row 4821-77 holds 9035 crates. " * 30
    client.ingest([document(f"d{n}", text) for n in range(10)], collection=lexical)
    reply = client.ask("Who is the keeper of the gate?", collection=lexical, pipeline="paper")
    read = reply.explanation.passages_read
    assert reply.answer == "Zelda Quill"
    assert 0 < len(read) < len(reply.hits) == 10
    assert [cited.passage_id for cited in reply.citations] == read


def test_collections_never_cross_and_a_deleted_fact_is_gone(client, name):
    question = "What is the door code?"
    for suffix, code in (("a", "1234"), ("b", "9876")):
        client.ingest([document("door", f"The door code is {code}.")], collection=name + suffix)
    assert [client.ask(question, collection=name + s).answer for s in "ab"] == ["1234", "9876"]
    client.delete("door", collection=name + "a")
    reply = client.ask(question, collection=name + "a")
    assert (reply.abstained, reply.answer, ids(reply), reply.citations) == (True, "", [], [])
    assert client.ask(question, collection=name + "b").answer == "9876"


def test_parallel_requests_give_what_they_give_one_by_one(client):
    subjects = ["Java", "Jaguar", "Mumbai", "Python", "Jupiter", "Bombay", "Mercury", "Everest"]
    requests = [
        (client.search, f"{opening} {subject}?")
        for subject in subjects
        for opening in ("Where is", "Who made", "How old is")
    ]
    requests += [(client.ask, f"What is {subject}?") for subject in subjects]

    def run(request):
        reply = request[0](request[1])
        reply.explanation.ClearField("times")
        reply.ClearField("trace_id")
        return reply

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(run, requests)) == list(map(run, requests))


@pytest.mark.parametrize(
    ("query", "options", "kind", "message"),
    [
        ("", {}, InvalidArgument, "is empty"),
        (" \n", {}, InvalidArgument, "is empty"),
        ("x" * 8193, {}, InvalidArgument, "8,192.*max_query_chars"),
        ("x", {"top_k": 1001}, InvalidArgument, "1,000.*max_top_k"),
        ("x", {"collection": "absent"}, NotFound, "no collection 'absent'"),
        ("x", {"collection": "../etc"}, InvalidArgument, "cannot name a collection"),
        ("x", {"filters": {"year": []}}, InvalidArgument, "needs any_of or a bound"),
    ],
)
def test_a_bad_request_names_its_cause(client, query, options, kind, message):
    for call in (client.search, client.ask):
        with pytest.raises(kind, match=message):
            call(query, **options)


def test_the_longest_query_is_searched(client):
    reply = client.search(("Java Jaguar island cars " * 400)[:8182] + " capybara", top_k=1000)
    assert (len(reply.hits), reply.degraded) == (client.get_collection("default").documents, [])


def test_a_bad_document_fails_alone_and_keeps_what_was_stored(client, lexical):
    client.ingest([document("a", "kept")], collection=lexical)
    bad = {
        "is blank": document("a", " "),
        "id is empty": document("", "x"),
        "max_document_mb": document("a", "x" * 20_000_001),
        "max_metadata_kb": document("a", "x", metadata={"k": "v" * 70_000}),
        "nested": document("a", "x", metadata={"k": json.loads("[" * 21 + "]" * 21)}),
        "NaN": document("a", "x", metadata={"k": float("nan")}),
    }
    statuses = []
    client.ingest(
        [*bad.values(), document("b", "new")], collection=lexical, on_status=statuses.append
    )
    assert [status.outcome for status in statuses] == [OUTCOME_FAILED] * 6 + [OUTCOME_ADDED]
    assert all(cause in status.error for cause, status in zip(bad, statuses, strict=False))
    assert client.get_document("a", collection=lexical).document.text == "kept"
