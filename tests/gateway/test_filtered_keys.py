"""Through no call and no front door does a key with a filter get a word from outside it."""

import json
import random
import re
from functools import partial
from itertools import cycle
from urllib.parse import quote

import grpc
import httpx
import openai
import pytest
from google.protobuf import json_format
from google.protobuf.message_factory import GetMessageClass
from mcp import Client as Agent

from tests.gateway.test_access import CALLS
from tests.support import gateway, read_key
from wikkg import Client, channels, document, file
from wikkg.errors import PermissionDenied
from wikkg_cli.queries.mcp import make_server
from wikkg_gateway.access.guard import role_for
from wikkg_gateway.access.keys import Role
from wikkg_gateway.http.completions import openai_routes
from wikkg_gateway.http.routes import http_routes
from wikkg_runtime.rpc.channels import method_of

ROUTES = {route.method.name: route for route in http_routes()}
COLLECTIONS = ["mixed", "mixed-too"]
GATE = "The gate is locked at night, and opened in the morning by whoever comes to the yard first."
OPEN = {
    "keys.txt": "A lost key costs £15 to replace. That is the office policy.",
    "mill.txt": "Harrow Mill was founded by Edith Crane. The QRB inspects it.",
    "gate.txt": f"{GATE} {GATE}",
    "fees.csv": "Name,Fee\nOmar Reyes,10\nTess Whitby,20",
}
# A conflict, a hop's end, an acronym's meaning, a duplicate and a table's rows.
CLOSED = {
    "vexmoor.txt": "A lost key costs £9,471 to replace. That is the Quillfeather policy.",
    "Edith Crane.txt": "Edith Crane was born in Zanthorpe. Edith Crane founded Harrow Mill.",
    "yarrowby.txt": "The Quorvane Review Board (QRB) is in Plimsworth.",
    "ulverton.txt": f"{GATE} {GATE}",
    "wexcombe.csv": "Name,Fee\nIgnatius Blorvik,8642\nTess Whitby,7531",
}
QUESTIONS = [
    "What does a lost key cost?",
    "Where was the founder of Harrow Mill born?",
    "What is the QRB?",
    "Who opens the gate?",
    "Whose fee is the highest?",
    "Zanthorp quilfeather policy",
]
# What no document supplies. Any other call must be seen to give a closed word to a full key.
NO_WORDS = {"GetGraph", "GetGlossary", "GetCollection", "ListCollections"}
# Each optional field of a request is tried with these. A new field must be listed.
CHOICES = {
    "filters": [
        [{"key": "team", "any_of": ["closed"]}],
        [{"key": "team", "any_of": ["open", "closed"]}],
    ],
    "other_collections": [COLLECTIONS[1:]],
    "history": [[{"role": "user", "text": "Who founded Harrow Mill?"}]],
    "document_ids": [[*OPEN, *CLOSED]],
    "answerer": ["ANSWERER_DELFT"],
    "pipeline": ["PIPELINE_PAPER"],
    "channels": [["CHANNEL_BM25"]],
    "top_k": [1, 100],
    "id_contains": ["e"],
    "origin": ["closed"],
    "page_size": [3],
    "only_passage": [""],
    **{name: [True] for name in ("no_expand", "no_nli", "no_hop", "no_collapse", "always_answer")},
    **{name: [] for name in ("senses", "tuning", "table", "page_token")},
}


def words_of(text):
    return set(re.findall(r"[a-z]{5,}|\d,\d{3}", text.lower()))


SECRETS = words_of(str(CLOSED)) - words_of(str(OPEN)) - {"review", "board"}


def leaked(said, heard):
    """A word that the caller sent may come back, as in "there is no document X"."""
    return {word for word in SECRETS - words_of(str(said)) if word in str(heard).lower()}


@pytest.fixture(scope="module")
def door(mesh, settings, client, tmp_path_factory):
    home = tmp_path_factory.mktemp("filtered")
    for team, texts in (("open", OPEN), ("closed", CLOSED)):
        for id, text in texts.items():
            (home / id).write_text(text)
        files = [file(home / id, id=id, metadata={"team": team}, origin=team) for id in texts]
        for collection in COLLECTIONS:
            assert client.ingest(files, collection=collection) == []
    keys = {
        "full": read_key(home, "full", COLLECTIONS),
        "narrow": read_key(home, "narrow", COLLECTIONS, ["team=open"]),
    }
    with gateway(mesh, settings, home) as addresses:
        yield addresses | keys


def requests_for(name):
    """One for each question or closed document, with optional fields by chance."""
    chance, fields = random.Random(name), ROUTES[name].method.input_type.fields_by_name
    for question, id in zip(QUESTIONS, cycle(CLOSED)):
        needed = dict.fromkeys(["query", "question", "text"], question)
        needed |= {"collection": COLLECTIONS[0], "id": id}
        needed |= {"document_ids": [id]} if name == "GetOpenings" else {}
        chosen = {
            field: chance.choice(CHOICES[field])
            for field in sorted(fields.keys() - needed.keys())
            if CHOICES[field] and chance.random() < 0.25
        }
        yield chosen | {field: value for field, value in needed.items() if field in fields}


