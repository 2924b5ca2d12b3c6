"""Three OpenSearch nodes on loopback, one of which is killed while documents are being written."""

import itertools
import time
from contextlib import ExitStack

import httpx
import pytest

from scripts import servers
from tests.backends import obtainable, on_opensearch, scratch
from tests.support import eventually, ids
from wikkg import Client, document
from wikkg.errors import Unavailable
from wikkg_cli.launch.mesh import in_background
from wikkg_runtime.settings import Settings

pytestmark = pytest.mark.slow


@pytest.fixture
def nodes():
    with scratch() as folder, ExitStack() as stack:
        folders = [folder / f"node{number}" for number in range(3)]
        with obtainable("OpenSearch"):
            nodes = [servers.opensearch_server(node_folder, folders) for node_folder in folders]
        for node in nodes:
            stack.callback(node.stop, kill=True)
            node.start()
        for node in nodes:
            node.wait()
        yield nodes


def test_losing_a_node_loses_no_acknowledged_document(nodes, tmp_path):
    cluster = on_opensearch(*nodes) | {"opensearch_shards": 3}
    settings = Settings(home=tmp_path, dense_model="none", **cluster)
    url = f"{nodes[0].settings['opensearch_url']}/_cat/cluster_manager?h=node"
    manager = httpx.get(url, trust_env=False).text.strip()
    (victim,) = [node for node in nodes if node.folder.name == manager]
    acknowledged, numbers, refusals = [], itertools.count(), 0

    def on_status(status):
        assert not status.error
        acknowledged.append(status.id)
        if len(acknowledged) == 300:  # the next documents are being written by now
            victim.stop(kill=True)

    with in_background(settings) as mesh, Client(mesh.addresses["gateway"]) as client:
        while len(acknowledged) < 900 and refusals < 60:
            batch = itertools.islice(numbers, 200)
            try:
                client.ingest(
                    (document(f"d{n}", f"w{n} runs. " * 400) for n in batch), on_status=on_status
                )
            except Unavailable:
                refusals += 1
                time.sleep(1)
        assert len(acknowledged) >= 900
        eventually(lambda: {listed.id for listed in client.list_documents()} >= set(acknowledged))
        for id in acknowledged[250:400]:
            found = client.get_document(id)
            assert found.passages[-1].span.end == len(found.document.text.rstrip())
            assert ids(client.search(f"w{id[1:]}", hop=False)) == [id]
    print(f"{len(acknowledged)} acknowledged, {refusals} calls refused")
