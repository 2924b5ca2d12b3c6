"""Files, sent to the gateway as bytes."""

import gzip
import json
import random
import socket
import time
import zipfile

import grpc
import httpx
import psutil
import pytest

from tests.office import write_docx, write_pdf, write_pptx, write_xlsx
from tests.support import converters, eventually, ids
from wikkg import Client, document, file, to_dict
from wikkg.v1.gateway_pb2 import FilePart, IngestRequest
from wikkg.v1.gateway_pb2_grpc import GatewayServiceStub
from wikkg_cli.launch.mesh import SERVICES, in_background

TEXT = "Zoë’s café costs £5.\nIt is cheap.\n"


@pytest.fixture
def send(client, lexical):
    def send(*paths, through=client):
        statuses, files = [], [file(sent, id=sent.name) for sent in paths]
        through.ingest(files, collection=lexical, on_status=statuses.append)
        return statuses

    return send


@pytest.fixture
def stored(client, lexical, send):
    def stored(path):
        assert [status.error for status in send(path)] == [""]
        return client.get_document(path.name, collection=lexical).document

    return stored


@pytest.fixture(scope="module")
def strict(mesh, settings):
    """A gateway with low limits."""
    update = {f"{name}_address": mesh.addresses[name] for name in SERVICES[:-1]}
    update |= {"max_file_mb": 3, "max_document_mb": 1, "max_converter_mb": 300}
    with (
        in_background(settings.model_copy(update=update), ["gateway"], public=True) as running,
        Client(running.addresses["gateway"]) as client,
    ):
        client.http = running.addresses["http"]
        yield client


def test_every_real_file_yields_its_phrase_or_its_refusal(shared, client, lexical, send):
    folder = shared / "data/documents"
    expected = list(map(json.loads, (folder / "expected.jsonl").read_text().splitlines()))
    statuses = send(*(folder / "files" / wanted["file"] for wanted in expected))
    for wanted, status in zip(expected, statuses, strict=True):
        if "password" in wanted.get("refuse", ""):
            assert "password" in status.error
        else:  # the one without a phrase is a scan
            text = client.get_document(status.id, collection=lexical).document.text
            assert wanted.get("phrase", "Lorem ipsum") in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_as_people_save_it(tmp_path, stored, encoding):
    (path := tmp_path / "my_notes.TXT").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert (stored(path).title, stored(path).text) == ("my notes", TEXT)


