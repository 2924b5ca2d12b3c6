import gzip
import io
import json

import pytest

from wikkg.v1.kg_pb2 import Item, Relation
from wikkg_formats.streams import Unreadable, opened
from wikkg_kg.dump import Broken, read_dump
from wikkg_kg.entities import read_item


def statement(target, rank="normal"):
    snak = {"snaktype": "value", "datavalue": {"value": {"id": target}}}
    return {"rank": rank, "mainsnak": snak if target else {"snaktype": "novalue"}}


def entity(id="Q1", **fields):
    return {"type": "item", "id": id, **fields}


def read(content):
    return list(read_dump(io.BytesIO(content.encode())))


@pytest.mark.parametrize(
    ("statements", "targets"),
    [
        ([statement("Q2"), statement("Q3"), statement("Q2")], ["Q2", "Q3"]),
        ([statement("Q2"), statement("Q3", "preferred")], ["Q3"]),
        ([statement("Q2", "deprecated")], []),
        ([statement(None), statement("Q2")], ["Q2"]),
        ([statement(None, "preferred"), statement("Q2")], []),
    ],
)
def test_only_truthy_statements_become_edges(statements, targets):
    item = read_item(entity(claims={"P31": statements, "P17": [statement("Q9")]}))
    assert [edge.target for edge in item.edges] == targets


def test_an_empty_list_is_an_empty_map():
    empty = dict.fromkeys(["labels", "aliases", "descriptions", "claims", "sitelinks"], [])  # noqa: RUF024
    assert read_item(entity(**empty)) == Item(id="Q1")


def test_mul_stands_in_for_en_and_adds_its_aliases():
    aliases = {"en": [{"value": "DNA"}], "mul": [{"value": "D. Adams"}], "de": [{"value": "x"}]}
    item = read_item(entity(labels={"mul": {"value": "Douglas Adams"}}, aliases=aliases))
    assert (item.label, item.aliases) == ("Douglas Adams", ["DNA", "D. Adams"])


def test_a_broken_line_is_reported_and_the_rest_is_read():
    lines = [
        json.dumps(entity("Q1")),
        '{"type": "it',
        '{"id": "Q2", "type": "Item"}',
        json.dumps(entity("Q3")),
    ]
    first, broken, untyped, last = read("[\n" + ",\n".join(lines) + "\n]\n")
    assert (first.id, last.id) == ("Q1", "Q3")
    assert broken == Broken(3, "it is not valid JSON")
    assert untyped.line == 4


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([entity("Q1"), entity("Q2")]),
        json.dumps([entity("Q1"), entity("Q2")], indent=2),
        "\ufeff" + json.dumps({"entities": {"Q1": entity("Q1"), "Q2": entity("Q2")}}, indent=1),
        f"\r\n{json.dumps(entity('Q1'))}\r\n\r\n{json.dumps(entity('Q2'))},",
    ],
)
def test_every_layout_gives_the_same_items(content):
    assert [item.id for item in read(content)] == ["Q1", "Q2"]


def expected_items(path):
    """Parse the whole file, with none of the product's code."""
    with opened(path) as file:
        parsed = json.load(file.content)
    entities = parsed if isinstance(parsed, list) else parsed.get("entities", {0: parsed}).values()
    return [entity for entity in entities if entity.get("type") == "item"]


def test_every_real_sample_is_read_whole(shared):
    samples = shared / "data/wikidata/samples"
    paths = [
        path for kind in ("dump", "entity", "entitydata") for path in (samples / kind).iterdir()
    ]
    assert len(paths) >= 17
    for path in [*paths, samples / "api/wbgetentities-Q6-Q42-P31.json"]:
        with opened(path) as file:
            items = list(read_dump(file.content))
        for item, raw in zip(items, expected_items(path), strict=True):
            labels = raw.get("labels") or {}
            assert item.id == raw["id"]
            assert item.label == labels.get("en", labels.get("mul", {"value": ""}))["value"]
            assert item.sitelinks == len(raw.get("sitelinks", ()))
            for number in (31, 279, 361, 527, 1889):
                claims = (raw.get("claims") or {}).get(f"P{number}", [])
                best = [c for c in claims if c["rank"] == "preferred"] or [
                    c for c in claims if c["rank"] == "normal"
                ]
                snaks = [c["mainsnak"] for c in best if c["mainsnak"]["snaktype"] == "value"]
                assert {edge.target for edge in item.edges if edge.relation == number} == {
                    f"Q{snak['datavalue']['value']['numeric-id']}" for snak in snaks
                }


def test_the_quick_parse_skips_no_relation():
    claims = {f"P{relation}": [statement("Q2")] for relation in Relation.values() if relation}
    whole = entity(claims=claims, sitelinks={"enwiki": {"title": "A"}, "dewiki": {}})
    (item,) = read(json.dumps(whole))
    assert (item, len(item.edges)) == (read_item(whole), len(claims))


@pytest.mark.parametrize(
    "damage", [lambda packed: packed[:-40], lambda packed: packed[:-8] + b"0" * 8]
)
def test_gzip_is_unpacked_ahead_whole_or_said_to_be_damaged(tmp_path, damage):
    lines = [b"%d\n" % number for number in range(400_000)]
    (path := tmp_path / "dump.gz").write_bytes(gzip.compress(b"".join(lines), 1) * 2)
    with opened(path, ahead=True) as file:
        assert list(file.content) == lines * 2
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(Unreadable, match="cut short or damaged"), opened(path, ahead=True) as file:
        list(file.content)
