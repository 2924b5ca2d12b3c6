"""Reads an item from Wikidata's JSON form of an entity."""

import re
from typing import Any, Required, TypedDict

from msgspec import Raw, json

from wikkg.v1.kg_pb2 import Item, Relation

_QID = re.compile(r"Q[1-9][0-9]{0,17}")
_PROPERTIES = {f"P{relation}": relation for relation in Relation.values() if relation}
# Wikidata now keeps a name that all languages share under `mul` alone.
_LANGUAGES = ("en", "mul")
_OTHER_TYPES = ("property", "lexeme", "form", "sense", "mediainfo", "entity-schema")


class _Languages(TypedDict, total=False):
    en: Any
    mul: Any


class _Statement(TypedDict, total=False):
    rank: Any
    mainsnak: Any


class _Claims(TypedDict, total=False):
    P31: list[_Statement]
    P279: list[_Statement]
    P361: list[_Statement]
    P527: list[_Statement]
    P1889: list[_Statement]


class _Entity(TypedDict, total=False):
    """The parts that `read_item` looks at."""

    type: Required[Any]
    id: Any
    missing: Any
    labels: _Languages | list[Raw]
    aliases: _Languages | list[Raw]
    descriptions: _Languages | list[Raw]
    sitelinks: dict[str, Raw] | list[Raw]
    claims: _Claims | list[Raw]


_decoder = json.Decoder(_Entity)


def parse_entity(text: bytes) -> Any:
    """Nearly all of an entity is other languages and other properties, which this passes over."""
    entity: Any = _decoder.decode(text)
    if "enwiki" in (sitelinks := entity.get("sitelinks", ())):
        sitelinks["enwiki"] = json.decode(sitelinks["enwiki"])
    return entity


def read_item(entity: dict[str, Any]) -> Item | None:
    """Return None for a property, a lexeme or a missing entity. Raise if it is malformed."""
    if "missing" in entity or entity["type"] in _OTHER_TYPES:
        return None
    if entity["type"] != "item":
        raise ValueError(f"its type is {entity['type']!r}")
    # PHP writes an empty map as [], hence each `or {}`.
    labels, aliases, descriptions, sitelinks, claims = (
        entity.get(key) or {}
        for key in ("labels", "aliases", "descriptions", "sitelinks", "claims")
    )
    names = [labels[language]["value"] for language in _LANGUAGES if language in labels]
    label = names[0] if names else ""
    names += [alias["value"] for language in _LANGUAGES for alias in aliases.get(language, ())]
    item = Item(
        id=_qid(entity["id"]),
        label=label,
        aliases=[name for name in dict.fromkeys(names) if name != label],
        description=descriptions.get("en", {}).get("value", ""),
        wikipedia_title=sitelinks.get("enwiki", {}).get("title", ""),
        sitelinks=len(sitelinks),
    )
    for name, relation in _PROPERTIES.items():
        if name in claims:
            for target in dict.fromkeys(_truthy_targets(claims[name])):
                item.edges.add(relation=relation, target=target)
    return item


def _truthy_targets(statements: list[dict[str, Any]]) -> list[str]:
    # A preferred "no value" still outranks the normal statements, so ranks are weighed first.
    rank = (
        "preferred"
        if any(statement["rank"] == "preferred" for statement in statements)
        else "normal"
    )
    snaks = [statement["mainsnak"] for statement in statements if statement["rank"] == rank]
    values = [snak["datavalue"]["value"] for snak in snaks if "datavalue" in snak]
    # Dumps from before 2016 give only the number.
    items = [value for value in values if value.get("entity-type", "item") == "item"]
    return [_qid(value.get("id") or f"Q{value['numeric-id']}") for value in items]


def _qid(text: str) -> str:
    if not _QID.fullmatch(text):
        raise ValueError(f"{text!r} is not a QID")
    return text