def test_any_text_in_utf8_or_utf16_is_stored_as_it_was(tmp_path, client, lexical, send):
    chance = random.Random(0)
    scripts = [range(0x20, 0x7F), range(0xA0, 0x250), range(0x400, 0x460), range(0x2010, 0x20C0)]
    scripts += [range(0x4E00, 0x9FA0), range(0x1F600, 0x1F650), [9, 10, 12, 27]]
    texts = {}
    for number in range(90):
        letters = [chr(chance.choice(chance.choice(scripts))) for _ in range(chance.randint(1, 4))]
        words = chance.choices([*letters, "The late ", "fee is ", "25."], k=chance.randint(1, 30))
        texts[path := tmp_path / f"{number}.txt"] = "".join(
            [*words, "BZh"][:: chance.choice([1, -1])]
        )
        path.write_bytes(texts[path].encode(["utf-8", "utf-8-sig", "utf-16"][number % 3]))
    assert {status.error for status in send(*texts)} == {""}
    for path, text in texts.items():
        assert client.get_document(path.name, collection=lexical).document.text == text


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.txt", "The late fee is €25.", "utf-8"),
        ("a.txt", "The late fee is €25.", "utf-16-le"),
        ("a.txt", "Price: £5", "cp1252"),
        ("a.txt", "Store it between 2 °C and 8 °C, in doses of 5 µg.", "cp1252"),
        ("a.html", '<meta charset="iso-8859-1">It’s €25.', "cp1252"),
        ("a.txt", "納期は注文から十日です。", "shift_jis"),
        ("a.txt", "发票必须在三十天内支付。", "gbk"),
        ("a.txt", "Срок оплаты составляет десять дней.", "cp1251"),
        ("a.html", '<meta charset="koi8-r">Срок', "koi8-r"),
        ("a.html", '<meta charset="iso-8859-2">Świeże śledzie', "iso-8859-2"),
        ("a.html", '<meta charset="windows-1252">It is €25.', "utf-8"),
    ],
)
def test_an_encoding_is_told_from_the_text_or_its_page(tmp_path, stored, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert stored(tmp_path / name).text == text.rpartition(">")[2]


def test_a_page_keeps_its_words_and_loses_its_scripts(tmp_path, stored):
    (path := tmp_path / "a.html").write_text(
        "<title>Our Fox</title><nav>Home</nav><script>var x</script><h2>Diet</h2>"
        "<p>It <b>eats</b> a_b*c\n  and <a href='x'>hens</a> in Győr.</p>"
    )
    page = stored(path)
    assert (page.title, page.text) == ("Our Fox", "## Diet\n\nIt eats a_b*c and hens in Győr.")


@pytest.mark.parametrize("kind", ["pdf", "docx", "pptx", "md"])
def test_a_citation_gives_the_file_and_its_page_or_heading(tmp_path, client, lexical, send, kind):
    other, fact = "The mill grinds rye.", "The keeper of the gate is Zelda Quill."
    path = tmp_path / f"report.{kind}"
    write, place = {
        "pdf": (lambda: write_pdf(path, [other], [], [fact[:25], fact[26:]]), (3, "")),
        "docx": (lambda: write_docx(path, "# Mill", other, "# Gate", fact), (0, "Gate")),
        "pptx": (lambda: write_pptx(path, ("Mill", other), ("Gate", fact)), (2, "Gate")),
        "md": (
            lambda: path.write_text(f"## Gate\n```\n# code\n```\n{fact}\n## Mill\n{other}"),
            (0, "Gate"),
        ),
    }[kind]
    write()
    send(path)
    (cited,) = client.ask(
        "Who is the keeper of the gate?", collection=lexical, answerer="reader"
    ).citations
    assert (cited.document_id, cited.text[cited.start : cited.end]) == (path.name, "Zelda Quill")
    assert (cited.page, cited.heading) == place


def test_a_bad_file_is_named_with_its_cause_and_the_rest_is_stored(tmp_path, send):
    whole = write_docx(tmp_path / "good.docx", "fox").read_bytes()
    causes = {
        "cut.docx": (whole[:-30], "damaged"),
        "old.docx": (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
        "locked.pptx": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password"),
        "page.pdf": (b"<html>Sign in</html>", "damaged"),
        "empty.xlsx": (b"", "empty"),
        "binary.txt": (b"\0\1\2", "not text"),
        "mixed.txt": ("It’s €25, or “so”, at the caf".encode() + b"\xe9.", "mixes UTF-8"),
        "photo.png": (b"\x89PNG", "damaged"),
        "plan.dwg": (b"AC1027", "no files of this kind"),
        "array.jsonl": (b'[{"id": 1}]', "array.jsonl is one JSON array"),
    }
    for name, (content, _) in causes.items():
        (tmp_path / name).write_bytes(content)
    scan, mixed = (
        write_pdf(tmp_path / "s.pdf", None),
        write_pdf(tmp_path / "m.pdf", ["a fox"], None),
    )
    *bad, scanned, partly, good = send(
        *map(tmp_path.joinpath, causes), scan, mixed, tmp_path / "good.docx"
    )
    for (name, (_, cause)), status in zip(causes.items(), bad, strict=True):
        assert (status.file, cause in status.error) == (name, True), status
    assert "OCR found no text" in scanned.error
    assert (partly.error, partly.notice.endswith("no text on page 2."), good.error) == (
        "",
        True,
        "",
    )


def test_records_are_documents_of_their_own_and_order_is_kept(tmp_path, client, lexical):
    (tmp_path / "a.csv").write_text('ID;Text\n1;fox\n2;hen;owl\n1;"other"\n')
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(b'{"id": 3, "text": "elk"}\n'))
    statuses, table = [], file(tmp_path / "a.csv", id="a", metadata={"team": "x"})
    sent = [table, document("text", "ant"), file(tmp_path / "b.jsonl.gz", id="b")]
    client.ingest(sent, collection=lexical, on_status=statuses.append)
    assert [(status.id, status.file, status.error[:7]) for status in statuses] == [
        ("1", "a", ""),
        ("", "a", "Line 3:"),
        ("1", "a", "Line 4:"),
        ("text", "", ""),
        ("3", "b", ""),
    ]
    kept = client.get_document("1", collection=lexical).document
    assert (kept.text, to_dict(kept.metadata)) == ("fox", {"team": "x"})


def test_a_file_of_many_parts_arrives_whole(tmp_path, stored):
    (path := tmp_path / "a.html").write_text(f"<p>first</p><!--{'x' * 2_500_000}--><p>last</p>")
    assert stored(path).text == "first\n\nlast"


def test_a_file_that_is_cut_short_is_not_stored(mesh, client, lexical):
    part = FilePart(document=document("a.txt", ""), content=b"half a fo", continued=True)
    with grpc.insecure_channel(mesh.addresses["gateway"]) as channel:
        call = GatewayServiceStub(channel).Ingest(
            iter([IngestRequest(collection=lexical, files=[part])])
        )
        with pytest.raises(grpc.RpcError, match="lacks its last part"):
            list(call)
    host, port = mesh.addresses["http"].split(":")
    with socket.create_connection((host, port)) as caller:
        request = f"PUT /v1/collections/{lexical}/files/b.txt HTTP/1.1\r\nHost: {host}\r\n"
        caller.sendall(f"{request}Content-Length: 99\r\n\r\nhalf a fo".encode())
    time.sleep(1.5)
    assert client.get_collection(lexical).documents == 0


def bomb(path, member, megabytes):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
        archive.open(member, "w") as inner,
    ):
        inner.write(b"<all>")
        for _ in range(megabytes):
            inner.write(b"<a/>" * 250_000)
    return path


