"""Runs metadata filters in SQLite. Users' keys and values are only ever parameters."""

import json
import sqlite3
from collections.abc import Sequence

from wikkg.v1.collection_pb2 import Filter
from wikkg_retriever.stores.metadata import ISO_DATE, Comparable, folders, operand

_OPERATORS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_EQUAL = "text IN (SELECT value FROM json_each(?))"
_WITHIN = "EXISTS (SELECT 1 FROM json_each(?) WHERE substr(text, 1, length(value)) = value)"
_IS_DATE = "text GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]*'"


def passing_documents(
    db: sqlite3.Connection, collection: int, filters: Sequence[Filter], ids: Sequence[str]
) -> list[int] | None:
    """Return the keys of the documents that meet every condition, or None if there is none."""
    select, parameters = passing(collection, filters, ids)
    return [key for (key,) in db.execute(select, parameters)] if select else None


def passing(
    collection: int, filters: Sequence[Filter], ids: Sequence[str]
) -> tuple[str, list[object]]:
    """Return a query for those keys, and its parameters. It is empty if there is no condition."""
    selects: list[str] = []
    parameters: list[object] = []
    if ids:
        listed = "SELECT value FROM json_each(?)"
        selects.append(f"SELECT key FROM documents WHERE collection = ? AND id IN ({listed})")
        parameters += [collection, json.dumps(list(ids))]
    for condition in filters:
        conditions: list[tuple[str, list[object]]] = [
            ("collection = ? AND name = ?", [collection, condition.key])
        ]
        if condition.any_of:
            texts = json.dumps([operand(condition.key, value).text for value in condition.any_of])
            sql, values = _EQUAL, list[object]([texts])
            if within := folders(condition):
                sql, values = f"{_EQUAL} OR {_WITHIN}", [texts, json.dumps(within)]
            conditions.append((sql, values))
        for name, operator in _OPERATORS.items():
            if condition.HasField(name):  # type: ignore[arg-type]
                conditions.append(
                    _bounded(operator, operand(condition.key, getattr(condition, name)))
                )
        where = " AND ".join(f"({sql})" for sql, _ in conditions)
        selects.append(f"SELECT document FROM attributes WHERE {where}")
        parameters += [value for _, values in conditions for value in values]
    return " INTERSECT ".join(selects), parameters


def _bounded(operator: str, bound: Comparable) -> tuple[str, list[object]]:
    # Comparing only as much of a date as the bound has makes "<= 2024-12-31" take in that day.
    by_date = f"{_IS_DATE} AND substr(text, 1, {len(bound.text)}) {operator} ?"
    if ISO_DATE.fullmatch(bound.text):
        return f"({by_date}) OR number {operator} ?", [bound.text, bound.number]
    if bound.number is not None:
        return f"number {operator} ?", [bound.number]
    return f"text {operator} ?", [bound.text]
