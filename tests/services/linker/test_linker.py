"""Linking and expansion with the real models, on the example's graph."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import ids
from wikkg import document
from wikkg.v1.kg_pb2 import RELATION_DIFFERENT_FROM
from wikkg_linker.expansion.scoring import normalised_pmi


def links(client, text):
    return {
        mention.text: (mention.entity.id, mention.named) for mention in client.link(text).mentions
    }


def kept(reply):
    return [expansion.text for expansion in reply.expansions if expansion.kept]


@pytest.mark.parametrize(
    ("text", "mention", "entity"),
    [
        ("What do jaguars hunt in the rainforest?", "jaguars", "Q35694"),
        ("Who founded the car company Jaguar?", "Jaguar", "Q30055"),
        ("who founded the car company jaguar", "jaguar", "Q30055"),
        ("Which volcanoes are on Java?", "Java", "Q3757"),
        ("How do I compile a class in Java?", "Java", "Q251"),
        ("🙂 where was maria sklodowska born", "maria sklodowska", "Q7186"),
    ],
)
def test_context_chooses_the_sense(client, text, mention, entity):
    assert links(client, text)[mention][0] == entity


def test_names_concepts_and_names_that_the_graph_lacks(client):
    assert links(client, "Did Zorblat Industries use a programming language in Mumbai?") == {
        "Zorblat Industries": ("local:zorblat industries", True),
        "programming language": ("Q9143", False),
        "Mumbai": ("Q1156", True),
    }


def test_a_question_without_entities_has_no_mentions(client):
    assert links(client, "why is that so") == {}


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from(
            ["Java", "jaguar", "Cars", "the", "İ", "ﬁ", "½", "U.S.", "北", "'s", "?", "C++"]
        ),
        min_size=1,
    ).map(" ".join)
)
def test_mentions_are_ordered_and_stand_where_they_say(client, text):
    mentions = client.link(text, collection="default").mentions
    assert all(text[mention.start : mention.end] == mention.text for mention in mentions)
    bounds = [position for mention in mentions for position in (mention.start, mention.end)]
    assert bounds == sorted(bounds)


def test_every_expansion_explains_itself(client):
    expansions = client.search("Where was Eric Blair born?").expansions
    assert {expansion.kept for expansion in expansions} == {True, False}
    for expansion in expansions:
        signals = expansion.signals
        assert expansion.reason
        assert expansion.alias != bool(expansion.relation)
        assert all(0 <= value <= 1 for value in (signals.pmi, signals.similarity, signals.pagerank))
        assert expansion.score == pytest.approx(
            0.4 * signals.pmi + 0.4 * signals.similarity + 0.2 * signals.pagerank
        )
        assert (expansion.weight > 0) == expansion.kept


def test_a_confusable_item_is_rejected_and_adds_no_term(client):
    reply = client.search("Who created the programming language Java?")
    (rival,) = [
        expansion for expansion in reply.expansions if expansion.relation == RELATION_DIFFERENT_FROM
    ]
    assert (rival.text, rival.kept) == ("JavaScript", False)
    assert "different from" in rival.reason


def test_an_alias_finds_what_the_query_as_typed_does_not(client):
    assert ids(client.search("Where was Eric Blair born?", expand=False))[0] == "tony-blair"
    assert ids(client.search("Where was Eric Blair born?"))[0] == "orwell"


def test_an_alias_stays_out_when_the_collection_has_the_querys_name(client):
    assert len(client.search("Where was George Orwell born?").explanation.readings) == 1


def test_filters_and_deletes_bind_expansions(client, lexical):
    client.ingest(
        [document("a", "Mumbai is large.", metadata={"secret": True}), document("b", "Other.")],
        collection=lexical,
    )
    assert kept(client.search("Bombay", collection=lexical)) == ["Mumbai"]
    assert kept(client.search("Bombay", collection=lexical, filters={"secret": False})) == []
    client.delete("a", collection=lexical)
    assert kept(client.search("Bombay", collection=lexical)) == []


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((5, 5, 5, 100), 1),
        ((10, 10, 1, 100), 0),
        ((0, 0, 0, 0), 0),
        ((1, 1, 1, 1), 0),
        ((10, 100, 10, 1000), 0.5),
    ],
)
def test_normalised_pmi(counts, expected):
    assert normalised_pmi(*counts) == pytest.approx(expected)
