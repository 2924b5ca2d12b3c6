import gzip
import json
from collections import Counter

import pytest

from wikkg import to_dict
from wikkg_cli.sources import find_sources
from wikkg_runtime.settings import Settings

TEXT = "Zoë’s café costs £5.\nIt is cheap.\n"
LINE = json.dumps({"_id": "7", "title": "T", "text": TEXT}, ensure_ascii=False)


def entries(path, **settings):
    sources = find_sources(path, None, Settings(**settings), Counter())
    found = [entry for source in sources for entry in source.entries()]
    assert len(found) == sum(source.count() for source in sources)
    return found


@pytest.mark.parametrize(
    "content",
    [
        LINE.encode(),
        f"\r\n{LINE}\r\n\r\n".encode("utf-8-sig"),
        f"{LINE}\r\n".encode("utf-16"),
        gzip.compress(LINE.encode()),
        LINE.replace('"_id": "7"', '"ID": 7').replace('"text"', '"Text"').encode(),
        LINE.replace('"7"', "7.0").replace('"text"', '"contents"').encode(),
    ],
)
def test_json_lines_as_people_save_them(tmp_path, content):
    (tmp_path / "a.jsonl").write_bytes(content)
    (entry,) = entries(tmp_path / "a.jsonl")
    assert (entry.document.id, entry.document.title, entry.document.text) == ("7", "T", TEXT)


def test_other_keys_become_metadata_and_long_numbers_keep_their_digits(tmp_path):
    line = '{"id": 1, "text": "x", "title": NaN, "Year": 1, "metadata": {"n": 12345678901234567}}'
    (tmp_path / "a.jsonl").write_text(line)
    (entry,) = entries(tmp_path / "a.jsonl")
    assert to_dict(entry.document.metadata) == {"Year": 1, "n": "12345678901234567"}
    assert entry.document.title == ""


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"_id": "a", "text": ', "not valid JSON"),
        (b"[1]", "not a JSON object"),
        (b'{"text": "x"}', "no id"),
        (b'{"_id": "a", "body": "x"}', 'no "text". Its keys are: body'),
        (b'{"_id": "a", "text": ["x"]}', "must be text"),
        (b'{"_id": "a", "text": "caf\xe9"}', "UTF-8"),
        (b'{"_id": "a", "text": "\\ud800"}', "Unicode"),
        (b'{"_id": "a", "text": "x", "k": ' + b"[" * 800 + b"]" * 800 + b"}", "nested"),
        pytest.param(b"x" * 8_000_000, "too long", id="long"),
    ],
)
def test_a_bad_line_is_named_and_its_neighbours_are_read(tmp_path, line, cause):
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([LINE.encode(), line, LINE.encode()]))
    first, bad, last = entries(tmp_path / "a.jsonl", max_document_mb=1)
    assert first.document == last.document
    assert bad.place.endswith("a.jsonl, line 2")
    assert cause in bad.problem


def test_a_json_array_is_named_once(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([json.loads(LINE)], indent=2))
    (entry,) = entries(tmp_path / "a.json")
    assert "one JSON array" in entry.problem


def test_a_truncated_archive_is_named(tmp_path):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(f"{LINE}\n".encode() * 50)[:-20])
    assert "cut short" in entries(tmp_path / "a.jsonl.gz")[-1].problem


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_files_as_people_save_them(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert entries(tmp_path)[0].document.text == TEXT


@pytest.mark.parametrize(
    "text", ["é", "±±±§§§¶¶ ☃☃ ░▒▓", "Привет, мир", "北京", "|--|--|\n|€|™|", "a\x0cb\x1b[0m é"]
)
def test_utf8_is_never_taken_for_something_else(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert entries(tmp_path)[0].document.text == text


def test_real_text_files_yield_their_phrases(shared):
    folder = shared / "data/documents"
    texts = {entry.id: entry.document.text for entry in entries(folder / "files")}
    expected = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    expected = [each for each in expected if each["file"].endswith((".txt", ".md"))]
    assert [each["phrase"] in texts[f"files/{each['file']}"] for each in expected] == [True] * 3


def test_a_folder_gives_ids_titles_and_metadata(tmp_path):
    for path, text in {
        "sub/a.MD": "---\nx: 1\n---\n# The Title\nx",
        "my_notes.txt": "x",
        ".git/b.txt": "x",
    }.items():
        (tmp_path / "docs" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / path).write_text(text)
    plain, nested = (entry.document for entry in entries(tmp_path / "docs"))
    assert (plain.id, plain.title) == ("docs/my_notes.txt", "my notes")
    assert (nested.id, nested.title) == ("docs/sub/a.MD", "The Title")
    assert (nested.metadata["path"], nested.metadata["type"]) == ("sub/a.MD", "md")


def test_a_beir_folder_gives_its_corpus_alone(tmp_path):
    for name in ("corpus.jsonl", "queries.jsonl", "README.md"):
        (tmp_path / name).write_text(LINE)
    assert [entry.id for entry in entries(tmp_path)] == ["7"]
