"""Traces, logs and metrics of the production mesh."""

import secrets

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import environment, eventually, free_address, server
from wikkg import Client, document
from wikkg_cli.launch.mesh import SERVICES

QUESTION = "Where was Eric Blair born?"
CALLER = bytes.fromhex("00000000000000ab")


def traced(production, call, **body):
    trace = secrets.token_hex(16)
    url = f"http://{production.http}/v1/collections/default:{call}"
    headers = {"traceparent": f"00-{trace}-{CALLER.hex()}-01"}
    return trace, httpx.post(url, json=body, headers=headers, timeout=120, trust_env=False)


def whole_trace(collector, trace, *services):
    """Wait until the spans of a trace come from these services and hang from the caller's alone."""

    def spans():
        found = [(name, span) for name, span in collector.spans if span.trace_id.hex() == trace]
        parents = {span.parent_span_id for _, span in found} - {span.span_id for _, span in found}
        return parents == {CALLER} and {name for name, _ in found} >= set(services) and found

    return eventually(spans)


def test_the_mesh_answers_as_the_embedded_one(production, client):
    ours, embedded = production.client.ask(QUESTION), client.ask(QUESTION)
    assert (ours.answer, ours.citations, ours.degraded) == ("Motihari", embedded.citations, [])
    assert [hit.passage_id for hit in ours.hits] == [hit.passage_id for hit in embedded.hits]


def test_delft_reads_opensearch_as_it_reads_the_embedded_store(production, client):
    question = "This man served in Burma and wrote Animal Farm."
    ours, embedded = (
        caller.ask(question, answerer="delft") for caller in (production.client, client)
    )
    assert (ours.answer, ours.citations) == ("George Orwell", embedded.citations)
    assert {
        candidate.name: candidate.probability for candidate in ours.candidates
    } == pytest.approx(
        {candidate.name: candidate.probability for candidate in embedded.candidates}, abs=1e-4
    )


def test_one_ask_is_one_connected_trace_through_every_process(production, collector):
    trace, reply = traced(production, "ask", question=QUESTION)
    assert reply.json()["trace_id"] == trace
    ours = [f"wikkg-{name}" for name in SERVICES]
    spans = whole_trace(collector, trace, *ours, "triton-inference-server")
    assert {(service, span.name) for service, span in spans} >= {
        ("wikkg-kg", "neo4j lookup"),
        ("wikkg-retriever", "opensearch search"),
        ("wikkg-generator", "triton reader"),
    }
    logged = [line for line in production.log.read_text().splitlines() if f"trace={trace}" in line]
    assert {line.split(": ")[1].split()[0] for line in logged} == {name[6:] for name in ours}


def test_users_text_and_secrets_stay_out_of_spans_and_logs(production, collector):
    production.client.ingest([document("xylo-id", "A xylophone.", metadata={"xylo": "xylo"})])
    production.client.delete("xylo-id")
    asked, _ = traced(production, "ask", question="Who plays the xylophone?")
    refused, reply = traced(
        production, "search", query="x", filters=[{"key": "xylo", "any_of": [[]]}]
    )
    assert "xylo" in reply.json()["message"]
    whole_trace(collector, asked, "wikkg-generator")
    assert any(
        span.status.code == span.status.STATUS_CODE_ERROR
        for _, span in whole_trace(collector, refused, "wikkg-retriever")
    )
    everything = production.log.read_text() + "".join(str(span) for _, span in collector.spans)
    assert "xylo" not in everything
    assert production.env["WIKKG_NEO4J_PASSWORD"] not in everything


def test_an_operator_can_ask_for_the_text(collector, tmp_path):
    env = environment(home=tmp_path, log_user_text=True, retriever_address=free_address())
    env |= {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": collector.url, "OTEL_SERVICE_NAME": "verbose"}
    env |= {"OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
    address = free_address()
    with (
        (tmp_path / "log").open("w") as log,
        server(
            "gateway", "retriever", "--grpc", address, "--http", free_address(), env=env, log=log
        ) as process,
        Client(address) as client,
    ):
        process.ready()
        client.create_collection("default", dense="none", sparse="none")
        client.search("marimba", expand=False)
    assert "marimba" in (tmp_path / "log").read_text()
    assert any("marimba" in str(span) for name, span in collector.spans if name == "verbose")


def test_metrics_give_rate_errors_and_latency_by_service_and_stage(production):
    def sample(service, name, **labels):
        url, token = f"{production.processes[service, 0].monitor}/metrics", "Bearer scrape"
        assert httpx.get(url, trust_env=False).status_code == 401
        text = httpx.get(url, headers={"Authorization": token}, trust_env=False).text
        samples = [
            sample for family in text_string_to_metric_families(text) for sample in family.samples
        ]
        wanted = labels | {"service": service}
        return sum(
            sample.value for sample in samples if (sample.name, sample.labels) == (name, wanted)
        )

    def readings():
        return [
            sample("gateway", "wikkg_calls_total", method="Ask", code="OK"),
            sample("gateway", "wikkg_calls_total", method="Ask", code="INVALID_ARGUMENT"),
            sample("gateway", "wikkg_stage_seconds_count", stage="linker", outcome="ok"),
            sample("generator", "wikkg_call_seconds_count", method="Generate"),
            sample("generator", "wikkg_stage_seconds_count", stage="triton reader", outcome="ok"),
        ]

    before = readings()
    for question in (QUESTION, ""):
        traced(production, "ask", question=question)
    assert readings() == [earlier + 1 for earlier in before]
