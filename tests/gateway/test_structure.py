"""Tables, places and originals, as a caller gets them."""

import random

import httpx
import pytest
from reportlab.lib.utils import ImageReader

from tests.formats.samples import lines, pdf, picture_of
from tests.support import ids
from wikkg import document, file, to_dict
from wikkg.errors import NotFound
from wikkg.v1.collection_pb2 import OUTCOME_UPDATED

STAFF = "name,town,salary\nElena Patel,York,£64\nAnn Patel,Bath,£67\nElena Lee,Hull,£31\n"


@pytest.fixture
def upload(client, tmp_path):
    def upload(collection, name, content, **fields):
        (path := tmp_path / name).write_bytes(content)
        assert client.ingest([file(path, id=name, **fields)], collection=collection) == []

    return upload


def test_a_row_is_found_by_itself_and_leads_to_its_table(client, name, upload):
    upload(name, "staff.csv", STAFF.encode())
    reply = client.ask("What is the salary of Elena Patel?", collection=name)
    (row,) = reply.passages
    assert (row.text, reply.answer) == ("name: Elena Patel; town: York; salary: £64", "£64")
    assert row.place.row == reply.citations[0].row == 2
    table = client.get_table("staff.csv", row.table, collection=name).table
    salaries = [(row.cells[2].number, row.cells[2].unit) for row in table.rows[table.header_rows :]]
    assert (table.columns[2], salaries) == ("salary", [(64, "£"), (67, "£"), (31, "£")])
    assert len(client.search("Patel", collection=name, channels=["bm25"]).passages) == 2


def test_text_is_read_as_markdown_and_kept_as_it_came(client, lexical):
    text = "# Fees\n\n| Job | Fee |\n|--|--|\n| Weld | 64 |\n"
    client.ingest([document("a", text)], collection=lexical)
    stored = client.get_document("a", collection=lexical).document
    assert (stored.text, [block.headings for block in stored.blocks]) == (text, [["Fees"]] * 2)
    assert client.get_table("a", 1, collection=lexical).table.rows[1].cells[1].number == 64
    with pytest.raises(NotFound, match="no table"):
        client.get_table("a", 0, collection=lexical)
    with pytest.raises(NotFound, match="came as text"):
        list(client.get_original("a", collection=lexical))

    stored.text = "Other words."  # its blocks are out of date now
    client.ingest([stored], collection=lexical)
    assert client.search("words", collection=lexical).hits[0].text == "Other words."


def test_the_title_in_a_question_does_not_favour_a_documents_opening(client, name):
    body = "\n".join(f"| {month} | {n} |" for n, month in enumerate(["April", "May", "June"], 41))
    text = f"| Month | Passengers |\n|-|-|\n{body}"
    client.ingest([document("a", text, title="Ferry"), document("b", "Buses.")], collection=name)
    (hit,) = client.search("How many ferry passengers in June?", collection=name, top_k=1).hits
    assert hit.text == "Month: June; Passengers: 43"


def test_a_hits_place_is_where_the_match_is(client, lexical):
    client.ingest([document("a", "Tea is served in the hall and\fcoffee too.")], collection=lexical)
    pages = [
        client.search(word, collection=lexical).hits[0].place.page for word in ("tea", "coffee")
    ]
    assert pages == [1, 2]


def test_an_original_is_served_copied_and_deleted(mesh, client, lexical, upload):
    content = (
        b"<p>fox</p><script>1</script><!--%b-->"
        % random.Random(0).randbytes(2_200_000).hex().encode()
    )
    upload(lexical, "a b.html", content)
    url = f"http://{mesh.addresses['http']}/v1/collections/{lexical}/files/a%20b.html"
    reply = httpx.get(url, trust_env=False)
    assert reply.content == content
    assert reply.headers["content-disposition"].startswith("attachment;")
    assert "sandbox" in reply.headers["content-security-policy"]

    stored = client.get_document("a b.html", collection=lexical).document
    stored.metadata["team"] = "x"
    client.ingest([stored], collection=lexical)
    copy, encoders = f"{lexical}-copy", client.get_collection(lexical).encoders
    statuses = client.import_documents(copy, encoders, client.export_documents(lexical))
    assert [status.error for status in statuses] == [""]
    assert b"".join(client.get_original("a b.html", collection=copy)) == content
    assert client.get_document("a b.html", collection=copy).document == stored

    client.delete("a b.html", collection=lexical)
    assert httpx.get(url, trust_env=False).status_code == 404


