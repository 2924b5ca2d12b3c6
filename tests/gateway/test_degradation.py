import socket
import time

import pytest

from tests.support import free_address, ids
from wikkg import Client, document
from wikkg.errors import Unavailable
from wikkg_cli.launch.mesh import in_background
from wikkg_runtime.settings import Settings

QUESTION = "Who designed the Mini?"


@pytest.fixture
def gateway(mesh, settings):
    """Starts a gateway in front of the running services, with some at another address."""

    def start(**addresses):
        names = ("kg", "linker", "retriever", "reasoner", "generator")
        update = {f"{name}_address": addresses.get(name, mesh.addresses[name]) for name in names}
        return in_background(settings.model_copy(update=update), ["gateway"])

    return start


def test_with_the_linker_down_search_and_ask_work_and_say_so(gateway):
    with gateway(linker=free_address()) as mesh, Client(mesh.addresses["gateway"]) as client:
        found, answered = client.search(QUESTION), client.ask(QUESTION)
    assert (ids(found)[0], answered.answer) == ("mini", "Alec Issigonis")
    for reply in (found, answered):
        (note,) = reply.degraded
        assert note.stage == "linker"
        assert "cannot be reached" in note.reason


def test_a_linker_that_hangs_does_not_use_up_the_deadline(gateway):
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        gateway(linker=f"127.0.0.1:{silent.getsockname()[1]}") as mesh,
        Client(mesh.addresses["gateway"], timeout=5) as client,
    ):
        reply = client.search(QUESTION)
    assert (ids(reply)[0], reply.degraded[0].stage) == ("mini", "linker")


def test_with_the_generator_down_ask_returns_the_hits(gateway):
    with gateway(generator=free_address()) as mesh, Client(mesh.addresses["gateway"]) as client:
        reply = client.ask(QUESTION)
    assert (reply.abstained, reply.answer, ids(reply)[0]) == (True, "", "mini")
    assert [note.stage for note in reply.degraded] == ["generator"]


@pytest.mark.parametrize("answerer", ["auto", "delft"])
def test_with_the_reasoner_down_the_reader_answers(gateway, answerer):
    with gateway(reasoner=free_address()) as mesh, Client(mesh.addresses["gateway"]) as client:
        reply = client.ask(QUESTION, answerer=answerer)
    assert (reply.answer, reply.answerer) == ("Alec Issigonis", "reader")
    assert [note.stage for note in reply.degraded] == ["reasoner"]


def test_a_retriever_that_is_down_is_named_and_used_again_on_its_return(gateway, settings):
    address = free_address()
    with gateway(retriever=address) as mesh, Client(mesh.addresses["gateway"]) as client:
        for _ in range(30):  # long enough for gRPC's own back-off to pass several seconds
            with pytest.raises(Unavailable, match="The retriever cannot be reached"):
                client.ingest([document("a", "x")])
            time.sleep(0.4)
        with in_background(
            settings.model_copy(update={"retriever_address": address}), ["retriever"]
        ):
            time.sleep(1.5)
            assert client.get_collection("default").documents


def test_without_a_graph_the_reply_says_what_was_skipped(tmp_path):
    settings = Settings(home=tmp_path, dense_model="none")
    with in_background(settings) as mesh, Client(mesh.addresses["gateway"]) as client:
        client.ingest([document("mini", "Alec Issigonis designed the Mini.")])
        reply = client.search(QUESTION)
    assert (ids(reply), reply.degraded) == (["mini"], [])
    assert "wikkg kg import" in reply.skipped[0].reason
