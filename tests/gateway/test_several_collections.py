"""One question, asked of several collections."""

import pytest

from wikkg import document
from wikkg.errors import NotFound


def test_scores_say_which_collection_has_the_answer(client, yard):
    for query, best in (("Who designed the Mini?", "default"), ("cost of a lost key", yard)):
        one, other = (
            client.search(query, collection=names).hits
            for names in ([yard, "default"], ["default", yard])
        )
        assert [(hit.collection, hit.passage_id) for hit in one[:3]] == [
            (hit.collection, hit.passage_id) for hit in other[:3]
        ]
        assert (one[0].collection, one[0].score > 0.7) == (best, True)
        assert all(hit.score < 0.3 for hit in one if hit.collection != best)
        assert [hit.score for hit in one] == sorted((hit.score for hit in one), reverse=True)


def test_documents_of_one_id_are_kept_apart_and_their_conflict_shown(client, yard, lexical):
    text = "Issued May 2026.\n\nThe meal allowance is £31 a day."
    client.ingest(
        [document("travel-2", text, title="Travel policy, version 3")], collection=lexical
    )
    reply = client.ask("What is the meal allowance?", collection=[yard, lexical])
    cited = reply.citations[0]
    assert ("£31" in reply.answer, cited.collection, cited.passage_id) == (
        True,
        lexical,
        "travel-2#0",
    )
    assert [it.citation.collection for it in reply.conflicts] == [yard]


def test_a_copy_of_a_rival_value_does_not_hide_the_conflict(client, lexical):
    texts = {"keys": "A lost key costs £15 to replace.", "fees": "A lost key costs £94 to replace."}
    names = [lexical, f"{lexical}-copy"]
    for name in names:
        client.ingest([document(id, text, title=id) for id, text in texts.items()], collection=name)
    answer = client.ask("What does a lost key cost?", collection=names).answer
    client.drop_collection(names[1])
    assert ("£15" in answer, "£94" in answer) == (True, True)


def test_a_table_is_computed_over_beside_an_empty_collection(client, yard, lexical):
    reply = client.ask("What did we bill Fenn Bakery in total?", collection=[lexical, yard])
    assert reply.answer == "£5,360"
    assert {(it.collection, it.document_id) for it in reply.citations} == {(yard, "orders")}


def test_one_that_is_missing_is_named(client):
    with pytest.raises(NotFound, match="absent"):
        client.search("fox", collection=["default", "absent"])


def test_the_command_takes_several(wikkg, mesh, yard):
    question = "Who designed the Mini?", "-c", yard, "-c", "default"
    assert "[1] default: mini" in wikkg("ask", *question, address=mesh.addresses["gateway"]).stdout
