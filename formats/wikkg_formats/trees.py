"""Writes nested data: values as fields, like records as a table, and the rest under headings."""

from collections.abc import Iterator
from typing import Any

from wikkg_formats.composer import Composer, Item

# Beyond this, records are too unlike to share a table.
_MOST_COLUMNS = 60


def write_tree(value: Any, out: Composer, name: str = "", level: int = 2) -> None:
    if not isinstance(value, dict | list):
        return out.field(name, _shown(value))
    if not value:
        return None
    if isinstance(value, list) and not any(map(_is_nested, value)):
        out.paragraph(name and f"{name}:")
        return out.items(Item(_shown(element)) for element in value)
    if isinstance(value, list) and (rows := _as_table(value)):
        out.heading(name, level)
        return out.table(rows, marked=int(isinstance(value[0], dict)))
    if isinstance(value, list):
        for number, element in enumerate(value, 1):
            write_tree(element, out, f"{name} {number}", level)
        return None
    out.heading(name, level)
    # Its own values go first, or they would stand under the heading of one that is nested.
    for key, inner in sorted(value.items(), key=lambda entry: _has_heading(entry[1])):
        write_tree(inner, out, key, level + bool(name))
    return None


def _as_table(records: list[Any]) -> list[list[str]] | None:
    if all(isinstance(record, list) and not _has_heading(record) for record in records):
        return [list(map(_shown, record)) for record in records]
    if not all(isinstance(record, dict) for record in records):
        return None
    flat = [dict(_flattened(record)) for record in records]
    columns = list(dict.fromkeys(key for record in flat for key in record))
    if len(columns) > _MOST_COLUMNS or any(None in record.values() for record in flat):
        return None
    return [columns, *([record.get(column) or "" for column in columns] for record in flat)]


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    """Yield None for a value that no cell can hold."""
    for key, value in record.items():
        name = f"{prefix} {key}".strip()
        if isinstance(value, dict):
            yield from _flattened(value, name)
        elif isinstance(value, list):
            yield name, None if _has_heading(value) else ", ".join(map(_shown, value))
        else:
            yield name, _shown(value)


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)


def _has_heading(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_is_nested, value)))


def _shown(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