def test_past_a_limit_comes_a_quick_refusal_in_bounded_memory(tmp_path, send, strict, client):
    (large := tmp_path / "large.pdf").write_bytes(bytes(3_000_001))
    (long := tmp_path / "long.txt").write_text("x " * 500_001)
    far_corner = {0: ["a"], 1_000_000: [None] * 16_000 + ["z"]}
    cases = [
        (large, strict, "max_file_mb"),
        (long, strict, "max_document_mb"),
        (bomb(tmp_path / "a.docx", "word/document.xml", 1001), client, "max_unpacked_mb"),
        (bomb(tmp_path / "b.docx", "word/document.xml", 400), strict, "max_converter_mb"),
        (write_xlsx(tmp_path / "c.xlsx", Sparse=far_corner), strict, "100 million cells"),
        (
            write_xlsx(tmp_path / "d.xlsx", Sparse={0: ["a"], 5000: far_corner[1_000_000]}),
            strict,
            "max_converter_mb",
        ),
    ]
    good, before = write_docx(tmp_path / "good.docx", "fox"), psutil.Process().memory_info().rss
    for path, through, limit in cases:
        refused, after = send(path, good, through=through)
        assert (limit in refused.error, after.error) == (True, ""), refused
    assert psutil.Process().memory_info().rss - before < 100_000_000
    eventually(lambda: not converters())


def test_http_takes_a_file_as_the_body_of_a_put(tmp_path, strict, lexical):
    def put(id, content, **params):
        url = f"http://{strict.http}/v1/collections/{lexical}/files/{id}"
        return httpx.put(url, content=content, params=params, trust_env=False, timeout=60)

    pdf = write_pdf(tmp_path / "a.pdf", ["a red fox"]).read_bytes()
    assert put("q3/a%20b.pdf", pdf).json()["statuses"][0]["outcome"] == "OUTCOME_ADDED"
    assert ids(strict.search("fox", collection=lexical, filters={"type": "pdf"})) == ["q3/a b.pdf"]

    strict.ingest([document("kept.txt", "hen", origin="/a/folder")], collection=lexical)
    assert put("kept.txt", b"owl").json()["statuses"][0]["outcome"] == "OUTCOME_FAILED"
    assert (
        put("kept.txt", b"owl", replace="true").json()["statuses"][0]["outcome"]
        == "OUTCOME_UPDATED"
    )
    assert "max_file_mb" in put("large.pdf", bytes(3_000_001)).json()["message"]
    unannounced = put("large.pdf", (bytes(1_000_000) for _ in range(4)))
    assert "max_file_mb" in unannounced.json()["statuses"][0]["error"]