def test_an_import_refuses_an_original_or_blocks_that_are_damaged(client, lexical, upload):
    upload(lexical, "a.txt", b"fox")
    encoders = client.get_collection(lexical).encoders
    for damage in ("original", "blocks"):
        first, last = client.export_documents(lexical)
        if damage == "original":
            last.original = b"hen"
        else:
            first.document.blocks[0].span.end = 99
        (status,) = client.import_documents(f"{lexical}-copy", encoders, [first, last])
        assert f"Its {damage}" in status.error


def test_a_date_is_the_stated_one_or_else_the_files(client, lexical, upload):
    modified = {"modified": "2026-05-06T07:00:00Z"}
    upload(lexical, "a.txt", b"A fox. Effective from 4 March 2020.", metadata=modified)
    upload(lexical, "b.txt", b"A red fox.", metadata=modified)
    upload(lexical, "c.txt", b"The fox ran.", metadata=modified | {"date": "1999"})
    dates = [
        to_dict(listed.metadata)["date"] for listed in client.list_documents(collection=lexical)
    ]
    assert dates == ["2020-03-04", "2026-05-06", "1999"]
    assert ids(client.search("fox", collection=lexical, filters={"date": "2020-03-04"})) == [
        "a.txt"
    ]


def test_ocr_reports_each_page_within_the_converters_limits(client, lexical, tmp_path):
    image = picture_of(pdf(lambda canvas: lines(canvas, ["The boiler is red."], size=14)))
    page = lambda canvas: canvas.drawImage(ImageReader(image), 0, 0, 600, 800)  # noqa: E731
    (path := tmp_path / "scan.pdf").write_bytes(pdf(page, page))
    told = []
    client.ingest([file(path, id="scan")], collection=lexical, on_reading=told.append)
    assert [(ocr.file, ocr.done, ocr.total) for ocr in told] == [("scan", n, 2) for n in range(3)]
    assert client.search("boiler", collection=lexical).hits[0].text == "The boiler is red."


def test_an_edit_encodes_only_the_passages_that_it_changes(client, name, monkeypatch):
    from wikkg_retriever.scoring import token_vectors

    client.ingest([document("a", "# One\n\nA fox.\n\n# Two\n\nA hen.")], collection=name)
    encoded, compress, statuses = [], token_vectors.compress, []
    monkeypatch.setattr(token_vectors, "compress", lambda v: encoded.append(v) or compress(v))
    edited = document("a", "# One\n\nA fox.\n\n# Two\n\nAn owl.")
    client.ingest([edited], collection=name, on_status=statuses.append)
    assert (statuses[0].outcome, len(encoded)) == (OUTCOME_UPDATED, 1)


def test_a_page_is_found_by_its_place_and_by_its_printed_number(client, lexical, upload):
    def page(number, animal):
        def draw(canvas):
            lines(canvas, [f"The diagram shows a {animal}."], top=500)
            lines(canvas, [str(number)] * (number > 0), top=30)

        return draw

    upload(lexical, "a.pdf", pdf(*map(page, range(-1, 4), ["fox", "hen", "owl", "ant", "elk"])))

    def pages(query, count):
        found = client.search(query, collection=lexical, top_k=count).passages
        return sorted((passage.place.page, passage.place.printed_page) for passage in found)

    assert pages("What is the diagram on page 2?", 2) == [(2, 0), (4, 2)]
    assert pages("What does the diagram on the fifth page show?", 1) == [(5, 3)]


def test_a_hits_heading_is_the_one_over_the_match(client, lexical):
    client.ingest([document("a", "# Mill\n\nRye.\n\n# Gate\n\nKeys.")], collection=lexical)
    assert client.search("keys", collection=lexical).hits[0].place.heading == "Gate"
