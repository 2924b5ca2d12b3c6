"""Metadata filters as OpenSearch queries. Users' keys and values are only ever values."""

import hashlib
import math
import re

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct

from wikkg.v1.collection_pb2 import Filter
from wikkg_retriever.stores.metadata import ISO_DATE, Comparable, attributes, folders, operand
from wikkg_retriever.stores.opensearch.cluster import Json

_TERM = {"type": "keyword", "doc_values": False}
# Nested, so that one element of a list has to meet all of a filter's bounds.
ATTRIBUTES = {
    "type": "nested",
    "properties": dict.fromkeys(["name", "text", "date"], _TERM) | {"number": {"type": "double"}},
}

_DATE = re.compile(r"[0-9]{4}-[0-9]{2}")
_AFTER_ANYTHING = "\U0010ffff"
# Lucene refuses a longer term, and compiles a range into an automaton that must stay small.
_LONGEST = 200


def attribute_entries(metadata: Struct) -> list[Json]:
    return [
        {"name": _short(name), "text": _short(value.text)}
        | ({"date": _short(value.text)} if _DATE.match(value.text) else {})
        | ({} if value.number is None else {"number": _finite(value.number)})
        for name, value in dict.fromkeys(attributes(MessageToDict(metadata)))
    ]


def passing(condition: Filter) -> Json:
    clauses: list[Json] = [{"term": {"attributes.name": _short(condition.key)}}]
    if condition.any_of:
        texts = [_short(operand(condition.key, value).text) for value in condition.any_of]
        ways: list[Json] = [{"terms": {"attributes.text": texts}}]
        # No stored path keeps enough of its beginning to match a longer one.
        within = (folder for folder in folders(condition) if len(folder) <= _LONGEST)
        ways += [{"prefix": {"attributes.text": folder}} for folder in within]
        clauses.append({"bool": {"should": ways}})
    for operator in ("gt", "gte", "lt", "lte"):
        if condition.HasField(operator):
            clauses.append(_bounded(operator, operand(condition.key, getattr(condition, operator))))
    return {"nested": {"path": "attributes", "query": {"bool": {"filter": clauses}}}}


def _bounded(operator: str, bound: Comparable) -> Json:
    def within(field: str, value: str | float) -> Json:
        return {"range": {f"attributes.{field}": {operator: value}}}

    ways = [] if bound.number is None else [within("number", _finite(bound.number))]
    if ISO_DATE.fullmatch(bound.text):
        # A date stands for all of its year, month or day.
        end = _AFTER_ANYTHING if operator in ("gt", "lte") else ""
        ways.append(within("date", _short(bound.text) + end))
    return {"bool": {"should": ways or [within("text", _short(bound.text))]}}


def _short(text: str) -> str:
    """Long texts stay apart, and are ordered by their beginnings."""
    if len(text) <= _LONGEST:
        return text
    return text[:_LONGEST] + hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def _finite(number: float) -> float:
    return number if math.isfinite(number) else math.copysign(1.79e308, number)
