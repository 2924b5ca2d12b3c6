"""Keys and TLS, on a gateway in front of the running services."""

import logging
import ssl
import time
from urllib.parse import quote

import grpc
import httpx
import pytest
from google.protobuf import json_format
from google.protobuf.message_factory import GetMessageClass

from tests.support import converters, eventually, free_address, gateway, ids
from wikkg import AsyncClient, Client, channels, document, file
from wikkg.errors import (
    FailedPrecondition,
    InvalidArgument,
    PermissionDenied,
    Unauthenticated,
    Unavailable,
)
from wikkg.v1.collection_pb2 import Encoders, ImportDocumentsRequest
from wikkg.v1.gateway_pb2 import FilePart, IngestRequest
from wikkg_gateway.access.keys import Key, Role, editing
from wikkg_gateway.http.routes import http_routes
from wikkg_runtime.rpc.channels import method_of

ROUTES = {route.method.name: route for route in http_routes()}
OURS = {"collection": "ours"}
NO_MODELS = {"encoders": {"dense": "none", "sparse": "none"}}
# Every call: a request that works, and the least role that may make it.
CALLS = {
    "Search": (OURS | {"query": "fox", "no_expand": True}, "read"),
    "Ask": (OURS | {"question": "owl", "no_expand": True}, "read"),
    "StreamAsk": (OURS | {"question": "owl", "no_expand": True}, "read"),
    "Link": (OURS | {"text": "fox"}, "read"),
    "GetCollection": (OURS, "read"),
    "ListCollections": ({}, "read"),
    "GetDocument": (OURS | {"id": "a"}, "read"),
    "GetOriginal": (OURS | {"id": "t.csv"}, "read"),
    "GetTable": (OURS | {"id": "t.csv"}, "read"),
    "ListDocuments": (OURS, "read"),
    "ExportDocuments": (OURS, "read"),
    "FindEvidence": (OURS | {"question": "fox"}, "read"),
    "GetOpenings": (OURS | {"document_ids": ["a"]}, "read"),
    "GetGraph": ({}, "read"),
    "GetGlossary": (OURS, "read"),
    "PutGlossary": (OURS, "write"),
    "Ingest": (OURS | {"documents": [{"id": "b", "text": "hen"}]}, "write"),
    "CreateCollection": (OURS, "write"),
    "DropCollection": (OURS, "write"),
    "Reindex": (OURS, "write"),
    "Encode": (OURS, "write"),
    "DeleteDocuments": (OURS | {"ids": ["a"]}, "write"),
    "ImportDocuments": (OURS | NO_MODELS, "write"),
    "PutItems": ({}, "admin"),
    "RankItems": ({}, "admin"),
}
KEYS = {
    "read": Key.new("read", Role.READ, ["ours"]),
    "write": Key.new("write", Role.WRITE, ["ours", "new"]),
    "others": Key.new("others", Role.WRITE, ["Ours", "ours2", "default"]),
    "admin": Key.new("admin", Role.ADMIN, ["*"]),
}
SECRETS = {name: secret for name, (_, secret) in KEYS.items()}
SECRETS |= {"none": None, "wrong": "wikkg_wrong", "hash": KEYS["admin"][0].sha256}


@pytest.fixture(scope="module")
def locked(mesh, settings, certificates, tmp_path_factory):
    home = tmp_path_factory.mktemp("locked")
    with editing(home / "keys.json") as keys:
        keys += [key for key, _ in KEYS.values()]
    files = {
        "tls_cert": certificates / "gateway/tls.crt",
        "tls_key": certificates / "gateway/tls.key",
    }
    with gateway(mesh, settings, home, **files) as addresses:
        yield addresses | {"ca": certificates / "gateway/ca.crt"}


@pytest.fixture(autouse=True)
def ours(client):
    client.create_collection("ours", dense="none")
    client.ingest([document("a", "fox")], collection="ours")


def signed_in(locked, who, kind=Client):
    return kind(locked["gateway"], api_key=SECRETS[who], ca_file=locked["ca"])


def by_grpc(locked, name, secret, *requests):
    method = ROUTES[name].method
    first = json_format.ParseDict(CALLS[name][0], GetMessageClass(method.input_type)())
    credentials = grpc.ssl_channel_credentials(locked["ca"].read_bytes())
    with grpc.secure_channel(locked["gateway"], credentials) as channel:
        try:
            reply = method_of(channel, method)(
                iter([first, *requests]) if method.client_streaming else first,
                metadata=channels.key_metadata(secret),
            )
            list(reply if method.server_streaming else ())
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


