"""What is not in the collection is not answered."""

import pytest

from tests.support import ids
from wikkg import document
from wikkg.errors import NotFound

POLICY = "Staff get 28 days of leave. The office in Leeds opens at 8. Ada Quill approves expenses."


@pytest.mark.parametrize(
    "question",
    [
        "Who designed the Volkswagen Beetle?",
        "Where was Charles Dickens born?",
        "what is the capital of australia",
        "How high is Mount Kilimanjaro?",
        "This Russian composer wrote Swan Lake and died in Saint Petersburg.",
    ],
)
def test_a_question_that_only_resembles_a_passage_gets_the_nearest_passages(client, question):
    reply, forced = client.ask(question), client.ask(question, always_answer=True)
    assert (reply.abstained, reply.answer, reply.citations, len(reply.hits)) == (True, "", [], 10)
    assert (forced.abstained, forced.doubtful, bool(forced.answer)) == (False, True, True)
    assert forced.confidence == reply.confidence < 0.5


def test_delft_is_held_to_the_same_rule(client):
    question = "This author of Bleak House was born in Portsmouth, far from Oxford."
    reply = client.ask(question, answerer="delft")
    assert (reply.answerer, reply.abstained, bool(reply.candidates)) == ("delft", True, True)


@pytest.mark.parametrize("channels", ["bm25", "colbert", "splade"])
def test_one_short_document_is_answered_from_and_no_further(client, name, channels, request):
    sparse = request.getfixturevalue("splade") if channels == "splade" else "none"
    client.create_collection(name, dense="none" if channels == "bm25" else "", sparse=sparse)
    client.ingest([document("policy", POLICY, title="Handbook")], collection=name)
    answers = {
        "How many days of leave do staff get?": "28",
        "Tell me who approves expenses": "Ada Quill",
        "When does the Paris warehouse open?": "",
        "Who is the chief executive of the office?": "",
    }
    assert {answer: client.ask(answer, collection=name).answer for answer in answers} == answers


def test_a_stream_gives_the_hits_and_then_the_same_reply(client):
    question = "Who designed the Mini?"
    first, last = client.stream_ask(question)
    whole = client.ask(question)
    assert ids(first.found) == ids(whole)
    assert (last.answered.citations, last.answered.confidence) == (
        whole.citations,
        whole.confidence,
    )
    with pytest.raises(NotFound):
        list(client.stream_ask(question, collection="absent"))


def test_a_name_or_code_that_only_begins_alike_is_another(client, name):
    texts = [
        "The Acme office in Austria opens at eight.",
        "Acme's invoice INV20231 was paid on 4 March.",
        "Order 7731205 was sent by rail.",
        "Ada Quill was born in Leeds in 1961.",
        "The freezer is kept at -70 °C.",
    ]
    client.ingest([document(str(n), text) for n, text in enumerate(texts)], collection=name)
    answers = {
        "When does the Acme office in Austria open?": "eight",
        "When does the Acme office in Australia open?": "",
        "when does the office in australia open": "",
        "When was Acme's invoice INV20231 paid?": "4 March",
        "When was Acme's invoice INV20999 paid?": "",
        "how was order 7731299 sent": "",
        "Where was Ada Quill born?": "Leeds",
        "Where did Ada Quill die?": "",
        "At what temperature is the freezer kept?": "-70 °C",
    }
    assert {answer: client.ask(answer, collection=name).answer for answer in answers} == answers
