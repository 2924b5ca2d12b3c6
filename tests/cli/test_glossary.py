"""A collection's own terms."""

import sqlite3
from contextlib import closing

import pytest

from tests.support import ids
from wikkg import document
from wikkg.errors import InvalidArgument, NotFound, Unavailable
from wikkg.v1.kg_pb2 import RELATION_INSTANCE_OF, RELATION_PART_OF, Term, TermRelation
from wikkg_cli.graph.glossaries import import_glossary, read_terms
from wikkg_cli.launch.connection import connect
from wikkg_runtime.settings import Settings

LEDGER = Term(
    name="Ledgerline",
    aliases=["Jaguar", "big blue"],
    description="our café’s billing service",
    relations=[
        TermRelation(relation=RELATION_INSTANCE_OF, target="internal tool"),
        TermRelation(relation=RELATION_PART_OF, target="Moneystack"),
    ],
)
CLEAN = (
    "name,aliases,description,relations\n"
    "Ledgerline,Jaguar|big blue,our café’s billing service,"
    "instance of: internal tool|part of: Moneystack\n"
)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("|", ";").replace("\n", "\r\n,,,\r\n"), "cp1252"),
        (
            "Our terms\n\n" + CLEAN.replace(",", ";").replace("|", ", ").replace("name", "Term "),
            "utf-8-sig",
        ),
        (CLEAN.replace(",", "\t").replace("part of: ", "Part_Of="), "utf-16"),
    ],
)
def test_a_glossary_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "g.csv").write_bytes(text.encode(encoding))
    assert [term for _, term in read_terms(tmp_path / "g.csv")] == [LEDGER]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("word,meaning\na,b\n", 'no column "name"'),
        ("name,aliases\n", "has no terms"),
        ("name,relations\na,\nb,likes: a\n", "line 3: Cannot read the relation 'likes: a'"),
        ("name,aliases\n,x\n", "line 2: It has no name"),
        ("name,aliases\nA,x\na,y\n", "line 3: An earlier row"),
    ],
)
def test_a_doubtful_glossary_is_refused_and_the_old_one_stays(
    tmp_path, client, lexical, text, cause
):
    client.put_glossary([LEDGER], collection=lexical)
    (tmp_path / "g.csv").write_text(text)
    with pytest.raises(InvalidArgument, match=cause):
        import_glossary(client, [tmp_path / "g.csv"], lexical)
    assert client.get_glossary(collection=lexical) == [LEDGER]


def test_terms_expand_in_their_own_collection_and_go_with_it(wikkg, mesh, client, name, tmp_path):
    documents = [
        document("billing", "Ledgerline is maintained by Ada Quill."),
        document("search", "Findly is maintained by Ben Roe."),
    ]
    for collection in (name, f"{name}b"):
        client.ingest(documents, collection=collection)
    (tmp_path / "g.csv").write_text(CLEAN)
    wikkg("kg", "import", "g.csv", "-c", name, address=mesh.addresses["gateway"])

    def entity(collection):
        return client.link("Who maintains Jaguar?", collection=collection).mentions[-1].entity

    assert (entity(name).label, entity(f"{name}b").id[0]) == ("Ledgerline", "Q")
    for question in ("Who maintains Jaguar?", "who maintains big blue"):
        assert client.ask(question, collection=name).answer == "Ada Quill"
    listed = client.search("internal tools", collection=name)
    assert (ids(listed)[0], [e.text for e in listed.expansions if e.kept]) == (
        "billing",
        ["Ledgerline"],
    )

    wikkg("collection", "copy", name, f"{name}c", address=mesh.addresses["gateway"])
    assert client.get_glossary(collection=f"{name}c") == [LEDGER]
    client.drop_collection(name)
    with pytest.raises(NotFound):
        client.put_glossary([LEDGER], collection=name)
    client.create_collection(name, dense="none")
    assert (client.get_glossary(collection=name), entity(name).id[0]) == ([], "Q")


@pytest.mark.parametrize("locked", ["retriever", "kg"])
def test_a_drop_that_fails_changes_nothing(tmp_path, locked):
    with connect(Settings(home=tmp_path, dense_model="none", lock_timeout_seconds=0.1)) as client:
        client.ingest([document("a", "fox")])
        client.put_glossary([LEDGER])
        with closing(sqlite3.connect(tmp_path / f"{locked}.sqlite", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(Unavailable, match="locked"):
                client.drop_collection("default")
        assert (client.get_glossary(), client.get_collection("default").documents) == ([LEDGER], 1)
