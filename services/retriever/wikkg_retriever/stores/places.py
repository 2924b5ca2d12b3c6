"""Where in a passage a phrase first stands, and which such places matter most."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wikkg_retriever.scoring.terms import Phrase
from wikkg_retriever.stores.segment import Rows

# Both are beyond any BM25 score, so titles come first, then openings, then the best matches.
TITLE_MERIT, OPENING_MERIT = 2000.0, 1000.0


class Layout(Protocol):
    title_lengths: NDArray[np.int64]
    text_starts: NDArray[np.int64]
    ordinals: NDArray[np.int64]


class Places(NamedTuple):
    """The fields of a Place, for each row that has the phrase."""

    rows: Rows
    is_title: NDArray[np.bool_]
    in_title: NDArray[np.bool_]
    offsets: NDArray[np.float64]


def first_places(layout: Layout, every_row: Rows, positions: Rows, phrase: Phrase) -> Places:
    earliest = np.argsort(positions)
    rows, firsts = np.unique(every_row[earliest], return_index=True)
    positions = positions[earliest][firsts]
    is_title = (positions == 0) & (layout.title_lengths[rows] == len(phrase))
    offsets = positions - layout.text_starts[rows]
    in_first = np.where(layout.ordinals[rows] == 0, np.maximum(offsets, 0), np.inf)
    return Places(rows, is_title, offsets < 0, in_first)
