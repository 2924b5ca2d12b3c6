"""Every passage store, for the contract tests."""

from contextlib import closing

import pytest

from tests.backends import on_opensearch
from tests.services.retriever.stores import opened
from wikkg_runtime.settings import Settings


@pytest.fixture(scope="module", params=["embedded", "opensearch"])
def new_place(request, tmp_path_factory):
    """Makes the settings of a new, empty store."""
    server = request.param == "opensearch" and request.getfixturevalue("opensearch")
    return lambda: Settings(
        home=tmp_path_factory.mktemp("store"), **on_opensearch(server) if server else {}
    )


@pytest.fixture
def place(new_place):
    return new_place()


@pytest.fixture
def store(place):
    with closing(opened(place)) as store:
        yield store
        for name in store.names():
            store.drop(name)
