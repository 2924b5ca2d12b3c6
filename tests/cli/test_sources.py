import gzip
import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikkg import to_dict
from wikkg_cli.index.sources import find_sources
from wikkg_formats.charsets import decode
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
    assert (entry.content.id, entry.content.title, entry.content.text) == ("7", "T", TEXT)


def test_other_keys_become_metadata_and_long_numbers_keep_their_digits(tmp_path):
    line = '{"id": 1, "text": "x", "title": NaN, "Year": 1, "metadata": {"n": 12345678901234567}}'
    (tmp_path / "a.jsonl").write_text(line)
    (entry,) = entries(tmp_path / "a.jsonl")
    assert to_dict(entry.content.metadata) == {"Year": 1, "n": "12345678901234567"}
    assert entry.content.title == ""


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
    assert first.content == last.content
    assert bad.place.endswith("a.jsonl, line 2")
    assert cause in bad.problem


def test_a_json_array_is_named_once(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps([json.loads(LINE)], indent=2))
    (entry,) = entries(tmp_path / "a.jsonl")
    assert "one JSON array" in entry.problem


def test_a_truncated_archive_is_named(tmp_path):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(f"{LINE}\n".encode() * 50)[:-20])
    assert "cut short" in entries(tmp_path / "a.jsonl.gz")[-1].problem


@pytest.mark.parametrize(
    "text", ["é", "±±±§§§¶¶ ☃☃ ░▒▓", "Привет, мир", "北京", "|--|--|\n|€|™|", "a\x0cb\x1b[0m é"]
)
def test_utf8_is_never_taken_for_something_else(text):
    assert decode(text.encode()) == text


@settings(max_examples=500)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")),
    st.sampled_from([("", "utf-8"), *(("\ufeff", f"utf-{n}") for n in ("8", "16-le", "16-be"))]),
)
def test_any_text_in_unicode_is_decoded_as_it_was(text, form):
    mark, encoding = form
    assert decode((mark + text).encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('id,title,text,year\n7,T,"Zoë, then\nme",2020\n', "utf-8"),
        (
            'Export\r\n\r\nID;Title ;TEXT;Year\r\n;;;\r\n7,0;T;"Zoë, then\r\nme";2020\r\n',
            "utf-8-sig",
        ),
        ('sep=,\n,_id, title, contents, year,\n0,7.0, T, "Zoë, then\nme", 2020,\n', "cp1252"),
        ('id\ttitle\ttext\tyear\tnote\n7\tT\t"Zoë, then\nme"\t2020\t\n', "utf-16"),
    ],
)
def test_tables_of_documents_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    (made,) = [entry.content for entry in entries(tmp_path)]
    assert (made.id, made.title, made.text) == ("7", "T", "Zoë, then\nme")
    assert to_dict(made.metadata) == {"year": "2020"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [("2,a,b", "more cells"), (",a", "no id"), ("1.2E+17,a", "rounded"), ('2,"a"b', "quotation")],
)
def test_a_bad_row_is_named_and_its_neighbours_are_read(tmp_path, row, cause):
    (tmp_path / "a.csv").write_text(f"id,text\n007,{'x' * 200_000}\n{row}\n3,c\n")
    first, bad, last = entries(tmp_path / "a.csv")
    assert (first.id, bad.place[-6:], cause in bad.problem, last.id) == ("007", "line 3", True, "3")


def test_a_folder_gives_ids_and_metadata_and_leaves_out_what_is_hidden(tmp_path):
    for path in ("sub/a.PDF", "cups.csv", ".git/b.txt", "~$open.docx"):
        (tmp_path / "docs" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "docs" / path).write_text("team,cups")
    table, nested = (entry.content.document for entry in entries(tmp_path / "docs"))
    assert (table.id, nested.id) == ("docs/cups.csv", "docs/sub/a.PDF")
    assert (nested.metadata["path"], nested.metadata["type"]) == ("sub/a.PDF", "pdf")


def test_a_beir_folder_gives_its_corpus_alone(tmp_path):
    for name in ("corpus.jsonl", "queries.jsonl", "README.md"):
        (tmp_path / name).write_text(LINE)
    assert [entry.id for entry in entries(tmp_path)] == ["7"]
