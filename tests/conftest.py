"""Fixtures. Tests run real servers on free ports, with real models."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import itertools
import subprocess
from pathlib import Path

import hypothesis
import pytest

from tests.support import ROOT, WIKKG, environment, eventually
from tests.yard import FILES
from wikkg import Client, document
from wikkg_cli.demo import load_example
from wikkg_cli.launch.mesh import in_background
from wikkg_runtime.models import Models
from wikkg_runtime.observability.telemetry import configure_tracing
from wikkg_runtime.settings import Settings

pytest_plugins = ["tests.backends"]

# A developer's own settings, and with them their data, stay out of reach.
for variable in [name for name in os.environ if name.startswith(("WIKKG_", "OTEL_"))]:
    if not variable.startswith("WIKKG_TEST_"):
        del os.environ[variable]
configure_tracing("wikkg", user_text=False)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

_numbers = itertools.count()


@pytest.fixture(scope="session")
def shared():
    if not os.getenv("WIKKG_TEST_DATA"):
        pytest.skip("needs the real data sets: set WIKKG_TEST_DATA to the folder that holds data/")
    folder = Path(os.environ["WIKKG_TEST_DATA"]).resolve()
    return folder.parent if folder.name == "data" else folder


@pytest.fixture(scope="session")
def splade(shared):
    return str(shared / "models/splade-tiny")


@pytest.fixture(scope="session")
def exact_models(tmp_path_factory):
    return Models(Settings(home=tmp_path_factory.mktemp("models"), precision="float32"))


@pytest.fixture(scope="session")
def settings(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    return Settings(home=home, grpc="127.0.0.1:0", http="127.0.0.1:0")


@pytest.fixture(scope="session")
def mesh(settings):
    """The whole mesh, with the example's graph and its documents in the default collection."""
    with in_background(settings, public=True) as running:
        with Client(running.addresses["gateway"]) as client:
            load_example(client, settings)
        eventually(
            lambda: all(running_server.health.ready for running_server in running.servers.values()),
            600,
        )
        yield running


@pytest.fixture(scope="session")
def client(mesh):
    with Client(mesh.addresses["gateway"]) as client:
        yield client


@pytest.fixture(scope="session")
def yard(client):
    """The collection of a small office."""
    documents = [document(id, text, title=title) for id, (title, text) in FILES.items()]
    client.ingest(documents, collection="yard")
    return "yard"


@pytest.fixture
def name():
    """The name of a collection that does not exist yet."""
    return f"test{next(_numbers)}"


@pytest.fixture
def lexical(client, name):
    """An empty collection with BM25 alone."""
    return client.create_collection(name, dense="none").collection.name


@pytest.fixture
def wikkg(tmp_path):
    """Runs the command in a process, on a new home that needs no models."""

    def run(*arguments, status=0, env=None, **settings):
        defaults = {"home": tmp_path / "home", "dense_model": "none"}
        result = subprocess.run(
            [*WIKKG, *map(str, arguments)],
            env=environment(**defaults | settings) | (env or {}),
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    subprocess.run([ROOT / "deploy/secrets.sh", folder], check=True, capture_output=True)
    return folder
