"""Services in processes of their own."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import ROOT, environment, eventually, free_address, server
from wikkg import Client, to_dict
from wikkg_cli.launch.discovery import running_server
from wikkg_cli.launch.mesh import SERVICES, address_setting

QUESTIONS = ["Where was Eric Blair born?", "Who founded the car company Jaguar?"]


@pytest.fixture(scope="module")
def apart(mesh, settings):
    addresses = {address_setting(name): free_address() for name in SERVICES} | {
        "http": free_address()
    }
    env = environment(home=settings.home, **addresses)
    with ExitStack() as stack:
        for process in [stack.enter_context(server(name, env=env)) for name in SERVICES]:
            process.ready()
        yield addresses


def untimed(reply):
    del reply["explanation"]["times"], reply["trace_id"]
    return reply


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_client_and_curl_get_the_embedded_answer(apart, client, question):
    expected = untimed(to_dict(client.ask(question)))
    with Client(apart["grpc"]) as remote:
        assert untimed(to_dict(remote.ask(question))) == expected
    url = f"http://{apart['http']}/v1/collections/default:ask"
    curl = ["curl", "-sS", "--noproxy", "*", url, "-d", json.dumps({"question": question})]
    assert untimed(json.loads(subprocess.check_output(curl))) == expected


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("grpcurl"), reason="needs grpcurl on the PATH")
@pytest.mark.parametrize("question", QUESTIONS)
def test_grpcurl_gets_it_by_reflection(apart, client, question):
    request = json.dumps({"collection": "default", "question": question})
    command = ["grpcurl", "-plaintext", "-d", request, apart["grpc"], "wikkg.v1.GatewayService/Ask"]
    reply, expected = json.loads(subprocess.check_output(command)), client.ask(question)
    assert reply["answer"] == expected.answer
    assert [hit["text"] for hit in reply["hits"]] == [hit.text for hit in expected.hits]


def test_commands_find_the_server_and_do_without_it_once_it_is_gone(wikkg, tmp_path):
    (tmp_path / "a.txt").write_text("fox")
    home, grpc, http = tmp_path / "home", free_address(), free_address()
    env = environment(home=home, dense_model="none", max_top_k=20)
    with server("--grpc", grpc, "--http", http, env=env) as process:
        eventually(lambda: running_server(home))
        wikkg("index", "a.txt")
        assert "limit is 20" in wikkg("search", "fox", "-k", "21", status=2).stderr
        own = wikkg("search", "fox", "-k", "21", max_top_k=30)
        assert ("a.txt" in own.stdout, "another max_top_k" in own.stderr) == (True, True)
        absent = wikkg("ask", "fox?", "--json", generator_model=tmp_path / "absent").stdout
        assert "absent" in json.loads(absent)["degraded"][0]["reason"]
        for flags in (
            ["--grpc", grpc, "--http", free_address()],
            ["--grpc", free_address(), "--http", http],
        ):
            (line,) = wikkg("serve", *flags, status=1, log_level="warning").stderr.splitlines()
            assert "address already in use" in line
        process.kill()
    assert "a.txt" in wikkg("search", "fox", "-k", "21").stdout


def test_a_setting_that_a_server_cannot_take_from_a_command_is_named(apart, settings, wikkg):
    asked = {"home": settings.home, "dense_model": "", "generator_model": "google/flan-t5-large"}
    assert "another generator_model" in wikkg("ask", "Who?", status=1, **asked).stderr
    remote = wikkg("collection", "list", address=apart["grpc"], **asked)
    assert "its own generator_model" in remote.stderr


def test_sigterm_is_a_clean_stop(tmp_path):
    with server("kg", "--grpc", free_address(), env=environment(home=tmp_path)) as process:
        process.ready()
        process.terminate()
        assert process.wait() == 0


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js")
def test_a_client_generated_for_javascript_gets_an_answer(mesh, tmp_path):
    folder = shutil.copytree(ROOT / "examples/node", tmp_path / "node")
    for command in (
        ["npm", "install", "--silent"],
        [sys.executable, ROOT / "scripts/protos.py", "--image", "schema.binpb"],
        [Path(sys.executable).with_name("buf"), "generate", "schema.binpb"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    ask = ["node", "ask.js", f"http://{mesh.addresses['gateway']}", "Who designed the Mini?"]
    shown = subprocess.check_output(ask, cwd=folder, text=True).splitlines()
    assert shown[:2] == ["Alec Issigonis", "mini: Alec Issigonis"]
