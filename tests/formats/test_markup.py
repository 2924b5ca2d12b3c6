"""HTML, Markdown, plain text, reStructuredText, EPUB, JSON and XML."""

import cProfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.formats.reading import read
from tests.formats.samples import archive
from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import BlockKind


def test_lists_keep_their_numbers_and_cells_their_spans():
    html = "<ol start=9><li>a<ul><li>b</ul><li>c</ol><ol type=a><li>d</ol>"
    html += "<table><caption>Stock</caption><tr><th rowspan=2>Farm<th colspan=2>2026"
    html += "<tr><th>Figs<th>Nuts<tr><td>North<td><td>4</table>"
    made = read(".html", html)
    assert made.blocks[:2] == ["9. a\n  - b\n10. c", "a. d"]
    assert (made.passages[-1].context, made.rows) == ("Stock", ["Farm: North; 2026 Nuts: 4"])


@pytest.mark.parametrize(
    "old",
    [
        "<s>12</s>",
        "<del>12</del>",
        "<b hidden>12</b>",
        "<i class=was>12</i>",
        "<i style='display: none'>12</i>",
    ],
)
def test_what_a_page_strikes_out_or_hides_is_not_read(old):
    style = "<style>.was { text-decoration: line-through }</style>"
    assert read(".html", f"{style}<p>It costs {old}15.").text == "It costs 15."


def test_a_table_that_only_lays_a_page_out_is_no_table():
    html = "<table><tr><td>Menu<td><h1>Fees</h1>"
    html += "<table><tr><th>Job<th>Fee<tr><td>Weld<td>64</table></table>"
    made = read(".html", html)
    assert (made.blocks[:2], made.rows) == (["Menu", "# Fees"], ["Job: Weld; Fee: 64"])


@pytest.mark.parametrize(
    ("suffix", "opening", "item"),
    [
        (".html", "<ol>", "<li>a</li>"),
        (".html", "<table><thead>", "<tr><td>a</td><td>1</td></tr>"),
        (".html", "<table>", "<tbody><tr><td>a</td><td>1</td></tr></tbody>"),
        (".csv", "name,size\n", "a,1\n\n"),
        (".md", "", "# a\n\n- b\n\n"),
    ],
)
def test_the_work_on_a_long_file_grows_in_step_with_it(suffix, opening, item):
    def calls(items):
        with cProfile.Profile() as profile:
            read(suffix, opening + item * items)
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(1200) < 4.5 * calls(300)


BLOCKS = {
    "# One": "heading",
    "Two\n---": "heading",
    "Some words\nthat run on.": "paragraph",
    "- a\n  b\n\n- c": "list",
    "```\n# no heading\n\n- x\n```": "code",
    "| a | b |\n|---|--:|\n| 1 | 2 |": "table",
    "a | b\n--- | ---\n1 | 2": "table",
}
KINDS = {"heading_open": "heading", "paragraph_open": "paragraph", "bullet_list_open": "list"}
KINDS |= {"fence": "code", "table_open": "table"}


@given(
    st.lists(st.sampled_from(list(BLOCKS)), min_size=1, max_size=8), st.sampled_from(["\n", "\r\n"])
)
def test_markdowns_blocks_are_those_that_a_commonmark_parser_finds(blocks, ending):
    text = "\n\n".join(blocks).replace("\n", ending)
    tokens = MarkdownIt().enable("table").parse(text)
    theirs = [KINDS[token.type] for token in tokens if token.level == 0 and token.nesting >= 0]
    ours = [BlockKind.Name(block.kind)[11:].lower() for block in read(".md", text).document.blocks]
    assert ours == theirs


def test_markdown_loses_what_it_strikes_out_except_in_code():
    text = "It is ~~80 euros~~95.<!-- or 70 --> Type `~~a~~`.\n\n```\n~~b~~\n```"
    assert read(".md", text).blocks == ["It is 95. Type `~~a~~`.", "```\n~~b~~\n```"]


def test_plain_text_has_headings_where_a_reader_would_see_them():
    body = "The tenant pays on the first day of each month, by transfer."
    text = f"LEASE\nMade in May.\n\n3. Rent\n\n{body}\n\nKind regards\n\nAna"
    made = read(".txt", text)
    assert (made.text, made.headings) == (text, [["LEASE"], ["LEASE", "3. Rent"]])


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("Replaces the rule of 1 May 2020. Effective from 4 March 2026.", "2026-03-04"),
        ("Last updated: March 4, 2026", "2026-03-04"),
        ("# Minutes of 18 March 2026\n\nPresent: all.", "2026-03-18"),
        ("Date: 25/02/2026", "2026-02-25"),
        ("Date: 01/02/2026", ""),
        ("The roof fell in on 4 March 2026, at noon.", ""),
    ],
)
def test_a_document_states_its_date_or_only_mentions_one(text, date):
    assert read(".md", text).date == date


def test_restructured_text_keeps_unknown_directives_and_reads_no_other_file(tmp_path):
    (secret := tmp_path / "other.txt").write_text("zebra")
    text = "Fees\n====\n\n===== ===\nJob   Fee\n===== ===\nWeld  64\n===== ===\n\n"
    text += f".. include:: {secret}"
    made = read(".rst", text + "\n\n.. deprecated:: 2\n   Use rates.\n")
    assert (made.document.title, made.rows) == ("Fees", ["Job: Weld; Fee: 64"])
    assert ("Use rates." in made.text, "zebra" in made.text) == (True, False)


def test_a_books_chapters_come_in_its_own_order():
    items = '<item id="a" href="a%20b.xhtml"/><item id="b" href="b.xhtml"/>'
    order = '<itemref idref="b"/><itemref idref="a"/>'
    book = {
        "META-INF/container.xml": '<c><rootfile full-path="x/book.opf"/></c>',
        "x/book.opf": f"<package><title>Tides</title>{items}{order}</package>",
        "x/a b.xhtml": "<?xml version='1.0'?><html><body><h1>Ebb</h1></body></html>",
        "x/b.xhtml": "<html><head><title/></head><body><h1>Flow</h1></body></html>",
    }
    made = read(".epub", archive(book))
    assert (made.document.title, made.blocks) == ("Tides", ["# Flow", "# Ebb"])


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".json", '{"van": [{"id": "A", "fee": {"day": 1.50}}, {"id": "B"}], "site": "Dock"}'),
        (".xml", '<r><van id="A"><fee day="1.50"/></van><van id="B"/><site>Dock</site></r>'),
    ],
)
def test_like_records_are_a_table_and_other_values_fields(suffix, text):
    made = read(suffix, text)
    assert made.rows == ["id: A; fee day: 1.50", "id: B"]
    assert "van" not in made.passage("site: Dock").context


def test_xml_reads_no_other_file(tmp_path):
    (secret := tmp_path / "other.txt").write_text("zebra")
    with pytest.raises(InvalidArgument, match="not valid XML"):
        read(".xml", f'<!DOCTYPE a [<!ENTITY b SYSTEM "{secret.as_uri()}">]><a>&b;</a>')


def test_broken_json_is_named_by_its_line():
    with pytest.raises(InvalidArgument, match="line 2"):
        read(".json", '{"a": 1,\n b}')
