"""What a release stored opens whole. The release's own code, from git, writes each store."""

import json
import os
import subprocess
import sys
import tomllib
from contextlib import closing
from functools import partial

import pytest
import safetensors.numpy

from tests.backends import empty_graph, on_opensearch
from tests.support import COLBERT, ROOT, WIKKG, environment
from wikkg_gateway.access.keys import hashed, read_keys
from wikkg_reasoner import model as delft
from wikkg_runtime.storage.cache import Cache

pytestmark = pytest.mark.slow

RELEASE = "539a252"
# One needs the graph, one the glossary, and one a hop.
QUERIES = [
    "Where was Eric Blair born?",
    "Who runs the big cat project?",
    "Where was the author of Animal Farm born?",
]


class Release:
    def __init__(self, folder):
        self.folder, self.example = folder, folder / "cli/wikkg_cli/example"
        project = tomllib.loads((folder / "pyproject.toml").read_text())
        packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
        self._path = os.pathsep.join(str((folder / package).parent) for package in packages)

    def python(self, *arguments, **settings):
        settings = {"sparse_model": "none", "precision": "float32"} | settings
        env = environment(**settings) | {"PYTHONPATH": self._path}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.check_output(command, env=env, cwd=self.folder, text=True)

    def wikkg(self, *arguments, **settings):
        return self.python(*WIKKG[1:], *arguments, **settings)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
    release = Release(folder)
    assert str(folder) in release.python("-c", "import wikkg_cli; print(wikkg_cli.__file__)")
    return release


@pytest.fixture
def wikkg(wikkg):
    """In float32, like the release, so that any change of a score is the store's doing."""
    return partial(wikkg, precision="float32")


def outcome(output):
    reply = json.loads(output)
    entities = [mention.get("entity") for mention in reply.get("mentions", [])]
    hits = [(hit["passage_id"], hit["text"], hit.get("metadata")) for hit in reply["hits"]]
    return entities, hits, [round(hit.get("score", 0), 3) for hit in reply["hits"]]


@pytest.mark.parametrize("where", ["embedded", "on servers"])
def test_documents_graph_and_glossary_search_as_they_did(release, wikkg, tmp_path, request, where):
    settings = {"home": tmp_path / "home", "dense_model": COLBERT}
    if where == "on servers":
        settings |= empty_graph(request.getfixturevalue("neo4j"))
        settings |= on_opensearch(request.getfixturevalue("opensearch"))
    documents, glossary = release.example / "documents.jsonl", tmp_path / "terms.csv"
    glossary.write_text("name,aliases\njaguar,big cat project\n")
    release.wikkg("kg", "import", release.example / "wikidata.json", **settings)
    release.wikkg("index", documents, **settings)
    release.wikkg("kg", "import", glossary, "-c", "default", **settings)
    before = [outcome(release.wikkg("search", query, "--json", **settings)) for query in QUERIES]

    after = [outcome(wikkg("search", query, "--json", **settings).stdout) for query in QUERIES]
    assert after == before
    assert all(entities and hits for entities, hits, _ in after)
    assert "0 added, 34 updated" in wikkg("index", documents, "--prune", **settings).stdout
    assert "0 added, 0 updated" in wikkg("index", documents, "--prune", **settings).stdout
    assert [outcome(wikkg("search", q, "--json", **settings).stdout) for q in QUERIES] == before
    changed = wikkg("collection", "reindex", "--language", "de", "--dense", "none", **settings)
    assert "language   de" in changed.stdout


