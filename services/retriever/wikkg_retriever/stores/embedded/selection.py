"""Narrows many scored rows to the few that could be chosen, before any of their ids is read.

Ties are broken by ids, which only a segment knows the order of. So each segment puts up its own.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wikkg_retriever.stores.postings import WordIndex, changes

Indices = NDArray[np.intp]


def contenders(index: WordIndex, rows: NDArray[Any], scores: NDArray[Any], depth: int) -> Indices:
    """Return the places of the `depth` best rows, and of the best row of as many documents."""
    reach = 2 * depth
    while reach < len(rows):  # widen until enough documents are in reach, ties included
        near = np.flatnonzero(scores >= np.partition(scores, -reach)[-reach])
        if len(np.unique(index.documents[rows[near]])) >= depth:
            break
        reach *= 8
    else:
        near = np.arange(len(rows))
    near = near[np.lexsort((index.ranks[rows[near]], -scores[near]))]
    documents = index.documents[rows[near]]
    # A document may lie in two segments, and then the best of each counts.
    segments = index.segments_of(rows[near])
    leaders = near[np.sort(np.unique(documents * len(index.segments) + segments, True)[1])]
    spare = len(index.segments) - 1
    return np.union1d(
        *(
            some[first_of_each(index, np.zeros_like(some), rows[some], scores[some], limit)]
            for some, limit in ((near, depth), (leaders, depth + spare))
        )
    )


def first_of_each(
    index: WordIndex, groups: NDArray[Any], rows: NDArray[Any], scores: NDArray[Any], limit: int
) -> Indices:
    """Return the places of the `limit` best rows of each group, and of some that tie with them."""
    segments = index.segments_of(rows)
    order = np.lexsort((index.ranks[rows], segments, -scores, groups))
    groups, scores, places = groups[order], scores[order], np.arange(len(order))
    group_starts, tie_starts, run_starts = (
        np.maximum.accumulate(places * changes(*columns))
        for columns in ((groups,), (groups, scores), (groups, scores, segments[order]))
    )
    kept: Indices = order[(tie_starts - group_starts) + (places - run_starts) < limit]
    return kept
