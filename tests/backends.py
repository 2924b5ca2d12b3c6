"""Fixtures that start the real servers, each on its own ports and data."""

import base64
import http.server
import itertools
import json
import os
import re
import shutil
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from google.protobuf import json_format
from neo4j import GraphDatabase
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from scripts import servers
from tests.support import ROOT, mesh_tls
from wikkg.errors import FailedPrecondition
from wikkg_retriever.stores.attached import java

_prefixes = itertools.count()


@contextmanager
def obtainable(what):
    """Skip a test whose program cannot be installed here, or fail it where that must not happen."""
    try:
        yield
    except servers.Unobtainable as error:
        give_up = pytest.fail if os.getenv("WIKKG_TEST_REQUIRE_SERVERS") else pytest.skip
        give_up(f"{what} cannot be had. {error}")


@contextmanager
def scratch():
    """Unlike pytest's folders, this one can be entered by the user that OpenSearch runs as."""
    folder = Path(tempfile.mkdtemp(prefix="wikkg-test-"))
    folder.chmod(0o711)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


@contextmanager
def running(name, make):
    with scratch() as folder:
        with obtainable(name):
            server = make(folder / name)
        try:
            server.start()
            server.wait()
            yield server
        finally:
            server.stop(kill=True)


@pytest.fixture(scope="session")
def neo4j():
    with running("Neo4j", servers.neo4j_server) as server:
        yield server


@pytest.fixture(scope="session")
def opensearch():
    with running("OpenSearch", servers.opensearch_server) as server:
        yield server


@pytest.fixture(scope="session")
def triton(collector, certificates):
    """It has the gRPC flags of the container in deploy/, so it wants mutual TLS."""
    (line,) = re.findall(r"^ENTRYPOINT (.*)", (ROOT / "deploy/triton/Dockerfile").read_text(), re.M)
    flags = [flag for flag in json.loads(line) if flag.startswith("--grpc-")]
    flags = [flag.replace("/secrets", str(certificates)) for flag in flags]
    with running("Triton", lambda at: servers.triton_server(at, collector.url, flags)) as server:
        server.settings |= mesh_tls(certificates)
        yield server


@pytest.fixture(scope="session")
def jdk():
    """Points JAVA_HOME at a JDK that Pyserini runs on: OpenSearch's, unless there is one."""
    with pytest.MonkeyPatch.context() as patch:
        try:
            java.check_installed()
        except FailedPrecondition:
            with obtainable("A JDK"):
                home = servers.conda(f"opensearch={servers.OPENSEARCH}") / "lib/jvm"
            patch.setenv("JAVA_HOME", str(home))
        yield


def on_opensearch(*nodes):
    """Return settings for collections that no other test sees."""
    urls = ",".join(node.settings["opensearch_url"] for node in nodes)
    return {
        "opensearch_url": urls,
        "opensearch_prefix": f"t{next(_prefixes)}",
        "opensearch_shards": 2,
    }


def cypher(server, query, **parameters):
    login = "neo4j", server.settings["neo4j_password"]
    with GraphDatabase.driver(server.settings["neo4j_url"], auth=login) as driver:
        return driver.execute_query(query, parameters)


def empty_graph(server):
    cypher(server, "MATCH (n) DETACH DELETE n")
    return server.settings


class _Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if "json" in self.headers["Content-Type"]:  # Triton's, with ids in hex and not in base64
            ids = re.compile(rb'(?<=Id":")[0-9a-f]+')
            body = ids.sub(lambda id: base64.b64encode(bytes.fromhex(id[0].decode())), body)
            body = json_format.Parse(body, ExportTraceServiceRequest()).SerializeToString()
        for group in ExportTraceServiceRequest.FromString(body).resource_spans:
            labels = {
                attribute.key: attribute.value.string_value
                for attribute in group.resource.attributes
            }
            spans = [span for scope in group.scope_spans for span in scope.spans]
            self.server.spans += [(labels["service.name"], span) for span in spans]
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def collector():
    """Receives OTLP over HTTP. Its `spans` are pairs of a service's name and a span."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Receiver) as server:
        server.spans, server.url = [], f"http://127.0.0.1:{server.server_port}/v1/traces"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
