import inspect
import json
import re
import subprocess
import sys

import pytest

from tests.support import ROOT, free_address, ids
from wikkg import AsyncClient, Client, document
from wikkg.channels import CHANNEL_OPTIONS
from wikkg.errors import InvalidArgument, NotFound, Unavailable


def test_the_two_clients_have_the_same_calls():
    def calls(kind):
        methods = inspect.getmembers(kind, inspect.isfunction)
        return {n: list(inspect.signature(m).parameters) for n, m in methods if n[0] != "_"}

    assert calls(AsyncClient) == calls(Client)


async def test_the_async_client_manages_a_collection(mesh, name):
    async def documents():
        for number in range(130):
            yield document(f"d{number:03}", f"note {number}")
        yield document("blank", " ")

    async with AsyncClient(mesh.addresses["gateway"]) as client:
        assert (await client.create_collection(name, dense="none")).created
        failed = await client.ingest(documents(), collection=name)
        assert [status.id for status in failed] == ["blank"]
        assert len([listed async for listed in client.list_documents(collection=name)]) == 130
        assert ids(await client.search("42", collection=name)) == ["d042"]
        assert (await client.delete("d042", "x", collection=name)).missing == ["x"]
        assert (await client.get_document("d007", collection=name)).document.text == "note 7"
        assert (await client.reindex(name, sparse="none")).documents == 129
        assert name in [listed.name for listed in await client.list_collections()]
        await client.drop_collection(name)
        with pytest.raises(NotFound, match=name):
            await client.get_collection(name)
        with pytest.raises(InvalidArgument, match="cannot name a collection"):
            await client.ingest([], collection="a/b")


async def test_the_async_client_answers_as_the_sync_one(mesh, client):
    question = "Who designed the Mini?"
    async with AsyncClient(mesh.addresses["gateway"]) as other:
        assert (await other.ask(question)).citations == client.ask(question).citations
        assert (await other.link(question)).mentions == client.link(question).mentions


def test_an_error_in_the_callers_generator_reaches_the_caller(client, lexical):
    def documents():
        yield document("a", "kept")
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        client.ingest(documents(), collection=lexical)
    assert client.get_collection(lexical).documents == 1


def test_no_server_is_an_error_that_names_the_address():
    address = free_address()
    with Client(address) as client, pytest.raises(Unavailable, match=address):
        client.search("anything")


def test_mistaken_options_are_named(client):
    with pytest.raises(InvalidArgument, match="Choose from colbert, splade, bm25, dense"):
        client.search("x", channels=["sparse"])
    with pytest.raises(TypeError, match="'k'"):
        client.search("x", k=3)


def test_the_example_program_runs(mesh):
    command = [sys.executable, ROOT / "examples/ask.py", mesh.addresses["gateway"]]
    answer, citation = subprocess.check_output(command, text=True).splitlines()
    assert answer.startswith("28")
    assert citation == f"leave: {answer}"


def test_the_safe_calls_of_every_service_are_retried():
    (retried,) = json.loads(dict(CHANNEL_OPTIONS)["grpc.service_config"])["methodConfig"]
    schema = "".join(path.read_text() for path in (ROOT / "proto/wikkg/v1").iterdir())
    services = {f"wikkg.v1.{name}" for name in re.findall(r"^service (\w+)", schema, re.M)}
    assert services <= {call["service"] for call in retried["name"]}
