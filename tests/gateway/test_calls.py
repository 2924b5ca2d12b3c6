"""How many calls a search makes, and that those within a process behave as any other."""

import pytest

from wikkg import Client, document
from wikkg.errors import DeadlineExceeded
from wikkg_runtime.observability import metrics


def calls():
    samples = (sample for family in metrics.CALLS.collect() for sample in family.samples)
    return sum(sample.value for sample in samples if sample.name.endswith("_total"))


@pytest.mark.parametrize("query", ["Where was Eric Blair born?", "jaguar", "Orwell in Burma"])
def test_a_default_search_is_five_calls_with_the_callers_own(client, query):
    client.search("wake up")
    before = calls()
    assert client.search(query).mentions
    assert calls() - before == 5


def test_a_search_follows_a_change_of_language_at_once(client, lexical):
    client.ingest([document("a", "The houses stand in Bonn. Die Häuser.")], collection=lexical)
    for language, word in (("en", "house"), ("de", "Haus"), ("en", "house")):
        client.reindex(lexical, language=language)
        assert client.search(word, collection=lexical).hits


def test_a_deadline_holds_within_a_process(mesh, client):
    with (
        Client(mesh.addresses["gateway"], timeout=0.005) as hasty,
        pytest.raises(DeadlineExceeded),
    ):
        hasty.ask("Where was the author of Animal Farm born?")
    assert client.search("Orwell").hits
