"""How metadata values compare, in filters on any store."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from google.protobuf.struct_pb2 import Value

from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import Filter

_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")
ISO_DATE = re.compile(r"\d{4}(-\d\d(-\d\d(T.*)?)?)?")


class Comparable(NamedTuple):
    """A value as text, for equality, and as a number if it reads as one, for order."""

    text: str
    number: float | None


def comparable(value: str | float | bool) -> Comparable:
    if isinstance(value, bool):
        return Comparable(str(value).lower(), None)
    if isinstance(value, str):
        return Comparable(value, float(value) if _NUMBER.fullmatch(value) else None)
    whole = math.isfinite(value) and value == int(value)
    return Comparable(str(int(value)) if whole else repr(value), value)


def operand(key: str, value: Value) -> Comparable:
    kind = value.WhichOneof("kind")
    if kind not in ("string_value", "number_value", "bool_value"):
        raise InvalidArgument(f"The filter on {key!r} needs text, a number, true or false.")
    return comparable(getattr(value, kind))


def folders(condition: Filter) -> list[str]:
    """A filter on `path` takes a folder too. Return how the paths within those begin."""
    names = (operand(condition.key, value).text for value in condition.any_of)
    cleaned = (name.replace("\\", "/").removeprefix("./").rstrip("/") for name in names)
    return [f"{name}/" for name in cleaned if name] if condition.key == "path" else []


def attributes(value: Any, key: str = "") -> Iterator[tuple[str, Comparable]]:
    """Flatten metadata. Nested keys are joined by dots, and a list gives one row an element."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from attributes(inner, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        for element in value:
            yield from attributes(element, key)
    elif value is not None:
        yield key, comparable(value)
