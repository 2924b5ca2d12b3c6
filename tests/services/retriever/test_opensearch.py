"""What only a store on OpenSearch can get wrong. Faults are injected; the server is real."""

import itertools
import time
from contextlib import closing, contextmanager

import httpx
import pytest

from tests.backends import on_opensearch
from tests.services.retriever.stores import LEXICAL, OTHER, encode, put, search
from tests.support import free_address
from wikkg import document
from wikkg.errors import FailedPrecondition, ResourceExhausted, Unavailable, WikKGError
from wikkg_retriever.stores.factory import open_store
from wikkg_retriever.stores.opensearch import versions
from wikkg_retriever.stores.opensearch.cluster import Cluster
from wikkg_retriever.stores.protocols import Stale
from wikkg_runtime.rpc import deadlines
from wikkg_runtime.settings import Settings

OLD, NEW = "The old fox runs. " * 300, "The new fox runs. " * 600


@pytest.fixture
def place(opensearch):
    return Settings(**on_opensearch(opensearch))


@pytest.fixture
def store(place):
    with closing(open_store(place)) as store:
        store.create("c", LEXICAL)
        yield store


@pytest.fixture
def admin(place):
    """Calls the server about the index of the collection "c"."""
    url = f"{place.opensearch_url}/{place.opensearch_prefix}-c-*"
    with httpx.Client(trust_env=False, timeout=60) as http:
        yield (
            lambda verb, path, **json: (
                http.request(verb, url + path, json=json or None).raise_for_status().json()
            )
        )


@contextmanager
def at_request(number, action):
    """Run `action` just before the store's request of that number."""
    numbers, send = itertools.count(), Cluster.request

    def request(*arguments, **options):
        if next(numbers) == number:
            action()
        return send(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Cluster, "request", request)
        yield


class Died(BaseException):
    pass


def die():
    raise Died


def texts(store):
    return sorted(text for text, _ in search(store, "fox").values())


def test_a_writer_that_dies_at_any_step_leaves_one_whole_version(store, admin, monkeypatch):
    whole = [sorted(p.passage.text for p in encode(document("a", t)).passages) for t in (OLD, NEW)]
    seen = set()
    for step in itertools.count():
        put(store, "a", OLD)
        try:
            with at_request(step, die):
                put(store, "a", NEW)
            break
        except Died:
            admin("POST", "/_refresh")
            seen.add(whole.index(texts(store)))
    assert seen == {0, 1}

    assert admin("GET", "/_count")["count"] > 1 + len(whole[1])
    later = time.time() + versions.LEASE_SECONDS + 5
    monkeypatch.setattr(versions.time, "time", lambda: later)
    store.delete("c", ["a"])
    assert admin("GET", "/_count")["count"] == 0


def test_a_write_at_any_step_of_a_reindexs_switch_is_kept_or_refused(store, place):
    other, outcomes = open_store(place), set()
    for step in range(1, 9):
        store.drop("c")
        store.create("c", LEXICAL)
        store.begin_reindex("c", OTHER)
        acknowledged = []
        with at_request(step, lambda: acknowledged.append(refused_or_put(other))):  # noqa: B023
            switched = store.finish_reindex("c", OTHER)
        assert len(texts(store)) == sum(acknowledged)
        outcomes.add((switched, sum(acknowledged)))
    assert outcomes == {(False, 1), (True, 0)}


def refused_or_put(store):
    try:
        return bool(put(store, "late", "fox"))
    except Stale:
        return False


def test_a_reindex_that_switches_during_a_write_has_it_or_refuses_it(store, place):
    other, outcomes = open_store(place), set()
    for step in range(1, 10):
        store.drop("c")
        store.create("c", LEXICAL)
        store.begin_reindex("c", OTHER)
        with at_request(step, lambda: other.finish_reindex("c", OTHER)):
            acknowledged = refused_or_put(store)
        assert len(texts(store)) == acknowledged
        outcomes.add(acknowledged)
    assert outcomes == {True, False}


def test_a_bulk_item_that_fails_is_reported_and_nothing_of_its_document_shows(store, admin):
    put(store, "a", "fox")
    admin("PUT", "/_settings", **{"index.mapping.nested_objects.limit": 1})
    with pytest.raises(WikKGError, match=r"refused \d+ of \d+ writes \(mapper_parsing") as raised:
        put(store, "a", "secret fox", metadata={"x": 1, "y": 2})
    assert "secret" not in str(raised.value)
    assert texts(store) == ["fox"]


def test_an_index_that_takes_no_writes_says_so(store, admin):
    admin("PUT", "/_settings", **{"index.blocks.read_only_allow_delete": True})
    with pytest.raises(ResourceExhausted, match=r"cluster_block.*Check its disk"):
        put(store, "a", "fox")


def test_a_shard_that_fails_is_an_error_and_not_fewer_hits(store, place):
    for number in range(8):
        put(store, str(number), "fox")
    cluster = Cluster(place.opensearch_url, place)
    failing = "if (doc['document'].value == '3') { throw new Exception() } return true"
    query = {
        "bool": {"filter": [{"exists": {"field": "version"}}, {"script": {"script": failing}}]}
    }
    with pytest.raises(Unavailable, match=r"only 1 of 2 shards \(script_exception"):
        cluster.search([{"query": query}], f"{place.opensearch_prefix}-c-*")


def test_a_write_never_brings_a_deleted_index_back(store, admin):
    with at_request(3, lambda: admin("DELETE", "")), pytest.raises(Unavailable, match="not_found"):
        put(store, "a", "fox")
    assert admin("GET", "") == {}
    store.drop("c")
    assert store.names() == []


def test_a_view_is_closed_even_after_its_deadline(store, place):
    with deadlines.of_its_own(0.5), store.view("c", ()):
        time.sleep(0.6)
    every = httpx.get(f"{place.opensearch_url}/_search/point_in_time/_all", trust_env=False)
    assert not every.json().get("pits")


def test_a_newer_format_is_refused(store, place):
    url = f"{place.opensearch_url}/{place.opensearch_prefix}-collections/_update/c"
    httpx.post(url, json={"doc": {"format": 99}}, trust_env=False).raise_for_status()
    with pytest.raises(FailedPrecondition, match="Upgrade WikKG"):
        put(store, "a", "fox")


def test_a_server_that_is_away_is_named_without_its_password():
    url = f"http://{free_address()}"
    store = open_store(Settings(opensearch_url=url, opensearch_password="hunter2"))
    with pytest.raises(Unavailable) as raised:
        store.names()
    assert str(raised.value) == f"OpenSearch at {url} cannot be reached. Check that it runs."
