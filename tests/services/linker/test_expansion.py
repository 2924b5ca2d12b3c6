"""Senses and expansions, on a graph made for these cases."""

import pytest

from tests.support import ids, item
from wikkg import Client, document
from wikkg.errors import InvalidArgument
from wikkg_cli.launch.mesh import in_background
from wikkg_runtime.settings import Settings

FRUITS = ["apple", "pear", "plum", "cherry", "peach", "apricot", "quince", "medlar"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("home"), dense_model="none")
    with in_background(settings) as mesh, Client(mesh.addresses["gateway"]) as client:
        client.put_items(
            [
                item(1, "orchard fruit", "fruit that grows on trees"),
                *(
                    item(10 + n, name, "tree fruit", edges=[(279, 1)])
                    for n, name in enumerate(FRUITS)
                ),
                item(2, "Puma", "maker of sports shoes", edges=[(31, 3)], wikipedia_title="Puma"),
                item(3, "shoe company", "company that makes shoes"),
                item(40, "Vega", "bright star in the sky"),
                item(41, "Vega", "European space rocket"),
                item(50, "waterway", "navigable body of water"),
                item(51, "canal", "artificial waterway", edges=[(279, 50)]),
                *(item(1000 + n, f"Cut {n}", edges=[(31, 51)]) for n in range(1500)),
                item(9000, "Zuidvaart", "canal", edges=[(31, 51)]),
                item(60, "Benelux", "union of three countries", edges=[(527, 61)]),
                item(61, "Luxembourg", "country"),
                item(
                    70,
                    "Harbour United",
                    "football club",
                    ["Dockers"],
                    wikipedia_title="Harbour United",
                ),
            ]
        )
        client.rank_items()
        yield client


@pytest.fixture
def collection(client, name):
    def make(**texts):
        filler = [document(letter, f"Filler {letter}.") for letter in "tuvwxyz"]
        client.ingest(
            [*(document(id, text, metadata={"id": id}) for id, text in texts.items()), *filler],
            collection=name,
        )
        return {"collection": name}

    return make


def kept(reply):
    return [expansion.text for expansion in reply.expansions if expansion.kept]


@pytest.mark.parametrize("pipeline", ["default", "paper"])
def test_at_most_five_expansions_of_a_term_are_kept(client, collection, pipeline):
    there = collection(named=f"Orchard fruit: {', '.join(FRUITS)}.", unnamed=", ".join(FRUITS))
    reply = client.search("orchard fruit", nli=False, pipeline=pipeline, **there)
    scores = [expansion.score for expansion in reply.expansions]
    assert scores == sorted(scores, reverse=True)
    assert [expansion.kept for expansion in reply.expansions] == [True] * 5 + [False] * 3


def test_a_name_is_not_matched_by_another_form_of_its_word(client, collection):
    there = collection(club="Harbour United lifted the cup.", port="A docker may win the raffle.")
    reply = client.search("When did the Dockers win?", nli=False, **there)
    assert kept(reply) == ["Harbour United"]


def test_nli_drops_an_expansion_of_the_wrong_sense(client, collection):
    there = collection(puma="Puma is a shoe company.")

    def expansion(query, **options):
        (only,) = client.search(query, pipeline="paper", **there, **options).expansions
        return only

    wrong = "The Puma is a wild cat that hunts deer."
    assert expansion("Which trainers does Puma sell?").kept
    assert expansion(wrong, nli=False).kept
    assert (expansion(wrong).kept, "NLI" in expansion(wrong).reason) == (False, True)


def test_a_class_alone_finds_the_members_that_the_collection_mentions(client, collection):
    there = collection(a="Quince jam.", b="A medlar tart.", c="Potato soup.")
    assert ids(client.search("orchard fruit", expand=False, **there)) == []
    assert sorted(ids(client.search("orchard fruit", **there))) == ["a", "b"]


def test_an_obscure_member_of_a_hub_is_reached_from_the_first_hits(client, collection):
    there = collection(cellar="The cellar froze.", canal="Last winter the Zuidvaart froze.")
    assert ids(client.search("which waterway froze", expand=False, **there))[0] == "cellar"
    reply = client.search("which waterway froze", **there)
    assert (ids(reply)[0], kept(reply)) == ("canal", ["Zuidvaart"])


def test_a_whole_finds_its_parts(client, collection):
    there = collection(other="Taxes in Peru.", part="Rates and taxes in Luxembourg.")
    assert ids(client.search("taxes in the Benelux", **there))[0] == "part"


def test_expansion_stays_out_when_the_query_matches(client, collection):
    there = collection(own="One waterway froze.", canal="The Zuidvaart froze.")
    reply = client.search("which waterway froze", **there)
    assert (ids(reply)[0], kept(reply)) == ("own", [])
    assert not any(expansion.HasField("contradiction") for expansion in reply.expansions)


def test_an_acronym_that_one_document_defines_finds_the_others(client, collection):
    there = collection(
        glossary="We track the quarterly burn figure (QBF) closely.",
        short="In May the QBF doubled.",
        long="In June the quarterly burn figure halved.",
    )
    for query in ("QBF", "qbf", "quarterly burn figure"):
        assert len(ids(client.search(query, expand=False, **there))) == 2
        assert sorted(ids(client.search(query, **there))) == ["glossary", "long", "short"]
    assert ids(client.search("QBF", filters={"id": ["short", "long"]}, **there)) == ["short"]
    client.delete("glossary", **there)
    assert ids(client.search("QBF", **there)) == ["short"]


def test_an_ordinary_word_is_not_taken_for_an_acronym(client, collection):
    there = collection(a="The annual cost target (ACT) is set.", b="An annual cost target helps.")
    assert kept(client.search("act now", **there)) == []
    assert kept(client.search("ACT now", **there)) == ["annual cost target"]


def test_an_ambiguous_query_returns_its_senses(client):
    (mention,) = client.link("Vega").mentions
    assert mention.ambiguous
    assert {sense.entity.id for sense in mention.senses} == {"Q40", "Q41"}
    assert not client.link("When did the Vega rocket first launch?").mentions[0].ambiguous


@pytest.mark.parametrize(
    ("text", "sense"), [("Vega is a bright star.", "Q40"), ("Vega is a European rocket.", "Q41")]
)
def test_the_collection_tips_the_choice_of_sense(client, collection, text, sense):
    there = collection(a=text, b=f"{text} Again.")
    assert client.link("Vega", **there).mentions[0].entity.id == sense


def test_a_pinned_sense_steers_the_results(client, collection):
    there = collection(star="Vega is a star.", rocket="Vega is a rocket.")
    for sense, first in (("Q40", "star"), ("Q41", "rocket")):
        reply = client.search("Vega", senses=[sense], **there)
        (mention,) = reply.mentions
        assert (ids(reply)[0], mention.entity.id, mention.pinned, mention.confidence) == (
            first,
            sense,
            True,
            1,
        )


@pytest.mark.parametrize(
    "options",
    [{"senses": ["Q2"]}, {"senses": ["Q40", "Q41"]}, {"senses": ["Q40"], "expand": False}],
)
def test_a_pin_that_cannot_apply_is_an_error(client, collection, options):
    with pytest.raises(InvalidArgument, match=r"[Ss]enses"):
        client.search("Vega", **collection(), **options)