def by_http(locked, name, secret):
    route, fields = ROUTES[name], CALLS[name][0]
    path = route.template.replace("=**", "").format(**{k: quote(str(v)) for k, v in fields.items()})
    reply = httpx.request(
        route.verb,
        f"https://{locked['http']}{path}",
        json=fields if route.has_body else None,
        headers=dict(channels.key_metadata(secret)),
        verify=ssl.create_default_context(cafile=locked["ca"]),
        trust_env=False,
        timeout=60,
    )
    return {200: "OK", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED"}[reply.status_code]


@pytest.mark.parametrize("send", [by_grpc, by_http])
@pytest.mark.parametrize("name", ROUTES)
def test_every_call_with_every_kind_of_key(locked, client, name, send, tmp_path):
    fields, least = CALLS[name]
    if fields.get("id") == "t.csv":
        (tmp_path / "t.csv").write_text("job,fee\nWeld,64")
        client.ingest([file(tmp_path / "t.csv", id="t.csv")], **OURS)
    allowed = {"read": ["read", "write", "admin"], "write": ["write", "admin"]}.get(
        least, ["admin"]
    )
    allowed += ["others"] if least == "read" and not fields else []
    for who in ("none", "wrong", "hash"):
        assert send(locked, name, SECRETS[who]) == "UNAUTHENTICATED"
    before = client.get_collection("ours")
    for who in KEYS.keys() - allowed:
        assert send(locked, name, SECRETS[who]) == "PERMISSION_DENIED"
    assert client.get_collection("ours") == before
    for who in allowed:
        client.create_collection("ours", dense="none")
        assert send(locked, name, SECRETS[who]) == "OK"


def test_an_upload_needs_a_write_key_for_its_collection(locked):
    def put(who):
        return httpx.put(
            f"https://{locked['http']}/v1/collections/ours/files/a.txt",
            content=b"hen",
            headers=dict(channels.key_metadata(SECRETS[who])),
            verify=ssl.create_default_context(cafile=locked["ca"]),
            trust_env=False,
            timeout=60,
        ).status_code

    assert list(map(put, ["none", "wrong", "read", "others", "write"])) == [401, 401, 403, 403, 200]


def test_a_stream_cannot_move_on_to_another_collection(locked, client):
    ingest = IngestRequest(collection="theirs", documents=[document("x", "x")])
    copy = ImportDocumentsRequest(collection="theirs", **NO_MODELS)
    for name, request in (("Ingest", ingest), ("ImportDocuments", copy)):
        assert by_grpc(locked, name, SECRETS["write"], request) == "PERMISSION_DENIED"
    assert "theirs" not in [listed.name for listed in client.list_collections()]


async def test_a_key_lists_only_its_own_collections(locked):
    async with signed_in(locked, "read", AsyncClient) as reader:
        assert [listed.name for listed in await reader.list_collections()] == ["ours"]
    with signed_in(locked, "admin") as admin:
        assert {"default", "ours"} <= {listed.name for listed in admin.list_collections()}


def test_only_an_admin_makes_the_server_open_a_model(locked, tmp_path):
    with signed_in(locked, "write") as writer:
        for attempt in (
            lambda: writer.create_collection("new", sparse=str(tmp_path)),
            lambda: writer.reindex("ours", dense=str(tmp_path)),
            lambda: list(
                writer.import_documents("new", Encoders(dense=str(tmp_path), sparse="none"), [])
            ),
        ):
            with pytest.raises(PermissionDenied, match="admin key"):
                attempt()
    with signed_in(locked, "admin") as admin, pytest.raises(FailedPrecondition, match="loaded"):
        admin.create_collection("new", dense=str(tmp_path))


def test_a_gateway_with_tls_answers_no_other_way(locked, certificates):
    with Client(locked["gateway"], api_key=SECRETS["read"]) as plain, pytest.raises(Unavailable):
        plain.get_graph()
    with (
        Client(locked["gateway"], ca_file=certificates / "mesh/ca.crt") as distrustful,
        pytest.raises(Unavailable, match="TLS handshake"),
    ):
        distrustful.get_graph()
    with pytest.raises(httpx.TransportError):
        httpx.get(f"http://{locked['http']}/healthz", trust_env=False)


def test_a_client_never_speaks_in_clear_beyond_loopback():
    for address in ("wikkg.example:50051", "127.0.0.1:1,192.0.2.1:1"):
        assert channels.gateway_credentials(address, None)
    for address in ("localhost:1", "[::1]:1", "127.0.0.1:1, 127.0.0.2:1", "unix:/a,b"):
        assert not channels.gateway_credentials(address, None)


def test_no_key_reaches_a_log_or_an_error(locked, caplog):
    caplog.set_level(logging.DEBUG, "wikkg")
    said = ""
    for who in ("wrong", "read"):
        with (
            signed_in(locked, who) as client,
            pytest.raises((Unauthenticated, PermissionDenied)) as e,
        ):
            client.drop_collection("ours")
        said += str(e.value)
        by_http(locked, "Search", SECRETS[who])
    with pytest.raises(InvalidArgument) as raised:
        Client(api_key="wikkg_“quoted”")
    assert "key=read" in caplog.text
    assert "wikkg_" not in said + str(raised.value) + "".join(caplog.messages)


def test_keys_count_from_the_moment_that_they_are_made_or_revoked(mesh, settings, wikkg, tmp_path):
    with gateway(mesh, settings, tmp_path / "home") as addresses:

        def search(key):
            with Client(addresses["gateway"], api_key=key) as client:
                return ids(client.search("fox", collection="ours"))

        assert search(None) == ["a"]
        key = wikkg("key", "create", "app", "-c", "ours").stdout
        assert key.strip() not in (tmp_path / "home/keys.json").read_text()
        assert (search(key), wikkg("key", "list").stdout) == (["a"], "app  read  ours\n")
        remote = {"address": addresses["gateway"]}
        assert "WIKKG_API_KEY" in wikkg("search", "fox", status=1, **remote).stderr
        assert "fox" in wikkg("search", "fox", "-c", "ours", api_key=key, **remote).stdout

        wikkg("key", "revoke", "app")
        for given_key in (key, None):
            with pytest.raises(Unauthenticated):
                search(given_key)
        for damage in (lambda path: path.write_text("{"), lambda path: path.unlink()):
            damage(tmp_path / "home/keys.json")
            with pytest.raises(Unavailable, match="cannot read its keys"):
                search(None)


def test_a_key_has_to_say_which_collections_it_is_for(wikkg):
    assert "-c '*'" in wikkg("key", "create", "app", status=2).stderr
    assert (
        "takes no -c" in wikkg("key", "create", "a", "--role", "admin", "-c", "x", status=2).stderr
    )
    wikkg("key", "create", "app", "-c", "*")
    assert "Revoke it first" in wikkg("key", "create", "app", "-c", "x", status=1).stderr
    wikkg("collection", "list")  # whoever can read the home needs no key for a mesh of their own


@pytest.mark.parametrize("flag", ["--grpc", "--http", "--metrics"])
def test_nothing_listens_beyond_loopback_without_credentials(wikkg, flag):
    flags = {"--grpc": free_address(), "--http": free_address(), flag: "0.0.0.0:0"}
    refusal = wikkg(
        "serve", "gateway", *[part for pair in flags.items() for part in pair], status=2
    )
    needed = ["metrics_token"] if flag == "--metrics" else ["an API key", "TLS"]
    assert all(permission in refusal.stderr for permission in needed)


def test_a_keys_file_that_was_named_and_is_missing_stops_the_gateway(wikkg):
    assert "absent.json" in wikkg("serve", "gateway", keys_file="absent.json", status=1).stderr


@pytest.mark.parametrize("call", ["ingest", "import", "file"])
def test_a_key_that_is_revoked_stops_its_open_stream(mesh, settings, client, tmp_path, call):
    key, secret = KEYS["write"]
    with editing(tmp_path / "keys.json") as keys:
        keys.append(key)
    (part,) = [p for p in client.export_documents("ours") if p.document.id == "a"]
    part.document.id = late = f"late-{call}"

    def revoke():
        with editing(tmp_path / "keys.json") as keys:
            keys.clear()

    def requests():
        if call == "import":
            yield ImportDocumentsRequest(**OURS, **NO_MODELS)
            time.sleep(0.3)
            revoke()
            yield ImportDocumentsRequest(**OURS, **NO_MODELS, part=part)
        elif call == "ingest":
            yield IngestRequest(**OURS, documents=[document("early", "hen")])
            eventually(lambda: ids(client.search("hen", collapse=False, **OURS)).count("early"))
            revoke()
            yield IngestRequest(**OURS, documents=[document(late, "owl")])
        else:
            slow = FilePart(document={"id": late}, name="a.html", content=b"<p>owl</p>" * 30_000)
            yield IngestRequest(**OURS, files=[slow])
            eventually(converters)
            revoke()

    method = ROUTES["ImportDocuments" if call == "import" else "Ingest"].method
    with (
        gateway(mesh, settings, tmp_path) as addresses,
        grpc.insecure_channel(addresses["gateway"]) as channel,
        pytest.raises(grpc.RpcError, match="revoked"),
    ):
        list(method_of(channel, method)(requests(), metadata=channels.key_metadata(secret)))
    assert late not in [listed.id for listed in client.list_documents(**OURS)]
