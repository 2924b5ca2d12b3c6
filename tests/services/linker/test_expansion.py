"""Expansion on a graph made for each case."""

import pytest

from tests.support import item
from wikkg import Client, document
from wikkg_cli.mesh import in_background
from wikkg_runtime.settings import Settings

FRUITS = ["apple", "pear", "plum", "cherry", "peach", "apricot", "quince", "medlar"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = Settings(
        home=tmp_path_factory.mktemp("home"), dense_model="none", sparse_model="none"
    )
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
            ]
        )
        client.rank_items()
        texts = [f"Orchard fruit: {', '.join(FRUITS)}.", "Puma is a shoe company.", *"abcdefgh"]
        client.ingest(document(str(n), text) for n, text in enumerate(texts))
        yield client


def test_at_most_five_expansions_of_a_term_are_kept(client):
    reply = client.search("orchard fruit", nli=False, pipeline="paper")
    scores = [each.score for each in reply.expansions]
    assert scores == sorted(scores, reverse=True)
    assert [each.kept for each in reply.expansions] == [True] * 5 + [False] * 3


def test_nli_drops_an_expansion_of_the_wrong_sense(client):
    def expansion(query, **options):
        (only,) = client.search(query, pipeline="paper", **options).expansions
        return only

    wrong = "The Puma is a wild cat that hunts deer."
    assert expansion("Which trainers does Puma sell?").kept
    assert expansion(wrong, nli=False).kept
    assert (expansion(wrong).kept, "NLI" in expansion(wrong).reason) == (False, True)
