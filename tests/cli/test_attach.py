"""What `collection attach` and `--engine plaid` do without colbert-ai, Pyserini or Java."""

import importlib.util
import json

import pytest

from wikkg.errors import FailedPrecondition, InvalidArgument
from wikkg_cli.collections import attach
from wikkg_cli.collections.corpora import read_corpus
from wikkg_cli.index.run import IndexOptions
from wikkg_retriever.attach.indexes import Given
from wikkg_runtime.settings import Settings


@pytest.fixture
def plaid(tmp_path):
    (tmp_path / "metadata.json").write_text(json.dumps({"config": {"collection": ["a text"]}}))
    return tmp_path


def test_a_missing_extra_is_named(plaid, tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    settings = Settings(home=tmp_path / "home")
    (corpus := tmp_path / "corpus.tsv").write_text("0\tA fox.\n")
    with pytest.raises(FailedPrecondition, match=r"\.\[colbert\]"):
        attach.attach(settings, "c", Given(plaid, []), corpus)
    with pytest.raises(FailedPrecondition, match=r"\.\[pyserini\]"):
        attach.attach(settings, "c", Given(None, [tmp_path]), None)
    with pytest.raises(FailedPrecondition, match=r"\.\[colbert\]"):
        attach.build(settings, [corpus], IndexOptions("c"))
    assert not settings.home.exists()


def test_no_path_is_sent_to_a_server(wikkg, plaid):
    for command in (
        ("collection", "attach", "c", "--plaid", plaid),
        ("index", plaid, "--engine", "plaid"),
    ):
        assert "only locally" in wikkg(*command, status=2, address="127.0.0.1:1").stderr


def test_an_index_for_other_query_vectors_is_refused(plaid):
    (plaid / "metadata.json").write_text(json.dumps({"config": {"attend_to_mask_tokens": True}}))
    with pytest.raises(FailedPrecondition, match="built with attend_to_mask_tokens=True"):
        attach.attach(Settings(home=plaid), "c", Given(plaid, []), None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_colberts_layout_keeps_every_row(tmp_path, encoding, ending):
    lines = ["id\ttext\ttitle", '1\t"Café," he said\tQuotes', "2\t", "3\tLast"]
    (tmp_path / "c.tsv").write_bytes(ending.join(lines).encode(encoding))
    read = [(d.id, d.text, d.title) for d in read_corpus(Settings(), tmp_path / "c.tsv")]
    assert read == [
        ("id", "", ""),
        ("1", '"Café," he said', "Quotes"),
        ("2", "", ""),
        ("3", "Last", ""),
    ]


def test_one_bad_record_stops_it_and_other_files_are_refused(tmp_path):
    (tmp_path / "c.jsonl").write_text('{"_id": "a", "text": "fox"}\n{"_id": "b"}\n')
    with pytest.raises(FailedPrecondition, match="line 2"):
        list(read_corpus(Settings(), tmp_path / "c.jsonl"))
    (tmp_path / "c.tsv").write_text('"0"\t"A fox."\n')
    with pytest.raises(FailedPrecondition, match="unquoted"):
        list(read_corpus(Settings(), tmp_path / "c.tsv"))
    (tmp_path / "a.md").write_text("A fox.")
    with pytest.raises(InvalidArgument, match="not a corpus"):
        read_corpus(Settings(), tmp_path)
