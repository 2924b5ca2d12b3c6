"""An immutable index over a run of passages."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wikkg_retriever.records import PassageRef
from wikkg_retriever.scoring.terms import BREAK, Phrase
from wikkg_retriever.stores.codec import POOLED, SPARSE_ENTRY, TERM
from wikkg_runtime.models import Floats, SparseVector

Rows = NDArray[np.int32]


class StoredPassage(NamedTuple):
    key: int
    document: int
    document_id: str
    ordinal: int
    terms: bytes
    pooled: bytes | None
    sparse: bytes | None


class Postings:
    """For each distinct value of an array, the positions at which it stands."""

    def __init__(self, values: NDArray[np.integer]) -> None:
        self._positions = np.argsort(values).astype(np.int32)
        ordered = values[self._positions]
        first = np.ones(len(values), bool)
        first[1:] = ordered[1:] != ordered[:-1]
        self._distinct = ordered[first]
        self._starts = np.append(np.flatnonzero(first), len(values))
        # The array again, with each value replaced by its slot: half the size of 64-bit terms.
        self.slots = np.empty(len(values), np.int32)
        self.slots[self._positions] = np.cumsum(first) - 1

    def slot(self, value: int) -> int | None:
        slot = int(self._distinct.searchsorted(self._distinct.dtype.type(value)))
        return slot if slot < len(self._distinct) and int(self._distinct[slot]) == value else None

    def positions(self, slot: int) -> Rows:
        return self._positions[self._starts[slot] : self._starts[slot + 1]]


class Segment:
    def __init__(self, passages: Sequence[StoredPassage]) -> None:
        self.keys = np.array([passage.key for passage in passages])
        self.documents = np.array([passage.document for passage in passages])
        self.refs = [PassageRef(passage.document_id, passage.ordinal) for passage in passages]
        rows = np.arange(len(passages), dtype=np.int32)

        self.lengths = np.array(
            [len(passage.terms) // TERM.itemsize for passage in passages], np.int64
        )
        terms = np.frombuffer(b"".join(passage.terms for passage in passages), TERM)
        self._words = Postings(terms)
        self._row_of_word = np.repeat(rows, self.lengths)

        self._firsts = np.cumsum(self.lengths) - self.lengths
        breaks = np.flatnonzero(terms == BREAK).reshape(-1, 3) - self._firsts[:, None]
        self.title_lengths, self.text_starts = breaks[:, 0], breaks[:, 1] + 1
        self.ordinals = np.array([passage.ordinal for passage in passages])
        # By the hash of a title, the first row of each document that has it.
        self.titled: dict[int, list[int]] = {}
        for row in np.flatnonzero((self.ordinals == 0) & (self.title_lengths > 0)).tolist():
            title = terms[self._firsts[row] : self._firsts[row] + self.title_lengths[row]]
            self.titled.setdefault(hash(tuple(title.tolist())), []).append(row)

        pooled = np.frombuffer(b"".join(passage.pooled or b"" for passage in passages), POOLED)
        self.pooled: Floats = pooled.astype(np.float32).reshape(len(passages) or 1, -1)

        sparse = [passage.sparse or b"" for passage in passages]
        entries = np.frombuffer(b"".join(sparse), SPARSE_ENTRY)
        self._sparse, self._weights = Postings(entries["term"]), entries["weight"].copy()
        sizes = np.array([len(weights) // SPARSE_ENTRY.itemsize for weights in sparse], np.int64)
        self._row_of_weight = np.repeat(rows, sizes)

    def __len__(self) -> int:
        return len(self.refs)

    def occurrences(self, phrase: Phrase) -> tuple[Rows, Rows]:
        """Return the row of each occurrence of a phrase, and its position in that passage."""
        starts = self._starts_of(phrase)
        rows = self._row_of_word[starts]
        return rows, (starts - self._firsts[rows]).astype(np.int32)

    def sparse_scores(self, query: SparseVector) -> Floats:
        scores = np.zeros(len(self), np.float32)
        for term, weight in zip(query.terms.tolist(), query.weights, strict=True):
            if (slot := self._sparse.slot(term)) is not None:
                entries = self._sparse.positions(slot)
                scores[self._row_of_weight[entries]] += weight * self._weights[entries]
        return scores

    def products(self, vector: Floats) -> Floats:
        # einsum, unlike BLAS, gives a row the same result wherever it stands in the matrix.
        products: Floats = np.einsum("ij,j->i", self.pooled, vector)
        return products

    def _starts_of(self, phrase: Phrase) -> Rows:
        words = self._words
        slots = [slot for slot in map(words.slot, phrase) if slot is not None]
        if not slots or len(slots) < len(phrase):
            return np.empty(0, np.int32)
        if len(slots) == 1:
            return words.positions(slots[0])
        rarest = min(range(len(slots)), key=lambda index: len(words.positions(slots[index])))
        starts = words.positions(slots[rarest]) - rarest
        starts = starts[(starts >= 0) & (starts + len(slots) <= len(words.slots))]
        for offset, slot in enumerate(slots):
            starts = starts[words.slots[starts + offset] == slot]
        return starts
