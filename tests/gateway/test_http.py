import json

import httpx
import pytest
from openapi_spec_validator import validate

from wikkg import to_dict
from wikkg_gateway.service import PUBLIC_SERVICES

SEARCH = "/v1/collections/default:search"


@pytest.fixture
def http(mesh):
    with httpx.Client(
        base_url=f"http://{mesh.addresses['http']}", timeout=120, trust_env=False
    ) as http:
        yield http


def test_search_gives_what_grpc_gives(http, client):
    body = {"query": "big cats", "top_k": 3, "filters": [{"key": "topic", "any_of": ["animals"]}]}
    reply = http.post(SEARCH, json=body).json()
    assert (
        reply["hits"]
        == to_dict(client.search("big cats", top_k=3, filters={"topic": "animals"}))["hits"]
    )
    assert (reply["hits"][0]["metadata"], reply["degraded"]) == ({"topic": "animals"}, [])


def test_a_collections_whole_life(http, name):
    base = f"/v1/collections/{name}"
    assert http.post(
        "/v1/collections", json={"collection": name, "encoders": {"dense": "none"}}
    ).json()["created"]
    documents = [
        {"id": "notes/a b#1.md", "text": "fox"},
        {"id": "z", "text": "hen"},
        {"id": "blank"},
    ]
    (line,) = http.post(f"{base}:ingest", json={"documents": documents}).text.splitlines()
    assert [status["outcome"] for status in json.loads(line)["statuses"]] == [
        "OUTCOME_ADDED",
        "OUTCOME_ADDED",
        "OUTCOME_FAILED",
    ]
    assert http.get(f"{base}/documents/notes/a%20b%231.md").json()["document"]["text"] == "fox"
    token = http.get(f"{base}/documents", params={"page_size": 1}).json()["next_page_token"]
    page = http.get(f"{base}/documents", params={"page_token": token}).json()
    assert [listed["id"] for listed in page["documents"]] == ["z"]
    assert http.post(f"{base}/documents:delete", json={"ids": ["z"]}).json()["deleted"] == ["z"]
    assert http.post(f"{base}:reindex", json={}).json()["collection"]["documents"] == 1
    assert http.delete(base).status_code == 200
    assert [http.get(base).status_code, http.post(f"{base}:reindex").status_code] == [404, 404]


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        (SEARCH, "{}", 400, "query is empty"),
        (SEARCH, '{"query": "x", "top_k": 0}', 400, "top_k"),
        (SEARCH, '{"query": "x", "top_k": -1}', 400, "top_k"),
        (SEARCH, '{"query": "x", "topk": 3}', 400, 'no field named "topk"'),
        (SEARCH, '{"query": "x", "collection": "other"}', 400, "different values"),
        (SEARCH, '{"query": "\\ud800"}', 400, "query"),
        (SEARCH, '{"query": "x", "filters": [{"key": "a", "any_of": [[]]}]}', 400, "needs text"),
        (SEARCH, '{"query": ', 400, "not valid JSON"),
        (SEARCH, "[]", 400, "JSON object"),
        (SEARCH + "?top_k=3", '{"query": "x"}', 400, "JSON body"),
        ("/v1/collections/absent:ask", '{"question": "x"}', 404, "no collection 'absent'"),
        ("/v2", "{}", 404, "/openapi.json"),
    ],
)
def test_a_bad_request_gets_its_status_and_cause(http, path, body, status, message):
    reply = http.post(path, content=body)
    assert reply.status_code == status
    assert message in reply.json()["message"]


@pytest.mark.parametrize("headers", [{"Origin": "https://site.example"}, {"Host": "site.example"}])
def test_a_web_page_elsewhere_cannot_use_it(http, headers):
    assert http.post(SEARCH, json={"query": "x"}, headers=headers).status_code == 403
    assert http.get("/openapi.json", headers=headers).status_code == 403


def test_health(http):
    assert [http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_openapi_is_valid_and_has_every_call_with_its_comments(http):
    document = http.get("/openapi.json").json()
    validate(document)
    operations = {
        operation["operationId"]
        for path in document["paths"].values()
        for operation in path.values()
    }
    assert operations - {"Upload"} == {
        method.name for service in PUBLIC_SERVICES for method in service.methods
    }
    assert (
        document["components"]["schemas"]["Hit"]["properties"]["title"]["description"]
        == "Its document's title."
    )


def test_every_reply_carries_the_callers_trace_id(http):
    headers = {"traceparent": f"00-{7:032x}-{2:016x}-01"}
    found, failed = (http.post(SEARCH, json={"query": q}, headers=headers) for q in ("cat", ""))
    assert found.json()["trace_id"] == f"{7:032x}"
    assert {response.headers["wikkg-trace-id"] for response in (found, failed)} == {f"{7:032x}"}


def test_the_page_may_load_nothing_from_elsewhere(mesh):
    with httpx.Client(base_url=f"http://{mesh.addresses['http']}", trust_env=False) as http:
        assert "default-src 'self'" in http.get("/").headers["content-security-policy"]
        script = http.get("/web/main.js")
        again = http.get("/web/main.js", headers={"if-none-match": script.headers["etag"]})
        assert ("javascript" in script.headers["content-type"], again.status_code) == (True, 304)
        assert http.get("/web/%2e%2e/service.py").status_code == 404
