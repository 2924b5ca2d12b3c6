"""Some rows of a table, and why a question could be about them."""

from typing import NamedTuple

from wikkg_generator.tables.grid import Column
from wikkg_generator.tables.wording import Mask

# What the ranker knows of a plan. A change to any name or bucket needs it trained again.
Features = tuple[str, ...]
Rows = tuple[int, ...]


class Selection(NamedTuple):
    kind: str
    rows: Rows
    # The question's terms that it accounts for.
    used: Mask = 0
    columns: tuple[Column, ...] = ()
    description: str = ""
    features: Features = ()
    # Of a choice between several things, the rows of each, in the question's order.
    parts: tuple[Rows, ...] = ()

    def with_feature(self, feature: str) -> "Selection":
        return self._replace(features=(*self.features, feature))


def bucket(value: float, *edges: float) -> int:
    return sum(value >= edge for edge in edges)


def flags(**holding: object) -> Features:
    return tuple(name.replace("_", " ") for name, holds in holding.items() if holds)
