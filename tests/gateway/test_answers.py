"""Each kind of question, asked of a small office's files with real models."""

import pytest

from wikkg import document
from wikkg.errors import InvalidArgument
from wikkg_retriever import sources


@pytest.fixture
def ask(client, yard):
    return lambda question, **options: client.ask(question, collection=yard, **options)


@pytest.mark.parametrize(
    ("question", "answer", "rows", "working"),
    [
        ("What was the margin on W-302?", "-£90", [3], ""),
        (
            "What did we bill Fenn Bakery in total?",
            "£5,360",
            [2, 4, 6],
            "1,200 + 860 + 3,300 = £5,360",
        ),
        ("How many orders were for Fenn Bakery?", "3", [2, 4, 6], "Client is Fenn Bakery"),
        ("Which order had the highest margin?", "W-305", [6], "£720"),
        ("What is the fire warden's extension?", "417", [3, 0], ""),
    ],
)
def test_a_table_gives_a_cell_or_a_computation_with_its_rows(ask, question, answer, rows, working):
    reply = ask(question)
    assert (reply.answer, reply.answerer, [it.row for it in reply.citations]) == (
        answer,
        "table",
        rows,
    )
    assert working in reply.working
    assert bool(reply.working) == bool(working)


def test_of_two_equal_cells_the_one_that_was_asked_for_is_cited(client, lexical):
    table = "| Order | Billed | Margin |\n|-|-|-|\n| W-1 | £70 | £70 |\n| W-2 | £90 | £15 |"
    client.ingest([document("orders", table)], collection=lexical)
    (cited,) = client.ask("What was the margin on W-1?", collection=lexical).citations
    assert cited.text[: cited.start].endswith("Margin: ")


def test_a_table_too_large_to_compute_over_gives_cells_and_no_part_of_a_total(ask, monkeypatch):
    monkeypatch.setattr(sources, "MAX_TABLE_CELLS", 10)
    assert ask("What was the margin on W-304?").answer == "£505"
    for question in ("What is the average margin?", "What is the total billed for Marsh Dairy?"):
        assert ask(question).abstained
    assert "too large" in ask("What did we bill Fenn Bakery in total?").refusal_reason


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (
            "How do I start the generator?",
            "1. Check the oil.\n2. Open the fuel tap.\n3. Pull the cord.",
        ),
        (
            "What is in the first aid box?",
            "The first aid box contains:\n- plasters\n- eye wash\n- a foil blanket",
        ),
        ("Can visitors park in the yard?", "No. Visitors may not park in the yard."),
        ("Can staff bring a bicycle inside?", "Yes. Staff may bring bicycles inside."),
        ("Why is the gate locked at night?", "fuel was stolen from the yard"),
        ("Summarise the April minutes", "moved to 27 June"),
        ("How often is the filter of the PX-20 replaced?", "14 weeks"),
    ],
)
def test_the_documents_own_words_are_given_and_cited(ask, question, answer):
    reply = ask(question)
    marked = " ".join(cited.text[cited.start : cited.end] for cited in reply.citations)
    assert answer in reply.answer
    assert answer.split()[-1] in marked


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("How often is the filter of the PX-40 replaced?", "PX-40"),
        ("What was the meal allowance in 2019?", "2019"),
        ("What was the margin on W-309?", "W-309"),
        ("What is Karl Dunne's extension?", "Karl Dunne"),
        ("What is the hotel allowance?", "do not clearly answer"),
        ("What is Jun Sato's salary?", "do not clearly answer"),
        ("What does Jun Sato do?", "do not clearly answer"),
        ("How do I start the forklift?", "do not clearly answer"),
        ("Summarise the October minutes", "October"),
    ],
)
def test_a_near_miss_is_refused_with_its_reason_and_the_nearest_passages(ask, question, reason):
    reply = ask(question)
    assert (reply.answer, reply.abstained, bool(reply.passages)) == ("", True, True)
    assert reason in reply.refusal_reason


@pytest.mark.parametrize(
    ("question", "answer", "other", "source"),
    [
        ("How much is the meal allowance?", "£24", "£18", "travel-1"),
        ("How much was the meal allowance in 2024?", "£18", "£24", "travel-2"),
        ("When is the summer fair?", "27 June", "6 June", "minutes"),
    ],
)
def test_the_value_that_holds_is_given_and_the_other_reported(ask, question, answer, other, source):
    reply = ask(question)
    (conflict,) = reply.conflicts
    assert (answer in reply.answer, other in reply.answer) == (True, False)
    assert (other in conflict.answer, conflict.citation.document_id) == (True, source)


def test_where_nothing_settles_it_both_values_are_given_with_their_sources(ask):
    reply = ask("How much does it cost to replace a lost key?")
    assert all(part in reply.answer for part in ("£15 (Handbook)", "£25 (Notice)"))
    assert {cited.document_id for cited in reply.citations} == {"handbook", "notice"}


def test_a_filter_binds_conflicts_too(ask):
    reply = ask("How much does it cost to replace a lost key?", document_ids=["handbook"])
    assert (reply.answer, reply.conflicts) == ("£15", [])


def test_history_resolves_a_follow_up_and_lets_a_new_subject_be(ask, client):
    history = [("user", "How often is the filter of the PX-10 replaced?"), ("assistant", "6 weeks")]
    reply = ask("and the PX-30?", history=history)
    assert reply.resolved_question == "How often is the filter of the PX-30 replaced?"
    assert "22 weeks" in reply.answer
    found = client.search("Who is the fire warden?", collection="yard", history=history)
    assert (found.resolved_question, found.hits[0].document_id) == (
        "Who is the fire warden?",
        "roles",
    )
    with pytest.raises(InvalidArgument, match="role"):
        ask("and the PX-30?", history=[("system", "Be brief.")])


def test_a_chosen_sense_binds_the_answer(client):
    question = "What is Java?"
    (mention,) = client.link(question).mentions
    for word, source in (("island", "java-island"), ("language", "java-language")):
        sense = next(it.entity.id for it in mention.senses if word in it.entity.description)
        reply = client.ask(question, senses=[sense], always_answer=True)
        assert reply.citations[0].document_id == source
