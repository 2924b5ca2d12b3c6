"""How well a question names each column: by its words, or by words that mean much the same."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wikkg_generator.tables.grid import Column, Grid
from wikkg_generator.tables.selection import Features, bucket, flags
from wikkg_generator.tables.wording import Mask, Wording, first_of, terms_of
from wikkg_runtime.models import Floats

# The cosine from which a word stands for a column's name, as "cost" does for "Price".
_SYNONYM = 0.55


class Naming(NamedTuple):
    mask: Mask
    merit: float
    features: Features


def namings(
    grid: Grid, wording: Wording, cosines: Mapping[str, Floats], taken: Mask
) -> dict[Column, Naming]:
    """`cosines` has those of each name with the question, and then with each of its terms.

    A term that is `taken`, by a cell or a name that has it, is no column's synonym.
    """
    unknown = np.zeros(1 + len(wording.terms), np.float32)
    alike = {column: cosines.get(column.name.lower(), unknown) for column in grid.columns}
    free = [at for at, term in enumerate(wording.terms) if term.weight and not taken >> at & 1]
    matches = Counter(wording.match(column.name) for column in grid.columns)
    kinds, nearest = Counter(it.kind for it in grid.columns), max(it[0] for it in alike.values())
    found = {}
    for column, (cosine, *by_term) in alike.items():
        match = wording.match(column.name)
        section = wording.match(column.section).mask & ~match.mask
        likeness, synonym = max(((float(by_term[at]), at) for at in free), default=(0.0, 0))
        mask, others = match.mask or (likeness >= _SYNONYM) << synonym, matches - Counter([match])
        is_tied = any(it.mask == match.mask != 0 and it.share >= match.share for it in others)
        features = (
            f"share:{bucket(match.share, 0.01, 0.4, 0.6, 1)}",
            f"weight:{bucket(wording.weight(match.mask), 0.01, 0.6, 1, 2)}",
            f"likeness:{bucket(likeness, 0.25, 0.35, 0.45, 0.55, 0.7)}:{bool(match.mask)}",
            f"cosine:{bucket(cosine, 0.1, 0.2, 0.3, 0.45, 0.6)}",
            f"nearest:{cosine >= nearest}",
            f"alone of its kind:{kinds[column.kind] == 1}",
            f"tied:{is_tied}",
            f"outdone:{any(it.mask & match.mask == match.mask != it.mask for it in others)}",
            *flags(loose=match.is_loose, section_named=section),
            *_of_place(wording, mask),
            *_of_column(grid, column, wording.asks),
        )
        merit = wording.weight(match.mask | section) * (0.5 + match.share) + likeness + cosine / 2
        found[column] = Naming(mask | section, merit, features)
    return found


def _of_place(wording: Wording, mask: Mask) -> Features:
    """What is asked for tends to stand right after the question's "what" or "which"."""
    start = first_of(mask)
    before = sum(bool(term.weight) for term in wording.terms[wording.focus : max(0, start)])
    place = min(3, before) if start >= wording.focus else "early"
    return (f"place:{place}", f"after:{wording.word_at(start - 1)}") if mask else ()


def _of_column(grid: Grid, column: Column, asks: str) -> Features:
    is_money = any(sign in column.name + column.values[0].unit for sign in "$£€")
    words = [it.word for it in terms_of(column.name)[:3] if it.number is None and not column.row]
    return (
        f"kind:{column.kind}",
        f"kind:{column.kind}:{asks}",
        f"key:{column is grid.key}:{column is grid.columns[0]}",
        f"variety:{bucket(column.variety, 0.5, 1)}",
        f"money:{is_money}:{asks}",
        *(f"name:{word}" for word in words),
    )
