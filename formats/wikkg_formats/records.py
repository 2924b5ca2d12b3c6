"""Reads the files that hold many documents: JSON Lines, and tables with an id and a text."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wikkg import document
from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import Document
from wikkg_formats.limits import check_file_size
from wikkg_formats.streams import (
    Unreadable,
    content_suffix,
    opened,
    parse_record,
    read_text,
    text_lines,
)
from wikkg_formats.tables import Table, find_table, table_records
from wikkg_runtime.settings import Settings

LINES_SUFFIXES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv")
_HEAD_BYTES, _LINE_CHARACTERS = 65_536, 20_000_000
_IDS, _TEXTS = ("_id", "id"), ("text", "contents")


@dataclass(frozen=True)
class Record:
    """A document, or why there is none. `line` is 0 if the fault is the whole file's."""

    line: int
    document: Document | None = None
    problem: str = ""


def holds_records(path: Path) -> bool:
    """Any other table or JSON is one document. So is one that cannot be opened."""
    if content_suffix(path) == ".json":
        with suppress(Unreadable, InvalidArgument):
            for _, line in text_lines(path, _LINE_CHARACTERS):
                keys = parse_record(line).keys()
                return bool(keys & _IDS and keys & _TEXTS)
    if content_suffix(path) not in TABLE_SUFFIXES:
        return content_suffix(path) in LINES_SUFFIXES
    with suppress(Unreadable), opened(path) as file:
        head = file.content.read(_HEAD_BYTES)
        # The names that matter are ASCII, so letters that do not decode can be passed over.
        text = head.decode(json.detect_encoding(head), errors="ignore")
        return bool(find_table(re.sub(r"\r\n?", "\n", text), _IDS, _TEXTS))
    return False


def count_records(path: Path, settings: Settings) -> int:
    return sum(1 for _ in _unparsed(path, settings))


def read_records(path: Path, settings: Settings, origin: str) -> Iterator[Record]:
    for line, raw in _unparsed(path, settings):
        try:
            if isinstance(raw, Exception):
                raise raw
            fields = _from_cells(raw) if isinstance(raw, dict) else parse_record(raw)
            yield Record(line, _document(fields, origin))
        except (InvalidArgument, Unreadable) as error:
            yield Record(line, problem=str(error))
        except RecursionError:
            yield Record(line, problem="It is nested too deeply. Flatten it.")


def _unparsed(
    path: Path, settings: Settings
) -> Iterator[tuple[int, str | dict[str, str] | Exception | None]]:
    try:
        if content_suffix(path) in TABLE_SUFFIXES and (table := _table(path, settings)):
            yield from table_records(table)
        else:
            yield from text_lines(path, settings.max_request_bytes)
    except (Unreadable, InvalidArgument) as error:
        yield 0, error


def _table(path: Path, settings: Settings) -> Table | None:
    check_file_size(settings, unpacked_size(path, settings.max_file_mb * 1_000_000))
    return find_table(read_text(path), _IDS, _TEXTS)


def unpacked_size(path: Path, limit: int) -> int:
    """Count no further than just past the limit."""
    with opened(path) as file:
        if file.content is file.raw:
            return path.stat().st_size
        size = 0
        while size <= limit and (block := file.content.read(1 << 20)):
            size += len(block)
        return size


def _from_cells(cells: dict[str, str]) -> dict[str, Any]:
    fields = {name: cell.strip() for name, cell in cells.items() if cell.strip() or name in _TEXTS}
    for name in fields.keys() & _IDS:
        if re.fullmatch(r"\d[.,]\d+E\+\d+", fields[name]):
            raise InvalidArgument(
                f"A spreadsheet has rounded the id to {fields[name]}. Format that column as text."
            )
        fields[name] = re.sub(r"^(\d+)[.,]0$", r"\1", fields[name])
    if "metadata" in fields:  # only a column's name here
        return fields | {"metadata": {"metadata": fields["metadata"]}}
    return fields


def _document(record: dict[str, Any], origin: str) -> Document:
    id = record.pop("_id" if "_id" in record else "id", None)
    if isinstance(id, float) and id.is_integer():  # as pandas writes a column that has gaps
        id = int(id)
    if isinstance(id, bool) or not isinstance(id, str | int) or not str(id).strip():
        raise InvalidArgument('The record has no id. Give it "_id" or "id", as text or an integer.')
    if "text" not in record and "contents" not in record:
        raise InvalidArgument(f'The record has no "text". Its keys are: {", ".join(record)[:200]}.')
    text = record.pop("text" if "text" in record else "contents")
    title, metadata = record.pop("title", None), record.pop("metadata", None) or {}
    if (
        isinstance(text, list | dict)
        or isinstance(title, list | dict)
        or not isinstance(metadata, dict)
    ):
        raise InvalidArgument('"title" and "text" must be text, and "metadata" an object.')
    text, title = ("" if value is None else str(value) for value in (text, title))
    return document(str(id), text, title=title, metadata=record | metadata, origin=origin)
