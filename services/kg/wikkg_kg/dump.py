"""Streams the items of a Wikidata JSON dump, or of a file that holds a few entities."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

from wikkg.v1.kg_pb2 import Item
from wikkg_kg.entities import parse_entity, read_item

# A file that is not an entity a line has to be parsed whole.
_MAX_WHOLE_BYTES = 100_000_000
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError)


@dataclass(frozen=True)
class Broken:
    """A line that could not be read."""

    line: int
    cause: str


def read_dump(lines: IO[bytes]) -> Iterator[Item | Broken]:
    """Read a dump, any run of its lines, or an indented entity or API reply."""
    start = b""
    for line in lines:
        start += line
        if start.strip(b"\xef\xbb\xbf[ \t\r\n"):
            break
    start = start.removeprefix(b"\xef\xbb\xbf")
    if start.rstrip().endswith(b"{") and b'"' not in start:
        whole = start + lines.read(_MAX_WHOLE_BYTES)
        if lines.read(1):
            yield Broken(1, "indented JSON is read only up to 100 MB; give one entity a line")
        else:
            yield from _read_json(whole, 1)
        return
    for number, line in enumerate(chain(start.splitlines(), lines), 1):
        if text := line.strip(b"[], \t\r\n"):
            yield from _read_json(text, number)


def _read_json(text: bytes, line: int) -> Iterator[Item | Broken]:
    try:
        parsed = _parse(text)
    except (ValueError, RecursionError) as error:
        yield Broken(line + getattr(error, "lineno", 1) - 1, "it is not valid JSON")
        return
    for entity in _entities(parsed):
        try:
            if item := read_item(entity):
                yield item
        except _MALFORMED as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            yield Broken(line, f"it is not a Wikidata entity ({cause})")


def _parse(text: bytes) -> list[Any]:
    try:
        return [parse_entity(text)]
    except ValueError:  # several entities, a reply that wraps them, or something malformed
        parsed: list[Any] = json.loads(b"[" + text + b"]")
        return parsed[0] if len(parsed) == 1 and isinstance(parsed[0], list) else parsed


def _entities(parsed: list[Any]) -> Iterator[Any]:
    for value in parsed:
        wrapped = value.get("entities") if isinstance(value, dict) else None
        yield from wrapped.values() if isinstance(wrapped, dict) else [value]
