"""The generator on an OpenAI-compatible server: a real one, and a fake that fails."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import SecretStr

from tests.support import eventually, free_address, ids, status_of
from wikkg import Client, document
from wikkg.errors import FailedPrecondition
from wikkg_cli.launch.mesh import SERVICES, in_background
from wikkg_generator.answerers.chat_client import ChatClient

QUESTION = "Who designed the Mini?"
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


@contextmanager
def asking(mesh, settings, url):
    update = {f"{name}_address": mesh.addresses[name] for name in SERVICES[:-1]}
    update |= {"generator_address": free_address(), "llm_url": url, "llm_model": MODEL}
    update |= {"llm_api_key": SecretStr("hush"), "llm_max_tokens": 160}
    with (
        in_background(settings.model_copy(update=update), ["generator", "gateway"]) as running,
        Client(running.addresses["gateway"]) as client,
    ):
        yield client


@pytest.mark.slow
def test_a_real_server_streams_an_answer_whose_citations_hold(mesh, settings):
    host, port = (address := free_address()).split(":")
    serve = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    with subprocess.Popen([*serve, "--host", host, "--port", port]) as server:
        try:
            eventually(lambda: server.poll() or status_of(f"http://{address}/health") == 200, 300)
            with asking(mesh, settings, f"http://{address}/v1") as client:
                found, *drafts, last = client.stream_ask(QUESTION, answerer="reader")
                unknown = client.ask("Who designed the Volkswagen Beetle?", answerer="reader")
        finally:
            server.kill()
    reply, cited = last.answered, last.answered.citations[0]
    assert (ids(found.found)[0], reply.degraded) == ("mini", [])
    assert len(drafts) > 2
    for text in (
        "".join(part.draft for part in drafts),
        reply.answer,
        cited.text[cited.start : cited.end],
    ):
        assert "Alec Issigonis" in text
    assert "[1]" in reply.answer
    # So small a model may ramble until it is cut off, which is a refusal too.
    assert (unknown.abstained, all("tokens" in note.reason for note in unknown.degraded)) == (
        True,
        True,
    )


def event(text=None, finish=None):
    choice = {"delta": {"content": text}, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]})}\n\n"


@pytest.fixture(scope="module")
def faulty(mesh, settings):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.server.key = self.headers["Authorization"]
            self.server.asked.append(asked)
            refusals = self.server.refusals
            status, body = refusals.pop(0) if refusals else (self.server.status, self.server.body)
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(body.encode())

        def do_GET(self):
            self.server.probes += 1
            self.send_error(401)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.refusals, server.probes = [], [], 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with asking(mesh, settings, f"http://127.0.0.1:{server.server_port}/v1") as client:
            yield server, client
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (401, "bad key hush", "llm_api_key"),
        (404, "", "llm_model"),
        (500, QUESTION, "HTTP 500"),
        (429, "", "HTTP 429"),
        (200, event("Alec Issigonis"), "stopped before"),
        (200, event("Alec Issigonis designed it", finish="length"), "llm_max_tokens"),
        (200, event("Alec Issigonis designed it", finish="content_filter"), "content filter"),
        (200, 'data: {"error": "out of memory"}\n\n', "no answer"),
    ],
)
def test_a_server_that_fails_leaves_the_hits_and_its_cause(faulty, status, body, cause):
    server, client = faulty
    server.status, server.body = status, body
    reply = client.ask(QUESTION, answerer="reader")
    (note,) = reply.degraded
    assert (reply.abstained, ids(reply)[0], server.key) == (True, "mini", "Bearer hush")
    assert cause in note.reason
    assert "hush" not in note.reason


def test_an_invention_with_a_citation_is_withheld(faulty):
    server, client = faulty
    server.status, server.body = 200, event("John Cooper designed it [1].") + event(finish="stop")
    _, draft, last = client.stream_ask(QUESTION, answerer="reader")
    assert "Cooper" in draft.draft
    assert (last.answered.abstained, last.answered.degraded) == (True, [])
    assert "Cooper" not in str(last)


WHOLE = event("Alec Issigonis designed the Mini [1].") + event(finish="stop")


def answered(faulty, body=WHOLE, refusals=()):
    server, client = faulty
    server.status, server.body, server.refusals, server.asked = 200, body, list(refusals), []
    reply = client.ask(QUESTION, answerer="reader")
    assert (reply.answer, reply.degraded) == ("Alec Issigonis designed the Mini. [1]", [])
    return server.asked


def test_azures_reports_of_its_filter_are_passed_over(faulty):
    reports = [{"choices": choices} for choices in ([], [{"index": 0}], [{"delta": None}])]
    assert answered(
        faulty, "".join(f"data: {json.dumps(report)}\n\n" for report in reports) + WHOLE
    )


def test_a_rate_limit_is_waited_out(faulty):
    assert len(answered(faulty, refusals=[(429, "")] * 2)) == 3


def test_options_that_a_reasoning_model_refuses_are_not_sent_again(faulty):
    refusals = [
        (400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        (400, "Unsupported value: 'temperature' does not support 0 with this model."),
    ]
    first, _, last = answered(faulty, refusals=refusals)
    assert first.keys() - last.keys() == {"max_tokens", "temperature"}
    assert last["max_completion_tokens"] == first["max_tokens"]
    assert answered(faulty) == [last]


async def test_the_server_is_not_probed_at_every_check_of_readiness(faulty, settings):
    server, _ = faulty
    chat, before = ChatClient(f"http://127.0.0.1:{server.server_port}/v1", settings), server.probes
    for _ in range(3):
        with pytest.raises(FailedPrecondition, match="llm_api_key"):
            await chat.probe()
    await chat.aclose()
    assert server.probes == before + 1


def test_it_reads_a_whole_table_and_code_checks_its_total(faulty, name):
    server, client = faulty
    rows = "".join(
        f"| {it} |\n" for it in ("Vans | £120", "Fuel | £45", "Tolls | £8", "Meals | £60")
    )
    client.ingest([document("costs", f"| Item | Cost |\n|-|-|\n{rows}")], collection=name)
    for written, answer in (
        ("It comes to £233.", "It comes to £233. [1]"),
        ("It is £165.", "£233"),
    ):
        server.status, server.body = 200, event(written) + event(finish="stop")
        reply = client.ask("What is the total cost?", collection=name)
        assert (reply.answer, "120 + 45 + 8 + 60" in reply.working) == (answer, True)
        assert all(item in str(server.asked[-1]) for item in ("Vans", "Fuel", "Tolls", "Meals"))