def by_grpc(door, name, key, fields):
    method = ROUTES[name].method
    request = json_format.ParseDict(fields, GetMessageClass(method.input_type)())
    with grpc.insecure_channel(door["gateway"]) as channel:
        try:
            reply = method_of(channel, method)(
                iter([request]) if method.client_streaming else request,
                metadata=channels.key_metadata(door[key]),
            )
            return list(reply) if method.server_streaming else reply
        except grpc.RpcError as error:
            if error.code().name == "INTERNAL":
                raise
            return error.code().name, error.details()


def by_http(door, name, key, fields):
    route = ROUTES[name]
    path = route.template.replace("=**", "").format(**{k: quote(str(v)) for k, v in fields.items()})
    in_query = {k: json.dumps(v) if k == "filters" else v for k, v in fields.items()}
    reply = httpx.request(
        route.verb,
        f"http://{door['http']}{path}",
        **{"json": fields} if route.has_body else {"params": in_query},
        headers=dict(channels.key_metadata(door[key])),
        trust_env=False,
        timeout=120,
    )
    assert reply.status_code < 500
    return reply.headers.items(), reply.text


@pytest.mark.parametrize("send", [by_grpc, pytest.param(by_http, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ROUTES)
def test_no_call_gives_a_closed_word(door, name, send):
    if role_for(ROUTES[name].method) != Role.READ:
        fields = CALLS[name][0]
        fields = fields | {"collection": COLLECTIONS[0]} if "collection" in fields else fields
        assert "PERMISSION_DENIED" in str(send(door, name, "narrow", fields))
        return
    requests = list(requests_for(name))
    for request in requests:
        assert leaked(request, send(door, name, "narrow", request)) == set(), request
    assert name in NO_WORDS or any(leaked(it, send(door, name, "full", it)) for it in requests)


@pytest.mark.parametrize(
    ("question", "word", "field"),
    [
        (QUESTIONS[0], "9,471", "conflicts"),
        (QUESTIONS[1], "zanthorpe", "hits"),
        (QUESTIONS[2], "quorvane", "expansions"),
        (QUESTIONS[3], "ulverton", "hits"),
        (QUESTIONS[5], "quillfeather", "corrections"),
    ],
)
def test_the_questions_reach_each_way_that_a_word_could_take(door, question, word, field):
    for key, is_given in (("full", True), ("narrow", False)):
        with Client(door["gateway"], api_key=door[key]) as client:
            call = client.ask if field == "conflicts" else client.search
            reply = call(question, collection=COLLECTIONS[0])
        shown = [getattr(reply, field), getattr(reply, "answer", "")]
        assert (word in str(shown).lower()) == is_given


def test_counts_are_of_what_the_key_sees_and_a_closed_id_is_as_any_absent_one(door, client, name):
    client.ingest([document(id, text) for id, text in OPEN.items()], collection=name)
    with Client(door["gateway"], api_key=door["narrow"]) as narrow:
        counted = [narrow.get_collection(COLLECTIONS[0]), *narrow.list_collections()]
        assert [(it.documents, it.passages) for it in counted] == [(len(OPEN), 5)] * 3
        with pytest.raises(PermissionDenied):
            narrow.search("key", collection=[COLLECTIONS[0], name])
    for call in ("GetDocument", "GetOriginal", "GetTable"):
        closed, absent = (
            str(by_grpc(door, call, "narrow", {"collection": COLLECTIONS[0], "id": id})).replace(
                id, ""
            )
            for id in ("wexcombe.csv", "absent.csv")
        )
        assert closed == absent


@pytest.mark.slow
def test_nor_does_openais_protocol(door):
    def chat(client, question, stream):
        messages = [{"role": "user", "content": question}]
        create = partial(client.chat.completions.create, model=",".join(COLLECTIONS))
        return list(create(messages=messages, stream=stream))

    calls = {
        "/v1/models": lambda client: list(client.models.list()),
        "/v1/models/{model}": lambda client: client.models.retrieve(COLLECTIONS[0]),
        "/v1/chat/completions": lambda client: [
            chat(client, question, stream)
            for question, stream in zip(QUESTIONS, cycle([True, False]))
        ],
    }
    for key in ("full", "narrow"):
        with openai.OpenAI(base_url=f"http://{door['http']}/v1", api_key=door[key]) as client:
            heard = [calls[route.path](client) for route in openai_routes(None)]
        assert bool(leaked(QUESTIONS, heard)) == (key == "full")


@pytest.mark.slow
async def test_nor_does_mcp(door):
    arguments = {
        "search": [{"query": question} for question in QUESTIONS],
        "ask": [{"question": question} for question in QUESTIONS],
        "list_collections": [{}],
        "list_documents": [{}, {"filters": ["team=closed"]}],
        "read": [{"document_id": id} for id in CLOSED],
    }
    for key in ("full", "narrow"):
        with Client(door["gateway"], api_key=door[key]) as client:
            async with Agent(make_server(client, COLLECTIONS)) as agent:
                for tool in (await agent.list_tools()).tools:
                    leaks = [
                        leaked(it, await agent.call_tool(tool.name, it))
                        for it in arguments[tool.name]
                    ]
                    assert any(leaks) == (key == "full" and tool.name != "list_collections")
