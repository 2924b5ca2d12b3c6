"""The production mesh: every service in its own process, under mutual TLS, on the real servers."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.backends import empty_graph, on_opensearch
from tests.support import environment, free_address, server
from wikkg import Client
from wikkg_cli.demo import load_example
from wikkg_cli.launch.mesh import SERVICES, address_setting

REPLICAS = {"linker": 2, "retriever": 2}


@pytest.fixture(scope="package")
def production(neo4j, opensearch, triton, collector, settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("production")
    addresses = {name: [free_address() for _ in range(REPLICAS.get(name, 1))] for name in SERVICES}
    env = environment(
        home=folder,
        http=(http := free_address()),
        metrics_token="scrape",
        log_level="debug",
        **{address_setting(name): ",".join(replicas) for name, replicas in addresses.items()},
        **empty_graph(neo4j) | on_opensearch(opensearch) | triton.settings,
    )
    env |= {
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": collector.url,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_BSP_SCHEDULE_DELAY": "200",
        "OMP_NUM_THREADS": "1",
    }
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("a"))

        def start(name, replica=0):
            flags = name, "--grpc", addresses[name][replica]
            processes[name, replica] = stack.enter_context(server(*flags, env=env, log=log))
            return processes[name, replica]

        processes = {}
        for replica in [start(name, n) for name in SERVICES for n in range(len(addresses[name]))]:
            replica.ready()
        client = stack.enter_context(Client(addresses["gateway"][0], timeout=120))
        load_example(client, settings)
        yield SimpleNamespace(
            client=client, http=http, processes=processes, start=start, log=folder / "log", env=env
        )
