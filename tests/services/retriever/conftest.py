"""Every passage store, for the contract tests."""

from contextlib import closing, contextmanager

import pytest

from tests.backends import on_opensearch
from tests.services.retriever.stores import AttachedWhenRead, opened
from wikkg_runtime.settings import Settings

STORES = ["embedded", "opensearch"]


def places(request, tmp_path_factory):
    server = request.param == "opensearch" and request.getfixturevalue("opensearch")
    return lambda: Settings(
        home=tmp_path_factory.mktemp("store"), **on_opensearch(server) if server else {}
    )


@contextmanager
def emptied_after(place):
    with closing(opened(place)) as store:
        yield store
        for name in store.names():
            store.drop(name)


@pytest.fixture(scope="module", params=STORES)
def new_place(request, tmp_path_factory):
    """Makes the settings of a new, empty store."""
    return places(request, tmp_path_factory)


@pytest.fixture
def place(new_place):
    return new_place()


@pytest.fixture
def store(place):
    with emptied_after(place) as store:
        yield store


@pytest.fixture(params=[*STORES, pytest.param("attached", marks=pytest.mark.slow)])
def readable(request, tmp_path_factory):
    """A store for tests that only fill it and read it."""
    place = places(request, tmp_path_factory)()
    if attached := request.param == "attached":
        request.getfixturevalue("jdk")
    with closing(AttachedWhenRead(place)) if attached else emptied_after(place) as store:
        yield store