@pytest.mark.parametrize("where", ["embedded", "on OpenSearch"])
def test_a_file_opens_as_it_was_until_it_is_read_anew(release, wikkg, tmp_path, request, where):
    settings = {"home": tmp_path / "home", "dense_model": "none"}
    if where == "on OpenSearch":
        settings |= on_opensearch(request.getfixturevalue("opensearch"))
    (folder := tmp_path / "drive").mkdir()
    (folder / "fees.csv").write_text(content := "job,fee\nWeld,64\nPaint,48\n")
    release.wikkg("index", folder, **settings)
    search, show = ("search", "weld", "--json"), ("document", "show", "drive/fees.csv", "--save")
    assert outcome(wikkg(*search, **settings).stdout)[1][0][1].endswith("job: Paint; fee: 48")
    assert "Index its file again" in wikkg(*show, "old.csv", status=1, **settings).stderr

    assert "1 updated" in wikkg("index", folder, **settings).stdout
    assert outcome(wikkg(*search, **settings).stdout)[1][0][1] == "job: Weld; fee: 64"
    wikkg(*show, "new.csv", **settings)
    assert (tmp_path / "new.csv").read_text() == content
    with pytest.raises(subprocess.CalledProcessError):  # it would misread what is there now
        release.wikkg(*search, **settings)


def test_a_home_survives_a_kill_in_its_migration(release, wikkg, tmp_path):
    old, search = {"home": tmp_path / "home", "dense_model": "none"}, ("search", "Orwell", "--json")
    release.wikkg("index", release.example / "documents.jsonl", **old)
    before = outcome(release.wikkg(*search, **old))
    script = """if True:
        import os, pathlib, sys
        from wikkg_retriever.stores.embedded import EmbeddedStore, schema
        schema.FORMAT.migrations.append(lambda db: os.kill(os.getpid(), 9))
        EmbeddedStore(pathlib.Path(sys.argv[1]), 1).names()"""
    killed = subprocess.run([sys.executable, "-c", script, old["home"] / "retriever.sqlite"])
    assert killed.returncode == -9
    assert outcome(release.wikkg(*search, **old)) == before
    assert outcome(wikkg(*search).stdout) == before


def test_a_backup_is_restored_without_a_model(release, wikkg, tmp_path):
    old, backup = {"home": tmp_path / "old"}, tmp_path / "backup"
    release.wikkg("index", release.example / "documents.jsonl", **old)
    release.wikkg("collection", "copy", "default", "--to", backup, **old)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no-models")}
    wikkg("collection", "copy", "default", "--from", backup, env=offline)
    search = "search", QUERIES[-1], "--json"
    assert outcome(wikkg(*search).stdout) == outcome(release.wikkg(*search, **old))


@pytest.mark.usefixtures("jdk")
def test_an_attached_index_searches_as_it_did(release, wikkg, tmp_path):
    settings = {"home": tmp_path / "home", "dense_model": "none"}
    release.wikkg("index", release.example / "documents.jsonl", "--engine", "plaid", **settings)
    search = "search", QUERIES[-1], "--json"
    before = outcome(release.wikkg(*search, **settings))
    assert outcome(wikkg(*search).stdout) == before


def test_a_key_keeps_its_secret_and_its_reach(release, tmp_path):
    create = "key", "create", "clerk", "--role", "write", "-c", "reports"
    secret = release.wikkg(*create, home=tmp_path).strip()
    (key,) = read_keys(tmp_path / "keys.json")
    assert (key.sha256, key.role, key.collections) == (hashed(secret), "write", ["reports"])


def test_what_was_fetched_from_wikidata_is_kept(release, tmp_path):
    path = tmp_path / "wikidata.sqlite"
    script = """if True:
        import pathlib, sys, wikkg_runtime.cache
        cache = wikkg_runtime.cache.Cache(pathlib.Path(sys.argv[1]), 1)
        cache.put({("item", "Q42"): b"kept"})
        cache.close()"""
    release.python("-c", script, path)
    with closing(Cache(path, 1)) as cache:
        assert cache.get(("item", "Q42")) == b"kept"


def test_delft_takes_every_weight(release):
    path = release.folder / "services/reasoner/wikkg_reasoner/delft.safetensors"
    stored = safetensors.numpy.load_file(path)
    loaded = delft.load(path, stored["probe"]).state_dict()
    assert all((loaded[name].numpy() == weights).all() for name, weights in stored.items())
